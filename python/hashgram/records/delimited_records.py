"""Cutting CSV and TSV text into records, as spreadsheets and other programs really write them."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from hashgram._core import FormatError
from hashgram.text.lines import MAX_LINE_BYTES, Lines

# The default, 128 KB, is too short for documents. Python has this one limit for all readers.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))

NO_DELIMITER = "\x1f"  # for a file of one column
DELIMITERS = "\t;,|"
SAMPLED_RECORDS = 50


class Record(NamedTuple):
    line: int  # where it starts, from 1
    text: str  # as the file has it, with its line end
    cells: list[str]
    fault: str = ""  # why it is a bad record, if it is


class LineFeed:
    """A file's lines, each with its line end. Lines can be given back, to be read again."""

    def __init__(self, blocks: Iterable[Lines], source: str) -> None:
        self._blocks, self.source = iter(blocks), source
        self.waiting: deque[str] = deque()
        self.taken = 0

    def __iter__(self) -> "LineFeed":
        return self

    def __next__(self) -> str:
        while not self.waiting:
            self.waiting.extend(f"{line}\n" for line in next(self._blocks).batch.strings())
        self.taken += 1
        return self.waiting.popleft()

    def give_back(self, lines: list[str]) -> None:
        self.waiting.extendleft(reversed(lines))
        self.taken -= len(lines)

    def error(self, line: int, cause: str) -> FormatError:
        return FormatError(f"{self.source}, line {line}: {cause}")


def csv_records(
    feed: LineFeed, delimiter: str, padded: bool = False, lenient: bool = False
) -> Iterator[Record]:
    """With `padded`, a space may follow each delimiter.

    If `lenient`, a bad record of one line is given with its fault. After a longer one, there is no
    telling where the next begins.
    """
    lines: list[str] = []

    def noted() -> Iterator[str]:
        for line in feed:
            lines.append(line)
            yield line

    reader = csv.reader(noted(), delimiter=delimiter, skipinitialspace=padded, strict=True)
    while True:
        try:
            for cells in reader:
                yield Record(feed.taken + 1 - len(lines), "".join(lines), cells)
                lines.clear()
            return
        except csv.Error as error:
            cause = (
                f"not valid CSV ({error}); "
                'a cell that holds a quote must be quoted, as in "a ""b"""'
            )
        if not lenient or len(lines) != 1:
            raise feed.error(feed.taken + 1 - len(lines), cause)
        yield Record(feed.taken, lines[0], [lines.pop()], cause)


class TsvRecords:
    """Some programs quote TSV cells as in CSV, and others write every quote as it is.

    A file counts as quoted until it has a quote that no program of the first kind would write.
    """

    def __init__(self, delimiter: str = "\t") -> None:
        self.delimiter, self.is_quoted = delimiter, True
        self.ended_in_quote = False
        self._columns = 0
        self._quotes_all = False  # whether even cells that need no quotes have them
        cell = f'"[^"]*(?:""[^"]*)*"|[^"{delimiter}\\n]*'
        self._well_quoted = re.compile(f"(?:{cell})(?:{delimiter}(?:{cell}))*\\r?\\n")
        self._needlessly_quoted = re.compile(
            f'(?:^|{delimiter})"[^",;\\t\\r\\n]+"(?={delimiter}|\\r?\\n)'
        )

    def _split(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.delimiter)

    def _quoted_cells(self, lines: list[str], feed: LineFeed) -> list[str] | None:
        """Reads on into `lines` while a quote is open. None if the quotes are only characters."""
        quotes = lines[0].count('"')
        while quotes % 2 and self._well_quoted.fullmatch(lines[0] + '"\n'):
            if (line := next(feed, None)) is None:
                self.ended_in_quote = True
                return None
            lines.append(line)
            quotes += line.count('"')
            if self._columns > 1 and {len(self._split(each)) for each in lines[:2]} == {
                self._columns
            }:
                return None
        text = "".join(lines)
        needless = self._columns and not self._quotes_all and self._needlessly_quoted.search(text)
        if not self._well_quoted.fullmatch(text) or (
            needless and len(lines) == 1 and '""' not in text
        ):
            return None
        cells = next(csv.reader(lines, delimiter=self.delimiter))
        return cells if self._columns in (0, len(cells)) else None

    def read(self, feed: LineFeed) -> Iterator[Record]:
        for line in feed:
            number, lines, cells = feed.taken, [line], None
            if (
                self.is_quoted
                and '"' in line
                and (cells := self._quoted_cells(lines, feed)) is None
            ):
                self.is_quoted = False
                feed.give_back(lines[1:])
                del lines[1:]
            cells = cells or self._split(line)
            if not self._columns and line.strip():
                self._columns, self._quotes_all = len(cells), '"' in line
            yield Record(number, "".join(lines), cells)

    def look_ahead(self, sample: Lines) -> None:
        """Judge the quoting from a whole block, so that its first rows are read as its last are."""
        trial = TsvRecords(self.delimiter)
        deque(trial.read(LineFeed([sample], sample.source)), maxlen=0)
        # A quote that is open at the block's end may be closed in the next block.
        self.is_quoted = trial.is_quoted or trial.ended_in_quote


def choose_delimiter(sample: Lines, field: str) -> str:
    """The delimiter with which the header has the field, or else with which rows are alike."""
    best, best_evidence = NO_DELIMITER, (False, False)
    for delimiter in DELIMITERS:
        rows: list[list[str]] = []
        with suppress(FormatError):
            for record in csv_records(LineFeed([sample], sample.source), delimiter, padded=True):
                rows += [record.cells] if any(map(str.strip, record.cells)) else []
                if len(rows) == SAMPLED_RECORDS:
                    break
        if not rows or len(rows[0]) < 2:
            continue
        alike = len(set(map(len, rows))) == 1
        evidence = not field.isdigit() and field in map(str.strip, rows[0]), alike
        if evidence > best_evidence or (best == NO_DELIMITER and field != "1"):
            best, best_evidence = delimiter, evidence
    return best
