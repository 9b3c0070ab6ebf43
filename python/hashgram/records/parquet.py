"""Parquet files, through pyarrow."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from hashgram import _core
from hashgram._core import Batch, FormatError
from hashgram.files.drafts import replacing
from hashgram.files.paths import PathLike, display_name
from hashgram.files.reading import is_plain_file
from hashgram.files.registry import PARQUET
from hashgram.files.storage import at
from hashgram.files.urls import is_remote
from hashgram.records.arrow import (
    arrow,
    as_arrow,
    as_column,
    as_text,
    holds_ids,
    holds_text,
    is_binary,
    numbers,
)
from hashgram.records.columns import Column, Columns
from hashgram.records.rows import Rows, columns_named, no_such_field
from hashgram.records.source import Source
from hashgram.runtime.extras import require
from hashgram.runtime.lazy import Integers, cached_property, np
from hashgram.text.lines import BLOCK_BYTES, Lines

parquet = require("pyarrow.parquet", "parquet")

ROWS_IN_A_BLOCK = 1 << 14
ROWS_AT_ONCE = 1024
# What an output is compressed with, given its input's codec. pyarrow cannot write the others.
CODECS = {"UNCOMPRESSED": "none", "LZ4_RAW": "lz4"} | {
    name: name.lower() for name in ("SNAPPY", "GZIP", "BROTLI", "LZ4", "ZSTD")
}

Block = tuple[Any, dict[str, Any]]  # a table, and the options for writing it as its input was


def _path_to(field: str, names: list[str]) -> list[str]:
    """A name with dots leads into structs, unless a column has that very name. Empty if missing."""
    first, *rest = [field] if columns_named(field, names) else field.split(".")
    found = columns_named(first, names)
    return [names[found[0]], *rest] if len(found) == 1 else []


def _array(batch: Any, field: str) -> Any:
    if not (path := _path_to(field, batch.schema.names)):
        return None
    array = batch.column(path[0])
    for name in path[1:]:
        if not arrow.types.is_struct(array.type) or array.type.get_field_index(name) < 0:
            return None
        array = array.flatten()[array.type.get_field_index(name)]
    return array


class ParquetRows(Rows):
    format = PARQUET

    def __init__(self, batch: Any, first: int, source: Source, options: dict[str, Any]) -> None:
        super().__init__(Lines(Batch(()), source.name, first, "row"), source.field)
        self.lenient, self._batch, self.writer_options = source.given.lenient, batch, options
        self._document_array = _array(batch, self.field)

    @property
    def count(self) -> int:
        return int(self._batch.num_rows)

    @property
    def nbytes(self) -> int:
        return _document_bytes(self._document_array) + self.count

    def _token_ids(self) -> Batch:
        lists = self._document_array
        lengths = numbers(lists.value_lengths(), null=-1)
        offsets = np.concatenate([[0], np.cumsum(lengths.clip(0), dtype=np.int64)])
        flat = lists.flatten()
        ids = numbers(flat, null=-1)
        places = np.flatnonzero(is_odd := ids != ids.astype(np.uint32))
        rows, firsts = np.unique(np.searchsorted(offsets, places, "right") - 1, return_index=True)
        for row, place in zip(rows.tolist(), places[firsts].tolist(), strict=True):
            shown = flat[place] if flat[place].is_valid else "null"
            self.reject(row, f"field {self.field!r} has {shown}, which is not a token id")
        nulls = np.flatnonzero(lengths < 0)
        return _core.batch_of_ids(ids * ~is_odd, offsets, [*nulls.tolist(), *rows.tolist()])

    @cached_property
    def _documents(self) -> Batch:
        if holds_ids(self._document_array.type):
            return self._token_ids()
        if (texts := as_text(self._document_array)) is not None:
            return texts
        cells = enumerate(self._document_array.cast(arrow.large_binary()).to_pylist())
        return Batch(tuple(c if c is None else self._decoded(row, c) for row, c in cells))

    @property
    def documents(self) -> Batch:
        return self._documents

    @property
    def names(self) -> list[str]:
        return list(self._batch.schema.names)

    def _own_column(self, field: str) -> Column | None:
        if (array := _array(self._batch, field)) is None:
            return None
        # Where the documents are stored as plain bytes, as Impala stores them, so is all text.
        if is_binary(self._document_array.type) and is_binary(array.type):
            texts = self.documents if array.equals(self._document_array) else as_text(array)
            if texts is not None:
                return texts
        try:
            return as_column(array)
        except (ValueError, OverflowError, arrow.ArrowException) as error:
            raise self.error(0, f"cannot read field {field!r} from here on: {error}") from None

    def arrow_table(self, chosen: Integers, keep: Sequence[str] | None) -> Any:
        table = arrow.Table.from_batches([self._batch])
        if keep is not None:
            found = {name: _array(self._batch, name) for name in keep}
            arrays = [as_arrow(self.filled_column(n)) if a is None else a for n, a in found.items()]
            table = arrow.Table.from_arrays(arrays, names=list(found))
        try:
            return table if len(table) in (0, len(chosen)) else table.take(as_arrow(chosen))
        except arrow.ArrowNotImplementedError:  # as for string_view columns
            rows = [table.slice(row, 1) for row in chosen]
            return arrow.concat_tables([table.slice(0, 0), *rows]).combine_chunks()


@contextmanager
def _open(path: PathLike, **options: Any) -> Iterator[Any]:
    with at(path).open() if is_remote(path) else nullcontext(path) as source:
        try:
            file = parquet.ParquetFile(source, buffer_size=BLOCK_BYTES, pre_buffer=False, **options)
        except arrow.ArrowException as error:
            raise FormatError(f"{display_name(path)}: not a Parquet file: {error}") from None
        with file:
            yield file


def _empty_batch(schema: Any) -> Any:
    return arrow.RecordBatch.from_arrays([arrow.nulls(0, f.type) for f in schema], schema=schema)


def _check_field(empty: Any, field: str, name: str) -> None:
    if len(columns_named(field, empty.schema.names)) > 1:
        raise FormatError(f"{name}: two columns are named {field!r}")
    if (array := _array(empty, field)) is None:
        raise FormatError(f"{name}: {no_such_field(field, empty.schema.names, 'file')}")
    if not (holds_text(array.type) or holds_ids(array.type)):
        raise FormatError(f"{name}: field {field!r} has type {array.type}, not text or token ids")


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


def _document_bytes(array: Any) -> int:
    """A value that a dictionary holds once counts for each row that has it."""
    return int((array.dictionary_decode() if hasattr(array, "dictionary") else array).nbytes)


def _batches(file: Any, field: str, whole: bool) -> Iterator[Any]:
    """Record batches of about two megabytes.

    The file's metadata cannot tell how large rows are, since repeated values are stored only once.
    So a few rows are read at a time, and their size decides how many are read next.
    """
    parts: list[Any] = []
    rows = size = 0
    wanted = None if whole else [".".join(_path_to(field, file.schema_arrow.names))]
    for part in file.iter_batches(1, columns=wanted):
        added = max(part.nbytes, _document_bytes(_array(part, field)))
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


def _writer_options(file: Any, field: str, int96: list[str]) -> dict[str, Any]:
    columns = list(file.schema)
    # The option applies to all timestamps, so it is used only if all are INT96.
    only_int96 = bool(int96) and all(each.logical_type.type != "TIMESTAMP" for each in columns)
    options: dict[str, Any] = {"use_deprecated_int96_timestamps": only_int96}
    if file.metadata.num_row_groups:
        index = next((i for i, each in enumerate(columns) if each.path == field), 0)
        codec = file.metadata.row_group(0).column(index).compression
        options["compression"] = CODECS.get(codec, "snappy")
    return options


def read(source: Source) -> Iterator[Rows]:
    path = source.file if isinstance(source.file, str | os.PathLike) else source.name
    if not (is_remote(path) or is_plain_file(path)):
        raise FormatError(
            f"{source.name}: Parquet can only be read from an ordinary file, as it is"
        )
    with _open(path) as file:
        _check_field(_empty_batch(file.schema_arrow), source.field, source.name)
        int96 = [column.path for column in file.schema if column.physical_type == "INT96"]
        options = _writer_options(file, source.field, int96)

    first = 1
    try:
        unit = _int96_unit(path, int96) if source.whole and int96 else None
        with _open(path, coerce_int96_timestamp_unit=unit) as file:
            batches = _batches(file, source.field, source.whole)
            for batch in batches if file.metadata.num_rows else [_empty_batch(file.schema_arrow)]:
                yield ParquetRows(batch, first, source, options)
                first += batch.num_rows
    except (arrow.ArrowException, OSError) as error:
        raise FormatError(f"{source.name}, from row {first}: {error}") from None


def _converted(rows: Rows, chosen: Integers, columns: Columns, keep: Sequence[str] | None) -> Any:
    try:
        # With no rows chosen, the others still give the types.
        table = rows.table(chosen if len(chosen) else np.arange(rows.count), keep, without=columns)
        arrays = [as_arrow(column)[: len(chosen)] for column in table.values()]
        return arrow.Table.from_arrays(arrays, names=list(table))
    except (arrow.ArrowException, OverflowError, UnicodeError) as error:
        raise rows.error(0, f"the records from here on do not fit one table: {error}") from None


def render(
    rows: Rows, chosen: Integers, columns: Columns, keep: Sequence[str] | None
) -> Block | None:
    if isinstance(rows, ParquetRows):
        table = rows.arrow_table(chosen, keep and [name for name in keep if name not in columns])
        options = rows.writer_options
    elif rows.count:
        table, options = _converted(rows, chosen, columns, keep), {}
    else:
        return None
    added = {name: as_arrow(values) for name, values in columns.items()}
    kept = [index for index, name in enumerate(table.column_names) if name not in added]
    fields = [*map(table.field, kept), *((name, each.type) for name, each in added.items())]
    arrays = [*map(table.column, kept), *added.values()]
    schema = arrow.schema(fields, table.schema.metadata)
    return arrow.Table.from_arrays(arrays, schema=schema), options


def _united(first: Any, second: Any) -> Any:
    """The second table, with the columns and types that can hold the rows of both."""
    shared = set(first.column_names) & set(second.column_names)

    def loosened(field: Any) -> Any:
        if field.name not in shared:
            return field.with_nullable(True)
        kinds = (table.schema.field(field.name).type for table in (first, second))
        is_plain = any(not arrow.types.is_dictionary(k) and k != arrow.null() for k in kinds)
        if is_plain and arrow.types.is_dictionary(field.type):  # Arrow does not unite the two
            return field.with_type(field.type.value_type)
        return field

    def lenient(table: Any) -> Any:
        fields = list(map(loosened, table.schema))
        return arrow.Table.from_arrays(
            table.columns, schema=arrow.schema(fields, table.schema.metadata)
        )

    return arrow.concat_tables([lenient(first), lenient(second)], promote_options="permissive")


class _WideningWriter:
    """A Parquet file has one schema, so a new field or a wider type means writing it again."""

    def __init__(self, draft: str, folder: str | None, field: str) -> None:
        self._draft, self._folder, self._field = draft, folder, field
        self._options: dict[str, Any] = {}
        self.writer: Any = None

    def add(self, table: Any, options: dict[str, Any]) -> None:
        if self.writer is None:
            self._options = options
            self._start(table.schema)
        if (table := self._fitted(table)).schema != self.writer.schema:
            self._write_again(table.schema)
        if len(table):
            self.writer.write_table(table)

    def _start(self, schema: Any) -> None:
        # Documents and scores seldom repeat, so a dictionary of them only costs time and room.
        repeating = [f.name for f in schema if f.name != self._field and f.type != arrow.float64()]
        is_nested = any(map(arrow.types.is_nested, schema.types))  # whose columns have other names
        self.writer = parquet.ParquetWriter(
            self._draft,
            schema,
            use_dictionary=is_nested or repeating,
            write_statistics=is_nested or [name for name in schema.names if name != self._field],
            **self._options,
        )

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
            self._start(schema)
            for batch in parquet.ParquetFile(
                narrow, coerce_int96_timestamp_unit=unit
            ).iter_batches():
                self.writer.write_table(self._fitted(arrow.Table.from_batches([batch])))


@contextmanager
def writing(path: PathLike, field: str) -> Iterator[Callable[[Block | None], None]]:
    with replacing(path) as draft:
        folder = None if is_remote(path) else os.path.dirname(os.path.realpath(path))
        file = _WideningWriter(draft, folder, field)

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
