"""The file to which `skip_bad` writes bad records. Runs on different inputs can share one."""

import io
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from hashgram._core import FormatError
from hashgram.files.drafts import drafting, hide_like
from hashgram.files.outputs import plan_output, refuse_other_kind
from hashgram.files.paths import PathLike, Write, is_standard_stream, is_stream, writing
from hashgram.files.registry import JSONL
from hashgram.files.storage import at, place_of
from hashgram.records.reading import stored_chunks
from hashgram.records.rows import Rows

START = rb'\{"file": ("(?:[^"\\]|\\.)*"), "line": \d+, "cause": "'  # of what `Rows.rejects` gives
ENOUGH_TO_FAIL = 10  # records in a file, if all are bad


def plan_rejects(
    path: PathLike, inputs: Iterable[PathLike], outputs: Iterable[PathLike | None] = ()
) -> None:
    """As `plan_output`."""
    plan_output(path, [JSONL], inputs=inputs, outputs=outputs)
    refuse_other_kind(path, START, "a list of bad records")


class BadRecords:
    """Counts the records of each file that cannot be read, to refuse a file that has no others."""

    def __init__(self) -> None:
        self._rows, self._bad = Counter[str](), Counter[str]()
        self._first: dict[str, FormatError] = {}

    def add(self, rows: Rows, faults: Sequence[int]) -> None:
        self._rows[source := rows.lines.source] += rows.count
        self._bad[source] += len(faults)
        if faults and source not in self._first:
            self._first[source] = rows.error(faults[0], rows.faults[faults[0]])

    def refuse_unreadable_files(self) -> None:
        for source, error in self._first.items():
            if ENOUGH_TO_FAIL <= self._bad[source] == self._rows[source]:
                raise FormatError(f"{error}; all of its {self._bad[source]:,} records are bad")


def _lines(path: str) -> Iterator[bytes]:
    rest = b""
    for chunk in stored_chunks(path):
        whole, end, rest = (rest + chunk).rpartition(b"\n")
        yield from io.BytesIO(whole + end)
    if rest:
        yield rest + b"\n"


def _file_named_in(line: bytes) -> str:
    return place_of(json.loads(match[1])) if (match := re.match(START, line)) else ""


def write_rejects(path: PathLike, parts: Sequence[str], inputs: Sequence[str]) -> None:
    """Write the records in the files `parts`, which are those of `inputs`.

    What the file already lists for other inputs stays. A pipe is another input at each run.
    """
    from hashgram.files.claims import claiming

    with ExitStack() as stack:
        earlier, draft = None, None
        if not is_stream(path):
            folder, name = os.path.split(at(path).absolute())
            stack.enter_context(claiming(folder, name[:40]))
            draft = stack.enter_context(drafting(path))
            if (earlier := at(path).find()) is None:
                hide_like(draft.path, parts)
        with writing(draft or path) as write:
            if earlier and earlier.size:
                done = {place_of(each) for each in inputs if not is_standard_stream(each)}
                done |= {_file_named_in(next(_lines(part), b"")) for part in parts}
                done -= {"", place_of("standard input")}
                for line in _lines(earlier.path):
                    if _file_named_in(line) not in done:
                        write(line)
            for part in parts:
                for chunk in stored_chunks(part):
                    write(chunk)
        if draft:
            draft.place()


@contextmanager
def collecting_rejects(path: PathLike, inputs: Sequence[PathLike], folder: str) -> Iterator[Write]:
    """The records wait in a temporary file in `folder`, and are written if the block succeeds."""
    import tempfile

    with tempfile.TemporaryDirectory(dir=folder) as private:
        with open(part := os.path.join(private, "rejects"), "wb") as file:
            yield file.write
        write_rejects(path, [part], [os.fspath(each) for each in inputs])
