"""CSV and TSV files. A row that is written in its own format keeps its bytes."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from hashgram import _core
from hashgram._core import BROKEN_QUOTE, HAS_TEXT, Batch
from hashgram.files import paths
from hashgram.files.registry import TSV, Format
from hashgram.records.columns import Column, Columns, as_list, packed, plain_json
from hashgram.records.dialects import (
    HOW_TO_QUOTE,
    NO_DELIMITER,
    SAMPLED_BYTES,
    Dialect,
    Records,
    choose_dialect,
    cut_blocks,
    find_header,
)
from hashgram.records.rows import Rows, columns_named, no_such_field
from hashgram.records.source import Source
from hashgram.runtime.lazy import Integers, np
from hashgram.runtime.tables import inert
from hashgram.text.lines import Lines

DELIMITER_LINE = re.compile(rb'"?sep=([\t -~])"?[ \t\r,;]*\n')  # Excel's way to name the delimiter
FORMULA_INITIALS = "=@+-\t\r"  # `inert` changes no text that starts otherwise

_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


class Heading(NamedTuple):
    """What a file's rows have in common."""

    names: list[str]
    dialect: Dialect
    header: str | None = None  # the line, without its end
    preamble: str = ""  # a byte-order mark, or a line that names the delimiter
    line_end: str = "\n"


class DelimitedRows(Rows):
    def __init__(
        self, start: Lines, records: Records, first: int, heading: Heading, source: Source
    ) -> None:
        """The rows are the records from `first` on that have any text."""
        indices = records.having(HAS_TEXT)
        if len(heading.names) == 1:  # where "" is an empty cell, and not a spreadsheet's empty row
            indices = records.texts.non_blank()
        self._records, self._indices, self.heading = records, indices[indices >= first], heading
        lines = start._replace(batch=records.texts.select(self._indices))
        super().__init__(lines, source.field, source.given.lenient)
        self._reject_misshapen()

    def _reject_misshapen(self) -> None:
        records, width = self._records, len(self.names)
        widths, spans = records.widths[self._indices], records.spans[self._indices]
        is_broken = records.signs[self._indices] & BROKEN_QUOTE != 0
        for row in np.flatnonzero((widths != width) | (is_broken & (spans > 1))).tolist():
            cause = (
                f"not valid CSV (text follows a closing quote); {HOW_TO_QUOTE}"
                if is_broken[row]
                else f"the row has {widths[row]} cells, but the first has {width}; "
                "a cell that holds the delimiter or a line break must be quoted"
            )
            if is_broken[row] and spans[row] > 1:  # there is no telling where the next begins
                raise self.error(row, cause)
            self.reject(row, cause)

    @property
    def documents(self) -> Batch:
        return self._records.column(columns_named(self.field, self.names)[0], self._indices)

    @property
    def names(self) -> list[str]:
        return self.heading.names

    def _own_column(self, field: str) -> Batch | None:
        found = columns_named(field, self.names)
        return self._records.column(found[0], self._indices) if found else None

    def line_index(self, row: int) -> int:
        return int(self._records.first_lines[self._indices[row]]) if self.count else 0


def _read_heading(start: Lines, records: Records, field: str) -> tuple[int, list[str]]:
    """The record that is the header, or the first if the columns go by number, and their names."""
    first = None if field.isdigit() else find_header(records, field)
    first = int(records.having(HAS_TEXT)[0]) if first is None else first
    names, line = records.stripped_cells(first), int(records.first_lines[first])
    if field.isdigit():
        if not 1 <= int(field) <= len(names):
            raise start.error(line, f"no column {field}; they are numbered 1 to {len(names)}")
        return first, [str(number + 1) for number in range(len(names))]
    if len(found := columns_named(field, names)) > 1:
        raise start.error(line, f"two columns are named {field!r}")
    if not found:
        raise start.error(
            line,
            f"{no_such_field(field, names, 'header')}. Name the text's column with --field "
            "(field=), or if the file has no header, give its number, as in --field 2",
        )
    if names.count("") > 1:  # a spreadsheet saves every column that was ever used
        names = [name or str(number) for number, name in enumerate(names, 1)]
    return first, names


def _first_block(blocks: Iterator[Lines], field: str) -> tuple[Lines | None, bytes]:
    """Enough text to hold the header. From a pipe, the first lines may come one by one."""
    first, text = None, b""
    for lines in blocks:
        first, text = first or lines, text + lines.batch.joined()
        has_header = field.isdigit() or field.lower() in text.decode(errors="replace").lower()
        if has_header or len(text) > SAMPLED_BYTES:
            break
    return first, text


def _cell(value: Any) -> str:
    if isinstance(value, dict | list | tuple):
        text = _as_json(plain_json(value))
    elif isinstance(value, str | bytes):
        text = inert(plain_json(value))
    else:
        return "" if value is None or value != value else str(value)
    return text.encode(errors="backslashreplace").decode()


def cells_of(column: Column) -> Batch:
    """Values from another format, as cells that a spreadsheet shows and does not run."""
    if isinstance(column := packed(column), Batch):
        return _core.changed_cells(column, FORMULA_INITIALS, inert)
    if isinstance(column, np.ndarray) and (kind := column.dtype.kind) in "if":
        return _core.integer_cells(column) if kind == "i" else _core.real_cells(column, False)
    return Batch(tuple(map(_cell, as_list(column))))


def _joined(columns: list[Batch], heading: Heading, own: Batch | None = None) -> bytes:
    """Rows of cells, in the manner of a file. `own` are records of that file to put first."""
    delimiter, is_quoted, _ = heading.dialect
    if is_quoted:
        is_alone = len(columns) == 1 and own is None
        columns = [_core.quoted_cells(cells, delimiter, is_alone) for cells in columns]
    if own is not None:
        columns = [_core.opened_records(own, False), *columns]
    parts = [(delimiter if index else "", cells) for index, cells in enumerate(columns)]
    return _core.join_cells(parts, heading.line_end, len(columns[0]) if columns else 0)


def _with_names(heading: Heading, names: list[str], own: list[str] | None = None) -> Heading:
    """The heading with other columns, or with more after its `own`."""
    if heading.header is not None:
        before = None if own is None else Batch((heading.header,))
        line = _joined([cells_of([name]) for name in names], heading, before)
        heading = heading._replace(header=line.decode().removesuffix(heading.line_end))
    return heading._replace(names=[*(own or ()), *names])


def _rearranged(body: bytes, heading: Heading, wanted: Heading, path: paths.PathLike) -> bytes:
    if new := [name for name in heading.names if name not in wanted.names]:
        raise ValueError(
            f"{paths.display_name(path)}: later rows have a field {new[0]!r} that the header "
            "lacks; write JSON Lines"
        )
    records = Records.of(body, heading.dialect)
    every, empty = np.arange(len(records.texts)), Batch(("",) * len(records.texts))
    columns = {name: records.column(index, every) for index, name in enumerate(heading.names)}
    wanted = wanted._replace(dialect=Dialect(wanted.dialect.delimiter))
    return _joined([columns.get(name, empty) for name in wanted.names], wanted)


Block = tuple[Heading, bytes] | None


class Delimited(NamedTuple):
    format: Format

    def read(self, source: Source) -> Iterator[Rows]:
        start, text = _first_block(source.lines, source.field)
        if start is None:
            return
        preamble, delimiter = "\ufeff" * start.has_mark, None
        if named := DELIMITER_LINE.match(text):
            preamble, delimiter = preamble + named[0].decode(), named[1].decode()
            text = text[named.end() :]
        start = start._replace(batch=Batch.from_lines(text), first=start.first + bool(named))
        dialect = choose_dialect(text, source.field, self.format is TSV, delimiter)
        heading = None
        for at, records, used in cut_blocks(start, source.lines, dialect, source.given.line_limit):
            first = 0
            if heading is None:
                if not len(records.having(HAS_TEXT)):
                    continue
                first, names = _read_heading(at, records, source.field)
                line = records.text(first)
                header = None if source.field.isdigit() else line.rstrip("\r")
                end = "\r\n" if line.endswith("\r") else "\n"
                heading = Heading(names, used, header, preamble, end)
                first += header is not None
            rows = DelimitedRows(at, records, first, heading._replace(dialect=used), source)
            rows.format = self.format
            yield rows

    def render(
        self, rows: Rows, chosen: Integers, columns: Columns, keep: Sequence[str] | None
    ) -> Block:
        added = list(map(cells_of, columns.values()))
        heading = Heading([], Dialect("\t" if self.format is TSV else ","), header="")
        is_own = rows.format == self.format
        if isinstance(rows, DelimitedRows) and is_own:
            heading, own = rows.heading, rows.texts.select(chosen)
            if keep is None and not columns:
                return heading, own.joined()
            if heading.dialect.delimiter == NO_DELIMITER:
                heading = heading._replace(dialect=Dialect(","))
            elif keep is None and not rows.first_with(list(columns)):
                return _with_names(heading, list(columns), rows.names), _joined(added, heading, own)
        elif not rows.count:
            return None
        table = rows.table(chosen, keep, without=columns)
        cells = [c if is_own and isinstance(c, Batch) else cells_of(c) for c in table.values()]
        return _with_names(heading, [*table, *columns]), _joined([*cells, *added], heading)

    @contextmanager
    def writing(self, path: paths.PathLike, field: str) -> Iterator[Callable[[Block], None]]:
        """The first rows decide the columns. Later rows may lack some, or have another order."""
        first: Heading | None = None
        with paths.writing(path) as put:

            def write(block: Block) -> None:
                nonlocal first
                if block is None:
                    return
                heading, body = block
                if first is None:
                    first = heading
                    header = "" if first.header is None else first.header + first.line_end
                    put((first.preamble + header).encode())
                elif (heading.names, heading.dialect[0]) != (first.names, first.dialect[0]):
                    body = _rearranged(body, heading, first, path)
                put(body)

            yield write
