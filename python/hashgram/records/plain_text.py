"""Plain text, in which each line is a row."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

from hashgram.files import paths
from hashgram.records.rows import Columns, Rows
from hashgram.records.source import Source
from hashgram.runtime.lazy import Integers


def read(source: Source) -> Iterator[Rows]:
    return (Rows(lines, lenient=source.given.lenient) for lines in source.lines)


def render(rows: Rows, chosen: Integers, columns: Columns, keep: Sequence[str] | None) -> bytes:
    if keep is not None and list(keep) != [rows.field]:
        raise ValueError("plain text has no fields to keep; name an output that ends in .jsonl")
    return rows.documents.select(chosen).joined()


def writing(path: paths.PathLike, field: str) -> AbstractContextManager[paths.Write]:
    return paths.writing(path)
