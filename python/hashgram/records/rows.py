"""`Rows`: consecutive rows of a file, each of which holds one document."""

import itertools
from collections.abc import Sequence
from typing import Any

from hashgram._core import Batch, FormatError
from hashgram.runtime.lazy import Array, Integers, np
from hashgram.text.lines import Lines

DEFAULT_FIELD = "text"

MISSING: Any = object()  # the value of a field that a record lacks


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

    def values(self, field: str) -> list[Any]:
        """Each row's value of another field, or `MISSING`."""
        return [MISSING] * self.count

    def sentences(self, keep_empty: bool) -> Batch:
        """Each non-blank line of each document. Only plain text can have empty sentences."""
        return self.documents.lines(keep_empty and self.format_name == "text")[0]

    def first_with(self, names: Sequence[str]) -> tuple[int, str] | None:
        """The first row that already has one of these fields, and that field."""
        return None

    def records(self, chosen: Integers) -> list[dict[str, Any]]:
        """The chosen rows as plain Python values, for writing them in another format."""
        return [{self.field: text.rstrip("\r")} for text in self.documents.select(chosen).strings()]
