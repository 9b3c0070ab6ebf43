"""`Scores`: all that is known about a block of rows once they are scored, and its stored form."""

import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hashgram._core import FormatError
from hashgram.files.storage import Reader
from hashgram.runtime.lazy import Array, np

NO_MODEL = -1  # marks a bad record

COLUMNS = [
    ("rank", "<f8"),  # what rows are ordered by, the best lowest. NaN for an empty row
    ("log10", "<f8"),
    ("tokens", "<u4"),
    ("oovs", "<u4"),
    ("model", "<i4"),  # an index into the job's list of models
    ("lines", "<u4"),  # how many entries the row has in `Scores.lines`
]
LINE_COLUMNS = [("log10", "<f8"), ("tokens", "<u4")]

# A stored block starts with its numbers of rows and of lines, and the size of its list of models.
BLOCK_HEADER = struct.Struct("<QQQ")


class Scores(NamedTuple):
    rows: Array  # of COLUMNS
    lines: Array  # of LINE_COLUMNS, row after row

    @classmethod
    def unscored(cls, count: int) -> "Scores":
        rows = np.full(count, np.array((np.nan, np.nan, 0, 0, NO_MODEL, 0), COLUMNS))
        return cls(rows, np.empty(0, LINE_COLUMNS))

    def to_bytes(self, models: Sequence[str]) -> bytes:
        """The models' names are stored too, since their list may be another when this is read."""
        names = json.dumps(models).encode()
        header = BLOCK_HEADER.pack(len(self.rows), len(self.lines), len(names))
        return b"".join([header, names, self.rows.tobytes(), self.lines.tobytes()])


def read_scores(path: str, models: Sequence[str]) -> Iterator[Scores]:
    """The blocks of a file that holds what `Scores.to_bytes` gave."""
    indices = {name: index for index, name in enumerate(models)}
    with Reader(path) as file:

        def read(count: int, columns: list[tuple[str, str]]) -> Array:
            kind = np.dtype(columns)
            content = bytearray(file.read(count * kind.itemsize) if count else b"")
            return np.frombuffer(content, kind, count)

        while header := file.read(BLOCK_HEADER.size):
            rows, lines, size = BLOCK_HEADER.unpack(header)
            renumbered = [indices.get(name, NO_MODEL) for name in json.loads(file.read(size))]
            scores = Scores(read(rows, COLUMNS), read(lines, LINE_COLUMNS))
            scores.rows["model"] = np.array([*renumbered, NO_MODEL])[scores.rows["model"]]
            yield scores


class ScoreFeed:
    """Hands out stored scores in blocks of any size, as the rows are read for a second time."""

    def __init__(self, blocks: Iterable[Scores]) -> None:
        self._blocks = (block for block in blocks if len(block.rows))
        self._held: list[Scores] = []

    def take(self, count: int, source: str) -> Scores:
        while sum(len(block.rows) for block in self._held) < count:
            if (block := next(self._blocks, None)) is None:
                raise FormatError(f"{source}: it has more rows than when it was scored")
            self._held.append(block)
        held = self._held or [Scores.unscored(0)]
        rows, lines = held[0] if len(held) == 1 else map(np.concatenate, zip(*held, strict=True))
        end = int(rows["lines"][:count].sum())
        self._held = [Scores(rows[count:], lines[end:])] if len(rows) > count else []
        return Scores(rows[:count], lines[:end])

    def expect_end(self) -> None:
        if self._held or next(self._blocks, None) is not None:
            raise FormatError("an input has fewer rows than when it was scored")
