"""A corpus's files in parts that workers can read on their own."""

import codecs
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from hashgram._core import FormatError
from hashgram.corpus.reading import Block, Corpus, Reading, files_of
from hashgram.formats.jsonl import format_of
from hashgram.runtime.cluster import require_shared
from hashgram.runtime.files import PathLike
from hashgram.text.lines import BLOCK_BYTES, is_plain_file, is_utf8

LARGEST_PART = 256 << 20
PARTS_PER_THREAD = 2

Result = TypeVar("Result")


@dataclass(frozen=True)
class FilePart:
    """Whole lines of a plain file, or all of any other."""

    path: Path
    span: tuple[int, int] | None = None

    def chunks(self) -> Iterator[bytes] | None:
        return self.span and self._read_span(*self.span)

    def _read_span(self, begin: int, end: int) -> Iterator[bytes]:
        with open(self.path, "rb") as file:
            file.seek(begin)
            # A mark is dropped from the start of any text, so a line that starts with one keeps it.
            if begin:
                yield codecs.BOM_UTF8
            while chunk := file.read(min(BLOCK_BYTES, end - file.tell())):
                yield chunk
            # Only a file's first line can show that its lines end in CR.
            file.seek(end - 1)
            if begin and file.read(1) != b"\n":
                yield b"\n"

    def run(self, work: Callable[["FilePart"], Result]) -> Result:
        """`work(self)`, but a fault is reported by its line in the whole file."""
        require_shared(self.path)
        try:
            return work(self)
        except FormatError:
            if self.span is not None and self.span[0] > 0:
                work(FilePart(self.path, (0, self.span[1])))
            raise

    def read(self, reading: Reading, use: Callable[[Iterator[Block]], Result]) -> Result:
        return self.run(lambda part: use(reading.file(part.path, part.chunks())))


def _can_be_cut(path: Path, reading: Reading) -> bool:
    is_text = format_of(path, reading.field) != "parquet"
    return is_text and is_utf8(reading.encoding) and is_plain_file(path)


def shared_files(corpus: Corpus) -> list[PathLike] | None:
    """The corpus's files, if workers could open them all by name."""
    paths = files_of(corpus)
    return paths if paths and all(map(os.path.isfile, paths)) else None


def divide(corpus: Corpus, reading: Reading, threads: int) -> list[FilePart]:
    if (paths := shared_files(corpus)) is None:
        raise ValueError("a cluster scores files on shared storage, not a pipe or an iterable")
    total = sum(map(os.path.getsize, paths))
    step = min(max(total // (PARTS_PER_THREAD * threads) + 1, 1 << 16), LARGEST_PART)
    parts = []
    for path in (Path(path).absolute() for path in paths):
        if not _can_be_cut(path, reading):
            parts.append(FilePart(path))
            continue
        with open(path, "rb") as file:
            begin, size = 0, os.path.getsize(path)
            while begin < size:
                file.seek(begin + step)
                while (rest := file.readline(BLOCK_BYTES)) and not rest.endswith(b"\n"):
                    pass
                parts.append(FilePart(path, (begin, begin := min(file.tell(), size))))
    return parts
