"""`Rows`: consecutive rows of a file, each of which holds one document."""

import binascii
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from hashgram._core import Batch, FormatError
from hashgram.runtime.lazy import Array, Integers, np
from hashgram.text.lines import Lines

DEFAULT_FIELD = "text"

MISSING: Any = object()  # the value of a field that a record lacks


def plain_json(value: Any) -> Any:
    """The same value, with bytes in Base64, and null for the numbers that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: plain_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain_json, value))
    if isinstance(value, bytes):
        return binascii.b2a_base64(value, newline=False).decode()
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Lists:
    """A list of numbers for each row. Row i has `values[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, values: Array, lengths: Array) -> None:
        self.values, self.lengths = values, lengths
        self.offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])

    def take(self, chosen: Integers) -> "Lists":
        """The lists of some rows, which must be in rising order."""
        is_chosen = np.zeros(len(self.lengths), bool)
        is_chosen[chosen] = True
        return Lists(self.values[np.repeat(is_chosen, self.lengths)], self.lengths[chosen])

    def tolist(self) -> list[list[Any]]:
        values = self.values.tolist()
        return [values[start:end] for start, end in itertools.pairwise(self.offsets.tolist())]


Columns = dict[str, "Array | Lists"]  # fields to add, each with a value for every chosen row
Table = dict[str, list[Any]]  # fields, each with a plain value for every chosen row


class Rows:
    """Lines of plain text. The subclasses are records, of which one field holds the document.

    Work that can wait is left until `documents` is used, so that it happens on a worker thread.
    """

    format_name = "text"
    advice = ""  # added to errors

    def __init__(self, lines: Lines, field: str = DEFAULT_FIELD, lenient: bool = False) -> None:
        """If `lenient`, a bad record is noted in `faults` and stays a row, with any document."""
        self.lines, self.field, self.lenient = lines, field, lenient
        self.faults: dict[int, str] = {}
        self.constants: Mapping[str, Any] = {}  # for records that lack these fields

    @property
    def count(self) -> int:
        return len(self.lines.batch)

    @property
    def documents(self) -> Batch:
        return self.lines.batch

    @property
    def nbytes(self) -> int:
        """About how much of the file these rows take up."""
        return self.lines.batch.nbytes

    def line_index(self, row: int) -> int:
        """Where a row starts, counted from the first of `lines`."""
        return row

    def error(self, row: int, cause: str) -> FormatError:
        return self.lines.error(self.line_index(row), cause + self.advice)

    def row_at(self, line: int) -> int | None:
        """The row that a line of the file belongs to, if it is one of these."""
        return line - self.lines.first if 0 <= line - self.lines.first < self.count else None

    def reject(self, row: int, cause: str) -> None:
        """Note a bad record or, unless the rows are lenient, raise an error for it."""
        if not self.lenient:
            raise self.error(row, cause) from None
        self.faults.setdefault(row, cause)

    def source_text(self, row: int) -> str:
        """A row as the file has it."""
        return self.lines.batch.select(np.array([self.line_index(row)])).strings()[0].rstrip("\r")

    def rejects(self) -> bytes:
        """The bad records as JSON Lines. All is escaped, since they may hold anything."""
        records = (
            {
                "file": self.lines.source,
                "line": self.lines.first + self.line_index(row),
                "cause": cause,
                "record": self.source_text(row),
            }
            for row, cause in sorted(self.faults.items())
        )
        return "".join(f"{json.dumps(record)}\n" for record in records).encode()

    @property
    def names(self) -> list[str]:
        """The fields that any of the rows has."""
        return [self.field]

    def _own_values(self, field: str) -> list[Any] | None:
        if field != self.field:
            return None
        return [text.rstrip("\r") for text in self.documents.strings()]

    def values(self, field: str) -> list[Any]:
        """Each row's value of a field, or else the constant of that name, or else `MISSING`."""
        constant = self.constants.get(field, MISSING)
        if (values := self._own_values(field)) is None:
            return [constant] * self.count
        return values if constant is MISSING else [constant if v is MISSING else v for v in values]

    def kept_values(self, chosen: Integers, field: str) -> list[Any]:
        """The chosen rows' values of a field, with None where a row lacks it."""
        values = self.values(field)
        if all(value is MISSING for value in values) and len(self.faults) < self.count:
            names = ", ".join(map(repr, [*self.names, *self.constants]))
            raise self.error(0, f"no field {field!r} to keep; the records have {names}")
        return [None if values[row] is MISSING else values[row] for row in chosen.tolist()]

    def _own_table(self, chosen: Integers) -> Table:
        return self.table(chosen, self.names)

    def table(
        self, chosen: Integers, keep: Sequence[str] | None, added: Columns | None = None
    ) -> Table:
        """All fields or those to keep, less the added ones, for writing them in another format."""
        if keep is None:
            own = self._own_table(chosen)
            return {name: own[name] for name in own if name not in (added or ())}
        return {name: self.kept_values(chosen, name) for name in keep if name not in (added or ())}

    def sentences(self, keep_empty: bool) -> Batch:
        """Each non-blank line of each document. Only plain text can have empty sentences."""
        return self.documents.lines(keep_empty and self.format_name == "text")[0]

    def first_with(self, names: Sequence[str]) -> tuple[int, str] | None:
        """The first row that already has one of these fields, and that field."""
        return next(((0, name) for name in names if name in self.names), None)
