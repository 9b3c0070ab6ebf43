"""What each format of rows can do, and which code does it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from hashgram.files.compression import EXTENSIONS as COMPRESSIONS
from hashgram.files.paths import PathLike
from hashgram.files.registry import CSV, JSONL, PARQUET, ROW_FORMATS, TOKENS, TSV, WET, Format
from hashgram.records import plain_text
from hashgram.records.columns import Columns
from hashgram.records.rows import Rows
from hashgram.records.source import Source
from hashgram.runtime.lazy import Integers

Block = Any  # rows that are ready to be written, in a form that only their format knows

WRITABLE_FORMATS = tuple(each for each in ROW_FORMATS.values() if each not in (WET, TOKENS))


class RowFormat(Protocol):
    def read(self, source: Source) -> Iterator[Rows]: ...

    def render(
        self, rows: Rows, chosen: Integers, columns: Columns, keep: Sequence[str] | None
    ) -> Block:
        """The chosen rows of any format, with only the fields in `keep`, if it is given.

        `columns` are added, and replace fields of the same name. This runs on worker threads.
        """

    def writing(
        self, path: PathLike, field: str
    ) -> AbstractContextManager[Callable[[Block], object]]:
        """Yields a function that takes what `render` gave, in the order of the rows."""


def row_format(format: Format) -> RowFormat:
    """Each is imported when it is first needed, since their libraries are slow to start."""
    if format is JSONL:
        from hashgram.records import jsonl

        return jsonl
    if format in (CSV, TSV):
        from hashgram.records.delimited import Delimited

        return Delimited(format)
    if format is PARQUET:
        from hashgram.records import parquet

        return parquet
    if format is WET:
        from hashgram.records import wet

        return wet
    if format is TOKENS:
        from hashgram.records import token_rows

        return token_rows
    return plain_text


def output_format(format: Format) -> Format:
    """The format in which an input's rows are written, unless another is asked for."""
    return format if format in WRITABLE_FORMATS else JSONL


def _any_of(endings: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, endings))})"


UNWRITABLE_ENDING = (
    f"(?i){_any_of([*WET.extensions, *TOKENS.extensions, '.bin'])}+"
    rf"(?=(?:{_any_of(COMPRESSIONS)}|\.\d+)*$)"
)


def output_name(name: str) -> str:
    """The name of an input's output: x.warc.wet.gz gives x.jsonl.gz, and most names stay."""
    return re.sub(UNWRITABLE_ENDING, JSONL.extensions[0], name)
