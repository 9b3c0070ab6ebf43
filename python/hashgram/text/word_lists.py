"""Lists of words that users give, in Python or as files."""

import numbers
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from hashgram._core import FormatError
from hashgram.files.paths import PathLike, display_name
from hashgram.files.reading import read_chunks
from hashgram.files.storage import local_copy
from hashgram.text.batches import words_of
from hashgram.text.lines import decode_lines, refuse_wide_text

NO_WORDS = "the vocabulary lists no words"
NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")
EPSILON = "<eps>"  # a list that has it is a symbol table, as Kaldi's words.txt is
GRAPH_SYMBOL = re.compile(r"<eps>|<UNK>|#\d+|#nonterm.*")


def listed_blocks(path: PathLike, encoding: str | None) -> Iterator[list[str]]:
    """A file's words, a block at a time. It may be UTF-8 although the corpus is not."""
    chunks, name = list(read_chunks(local_copy(path))), display_name(path)
    try:
        refuse_wide_text(b"".join(chunks[:1]), name)
        blocks = list(decode_lines(chunks, name))
    except FormatError:
        if encoding is None:
            raise
        blocks = list(decode_lines(chunks, name, encoding))
    count, numbered = 0, [0, 1]  # the columns that have had a number beside a word on every line
    is_symbol_table = False
    for block in blocks:
        count += len(lines := list(filter(None, words_of(block.batch))))
        if is_symbol_table := is_symbol_table or [EPSILON] in lines:
            lines = [words for words in lines if not GRAPH_SYMBOL.fullmatch(words[0])]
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


def checked_words(words: Iterable[Any]) -> tuple[str | int, ...]:
    checked: list[str | int] = []
    for word in words:
        if not isinstance(word, str | numbers.Integral):
            raise TypeError(f"the vocabulary lists {word!r}, which is neither a str nor an id")
        if len(str(word).encode().split()) != 1:
            raise ValueError(f"the vocabulary lists {word!r}, which is not one word")
        checked.append(word if isinstance(word, str) else int(word))
    if EPSILON in checked:
        checked = [word for word in checked if not GRAPH_SYMBOL.fullmatch(str(word))]
    if not checked:
        raise ValueError(NO_WORDS)
    return tuple(checked)


def listed_words(words: Iterable[Any] | PathLike, encoding: str | None) -> tuple[str | int, ...]:
    """The words themselves, or those of the file that is named."""
    if isinstance(words, str | os.PathLike):
        return tuple(word for block in listed_blocks(words, encoding) for word in block)
    if not isinstance(words, Iterable):
        raise TypeError(f"the vocabulary must be a list or a file of words, not {words!r}")
    return checked_words(words)
