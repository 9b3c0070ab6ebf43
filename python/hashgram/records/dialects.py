"""Cutting CSV and TSV text into records, as spreadsheets and other programs really write them."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hashgram import _core
from hashgram._core import BARE_QUOTE, BROKEN_QUOTE, DOUBLED_QUOTE, HAS_TEXT, NEEDLESS_QUOTES, Batch
from hashgram.records.rows import columns_named
from hashgram.runtime.lazy import Array, Integers, np
from hashgram.text.lines import BLOCK_BYTES, Lines, LongLineError

NO_DELIMITER = "\n"  # for a file of one column
DELIMITERS = "\t;,|"
SAMPLED_RECORDS = 50
SAMPLED_BYTES = 1 << 16
HOW_TO_QUOTE = 'a cell that holds a quote must be quoted, as in "a ""b"""'


class Dialect(NamedTuple):
    delimiter: str
    is_quoted: bool = True
    is_padded: bool = False  # whether a space follows each delimiter


class Records(NamedTuple):
    """The records of a text, up to one whose quote is still open."""

    texts: Batch  # as the file has them
    cells: Batch
    signs: Array  # flags such as HAS_TEXT
    first_cells: Integers  # where each record starts, and where the last one ends
    first_lines: Integers
    nbytes: int

    @classmethod
    def of(cls, text: bytes, dialect: Dialect) -> "Records":
        return cls(*_core.cut_delimited(text, *dialect))

    @property
    def widths(self) -> Integers:
        return np.diff(self.first_cells)

    @property
    def spans(self) -> Integers:
        """How many lines each record has."""
        return np.diff(self.first_lines)

    def having(self, sign: int) -> Integers:
        return np.flatnonzero(self.signs & sign)

    def text(self, record: int) -> str:
        return self.texts.select(np.array([record])).strings()[0]

    def stripped_cells(self, record: int) -> list[str]:
        cells = self.cells.select(np.arange(*self.first_cells[record : record + 2]))
        return [cell.strip() for cell in cells.strings()]

    def column(self, index: int, records: Integers) -> Batch:
        """A record with too few cells gives its last."""
        cells = np.minimum(self.first_cells[records] + index, self.first_cells[records + 1] - 1)
        return self.cells.select(cells)


def find_header(records: Records, field: str) -> int | None:
    """The first record that names the field. Above it, there may be a title and empty rows.

    A title has fewer cells than the header, or is set apart. A row of data is neither.
    """
    widest, previous = 0, -1
    for record in records.having(HAS_TEXT)[:SAMPLED_RECORDS].tolist():
        cells = list(filter(None, records.stripped_cells(record)))
        if columns_named(field, cells) and (len(cells) > widest or record > previous + 1):
            return int(record)
        widest, previous = max(widest, len(cells)), record
    return None


def _choose_delimiter(sample: bytes, field: str, is_tsv: bool) -> str:
    """The delimiter with which the header has the field, or else with which rows are alike."""

    def evidence(delimiter: str) -> tuple[int, bool, bool]:
        records = Records.of(sample, Dialect(delimiter, is_padded=True))
        header = None if field.isdigit() else find_header(records, field)
        filled = records.having(HAS_TEXT)
        widths = records.widths[filled[filled >= (header or 0)][:SAMPLED_RECORDS]].tolist()
        alike = len(set(widths)) == 1
        divides = bool(widths) and widths[0] > 1 and (alike or field != "1")
        place = len(sample) if header is None else int(records.first_lines[header])
        return -place, divides, alike

    if is_tsv:  # only a header can show that it is misnamed
        return max(DELIMITERS, key=lambda delimiter: evidence(delimiter)[0])
    return max(NO_DELIMITER + DELIMITERS, key=evidence)


def choose_dialect(sample: bytes, field: str, is_tsv: bool, delimiter: str | None) -> Dialect:
    """Spaces are data, unless one follows each delimiter of the header, or of all rows."""
    if len(sample) > SAMPLED_BYTES and Records.of(sample[:SAMPLED_BYTES], Dialect(",")).nbytes:
        sample = sample[:SAMPLED_BYTES].rpartition(b"\n")[0] or sample
    delimiter = delimiter or _choose_delimiter(sample, field, is_tsv)
    if delimiter in ("\t", NO_DELIMITER):
        return Dialect(delimiter)
    records = Records.of(sample, Dialect(delimiter, is_padded=True))
    header = None if field.isdigit() else find_header(records, field)
    text = "".join(records.texts.strings()) if header is None else records.text(header)
    bare = re.sub(r'"[^"]*"', '""', text)
    return Dialect(delimiter, is_padded=0 < bare.count(delimiter) == bare.count(f"{delimiter} "))


def _lines_are_rows(text: str, width: int) -> bool:
    """Whether each line has the tabs of a whole row."""
    tabs = {line.count("\t") for line in text.split("\n") if line.strip()}
    return len(tabs) == 1 and tabs.pop() >= max(width - 1, 1)


class _TsvQuoting:
    """Some programs quote TSV cells as in CSV, and others write every quote as it is.

    A file counts as quoted until it has a quote that no program of the first kind would write.
    """

    def __init__(self) -> None:
        self.is_sure = False  # that it is quoted
        self._width = 0
        self._quotes_all = False  # whether even cells that need no quotes have them

    def refuted_by(self, records: Records, rest: bytes, is_last: bool) -> bool:
        """`rest` follows the records, and starts with one whose quote is open."""
        if self.is_sure:
            return False
        widths, spans, filled = records.widths, records.spans, records.having(HAS_TEXT)
        if not self._width and len(filled):
            self._width = int(np.bincount(widths[filled]).argmax())
            first = filled[widths[filled] == self._width][0]
            self._quotes_all = bool(records.signs[first] & NEEDLESS_QUOTES)
        is_plain = records.signs & DOUBLED_QUOTE == 0
        is_needless = (records.signs & NEEDLESS_QUOTES != 0) & is_plain & (spans == 1)
        doubtful = filled[(is_plain & ((spans > 1) | (widths < self._width)))[filled]]
        texts = zip(records.texts.select(doubtful).strings(), widths[doubtful], strict=True)
        self.is_sure = not is_plain.all()
        return (
            len(records.having(BROKEN_QUOTE | BARE_QUOTE)) > 0
            or (bool(is_needless.any()) and not self._quotes_all)
            or any(_lines_are_rows(text, max(width, self._width)) for text, width in texts)
            or (is_last and bool(rest))
            or (
                len(rest) > BLOCK_BYTES
                and _lines_are_rows(rest.decode(errors="replace"), self._width)
            )
        )

    def doubt(self, records: Records) -> int | None:
        """A record of several lines that may as well be as many rows."""
        if self.is_sure or self._quotes_all or self._width > 1:
            return None
        return next(iter(np.flatnonzero(records.spans > 1).tolist()), None)


def cut_blocks(
    start: Lines, blocks: Iterable[Lines], dialect: Dialect, limit: int
) -> Iterator[tuple[Lines, Records, Dialect]]:
    """The records of a file from the line of `start` on, in blocks, each with where it starts."""
    quoting = _TsvQuoting() if dialect.delimiter == "\t" else None
    held, tried = [], 0
    for lines in itertools.chain([start], blocks, [None]):
        held.append(lines.batch.joined() if lines else b"")
        if lines and tried > BLOCK_BYTES and sum(map(len, held)) < min(2 * tried, limit):
            continue  # so that a huge cell is not cut again and again
        records = Records.of(text := b"".join(held), dialect)
        if quoting and quoting.refuted_by(records, text[records.nbytes :], lines is None):
            quoting, dialect = None, dialect._replace(is_quoted=False)
            records = Records.of(text, dialect)
        if quoting and not quoting.is_sure and records.nbytes < len(text) < BLOCK_BYTES:
            continue  # how the open quote ends will show how to read the rows before it
        if quoting and (record := quoting.doubt(records)) is not None:
            raise start.error(
                int(records.first_lines[record]),
                "a quote opens here and closes on a later line. If that is one cell, read the file "
                "with --input-format csv; if each line is a row, with --input-format text",
            )
        if len(records.texts):
            yield start, records, dialect
        start = start._replace(first=start.first + int(records.first_lines[-1]))
        held, tried = [text[records.nbytes :]], len(text) - records.nbytes
        if tried > limit:
            cause = f"a quote is still open after the limit of {limit >> 20} MiB"
            raise LongLineError(str(start.error(0, cause)), tried)
    if tried:
        raise start.error(0, f"not valid CSV (a quote is never closed); {HOW_TO_QUOTE}")
