"""ARPA text files."""

import itertools
import re
import warnings
from collections.abc import Iterator

from hashgram import _core
from hashgram.files.paths import PathLike, display_name, writing
from hashgram.files.reading import blaming, is_plain_file
from hashgram.formats.ngrams import BYTES_PER_WORD_TO_IMPORT, Ngrams
from hashgram.runtime.memory import DEFAULT_BOUND, MemoryBound, Need
from hashgram.runtime.progress import progress_bar, running_total
from hashgram.runtime.system import map_file
from hashgram.runtime.threads import in_order

SEARCHED_FOR_HEADER = 1 << 20
USUAL_SPELLINGS = 48  # bytes that the copies of a word's spelling take
BYTES_PER_WORD_TO_WRITE = 24
BYTES_PER_WORD_TO_SORT = 80


class RepairWarning(UserWarning):
    """An ARPA file was irregular, and has been read as it must have been meant."""


def declared_counts(chunks: Iterator[bytes]) -> tuple[list[int], Iterator[bytes]]:
    """The counts in a file's header, if it is near the start, and all the chunks again."""
    start = bytearray()
    for chunk in chunks:
        start += chunk
        if len(start) > SEARCHED_FOR_HEADER or b"\\1-grams:" in start[-len(chunk) - 8 :]:
            break
    counts = re.findall(rb"(?m)^[ \t]*ngram[ \t]*\d+[ \t]*=[ \t]*(\d{1,18})", start)
    return list(map(int, counts)), itertools.chain([bytes(start)], chunks)


def _mapped_chunks(path: PathLike, step: int) -> Iterator[memoryview]:
    content = map_file(path)
    for start in range(0, len(content), step):
        yield content[start : start + step]
        _core.release_mapped_pages(content[start : start + step])


def read(
    path: PathLike, chunks: Iterator[bytes], threads: int, progress: bool, bound: MemoryBound
) -> Ngrams:
    counts, chunks = declared_counts(chunks)
    # Without a bound, a header that counts far too many words should get its own error.
    name, words = display_name(path), 0 if bound.memory is None else sum(counts[:1])
    need = Need(f"read {name}", words * (BYTES_PER_WORD_TO_IMPORT + USUAL_SPELLINGS))
    reader = _core.ArpaReader(bound.allowance(need, threads))
    with progress_bar(progress, "reading", None, "B") as report:
        advance = running_total(report)
        for chunk in _mapped_chunks(path, reader.portion) if is_plain_file(path) else chunks:
            with blaming(name):
                reader.feed(chunk)
            advance(len(chunk))
        with blaming(name):
            image = memoryview(reader.finish())
    if reader.repairs:
        warnings.warn(f"{name}: {'; '.join(reader.repairs)}", RepairWarning, stacklevel=4)
    return Ngrams(image, name=name)


def refusal(order: int, words: _core.Scorer | None) -> str | None:
    """Why the format cannot hold a backoff model, if it cannot."""
    if words is not None and words.find_word("<UNK>"):
        return (
            "the model has the word <UNK>, which readers would take for <unk>; "
            "write it as <unk> in the corpus"
        )
    return None


def write(
    ngrams: Ngrams,
    path: PathLike,
    threads: int,
    progress: bool,
    preamble: bytes = b"",
    *,
    bound: MemoryBound = DEFAULT_BOUND,
    sort: bool = False,
) -> None:
    per_word = BYTES_PER_WORD_TO_SORT if sort else BYTES_PER_WORD_TO_WRITE
    table, allowance = ngrams.opened("write ARPA format", per_word, threads, bound)
    writer, counts = _core.ArpaWriter(table, sort, allowance), table.ngram_counts
    with (
        writing(path, cached=False) as put,
        progress_bar(progress, "writing", sum(counts)) as report,
    ):
        advance, share = running_total(report), 0

        def finish(text: memoryview) -> None:
            put(text)
            advance(share)

        put(preamble)
        with blaming(ngrams.name):
            for order, count in enumerate(counts, 1):
                share = count // (parts := writer.start_order(order))
                in_order(range(parts), writer.format, finish, allowance.threads)
                advance(count % parts)
