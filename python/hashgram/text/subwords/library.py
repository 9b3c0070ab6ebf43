"""`Library`: what the splitter needs from a tokenizer's library."""

import abc
from typing import Any

from hashgram._core import Batch, Subwords, SubwordSplitter

# A text's pieces. Each is an id, or else a str that spells it out.
Row = list[Any]


class Library(abc.ABC):
    subwords: Subwords  # the pieces, and the core's own model of the tokenizer if it has one
    unknown_piece = ""  # the piece that stands for any unknown text, if there is one
    cost_per_byte: int  # the most memory that `encode` takes for each byte of a text

    @abc.abstractmethod
    def encode(self, texts: list[str], spells_unknown: bool = False) -> list[Row]:
        """With `spells_unknown`, unknown text stands for itself, if the library can give it."""

    @abc.abstractmethod
    def join(self, pieces: list[str]) -> str: ...


def agrees(subwords: Subwords, texts: list[str], rows: list[Row]) -> bool:
    """Whether the core's model splits some texts into these ids, unless it declines them."""
    expected = subwords.spell_ids(Batch(tuple(rows)))
    found = SubwordSplitter(subwords, spells_unknown=False).split(
        Batch(tuple(texts)), None, lambda declined: [rows[texts.index(t)] for t in declined], 1
    )
    return found.strings() == expected.strings()
