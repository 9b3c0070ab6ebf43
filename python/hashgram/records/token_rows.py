"""Files of token ids, in which each sentence is a row."""

from collections.abc import Iterator

from hashgram._core import FormatError
from hashgram.records.columns import Column, Lists
from hashgram.records.jsonl import render, writing
from hashgram.records.rows import Rows
from hashgram.records.source import Source
from hashgram.runtime.lazy import Array, Integers
from hashgram.text.lines import Lines
from hashgram.text.token_files import open_ids
from hashgram.text.token_ids import batch_of, sentence_blocks

__all__ = ["read", "render", "writing"]

FIELD = "input_ids"


class TokenRows(Rows):
    def __init__(self, ids: Array, lengths: Integers, source: Source, first: int) -> None:
        lines = Lines(batch_of(ids, lengths), source.name, first, "sentence")
        super().__init__(lines, source.given.field or FIELD, source.given.lenient)
        self._ids = Lists(ids, lengths)

    def _own_column(self, field: str) -> Column | None:
        return self._ids if field == self.field else None


def read(source: Source) -> Iterator[Rows]:
    given, first = source.given, 1
    ids = open_ids(source.name, source.chunks, given.dtype)
    if not (ids.document_ends or given.are_tokens):
        raise FormatError(
            f"{source.name}: this is a file of token ids; name the id between its sentences, "
            "with --separator or hashgram.Tokens"
        )
    for block in sentence_blocks(ids, given.separator, given.line_limit):
        yield (rows := TokenRows(*block, source, first))
        first += rows.count
