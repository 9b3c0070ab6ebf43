"""`Transfer`: how rows are written again, with or without their scores."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from hashgram.files.paths import PathLike, Write
from hashgram.files.registry import ROW_FORMATS, TEXT
from hashgram.records.columns import Columns
from hashgram.records.formats import Block, row_format
from hashgram.records.rows import Rows
from hashgram.runtime.lazy import Integers


class Transfer(NamedTuple):
    format_name: str
    field: str
    added: Sequence[str]  # the names of the fields that each row gains, with their prefix
    overwrite: bool

    @property
    def is_text(self) -> bool:
        return self.format_name == TEXT.name

    def refuse_clashes(self, rows: Rows) -> None:
        if self.added and not self.overwrite and (clash := rows.first_with(self.added)):
            cause = f"there is already a field {clash[1]!r}; give a prefix, or ask to overwrite it"
            raise rows.lines.error(rows.line_index(clash[0]), cause)

    def render(self, rows: Rows, chosen: Integers, scores: Columns) -> Block:
        """The chosen rows in the output's format. `scores` has the added fields, for all rows."""
        pairs = zip(self.added, scores.values(), strict=True)
        columns = {name: values.take(chosen) for name, values in pairs}
        return row_format(ROW_FORMATS[self.format_name]).render(rows, chosen, columns, None)

    def writing(self, output: PathLike) -> AbstractContextManager[Write]:
        """Yields a function that takes what `render` gives."""
        return row_format(ROW_FORMATS[self.format_name]).writing(output, self.field)
