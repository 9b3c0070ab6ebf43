"""`Vocabulary`: which words a model is to know."""

import numbers
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from hashgram._core import FormatError
from hashgram.runtime.checks import whole_number
from hashgram.runtime.files import PathLike, display_name
from hashgram.text.batches import words_of
from hashgram.text.lines import decode_lines, refuse_wide_text
from hashgram.text.streams import read_chunks
from hashgram.text.tokenizers import Tokenizer

LARGEST_COUNT = 1 << 62
NO_WORDS = "the vocabulary lists no words"
NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")


def _listed_blocks(path: PathLike, encoding: str | None) -> Iterator[list[str]]:
    """A word list often comes from elsewhere, so it may be UTF-8 although the corpus is not."""
    chunks, name = list(read_chunks(path)), display_name(path)
    try:
        refuse_wide_text(b"".join(chunks[:1]), name)
        blocks = list(decode_lines(chunks, name))
    except FormatError:
        if encoding is None:
            raise
        blocks = list(decode_lines(chunks, name, encoding))
    count, numbered = 0, [0, 1]  # the columns that have had a number beside a word on every line
    for block in blocks:
        count += len(lines := list(filter(None, words_of(block.batch))))
        numbered = [
            column
            for column in numbered
            if all(len(words) == 2 and NUMBER.fullmatch(words[column]) for words in lines)
        ]
        yield [word for words in lines for word in words]
    if count == 0:
        raise ValueError(NO_WORDS)
    if count > 2 and numbered:
        raise FormatError(
            f"{name}: each line has a word and a number, but a vocabulary file has only words; "
            "keep their column, as with awk '{print $1}'"
        )


def _checked_words(words: Iterable[Any]) -> tuple[str | int, ...]:
    checked: list[str | int] = []
    for word in words:
        if not isinstance(word, str | numbers.Integral):
            raise TypeError(f"the vocabulary lists {word!r}, which is neither a str nor an id")
        if len(str(word).encode().split()) != 1:
            raise ValueError(f"the vocabulary lists {word!r}, which is not one word")
        checked.append(word if isinstance(word, str) else int(word))
    if not checked:
        raise ValueError(NO_WORDS)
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
            return [word for words in _listed_blocks(self.words, encoding) for word in words]
        return self.words

    def tokens(self, tokenizer: Tokenizer, encoding: str | None) -> bytes | None:
        """The tokens that the listed words ask for, with line feeds between them."""
        if self.words is None:
            return None
        blocks: Iterable[Iterable[str | int]]
        # A long list would take ten times its size as Python's strings. But a subword tokenizer
        # must see all of it to tell words from pieces.
        if self.files and tokenizer.kind in Tokenizer.NAMES:
            blocks = _listed_blocks(self.files[0], encoding)
        else:
            blocks = [self.listed(encoding) or ()]
        return b"\n".join("\n".join(tokenizer.vocabulary_of(words)).encode() for words in blocks)
