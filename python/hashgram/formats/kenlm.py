"""KenLM's binary files. All its layouts are read, and the probing layout is written."""

import os
from collections.abc import Iterable, Sequence

from hashgram import _core
from hashgram.files.drafts import replacing
from hashgram.files.paths import PathLike
from hashgram.files.reading import blaming
from hashgram.formats.hgm import CHUNK_BYTES
from hashgram.formats.ngrams import BYTES_PER_WORD_TO_IMPORT, Ngrams
from hashgram.runtime.memory import MemoryBound, Need, release
from hashgram.runtime.progress import progress_bar
from hashgram.runtime.system import map_file

TABLE_BYTES, TABLE_WORD_BYTES = 18, 100  # for each n-gram and each word, generously
LISTED_AT_ONCE = 1 << 20  # as in cpp/kenlm/probing_writer.cpp


def read(
    path: PathLike, chunks: Iterable[bytes], threads: int, progress: bool, bound: MemoryBound
) -> Ngrams:
    with blaming(path):
        return Ngrams(map_file(path), "kenlm", name=os.fspath(path))


def refusal(order: int, words: _core.Scorer | None) -> str | None:
    """Why the format cannot hold a backoff model, if it cannot."""
    return "KenLM needs an order of 2 or more" if order == 1 else None


def need(counts: Sequence[int], with_table: bool = False) -> Need:
    """The memory for writing so many n-grams of each order, and perhaps for their table too."""
    words, *longer = counts
    records = 3 * (16 * sum(longer[:-1]) + 12 * sum(longer[-1:])) // 2
    listed = 3 * min(max(counts), LISTED_AT_ONCE) * (4 * len(counts) + 24)
    table = TABLE_BYTES * sum(longer) + TABLE_WORD_BYTES * words if with_table else 0
    step = "write KenLM format, which is laid out in memory,"
    return Need(step, words * BYTES_PER_WORD_TO_IMPORT + records + listed + table)


def write(
    ngrams: Ngrams, path: PathLike, threads: int, progress: bool, *, bound: MemoryBound
) -> None:
    """A KenLM file whose n-grams cannot be listed is copied as it is."""
    counts = ngrams.scorer.ngram_counts
    if ngrams.layout == "compact":  # so that it is not expanded in vain
        ngrams.allowance(need(counts, with_table=True), threads, bound)
    if (listed := ngrams.expanded(threads, bound)).layout == "kenlm":
        content = listed.image()
    else:
        listed.allowance(need(counts), threads, bound)
        table = listed.table("write KenLM format", threads, read_once=True)
        with blaming(ngrams.name):
            content = memoryview(_core.write_kenlm(table, threads))
    with replacing(path) as draft, progress_bar(progress, "writing", len(content), "B") as report:
        sink = _core.FileSink(os.fsencode(draft), 0)
        for start in range(0, len(content), CHUNK_BYTES):
            sink.write(start, chunk := content[start : start + CHUNK_BYTES])
            release(chunk)
            report(start + len(chunk))
        sink.close()
