"""ARPA text files."""

import warnings
from collections.abc import Iterable, Iterator

from hashgram import _core
from hashgram.formats.ngrams import Ngrams
from hashgram.runtime.files import PathLike, display_name, writing
from hashgram.runtime.progress import progress_bar, running_total
from hashgram.runtime.system import map_file
from hashgram.runtime.threads import in_order
from hashgram.text.streams import blaming, is_plain_file

BYTES_PER_THREAD = 96 << 20


class RepairWarning(UserWarning):
    """An ARPA file was irregular, and has been read as it must have been meant."""


def _mapped_chunks(path: PathLike, threads: int) -> Iterator[memoryview]:
    content, step = map_file(path), min(threads, 16) * BYTES_PER_THREAD
    for start in range(0, len(content), step):
        yield content[start : start + step]
        _core.release_mapped_pages(content[start : start + step])


def read(path: PathLike, chunks: Iterable[bytes], threads: int, progress: bool) -> Ngrams:
    reader, name = _core.ArpaReader(threads), display_name(path)
    with progress_bar(progress, "reading", None, "B") as report:
        advance = running_total(report)
        for chunk in _mapped_chunks(path, threads) if is_plain_file(path) else chunks:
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
    ngrams: Ngrams, path: PathLike, threads: int, progress: bool, preamble: bytes = b""
) -> None:
    writer = _core.ArpaWriter(ngrams.table("write ARPA format", threads, read_once=True))
    with writing(path) as put, progress_bar(progress, "writing", len(writer)) as report:
        advance = running_total(report)

        def finish(text: memoryview) -> None:
            put(text)
            advance(1)

        put(preamble)
        with blaming(ngrams.name):
            in_order(range(len(writer)), writer.format, finish, threads)
