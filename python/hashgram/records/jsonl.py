"""JSON Lines, in which each line that is not blank is one object."""

import functools
import io
import itertools
import json
import operator
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypedDict

import msgspec

from hashgram import _core
from hashgram._core import Batch
from hashgram.files.registry import JSONL
from hashgram.records.columns import MISSING, Column, Columns, as_list, plain_json
from hashgram.records.plain_text import writing
from hashgram.records.rows import Rows, no_such_field
from hashgram.records.source import Source
from hashgram.runtime.lazy import Integers, cached_property, np

__all__ = ["read", "render", "writing"]

JSON_TYPES = {dict: "an object", list: "an array", bool: "true or false", str: "a string"}
BETWEEN_VALUES = re.compile(r"[ \t\r]*[{:,}][ \t\r]*")
DECODING_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)
SAMPLED_RECORDS = 9
SHORT_RECORD_BYTES = 400  # up to here, decoding all members once beats decoding some twice

Record = dict[str, Any]

_decode = json.JSONDecoder().raw_decode
_whole_record = msgspec.json.Decoder(dict).decode
_encoder = msgspec.json.Encoder(enc_hook=str)


@functools.lru_cache(maxsize=32)
def _decoder(names: tuple[str, ...], kind: Any = Any) -> Callable[[Any], Record]:
    """Decodes an object. Members other than those named are checked, but no values are built."""
    members = TypedDict("members", dict.fromkeys(names, kind), total=False)  # type: ignore[misc]
    return msgspec.json.Decoder(members).decode  # type: ignore[return-value]


@functools.lru_cache(maxsize=32)
def _struct_decoder(names: tuple[str, ...]) -> Callable[[bytes], list[Any]]:
    """Decodes lines that have just these members, in half the time that dictionaries take."""
    fields = {f"field{index}": name for index, name in enumerate(names)}
    struct = msgspec.defstruct(
        "record", fields, rename=fields, forbid_unknown_fields=True, gc=False
    )
    return msgspec.json.Decoder(struct).decode_lines


def _parse(line: bytes | str) -> Record:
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


def _member(record: Record, field: str) -> Any:
    """A name with dots leads into nested objects, unless a member has that very name."""
    value: Any = record
    for name in [field] if field in record else field.split("."):
        value = value.get(name, MISSING) if isinstance(value, dict) else MISSING
    return value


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


def json_cells(column: Column) -> Batch:
    """Each value as JSON. Bytes are in Base64, and NaN and infinity are null."""
    if isinstance(column, np.ndarray) and (kind := column.dtype.kind) in "if":
        return _core.integer_cells(column) if kind == "i" else _core.real_cells(column, True)
    values = as_list(column)
    try:
        return Batch.from_lines(_encoder.encode_lines(values))
    except UnicodeEncodeError:  # half of a surrogate pair, which only an escape can stand for
        return Batch(tuple(json.dumps(plain_json(value), default=str) for value in values))


class JsonRows(Rows):
    format = JSONL

    @cached_property
    def _line_indices(self) -> Integers:
        return self.lines.batch.non_blank()

    @property
    def count(self) -> int:
        return len(self._line_indices)

    def line_index(self, row: int) -> int:
        return int(self._line_indices[row])

    @property
    def texts(self) -> Batch:
        return self.lines.batch.select(self._line_indices)

    @cached_property
    def _encoded(self) -> Sequence[bytes | str]:
        lines = io.BytesIO(self.texts.joined()).readlines()
        # Records that came as items of a list may hold line feeds.
        return lines if len(lines) == self.count else self.texts.strings()

    def _decoded_by(self, decode: Callable[[Any], Record]) -> list[Record]:
        """A record that is not valid JSON is rejected, and is empty."""
        try:
            return list(map(decode, self._encoded))
        except DECODING_ERRORS:
            return [self._record(row, decode) for row in range(self.count)]

    def _record(self, row: int, decode: Callable[[Any], Record]) -> Record:
        with suppress(*DECODING_ERRORS):
            return decode(self._encoded[row])
        try:
            return _parse(self._encoded[row])
        except ValueError as error:
            self.reject(row, str(error))
            return {}

    @cached_property
    def _records(self) -> list[Record]:
        return self._decoded_by(_whole_record)

    def _records_with(self, names: Sequence[str]) -> list[Record]:
        """Each record, with at least these members."""
        if self._are_short or "_records" in vars(self):
            return self._records
        return self._decoded_by(_decoder(tuple(names)))

    @property
    def _are_short(self) -> bool:
        return self.nbytes <= SHORT_RECORD_BYTES * self.count and not self.holds_ids

    @cached_property
    def _uniform(self) -> dict[str, list[Any]]:
        """The columns, if the records are short and all have the same members. Otherwise empty."""
        if not self._are_short:
            return {}
        texts = _core.opened_records(self.texts, False)
        text = texts.joined()
        ends = _core.cell_offsets(texts)[1:-1] + np.arange(self.count - 1)
        characters, first = np.frombuffer(text, "S1"), text[: text.find(b"\n")]
        # The decoder heeds no line ends, but no object can go on across "}\n{".
        if (characters[ends - 1] == b"}").all() and (characters[ends + 1] == b"{").all():
            with suppress(*DECODING_ERRORS):
                names = tuple(_whole_record(first))
                if len(records := _struct_decoder(names)(text)) == self.count:
                    getters = map(operator.attrgetter, records[0].__struct_fields__)
                    return {
                        n: list(map(get, records)) for n, get in zip(names, getters, strict=True)
                    }
        return {}

    @cached_property
    def _names(self) -> list[str]:
        return list(dict.fromkeys(itertools.chain.from_iterable(self._records)))

    @property
    def names(self) -> list[str]:
        return list(self._uniform) or self._names

    def _own_column(self, field: str) -> list[Any]:
        if field in self._uniform:
            return self._uniform[field]
        records = self._records_with([field, field.partition(".")[0]])
        if "." in field:
            return [_member(record, field) for record in records]
        return [record.get(field, MISSING) for record in records]

    @cached_property
    def _clashes(self) -> dict[tuple[str, ...], tuple[int, str] | None]:
        return {}

    def first_with(self, names: Sequence[str]) -> tuple[int, str] | None:
        if self._uniform:
            return super().first_with(names)
        if (names := tuple(names)) not in self._clashes:
            records = self._records_with(names)
            if set(names).isdisjoint(set().union(*records)):
                records = []
            found = ((row, n) for row, record in enumerate(records) for n in names if n in record)
            self._clashes[names] = next(found, None)
        return self._clashes[names]

    def texts_without(self, chosen: Integers, names: Sequence[str]) -> Batch:
        texts = self.texts.select(chosen)
        if not names or not self.first_with(names):
            return texts
        return Batch(tuple(_without_members(text, names) for text in texts.strings()))

    @cached_property
    def holds_ids(self) -> bool | None:
        """Whether the first records have more arrays than strings. None if they have neither."""
        kinds: list[type] = []
        for text in self._encoded:
            with suppress(ValueError):
                if (kind := type(_member(_parse(text), self.field))) in (str, list):
                    kinds.append(kind)
            if len(kinds) == SAMPLED_RECORDS:
                break
        return 2 * kinds.count(list) > len(kinds) if kinds else None

    def _refuse_document(self, row: int, wanted: str) -> None:
        """Reject a record whose field cannot be read, unless that is null."""
        record = self._record(row, _parse)
        if (value := _member(record, self.field)) is None:
            return
        found = f"is {JSON_TYPES.get(type(value), 'a number')}, not {wanted}"
        if isinstance(value, list) and self.holds_ids:
            odd = (each for each in value if type(each) is not int or not 0 <= each < 1 << 32)
            found = f"has {json.dumps(next(odd, value)):.40}, which is not a token id"
        elif isinstance(value, str) and not self.holds_ids:
            found = "has half of a surrogate pair, which is not text"
        missing = no_such_field(self.field, list(record), "record")
        self.reject(row, missing if value is MISSING else f"field {self.field!r} {found}")

    def _token_ids(self) -> Batch:
        # The core reads the arrays from their text, which is far quicker than making integers.
        first = self.field.partition(".")[0]
        kind = msgspec.Raw if first == self.field and isinstance(self._encoded[0], bytes) else Any
        records = self._decoded_by(_decoder((self.field, first), kind))
        values = [_member(record, self.field) for record in records]
        ids, offsets, others = _core.read_id_lists(json_cells(values))
        for row in others.tolist():
            self._refuse_document(row, "a list of token ids")
        return _core.batch_of_ids(ids, offsets, others.tolist())

    def _text(self, row: int, value: Any) -> str | None:
        with suppress(UnicodeEncodeError):
            if isinstance(value, str):
                value.encode()
                return value
        self._refuse_document(row, "text")
        return None

    @cached_property
    def _documents(self) -> Batch:
        if self.holds_ids and self.count:
            return self._token_ids()
        values = self._own_column(self.field)
        if set(map(type, values)) <= {str, type(None)}:
            with suppress(ValueError):
                return Batch(tuple(values))
        return Batch(tuple(itertools.starmap(self._text, enumerate(values))))

    @property
    def documents(self) -> Batch:
        return self._documents


def read(source: Source) -> Iterator[Rows]:
    holds_ids = None
    for lines in source.lines:
        rows = JsonRows(lines, source.field, source.given.lenient)
        rows.holds_ids = holds_ids = rows.holds_ids if holds_ids is None else holds_ids
        yield rows


def render(rows: Rows, chosen: Integers, columns: Columns, keep: Sequence[str] | None) -> bytes:
    """A record of JSON Lines that keeps all its fields also keeps its bytes."""
    parts: list[tuple[str, Batch]] = []
    table: dict[str, Column] = {}
    if isinstance(rows, JsonRows) and keep is None:
        parts.append(("", _core.opened_records(rows.texts_without(chosen, list(columns)), True)))
    else:
        table = rows.table(chosen, keep, without=columns)
    for name, column in (table | columns).items():
        key = json_cells([name]).strings()[0]
        parts.append((f", {key}: " if parts else f"{{{key}: ", json_cells(column)))
    return _core.join_cells(parts, "}\n" if parts else "{}\n", len(chosen))
