"""`Rows`: consecutive rows of a file, each of which holds one document."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from hashgram._core import Batch, FormatError
from hashgram.files.registry import DEFAULT_FIELD, TEXT
from hashgram.records.columns import MISSING, Column, as_list, plain_json, take
from hashgram.runtime.lazy import Integers, np
from hashgram.text.lines import Lines, not_utf8


def columns_named(field: str, names: Sequence[str]) -> list[int]:
    """Which of a table's columns have a name. Case counts only if one has the very same."""
    exact = [index for index, name in enumerate(names) if name == field]
    return exact or [index for index, name in enumerate(names) if name.lower() == field.lower()]


def no_such_field(field: str, names: Sequence[str], holder: str) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:50]) or "none"
    return f"no field {field!r}; the {holder} has {shown}"


class Rows:
    """Lines of plain text. The subclasses are records, of which one field holds the document.

    Work that can wait is left until `documents` is used, so that it happens on a worker thread.
    """

    format = TEXT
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
        """Texts or, if the field holds lists of integers, token ids."""
        return self.lines.batch

    @property
    def texts(self) -> Batch:
        """Each row as a file of text has it. Other files give none."""
        return self.lines.batch

    @property
    def nbytes(self) -> int:
        """About how much of the file these rows take up."""
        return self.lines.batch.nbytes

    # Fields

    @property
    def names(self) -> list[str]:
        """The fields that any of the rows has."""
        return [self.field]

    def _own_column(self, field: str) -> Column | None:
        return self.documents if field == self.field else None

    def _column(self, field: str) -> Column:
        constant = self.constants.get(field, MISSING)
        if (column := self._own_column(field)) is None:
            return [constant] * self.count
        if constant is MISSING or not isinstance(column, list):
            return column
        return [constant if value is MISSING else value for value in column]

    def values(self, field: str) -> list[Any]:
        """Each row's value of a field, or else the constant of that name, or else `MISSING`."""
        return as_list(self._column(field))

    def filled_column(self, field: str) -> Column:
        """A field that some record must have, with None for those that lack it."""
        if not isinstance(column := self._column(field), list) or MISSING not in column:
            return column
        if column.count(MISSING) == self.count > len(self.faults):
            cause = no_such_field(field, [*self.names, *self.constants], "record")
            raise self.error(0, f"cannot keep what no record has: {cause}")
        return [None if value is MISSING else value for value in column]

    def table(
        self, chosen: Integers, keep: Sequence[str] | None, without: Collection[str] = ()
    ) -> dict[str, Column]:
        """All fields of the chosen rows, or those to keep, for writing them anew."""
        names = self.names if keep is None else keep
        if keep is None and len(set(names)) < len(names):
            raise self.error(0, "two columns have one name, so rows can only be copied as they are")
        return {n: take(self.filled_column(n), chosen) for n in names if n not in without}

    def first_with(self, names: Sequence[str]) -> tuple[int, str] | None:
        """The first row that already has one of these fields, and that field."""
        return next(((0, name) for name in names if name in self.names), None)

    # Bad records

    def line_index(self, row: int) -> int:
        """Where a row starts, counted from the first of `lines`."""
        return row

    def error(self, row: int, cause: str) -> FormatError:
        return self.lines.error(self.line_index(row), cause + self.advice)

    def reject(self, row: int, cause: str) -> None:
        """Note a bad record or, unless the rows are lenient, raise an error for it."""
        if not self.lenient:
            raise self.error(row, cause) from None
        self.faults.setdefault(row, cause)

    def _decoded(self, row: int, text: bytes) -> str:
        try:
            return text.decode()
        except UnicodeDecodeError as error:
            self.reject(row, not_utf8(error))
            return text.decode(errors="backslashreplace")

    def reject_damaged(self) -> None:
        """Reject the rows whose `texts` are not UTF-8."""
        texts = self.texts
        try:
            texts.joined().decode()
        except UnicodeDecodeError:
            for row in range(len(texts)):
                self._decoded(row, texts.select(np.array([row])).joined())

    def _shown(self, chosen: Integers) -> list[str]:
        if len(self.texts):
            return self.texts.select(chosen).strings()
        table = {name: as_list(take(self._column(name), chosen)) for name in self.names}
        records = (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
        return [json.dumps(plain_json(each), ensure_ascii=False, default=str) for each in records]

    def rejects(self) -> bytes:
        """The bad records as JSON Lines. All is escaped, since they may hold anything."""
        if not (bad := sorted(self.faults)):
            return b""
        records = (
            {
                "file": self.lines.source,
                "line": self.lines.first + self.line_index(row),
                "cause": self.faults[row],
                "record": text.rstrip("\r"),
            }
            for row, text in zip(bad, self._shown(np.array(bad)), strict=True)
        )
        return "".join(f"{json.dumps(record)}\n" for record in records).encode()
