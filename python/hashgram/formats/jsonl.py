"""JSON Lines, in which each line that is not blank is one object."""

import base64
import json
import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from hashgram import _core
from hashgram._core import Batch
from hashgram.formats.plain_text import writing
from hashgram.formats.rows import Columns, Rows
from hashgram.runtime.lazy import Integers, cached_property
from hashgram.text.lines import Lines

__all__ = ["plain_json", "read", "render", "writing"]

JSON_TYPES = {dict: "an object", list: "an array", bool: "true or false", str: "a string"}
BETWEEN_VALUES = re.compile(r"[ \t\r]*[{:,}][ \t\r]*")

_decode = json.JSONDecoder().raw_decode


def plain_json(value: Any) -> Any:
    """The same value, with bytes in Base64, and null for the numbers that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: plain_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain_json, value))
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _fault(text: str, field: str) -> str | None:
    """What is wrong with a line, if anything is."""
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

    @cached_property
    def _parsed(self) -> tuple[list[dict[str, Any]], Batch]:
        texts, field = self.lines.batch.select(self._line_indices).strings(), self.field
        objects = []
        try:
            for text in texts:
                text = text.strip(" \t\r")
                record, end = _decode(text)
                if end < len(text) or type(record[field]) not in (str, type(None)):
                    raise ValueError
                objects.append(record)
            return objects, Batch(tuple([record[field] for record in objects]))
        except (ValueError, LookupError, TypeError, RecursionError):
            for row, text in enumerate(texts):
                if cause := _fault(text, field):
                    raise self.error(row, cause) from None
            raise

    @property
    def documents(self) -> Batch:
        return self._parsed[1]

    def line_index(self, row: int) -> int:
        return int(self._line_indices[row])

    def first_with(self, names: Sequence[str]) -> tuple[int, str] | None:
        objects = self._parsed[0]
        if set().union(*objects).isdisjoint(names):
            return None
        return next(
            (row, name) for row, each in enumerate(objects) for name in names if name in each
        )

    def records(self, chosen: Integers) -> list[dict[str, Any]]:
        return [self._parsed[0][row] for row in chosen]

    def texts_without(self, chosen: Integers, names: Sequence[str]) -> Batch:
        texts = self.lines.batch.select(self._line_indices[chosen])
        if not names or not self.first_with(names):
            return texts
        return Batch(tuple(_without_members(text, names) for text in texts.strings()))


def read(blocks: Iterator[Lines], field: str, format_name: str) -> Iterator[Rows]:
    return (JsonRows(lines, field) for lines in blocks)


def render(rows: Rows, chosen: Integers, columns: Columns, format_name: str) -> bytes:
    if isinstance(rows, JsonRows):
        objects = rows.texts_without(chosen, list(columns))
    else:
        records = (
            {k: v for k, v in each.items() if k not in columns} for each in rows.records(chosen)
        )
        objects = Batch(
            tuple(json.dumps(plain_json(each), ensure_ascii=False, default=str) for each in records)
        )
    members = [
        (json.dumps(name), values, values.dtype.kind == "i") for name, values in columns.items()
    ]
    return _core.extend_json_objects(objects, members)
