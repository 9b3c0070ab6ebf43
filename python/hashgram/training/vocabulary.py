"""`Vocabulary`: which words a model is to know."""

import numbers
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from hashgram._core import FormatError
from hashgram.runtime.checks import whole_number
from hashgram.runtime.files import PathLike, display_name
from hashgram.text.batches import words_of
from hashgram.text.lines import decode_lines, refuse_wide_text
from hashgram.text.streams import read_chunks

LARGEST_COUNT = 1 << 62
NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")


def _read_words(path: PathLike, encoding: str | None) -> list[str]:
    """A word list often comes from elsewhere, so it may be UTF-8 although the corpus is not."""
    content, name = b"".join(read_chunks(path)), display_name(path)
    try:
        refuse_wide_text(content, name)
        blocks = list(decode_lines([content], name))
    except FormatError:
        if encoding is None:
            raise
        blocks = list(decode_lines([content], name, encoding))
    lines = [words for block in blocks for words in words_of(block.batch) if words]
    if len(lines) > 2 and any(
        all(len(words) == 2 and NUMBER.fullmatch(words[column]) for words in lines)
        for column in (0, 1)
    ):
        raise FormatError(
            f"{name}: each line has a word and a number, but a vocabulary file has only words; "
            "keep their column, as with awk '{print $1}'"
        )
    return [word for words in lines for word in words]


def _checked_words(words: Iterable[Any]) -> tuple[str | int, ...]:
    checked: list[str | int] = []
    for word in words:
        if not isinstance(word, str | numbers.Integral):
            raise TypeError(f"the vocabulary lists {word!r}, which is neither a str nor an id")
        if len(str(word).encode().split()) != 1:
            raise ValueError(f"the vocabulary lists {word!r}, which is not one word")
        checked.append(word if isinstance(word, str) else int(word))
    if not checked:
        raise ValueError("the vocabulary lists no words")
    return tuple(checked)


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
            object.__setattr__(self, "words", _checked_words(self.words))  # type: ignore[arg-type]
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
            return _checked_words(_read_words(self.words, encoding))
        return self.words
