"""`Scores`: all that is known about a block of rows once they are scored, and its stored form."""

import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hashgram._core import FormatError
from hashgram.files.storage import FileReader
from hashgram.runtime.lazy import Array, np

NO_MODEL = -1  # marks a bad record

Fields = list[tuple[str, str]]  # the names and types of a structured array

# What the rules judge by. A measure may add fields of its own.
ROW_FIELDS: Fields = [
    ("rank", "<f8"),  # what rows are ordered by, the best lowest. NaN for an empty row
    ("tokens", "<u4"),
    ("words", "<u4"),  # the tokens without the ends of sentences
    ("oovs", "<u4"),
    ("model", "<i4"),  # an index into the job's list of models
    ("details", "<u4"),  # how many entries the row has in `Scores.details`
]

# A stored block starts with its numbers of rows and of details, and the size of its model names.
BLOCK_HEADER = struct.Struct("<QQQ")


class Scores(NamedTuple):
    rows: Array
    details: Array  # such as the score of each line, row after row


class ScoreFormat(NamedTuple):
    """The fields of a measure's scores, and the models that they are numbered by."""

    row_fields: Fields
    detail_fields: Fields
    models: Sequence[str]

    def unscored(self, count: int) -> Scores:
        """Rows that are all bad, with NaN for each real number."""
        fields = [*ROW_FIELDS, *self.row_fields]
        row = tuple(NO_MODEL if n == "model" else np.nan if "f" in t else 0 for n, t in fields)
        return Scores(np.full(count, np.array(row, fields)), np.empty(0, self.detail_fields))

    def to_bytes(self, scores: Scores) -> bytes:
        """The models' names are stored too, since their list may be another when this is read."""
        names = json.dumps(self.models).encode()
        header = BLOCK_HEADER.pack(len(scores.rows), len(scores.details), len(names))
        return b"".join([header, names, scores.rows.tobytes(), scores.details.tobytes()])

    def read(self, path: str) -> Iterator[Scores]:
        """The blocks of a file that holds what `to_bytes` gave."""
        indices = {name: index for index, name in enumerate(self.models)}
        with FileReader(path) as file:

            def read(count: int, fields: Fields) -> Array:
                kind = np.dtype(fields)
                content = bytearray(file.read(count * kind.itemsize) if count else b"")
                return np.frombuffer(content, kind, count)

            while header := file.read(BLOCK_HEADER.size):
                count, details, size = BLOCK_HEADER.unpack(header)
                renumbered = [indices.get(name, NO_MODEL) for name in json.loads(file.read(size))]
                rows = read(count, [*ROW_FIELDS, *self.row_fields])
                rows["model"] = np.array([*renumbered, NO_MODEL])[rows["model"]]
                yield Scores(rows, read(details, self.detail_fields))


class ScoreFeed:
    """Hands out stored scores in blocks of any size, as the rows are read for a second time."""

    def __init__(self, format: ScoreFormat, paths: Iterable[str]) -> None:
        self._blocks = (block for path in paths for block in format.read(path) if len(block.rows))
        self._held = format.unscored(0)

    def take(self, count: int, source: str) -> Scores:
        parts = [self._held] if len(self._held.rows) else []
        while sum(len(block.rows) for block in parts) < count:
            if (block := next(self._blocks, None)) is None:
                raise FormatError(f"{source}: it has more rows than when it was scored")
            parts.append(block)
        parts = parts or [self._held]
        rows, details = map(np.concatenate, zip(*parts, strict=True)) if parts[1:] else parts[0]
        end = int(rows["details"][:count].sum())
        self._held = Scores(rows[count:], details[end:])
        return Scores(rows[:count], details[:end])

    def expect_end(self) -> None:
        if len(self._held.rows) or next(self._blocks, None) is not None:
            raise FormatError("an input has fewer rows than when it was scored")
