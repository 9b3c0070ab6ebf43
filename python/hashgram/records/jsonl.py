"""JSON Lines, in which each line that is not blank is one object."""

import functools
import io
import itertools
import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypedDict

import msgspec

from hashgram import _core
from hashgram._core import Batch
from hashgram.records.plain_text import writing
from hashgram.records.rows import MISSING, Columns, Lists, Rows, Table, plain_json
from hashgram.records.source import Source
from hashgram.runtime.lazy import Integers, cached_property, np

__all__ = ["read", "render", "writing"]

JSON_TYPES = {dict: "an object", list: "an array", bool: "true or false", str: "a string"}
BETWEEN_VALUES = re.compile(r"[ \t\r]*[{:,}][ \t\r]*")
DECODING_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)

_decode = json.JSONDecoder().raw_decode


@functools.lru_cache(maxsize=32)
def _decoder(names: tuple[str, ...] | None) -> Callable[[Any], dict[str, Any]]:
    """Decodes an object. Members other than those named are checked, but no values are built."""
    if names is None:
        return _parse
    members = TypedDict("members", dict.fromkeys(names, Any), total=False)  # type: ignore[misc]
    return msgspec.json.Decoder(members).decode  # type: ignore[return-value]


def _parse(line: bytes | str) -> dict[str, Any]:
    """Python's own parser is slower, but it takes NaN, and its errors give the column."""
    try:
        record = json.loads((line if isinstance(line, str) else line.decode()).rstrip("\r\n"))
    except json.JSONDecodeError as error:
        cause = f"not a JSON record ({error.msg}, column {error.colno}); each must fill one line"
        raise ValueError(cause) from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"cannot read the JSON record ({error})") from None
    if not isinstance(record, dict):
        raise ValueError("expected a JSON object")
    return record


def _nested(value: Any, path: list[str]) -> Any:
    for name in path:
        value = value.get(name, MISSING) if isinstance(value, dict) else MISSING
    return value


def _is_encodable(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _without_members(text: str, names: Collection[str]) -> str:
    """A valid JSON object's text, less some members. The others keep every byte."""

    def after_punctuation(position: int) -> int:
        return BETWEEN_VALUES.match(text, position).end()  # type: ignore[union-attr]

    kept, start = [], after_punctuation(0)
    opening = text[:start]
    while start < len(text):
        name, end = _decode(text, start)
        end = _decode(text, after_punctuation(end))[1]
        following = after_punctuation(end)
        if name not in names:
            kept += [text[start:end], text[end:following]]
        start = following
    return "".join([opening, *kept[:-1], "}"])


class JsonRows(Rows):
    format_name = "jsonl"

    @cached_property
    def _line_indices(self) -> Integers:
        return self.lines.batch.non_blank()

    @property
    def count(self) -> int:
        return len(self._line_indices)

    @cached_property
    def _texts(self) -> Sequence[bytes | str]:
        batch = self.lines.batch.select(self._line_indices)
        lines = io.BytesIO(batch.joined()).readlines()
        # Records that came as items of a list may hold line feeds.
        return lines if len(lines) == len(batch) else batch.strings()

    def _objects(self, names: tuple[str, ...] | None) -> list[dict[str, Any]]:
        """Each record, with at least the named members. One that is not valid JSON is empty."""
        decode = _decoder(names)
        try:
            return list(map(decode, self._texts))
        except DECODING_ERRORS:
            return [self._object(row, decode) for row in range(self.count)]

    def _object(self, row: int, decode: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        with suppress(*DECODING_ERRORS):
            return decode(self._texts[row])
        try:
            return _parse(self._texts[row])
        except ValueError as error:
            self.reject(row, str(error))
            return {}

    def _own_values(self, field: str) -> list[Any]:
        """A name with dots leads into nested objects, unless a member has that very name."""
        path = field.split(".")
        objects = self._objects((field, path[0]))
        if len(path) == 1:
            return [each.get(field, MISSING) for each in objects]
        return [each[field] if field in each else _nested(each, path) for each in objects]

    def _as_text(self, row: int, value: Any) -> str | None:
        if value is None or (isinstance(value, str) and _is_encodable(value)):
            return value
        if value is MISSING:
            names = ", ".join(map(repr, self._object(row, _parse))) or "none"
            self.reject(row, f"no field {self.field!r}; the record has {names}")
        elif isinstance(value, str):
            self.reject(
                row, f"field {self.field!r} has half of a surrogate pair, which is not text"
            )
        else:
            kind = JSON_TYPES.get(type(value), "a number")
            self.reject(row, f"field {self.field!r} is {kind}, not text")
        return None

    @cached_property
    def _documents(self) -> Batch:
        values = self.values(self.field)
        if set(map(type, values)) <= {str, type(None)}:
            with suppress(ValueError):
                return Batch(tuple(values))
        return Batch(tuple(itertools.starmap(self._as_text, enumerate(values))))

    @property
    def documents(self) -> Batch:
        return self._documents

    def line_index(self, row: int) -> int:
        return int(self._line_indices[row])

    def row_at(self, line: int) -> int | None:
        rows = np.flatnonzero(self._line_indices == line - self.lines.first)
        return int(rows[0]) if len(rows) else None

    @cached_property
    def _clashes(self) -> dict[tuple[str, ...], tuple[int, str] | None]:
        return {}

    def first_with(self, names: Sequence[str]) -> tuple[int, str] | None:
        if (names := tuple(names)) not in self._clashes:
            filled = ((row, each) for row, each in enumerate(self._objects(names)) if each)
            clashes = ((row, name) for row, each in filled for name in names if name in each)
            self._clashes[names] = next(clashes, None)
        return self._clashes[names]

    @cached_property
    def _records(self) -> list[dict[str, Any]]:
        return self._objects(None)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(itertools.chain.from_iterable(self._records)))

    def _own_table(self, chosen: Integers) -> Table:
        records = [self._records[row] for row in chosen.tolist()]
        return {name: [record.get(name) for record in records] for name in self.names}

    def texts_without(self, chosen: Integers, names: Sequence[str]) -> Batch:
        texts = self.lines.batch.select(self._line_indices[chosen])
        if not names or not self.first_with(names):
            return texts
        return Batch(tuple(_without_members(text, names) for text in texts.strings()))


def read(source: Source) -> Iterator[Rows]:
    return (JsonRows(lines, source.field, source.given.lenient) for lines in source.lines)


def _with_lists(objects: bytes, name: str, lists: Lists) -> bytes:
    """Add a member to each line of JSON Lines. msgspec writes infinity and NaN as null."""
    key, encode = json.dumps(name).encode(), msgspec.json.encode
    lines = zip(io.BytesIO(objects), lists.tolist(), strict=True)
    return b"".join([b"%s, %s: %s}\n" % (line[:-2], key, encode(each)) for line, each in lines])


def render(rows: Rows, chosen: Integers, columns: Columns, keep: Sequence[str] | None) -> bytes:
    if isinstance(rows, JsonRows) and keep is None:
        objects = rows.texts_without(chosen, list(columns))
    else:
        table = rows.table(chosen, keep, columns)
        records = ({name: table[name][row] for name in table} for row in range(len(chosen)))
        objects = Batch(
            tuple(json.dumps(plain_json(each), ensure_ascii=False, default=str) for each in records)
        )
    members = [
        (json.dumps(name), values, values.dtype.kind == "i")
        for name, values in columns.items()
        if not isinstance(values, Lists)
    ]
    rendered = _core.extend_json_objects(objects, members)
    if keep is not None and not table:
        rendered = rendered.replace(b"{, ", b"{")
    for name, values in columns.items():
        if isinstance(values, Lists):
            rendered = _with_lists(rendered, name, values)
    return rendered
