"""`Rows`: consecutive rows of a file, each of which holds one document."""

from collections.abc import Sequence
from typing import Any

from hashgram._core import Batch, FormatError
from hashgram.runtime.lazy import Array, Integers
from hashgram.text.lines import Lines

DEFAULT_FIELD = "text"

Columns = dict[str, Array]  # fields to add, each with a value for every chosen row


class Rows:
    """Lines of plain text. The subclasses are records, of which one field holds the document.

    Work that can wait is left until `documents` is used, so that it happens on a worker thread.
    """

    format_name = "text"
    advice = ""  # added to errors

    def __init__(self, lines: Lines, field: str = DEFAULT_FIELD) -> None:
        self.lines, self.field = lines, field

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

    def sentences(self, keep_empty: bool) -> Batch:
        """Each non-blank line of each document. Only plain text can have empty sentences."""
        return self.documents.lines(keep_empty and self.format_name == "text")[0]

    def first_with(self, names: Sequence[str]) -> tuple[int, str] | None:
        """The first row that already has one of these fields, and that field."""
        return None

    def records(self, chosen: Integers) -> list[dict[str, Any]]:
        """The chosen rows as plain Python values, for writing them in another format."""
        return [{self.field: text.rstrip("\r")} for text in self.documents.select(chosen).strings()]
