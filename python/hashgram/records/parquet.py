"""Parquet files, through pyarrow."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from hashgram._core import Batch, FormatError
from hashgram.files.drafts import replacing
from hashgram.files.paths import PathLike, display_name
from hashgram.files.reading import is_plain_file
from hashgram.files.remote import is_remote
from hashgram.files.storage import open_binary
from hashgram.records.rows import Columns, Lists, Rows, Table, plain_json
from hashgram.records.source import Source
from hashgram.runtime.extras import require
from hashgram.runtime.lazy import Integers, np
from hashgram.text.lines import BLOCK_BYTES, Lines

arrow = require("pyarrow", "parquet")
parquet = require("pyarrow.parquet", "parquet")

ROWS_IN_A_BLOCK = 1 << 14
ROWS_AT_ONCE = 1024

Block = tuple[Any, dict[str, Any]]  # a table, and the options for writing it as its input was


class ParquetRows(Rows):
    format_name = "parquet"

    def __init__(
        self, lines: Lines, field: str, lenient: bool, batch: Any, writer_options: dict[str, Any]
    ) -> None:
        super().__init__(lines, field, lenient)
        self._batch, self.writer_options = batch, writer_options

    def source_text(self, row: int) -> str:
        record = plain_json(self._batch.slice(row, 1).to_pylist()[0])
        return json.dumps(record, ensure_ascii=False, default=str)

    @property
    def names(self) -> list[str]:
        return list(self._batch.schema.names)

    def _own_values(self, field: str) -> list[Any] | None:
        column = _column(self._batch, field)
        return None if column is None else list(column.to_pylist())

    def _own_table(self, chosen: Integers) -> Table:
        return dict(self.arrow_table(chosen, None).to_pydict())

    def _kept_column(self, field: str) -> Any:
        if (column := _column(self._batch, field)) is not None:
            return column
        return arrow.array(self.kept_values(np.arange(self.count), field))

    def arrow_table(self, chosen: Integers, keep: Sequence[str] | None) -> Any:
        table = arrow.Table.from_batches([self._batch])
        if keep is not None:
            table = arrow.table({name: self._kept_column(name) for name in keep})
        try:
            return table if len(table) in (0, len(chosen)) else table.take(chosen)
        except arrow.ArrowNotImplementedError:  # as for string_view columns
            rows = [table.slice(row, 1) for row in chosen]
            return arrow.concat_tables([table.slice(0, 0), *rows]).combine_chunks()


@contextmanager
def _open(path: PathLike, **options: Any) -> Iterator[Any]:
    with open_binary(os.fspath(path)) if is_remote(path) else nullcontext(path) as source:
        try:
            file = parquet.ParquetFile(source, buffer_size=BLOCK_BYTES, pre_buffer=False, **options)
        except arrow.ArrowException as error:
            raise FormatError(f"{display_name(path)}: not a Parquet file: {error}") from None
        with file:
            yield file


def _column(batch: Any, field: str) -> Any:
    """A name with dots leads into structs, unless a column has that very name. None if missing."""
    first, *rest = [field] if field in batch.schema.names else field.split(".")
    if first not in batch.schema.names:
        return None
    column = batch.column(first)
    for name in rest:
        if not arrow.types.is_struct(column.type) or column.type.get_field_index(name) < 0:
            return None
        column = column.flatten()[column.type.get_field_index(name)]
    return column


def _check_field(empty: Any, field: str, path: PathLike) -> None:
    if (column := _column(empty, field)) is None:
        names = ", ".join(map(repr, empty.schema.names))
        raise FormatError(f"{display_name(path)}: no field {field!r}; the file has {names}")
    kind = column.type
    values = kind.value_type if arrow.types.is_dictionary(kind) else kind
    if str(values) not in ("string", "large_string", "string_view", "null"):
        raise FormatError(f"{display_name(path)}: field {field!r} has type {kind}, not text")


def _timestamps(array: Any) -> Iterator[Any]:
    """The timestamps in an array at any depth, as arrays of integers."""
    if arrow.types.is_timestamp(array.type):
        yield array.cast(arrow.int64()).fill_null(0).to_numpy()
    elif arrow.types.is_struct(array.type):
        for child in array.flatten():
            yield from _timestamps(child)
    elif arrow.types.is_nested(array.type):
        yield from _timestamps(array.values)


def _int96_unit(path: PathLike, columns: list[str]) -> str:
    """The unit that loses nothing of a file's INT96 timestamps, which Spark and Impala write.

    Nanoseconds reach only from 1677 to 2262, but microseconds drop the last three digits.
    """
    is_fine = is_distant = False
    with _open(path) as fine, _open(path, coerce_int96_timestamp_unit="us") as coarse:
        for batches in zip(
            *(file.iter_batches(columns=columns) for file in (fine, coarse)), strict=True
        ):
            stamps = (
                [s for column in each.columns for s in _timestamps(column)] for each in batches
            )
            for nanoseconds, microseconds in zip(*stamps, strict=True):
                is_fine |= bool(np.any(nanoseconds != microseconds * 1000))
                is_distant |= bool(np.any(np.abs(microseconds) >= 2**63 // 1000))
    if is_fine and is_distant:
        raise FormatError(
            f"{display_name(path)}: timestamps have both nanoseconds and dates past 2262"
        )
    return "ns" if is_fine else "us"


def _blocks(file: Any, field: str, whole: bool) -> Iterator[Any]:
    """Record batches of about two megabytes.

    The file's metadata cannot tell how large rows are, since repeated values are stored only once.
    So a few rows are read at a time, and their size decides how many are read next.
    """
    parts: list[Any] = []
    rows = size = 0
    for part in file.iter_batches(1, columns=None if whole else [field]):
        added = max(part.nbytes, Batch.from_arrow(_column(part, field)).nbytes)
        fitting = part.num_rows * BLOCK_BYTES // (added + 1) + 1
        file.reader.set_batch_size(min(4 * part.num_rows, ROWS_AT_ONCE, fitting))
        if parts and (size + added > 2 * BLOCK_BYTES or rows + part.num_rows > ROWS_IN_A_BLOCK):
            yield from _joined(parts)
            parts, rows, size = [], 0, 0
        parts.append(part)
        rows, size = rows + part.num_rows, size + added
    yield from _joined(parts)


def _joined(parts: list[Any]) -> list[Any]:
    if len(parts) > 1:
        with suppress(arrow.ArrowException):  # as when a dictionary's indices would overflow
            return list(arrow.Table.from_batches(parts).combine_chunks().to_batches())
    return parts


def read(source: Source) -> Iterator[Rows]:
    path, field, whole, lenient = source.file, source.field, source.whole, source.given.lenient
    if not isinstance(path, str | os.PathLike):
        path = source.name
    if not (is_remote(path) or is_plain_file(path)):
        raise FormatError(
            f"{source.name}: Parquet can only be read from an ordinary file, as it is"
        )
    with _open(path) as file:
        _check_field(arrow.RecordBatch.from_pylist([], schema=file.schema_arrow), field, path)
        metadata, columns = file.metadata, [file.schema.column(i) for i in range(len(file.schema))]
    int96 = [column.path for column in columns if column.physical_type == "INT96"]
    writer_options: dict[str, Any] = {
        # The option applies to all timestamps, so it is used only if all are INT96.
        "use_deprecated_int96_timestamps": bool(int96)
        and all(column.logical_type.type != "TIMESTAMP" for column in columns)
    }
    if metadata.num_row_groups:
        index = [column.path for column in columns].index(field)
        codec = metadata.row_group(0).column(index).compression
        writer_options["compression"] = {"UNCOMPRESSED": "none", "LZ4_RAW": "lz4"}.get(codec, codec)

    first = 1
    try:
        unit = _int96_unit(path, int96) if whole and int96 else None
        with _open(path, coerce_int96_timestamp_unit=unit) as file:
            empty = arrow.RecordBatch.from_pylist([], schema=file.schema_arrow)
            for batch in _blocks(file, field, whole) if metadata.num_rows else [empty]:
                (documents := _column(batch, field)).validate(full=True)
                lines = Lines(Batch.from_arrow(documents), source.name, first, "row")
                yield ParquetRows(lines, field, lenient, batch, writer_options)
                first += batch.num_rows
    except (arrow.ArrowException, OSError) as error:
        raise FormatError(f"{display_name(path)}, from row {first}: {error}") from None


def _arrays(rows: Rows, chosen: Integers, columns: Columns, keep: Sequence[str] | None) -> Any:
    try:
        # With no rows chosen, the others still give the types.
        table = rows.table(chosen if len(chosen) else np.arange(rows.count), keep, columns)
        return {name: arrow.array(values)[: len(chosen)] for name, values in table.items()}
    except (arrow.ArrowException, OverflowError, UnicodeError) as error:
        raise rows.error(0, f"the records from here on do not fit one table: {error}") from None


def _as_array(values: Any) -> Any:
    if isinstance(values, Lists):
        return arrow.ListArray.from_arrays(values.offsets, _as_array(values.values))
    return arrow.array(values, from_pandas=True)


def render(
    rows: Rows, chosen: Integers, columns: Columns, keep: Sequence[str] | None
) -> Block | None:
    added = {name: _as_array(values) for name, values in columns.items()}
    if not isinstance(rows, ParquetRows):
        return (
            (arrow.table(_arrays(rows, chosen, columns, keep) | added), {}) if rows.count else None
        )
    table = rows.arrow_table(chosen, keep and [name for name in keep if name not in added])
    kept = [index for index, name in enumerate(table.column_names) if name not in added]
    fields = [*map(table.field, kept), *((name, each.type) for name, each in added.items())]
    schema = arrow.schema(fields, table.schema.metadata)
    return arrow.table(
        [*map(table.column, kept), *added.values()], schema=schema
    ), rows.writer_options


def _united(first: Any, second: Any) -> Any:
    """The second table, with the columns and types that can hold the rows of both."""
    shared = set(first.column_names) & set(second.column_names)

    def lenient(table: Any) -> Any:
        fields = [
            each if each.name in shared else each.with_nullable(True) for each in table.schema
        ]
        return arrow.Table.from_arrays(
            table.columns, schema=arrow.schema(fields, table.schema.metadata)
        )

    return arrow.concat_tables([lenient(first), lenient(second)], promote_options="permissive")


class _WideningWriter:
    """A Parquet file has one schema, so a new field or a wider type means writing it again."""

    def __init__(self, draft: str, folder: str | None) -> None:
        self._draft, self._folder = draft, folder
        self._options: dict[str, Any] = {}
        self.writer: Any = None

    def add(self, table: Any, options: dict[str, Any]) -> None:
        if self.writer is None:
            self._options = options
            self.writer = parquet.ParquetWriter(self._draft, table.schema, **options)
        if (table := self._fitted(table)).schema != self.writer.schema:
            self._write_again(table.schema)
        if len(table):
            self.writer.write_table(table)

    def _fitted(self, table: Any) -> Any:
        if table.schema == self.writer.schema:
            return table
        return _united(self.writer.schema.empty_table(), table)

    def _write_again(self, schema: Any) -> None:
        unit = "ns" if "timestamp[ns" in str(self.writer.schema.types) else "us"
        self.writer.close()
        with tempfile.TemporaryFile(dir=self._folder) as narrow:
            with open(self._draft, "rb") as written:
                shutil.copyfileobj(written, narrow)
            self.writer = parquet.ParquetWriter(self._draft, schema, **self._options)
            for batch in parquet.ParquetFile(
                narrow, coerce_int96_timestamp_unit=unit
            ).iter_batches():
                self.writer.write_table(self._fitted(arrow.Table.from_batches([batch])))


@contextmanager
def writing(path: PathLike, field: str) -> Iterator[Callable[[Block | None], None]]:
    with replacing(path) as draft:
        folder = None if is_remote(path) else os.path.dirname(os.path.realpath(path))
        file = _WideningWriter(draft, folder)

        def write(block: Block | None) -> None:
            try:
                if block:
                    file.add(*block)
            except arrow.ArrowException as error:
                raise ValueError(
                    f"{display_name(path)}: the rows do not fit Parquet ({error}); write JSON Lines"
                ) from None

        try:
            yield write
            if file.writer is None:
                file.add(arrow.table({field: arrow.array([], arrow.string())}), {})
        finally:
            if file.writer is not None:
                file.writer.close()
