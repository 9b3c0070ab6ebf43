"""A corpus's files in parts that the workers of a cluster can read on their own."""

import functools
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from hashgram._core import FormatError
from hashgram.corpus.reading import Corpus
from hashgram.files.reading import is_plain_file
from hashgram.files.registry import JSONL, TEXT
from hashgram.files.storage import require_shared
from hashgram.records.reading import format_of, open_rows
from hashgram.records.rows import Rows
from hashgram.records.source import CorpusFormat
from hashgram.runtime.cluster import Cluster, connected, worker_threads
from hashgram.runtime.executors import map_in_order
from hashgram.text.lines import BLOCK_BYTES, is_utf8

LARGEST_PART = 256 << 20
PARTS_PER_THREAD = 2

Result = TypeVar("Result")


class FilePart(NamedTuple):
    """Some whole lines of an uncompressed file, or else all of a file."""

    path: str
    given: CorpusFormat
    span: tuple[int, int] | None = None

    def _chunks(self, begin: int, end: int) -> Iterator[bytes]:
        with open(self.path, "rb") as file:
            file.seek(begin)
            while chunk := file.read(min(BLOCK_BYTES, end - file.tell())):
                yield chunk

    def read(self, use: Callable[[Iterator[Rows]], Result], whole: bool = False) -> Result:
        """Call `use` with the rows. A fault is reported by its line in the whole file."""

        def attempt(span: tuple[int, int] | None) -> Result:
            chunks = span and self._chunks(*span)
            is_start = span is None or span[0] == 0
            return use(
                open_rows(self.path, self.given, whole=whole, chunks=chunks, is_start=is_start)[1]
            )

        require_shared(self.path)
        try:
            return attempt(self.span)
        except FormatError:
            if self.span is not None and self.span[0] > 0:
                attempt((0, self.span[1]))
            raise


def _cut(path: str, step: int) -> Iterator[tuple[int, int]]:
    with open(path, "rb") as file:
        begin, size = 0, os.path.getsize(path)
        while begin < size:
            file.seek(begin + step)
            while (rest := file.readline(BLOCK_BYTES)) and not rest.endswith(b"\n"):
                pass
            yield begin, (begin := min(file.tell(), size))


def divide(corpus: Corpus, threads: int) -> list[FilePart]:
    paths, given = corpus.files, corpus.given
    if not corpus.is_shared:
        raise ValueError("a cluster scores files on shared storage, not a pipe or an iterable")
    total = sum(map(os.path.getsize, paths))
    step = min(max(total // (PARTS_PER_THREAD * threads) + 1, 1 << 16), LARGEST_PART)
    parts = []
    for path in map(os.path.abspath, paths):
        # A part does not know its first line, which the list of bad records needs.
        can_be_cut = is_utf8(given.encoding) and is_plain_file(path) and not given.lenient
        if can_be_cut and (format := format_of(path, given)) in (TEXT, JSONL) and format:
            settled = given._replace(input_format=format.name)
            parts += [FilePart(path, settled, span) for span in _cut(path, step)]
        else:
            parts.append(FilePart(path, given))
    return parts


def map_parts(
    client: Any, corpus: Corpus, use: Callable[[Iterator[Rows]], Result]
) -> Iterator[Result]:
    """Call `use` on a cluster with the rows of each part of a corpus. Results come in order."""
    with connected(client) as cluster:
        parts = divide(corpus, worker_threads(cluster))
        read = functools.partial(FilePart.read, use=use)
        yield from map_in_order(Cluster(cluster), read, parts)
