"""`Vocabulary`: which words a model is to know."""

import numbers
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from hashgram.runtime.checks import whole_number
from hashgram.runtime.files import PathLike
from hashgram.text.word_lists import checked_words, listed_words

LARGEST_COUNT = 1 << 62


@dataclass(frozen=True)
class Vocabulary:
    """Which words a model knows. All others become <unk>. The limits can be combined.

    Args:
        words: A list or a file of words. They are in the model even if the corpus lacks them.
        most_frequent: Keep so many words, besides <s>, </s> and <unk>.
        min_count: Keep the words that occur at least so often.
    """

    words: Iterable[str | int] | PathLike | None = None
    most_frequent: int | None = None
    min_count: int = 0

    def __post_init__(self) -> None:
        if self.words is not None and not self.files:
            object.__setattr__(self, "words", checked_words(self.words))  # type: ignore[arg-type]
        if self.most_frequent is not None:
            size = whole_number("the vocabulary's size", self.most_frequent, 1)
            object.__setattr__(self, "most_frequent", min(size, LARGEST_COUNT))
        object.__setattr__(
            self, "min_count", whole_number("min_count", self.min_count, 0, LARGEST_COUNT)
        )

    @classmethod
    def of(cls, vocabulary: Any) -> "Vocabulary":
        if isinstance(vocabulary, Vocabulary):
            return vocabulary
        if isinstance(vocabulary, numbers.Real):
            return cls(most_frequent=vocabulary)  # type: ignore[arg-type]
        return cls(vocabulary)

    @property
    def files(self) -> list[PathLike]:
        return [self.words] if isinstance(self.words, str | os.PathLike) else []

    def listed(self, encoding: str | None) -> Iterable[str | int] | None:
        """The listed words, read from their file if need be."""
        if isinstance(self.words, str | os.PathLike):
            return listed_words(self.words, encoding)
        return self.words
