"""Lists of words that users give, in Python or as files."""

import numbers
import os
import re
from collections.abc import Iterable
from typing import Any

from hashgram._core import FormatError
from hashgram.runtime.files import PathLike, display_name
from hashgram.text.batches import words_of
from hashgram.text.lines import decode_lines, refuse_wide_text
from hashgram.text.streams import read_chunks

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


def checked_words(words: Iterable[Any]) -> tuple[str | int, ...]:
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


def listed_words(words: Iterable[Any] | PathLike, encoding: str | None) -> tuple[str | int, ...]:
    """The words themselves, or those of the file that is named."""
    if isinstance(words, str | os.PathLike):
        return checked_words(_read_words(words, encoding))
    if not isinstance(words, Iterable):
        raise TypeError(f"the vocabulary must be a list or a file of words, not {words!r}")
    return checked_words(words)
