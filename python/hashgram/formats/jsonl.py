"""Documents in a field of JSON Lines or Parquet records."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hashgram._core import Batch, FormatError
from hashgram.runtime.extras import require
from hashgram.runtime.files import PathLike, extension
from hashgram.text.lines import BLOCK_BYTES, Lines

DEFAULT_FIELD = "text"
JSON_EXTENSIONS = (".jsonl", ".ndjson", ".json")
PARQUET_EXTENSIONS = (".parquet", ".pq")
JSON_TYPES = {dict: "an object", list: "an array", bool: "true or false", str: "a string"}

_decode = json.JSONDecoder().raw_decode


def format_of(path: PathLike, field: str | None) -> str:
    """One of "parquet", "json" and "text". Naming a field makes any other file JSON Lines."""
    if extension(path) in PARQUET_EXTENSIONS:
        return "parquet"
    return "json" if field is not None or extension(path) in JSON_EXTENSIONS else "text"


@dataclass(frozen=True)
class JsonRecords:
    """The records among some lines. Blank lines hold none."""

    lines: Lines
    indices: NDArray[np.int64]
    objects: list[dict[str, Any]]
    documents: Batch

    @classmethod
    def parse(cls, lines: Lines, field: str) -> "JsonRecords":
        indices = lines.batch.non_blank()
        texts = lines.batch.select(indices).strings()
        objects = []
        try:
            for text in texts:
                text = text.strip(" \t\r")
                record, end = _decode(text)
                if end < len(text) or type(record[field]) not in (str, type(None)):
                    raise ValueError
                objects.append(record)
            return cls(lines, indices, objects, Batch(tuple([record[field] for record in objects])))
        except (ValueError, LookupError, TypeError, RecursionError):
            for index, text in zip(indices, texts, strict=True):
                if cause := _fault(text, field):
                    raise lines.error(index, cause) from None
            raise


def _fault(text: str, field: str) -> str | None:
    try:
        record = json.loads(text)
    except json.JSONDecodeError as error:
        return f"not a JSON record ({error.msg}, column {error.colno}); each must fill one line"
    except (ValueError, RecursionError) as error:
        return f"cannot read the JSON record ({error})"
    if not isinstance(record, dict):
        return f"expected a JSON object with a field {field!r}"
    if field not in record:
        return f"no field {field!r}; the record has {', '.join(map(repr, record)) or 'none'}"
    value = record[field]
    if value is not None and not isinstance(value, str):
        return f"field {field!r} is {JSON_TYPES.get(type(value), 'a number')}, not text"
    try:
        (value or "").encode()
    except UnicodeEncodeError:
        return f"field {field!r} has half of a surrogate pair, which is not text"
    return None


def open_parquet(path: PathLike, field: str) -> Any:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    try:
        file = parquet.ParquetFile(path, buffer_size=BLOCK_BYTES, pre_buffer=False)
    except arrow.ArrowException as error:
        raise FormatError(f"{path}: not a Parquet file: {error}") from None
    names = file.schema_arrow.names
    if field not in names:
        raise FormatError(f"{path}: no field {field!r}; the file has {', '.join(map(repr, names))}")
    kind = file.schema_arrow.field(field).type
    values = kind.value_type if arrow.types.is_dictionary(kind) else kind
    if str(values) not in ("string", "large_string", "string_view", "null"):
        raise FormatError(f"{path}: field {field!r} has type {kind}, not text")
    return file


def read_parquet(path: PathLike, field: str, *, whole: bool) -> Iterator[tuple[Lines, Any]]:
    """Each run of rows: its documents, and the rows themselves (every field, if `whole`)."""
    arrow = require("pyarrow", "parquet")
    with open_parquet(path, field) as file:
        groups = [file.metadata.row_group(i) for i in range(file.metadata.num_row_groups)]
        row_bytes = sum(group.total_byte_size for group in groups) // max(file.metadata.num_rows, 1)
        rows_at_once = min(max(2 * BLOCK_BYTES // (row_bytes + 1), 1), 1 << 14)
        first = 1
        try:
            for rows in file.iter_batches(rows_at_once, columns=None if whole else [field]):
                rows.column(field).validate(full=True)
                yield Lines(Batch.from_arrow(rows.column(field)), str(path), first, "row"), rows
                first += rows.num_rows
        except (arrow.ArrowException, OSError) as error:
            raise FormatError(f"{path}, from row {first}: {error}") from None
