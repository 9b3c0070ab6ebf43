"""Plain text, in which each line is a row."""

from collections.abc import Iterator
from contextlib import AbstractContextManager

from hashgram.files import paths
from hashgram.records.rows import Columns, Rows
from hashgram.runtime.lazy import Integers
from hashgram.text.lines import Lines


def read(
    blocks: Iterator[Lines], field: str, format_name: str, lenient: bool = False
) -> Iterator[Rows]:
    return (Rows(lines, lenient=lenient) for lines in blocks)


def render(rows: Rows, chosen: Integers, columns: Columns, format_name: str) -> bytes:
    """The chosen rows, with the added columns, as the function from `writing` takes them."""
    return rows.documents.select(chosen).joined()


def writing(path: paths.PathLike, field: str) -> AbstractContextManager[paths.Write]:
    return paths.writing(path)
