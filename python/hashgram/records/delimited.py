"""CSV and TSV files. A row that is written in its own format keeps its bytes."""

import bisect
import csv
import io
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from hashgram._core import Batch
from hashgram.files import paths
from hashgram.files.registry import Format
from hashgram.records.delimited_records import (
    NO_DELIMITER,
    LineFeed,
    Record,
    TsvRecords,
    choose_delimiter,
    csv_records,
)
from hashgram.records.rows import Columns, Rows, Table, plain_json
from hashgram.records.source import Source
from hashgram.runtime.lazy import Integers
from hashgram.runtime.tables import inert
from hashgram.text.lines import BLOCK_BYTES, Lines

RECORDS_IN_A_BLOCK = 1 << 14  # even the shortest takes 250 bytes
DELIMITER_LINE = re.compile(r'"?sep=(.)"?\s*')  # Excel's way to name the delimiter


class Heading(NamedTuple):
    """What a file's rows have in common."""

    names: list[str]
    delimiter: str
    preamble: str = ""  # a byte-order mark, or a line that names the delimiter
    text: str | None = None  # the header line, with its line end, if there is one
    is_quoted: bool = True


class DelimitedRows(Rows):
    def __init__(
        self,
        records: list[Record],
        heading: Heading,
        source: str,
        field: str,
        format_name: str,
        lenient: bool,
    ) -> None:
        column = heading.names.index(field)
        texts = tuple(record.cells[column] for record in records)
        super().__init__(Lines(Batch(texts), source, 0), field, lenient)
        self.all, self.heading, self.format_name = records, heading, format_name
        self.faults = {row: record.fault for row, record in enumerate(records) if record.fault}

    @property
    def nbytes(self) -> int:
        return sum(len(record.text) for record in self.all)

    def line_index(self, row: int) -> int:
        return self.all[row].line if self.all else 1

    def row_at(self, line: int) -> int | None:
        row = bisect.bisect(self.all, line, key=lambda record: record.line) - 1
        is_inside = row >= 0 and line < self.all[row].line + self.all[row].text.count("\n")
        return row if is_inside else None

    def source_text(self, row: int) -> str:
        return self.all[row].text.rstrip("\r\n")

    @property
    def names(self) -> list[str]:
        return self.heading.names

    def _own_values(self, field: str) -> list[Any] | None:
        if field not in self.heading.names:
            return None
        column = self.heading.names.index(field)
        return [record.cells[column] for record in self.all]

    def _own_table(self, chosen: Integers) -> Table:
        names = self.heading.names
        if len(set(names)) < len(names):
            raise self.error(
                0, "two columns have one name, so the rows can only be copied as they are"
            )
        return super()._own_table(chosen)


def _column_names(first: Record, field: str, feed: LineFeed) -> list[str]:
    if field.isdigit():
        names = [str(number + 1) for number in range(len(first.cells))]
        if field not in names:
            raise feed.error(first.line, f"no column {field}; they are numbered 1 to {len(names)}")
        return names
    names = [name.strip() for name in first.cells]
    if names.count(field) > 1:
        raise feed.error(first.line, f"two columns are named {field!r}")
    if field not in names:
        shown = ", ".join(repr(name[:40]) for name in names[:20])
        raise feed.error(
            first.line,
            f"no field {field!r}; the header has {shown}. Name the text's column with --field "
            "(field=), or if the file has no header, give its number, as in --field 2",
        )
    return names


def _read(source: Source, format_name: str) -> Iterator[Rows]:
    blocks, field, lenient = source.lines, source.field, source.given.lenient
    if (sample := next(blocks, None)) is None or not len(sample.batch):
        return
    feed = LineFeed(itertools.chain([sample], blocks), sample.source)
    preamble = "\ufeff" * sample.has_mark
    if named := DELIMITER_LINE.fullmatch(line := next(feed)):
        delimiter, preamble = named[1], preamble + line
    else:
        delimiter = "\t" if format_name == "tsv" else choose_delimiter(sample, field)
        feed.give_back([line])
    tsv = TsvRecords(delimiter) if delimiter in ("\t", NO_DELIMITER) else None
    if tsv:
        tsv.look_ahead(sample)
    padded = f"{delimiter} " in line
    records = tsv.read(feed) if tsv else csv_records(feed, delimiter, padded, lenient)

    if (first := next((each for each in records if any(map(str.strip, each.cells))), None)) is None:
        return
    if first.fault:
        raise feed.error(first.line, first.fault)
    has_header = not field.isdigit()
    names = _column_names(first, field, feed)
    heading = Heading(names, delimiter, preamble, first.text if has_header else None)

    def rows_of(block: list[Record]) -> Rows:
        current = heading._replace(is_quoted=tsv is None or tsv.is_quoted)
        return DelimitedRows(block, current, sample.source, field, format_name, lenient)

    block: list[Record] = []
    size = 0
    for record in records if has_header else itertools.chain([first], records):
        if len(record.cells) == len(names) and record.text.strip("\r\n") and not record.fault:
            block.append(record)
        elif any(map(str.strip, record.cells)):
            cause = record.fault or (
                f"the row has {len(record.cells)} cells, but the first has {len(names)}; "
                "a cell that holds the delimiter or a line break must be quoted"
            )
            if not lenient:
                raise feed.error(record.line, cause)
            block.append(record._replace(cells=[""] * len(names), fault=cause))
        size += len(record.text)
        if size >= BLOCK_BYTES or len(block) == RECORDS_IN_A_BLOCK or not feed.waiting:
            yield rows_of(block)
            block, size = [], 0
    yield rows_of(block)


def _written(rows: Iterable[Iterable[Any]], heading: Heading) -> str:
    """Rows in the manner of a file that has this heading."""
    end = "\r\n" if (heading.text or "").endswith("\r\n") else "\n"
    if not heading.is_quoted:
        return "".join(heading.delimiter.join(map(str, row)) + end for row in rows)
    # With both characters as the line end, the csv module quotes a cell that holds either.
    writer = csv.writer(text := io.StringIO(), delimiter=heading.delimiter, lineterminator="\r\n")
    lines = []
    for row in rows:
        writer.writerow(row)
        lines.append(text.getvalue()[:-2] + end)
        text.seek(text.truncate(0))
    return "".join(lines)


def as_cell(value: Any) -> Any:
    """A value from another format, as a cell that a spreadsheet shows and does not run."""
    if isinstance(value, dict | list | tuple):
        return json.dumps(plain_json(value), ensure_ascii=False, default=str)
    if isinstance(value, str):
        return inert(value)
    return plain_json(value) if isinstance(value, bytes) else "" if value != value else value


def _extended(text: str, cells: Iterable[Any], delimiter: str) -> str:
    body = text.rstrip("\r\n")
    return delimiter.join([body, *map(str, cells)]) + text[len(body) :]


def _rendered(
    rows: Rows, chosen: Integers, columns: Columns, keep: Sequence[str] | None, format_name: str
) -> tuple[Heading, str]:
    values = [list(map(as_cell, column.tolist())) for column in columns.values()]
    added = list(zip(*values, strict=True)) if columns else [()] * len(chosen)
    if isinstance(rows, DelimitedRows) and rows.format_name == format_name and keep is None:
        heading, records = rows.heading, [rows.all[row] for row in chosen]
        if not columns or not (heading.delimiter == NO_DELIMITER or rows.first_with(list(columns))):
            names = _written([columns], heading).rstrip("\r\n")
            text = heading.text and _extended(
                heading.text, [names] * bool(columns), heading.delimiter
            )
            lines = (
                _extended(r.text, more, heading.delimiter)
                for r, more in zip(records, added, strict=True)
            )
            return heading._replace(names=[*heading.names, *columns], text=text), "".join(lines)
        if heading.delimiter == NO_DELIMITER:
            heading = heading._replace(delimiter=",", is_quoted=True)
        kept = [index for index, name in enumerate(heading.names) if name not in columns]
        header = [heading.names[index] for index in kept]
        cells = [[record.cells[index] for index in kept] for record in records]
    else:
        heading = Heading([], "\t" if format_name == "tsv" else ",", text="\n")
        table = rows.table(chosen, keep, columns)
        header = list(table)
        cells = [[as_cell(table[name][row]) for name in header] for row in range(len(chosen))]
    header += columns
    text = heading.text and _written([map(as_cell, header)], heading)
    body = _written(([*own, *more] for own, more in zip(cells, added, strict=True)), heading)
    return heading._replace(names=header, text=text), body


def _rearranged(body: str, heading: Heading, wanted: Heading, path: paths.PathLike) -> str:
    if new := [name for name in heading.names if name not in wanted.names]:
        raise ValueError(
            f"{path}: later rows have a field {new[0]!r} that the header lacks; write JSON Lines"
        )
    quoting: Any = csv.QUOTE_MINIMAL if heading.is_quoted else csv.QUOTE_NONE
    lines = io.StringIO(body, newline="\n")
    records = csv.DictReader(lines, heading.names, delimiter=heading.delimiter, quoting=quoting)
    delimiter = "," if wanted.delimiter == NO_DELIMITER else wanted.delimiter
    return _written(
        ([record.get(name, "") for name in wanted.names] for record in records),
        wanted._replace(delimiter=delimiter, is_quoted=True),
    )


class Delimited(NamedTuple):
    format: Format

    def read(self, source: Source) -> Iterator[Rows]:
        return _read(source, self.format.name)

    def render(
        self, rows: Rows, chosen: Integers, columns: Columns, keep: Sequence[str] | None
    ) -> tuple[Heading, str] | None:
        if not rows.count and rows.format_name != self.format.name:
            return None
        return _rendered(rows, chosen, columns, keep, self.format.name)

    @contextmanager
    def writing(
        self, path: paths.PathLike, field: str
    ) -> Iterator[Callable[[tuple[Heading, str] | None], None]]:
        """The first rows decide the columns. Later rows may lack some, or have another order."""
        first: Heading | None = None
        with paths.writing(path) as put:

            def write(block: tuple[Heading, str] | None) -> None:
                nonlocal first
                if block is None:
                    return
                heading, body = block
                if first is None:
                    first = heading
                    body = heading.preamble + (heading.text or "") + body
                elif (heading.names, heading.delimiter) != (first.names, first.delimiter):
                    body = _rearranged(body, heading, first, path)
                put(body.encode(errors="backslashreplace"))

            yield write
