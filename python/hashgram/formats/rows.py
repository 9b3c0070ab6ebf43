"""Runs of rows from text, JSON Lines and Parquet files, and writing them out again."""

import functools
import json
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hashgram import _core
from hashgram._core import Batch
from hashgram.corpus.parts import FilePart
from hashgram.formats.jsonl import JsonRecords, read_parquet
from hashgram.formats.parquet import writing_parquet
from hashgram.runtime.extras import require
from hashgram.runtime.files import PathLike, Write, writing
from hashgram.text.lines import Lines, decode_lines, display_name, read_chunks

Columns = dict[str, NDArray[Any]]  # new fields, with a value for each chosen row
Chosen = NDArray[np.int64]


def plain_json(value: Any) -> Any:
    """The same value, with null for the numbers and bytes that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: plain_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain_json, value))
    unfit = isinstance(value, bytes) or (isinstance(value, float) and not math.isfinite(value))
    return None if unfit else value


def _json_lines(records: list[dict[str, Any]]) -> Batch:
    # An escaped half of a surrogate pair, in a field that we only pass on, must stay escaped.
    texts = (json.dumps(plain_json(record), ensure_ascii=False, default=str) for record in records)
    return Batch.from_lines("\n".join(texts).encode(errors="backslashreplace"))


class Rows:
    """Lines of text, each a document. The subclasses are records."""

    def __init__(self, lines: Lines, field: str) -> None:
        self.lines, self.field = lines, field
        self.documents = lines.batch

    def clash(self, names: list[str]) -> tuple[int, str] | None:
        """The first line that already has one of these fields, and the field."""
        return None

    def records(self, chosen: Chosen) -> list[dict[str, Any]]:
        return [{self.field: text.rstrip("\r")} for text in self.documents.select(chosen).strings()]

    def as_text(self, chosen: Chosen) -> bytes:
        return self.documents.select(chosen).joined()

    def _objects(self, chosen: Chosen, replaced: list[str]) -> Batch:
        records = self.records(chosen)
        return _json_lines([{k: v for k, v in r.items() if k not in replaced} for r in records])

    def as_json(self, chosen: Chosen, columns: Columns) -> bytes:
        members = [
            (json.dumps(name), values, values.dtype.kind == "i") for name, values in columns.items()
        ]
        return _core.extend_json_objects(self._objects(chosen, list(columns)), members)

    def _table(self, chosen: Chosen) -> Any:
        arrow = require("pyarrow", "parquet")
        try:
            # With no rows chosen, the others still give the columns.
            records = self.records(chosen if len(chosen) else np.arange(len(self.documents)))
            return (
                arrow.Table.from_struct_array(arrow.array(records))[: len(chosen)]
                if records
                else None
            )
        except (arrow.ArrowException, OverflowError, UnicodeError) as error:
            raise self.lines.error(
                0, f"the records from here on do not fit one table: {error}"
            ) from None

    def as_arrow(self, chosen: Chosen, columns: Columns) -> bytes:
        """In Arrow's stream format, or empty if there is not even a schema."""
        arrow = require("pyarrow", "parquet")
        if (table := self._table(chosen)) is None:
            return b""
        table = table.drop_columns([name for name in columns if name in table.column_names])
        for name, values in columns.items():
            table = table.append_column(name, arrow.array(values, from_pandas=True))
        with arrow.ipc.new_stream(sink := arrow.BufferOutputStream(), table.schema) as stream:
            stream.write_table(table)
        return bytes(sink.getvalue())


class JsonRows(Rows):
    def __init__(self, lines: Lines, field: str) -> None:
        super().__init__(lines, field)
        self._parsed = JsonRecords.parse(lines, field)
        self.documents = self._parsed.documents

    def clash(self, names: list[str]) -> tuple[int, str] | None:
        if set().union(*self._parsed.objects).isdisjoint(names):
            return None
        numbered = zip(self._parsed.indices, self._parsed.objects, strict=True)
        return next((line, name) for line, record in numbered for name in names if name in record)

    def records(self, chosen: Chosen) -> list[dict[str, Any]]:
        return [self._parsed.objects[index] for index in chosen]

    def _objects(self, chosen: Chosen, replaced: list[str]) -> Batch:
        if replaced and self.clash(replaced):
            return super()._objects(chosen, replaced)
        return self.lines.batch.select(self._parsed.indices[chosen])  # byte for byte


class ParquetRows(Rows):
    def __init__(self, lines: Lines, field: str, rows: Any) -> None:
        super().__init__(lines, field)
        self._rows = rows

    def clash(self, names: list[str]) -> tuple[int, str] | None:
        return next(((0, name) for name in names if name in self._rows.schema.names), None)

    def records(self, chosen: Chosen) -> list[dict[str, Any]]:
        return list(self._table(chosen).to_pylist())

    def _table(self, chosen: Chosen) -> Any:
        table = require("pyarrow", "parquet").Table.from_batches([self._rows])
        return table if len(chosen) == len(table) else table.take(chosen)


@dataclass(frozen=True)
class Source:
    format: str
    field: str
    encoding: str | None

    def read(self, part: FilePart | PathLike) -> Iterator[Callable[[], Rows]]:
        """Parsing is left to whichever thread calls each item."""
        path, chunks = (part.path, part.chunks()) if isinstance(part, FilePart) else (part, None)
        if self.format == "parquet":
            for lines, rows in read_parquet(path, self.field, whole=True):
                yield functools.partial(ParquetRows, lines, self.field, rows)
            return
        kind = JsonRows if self.format == "json" else Rows
        for lines in decode_lines(chunks or read_chunks(path), display_name(path), self.encoding):
            yield functools.partial(kind, lines, self.field)


def writing_rows(path: PathLike, format: str, field: str) -> AbstractContextManager[Write]:
    """Yields a function that takes what `Rows` gives for that format."""
    return writing_parquet(path, field) if format == "parquet" else writing(path)
