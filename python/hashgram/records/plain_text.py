"""Plain text, in which each line is a row."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

from hashgram import _core
from hashgram._core import Batch
from hashgram.files import paths
from hashgram.records.columns import Columns
from hashgram.records.rows import Rows
from hashgram.records.source import Source
from hashgram.runtime.lazy import Integers


class TextRows(Rows):
    @property
    def documents(self) -> Batch:
        """Without the CR of a line's end, which a tokenizer of whole documents would see."""
        return _core.opened_records(self.texts, False)


def read(source: Source) -> Iterator[Rows]:
    return (TextRows(lines, lenient=source.given.lenient) for lines in source.lines)


def render(rows: Rows, chosen: Integers, columns: Columns, keep: Sequence[str] | None) -> bytes:
    if keep is not None and list(keep) != [rows.field]:
        raise ValueError("plain text has no fields to keep; name an output that ends in .jsonl")
    return rows.texts.select(chosen).joined()


def writing(path: paths.PathLike, field: str) -> AbstractContextManager[paths.Write]:
    return paths.writing(path)
