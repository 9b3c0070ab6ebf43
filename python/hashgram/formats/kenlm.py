"""KenLM's binary files. All its layouts are read, and the probing layout is written."""

import os
from collections.abc import Iterable

from hashgram import _core
from hashgram.formats.hgm import CHUNK_BYTES
from hashgram.formats.ngrams import Ngrams
from hashgram.runtime.drafts import replacing
from hashgram.runtime.files import PathLike
from hashgram.runtime.system import map_file
from hashgram.text.streams import blaming


def read(path: PathLike, chunks: Iterable[bytes], threads: int, progress: bool) -> Ngrams:
    with blaming(path):
        return Ngrams(map_file(path), "kenlm", name=os.fspath(path))


def refusal(order: int, words: _core.Scorer | None) -> str | None:
    """Why the format cannot hold a backoff model, if it cannot."""
    return "KenLM needs an order of 2 or more" if order == 1 else None


def write(ngrams: Ngrams, path: PathLike, threads: int, progress: bool) -> None:
    """A KenLM file whose n-grams cannot be listed is copied as it is."""
    if (listed := ngrams.expanded(threads)).layout == "kenlm":
        content = listed.image()
    else:
        with blaming(ngrams.name):
            content = memoryview(
                _core.write_kenlm(listed.table("write KenLM format", threads), threads)
            )
    with replacing(path) as draft:
        sink = _core.FileSink(os.fsencode(draft), 0)
        for start in range(0, len(content), CHUNK_BYTES):
            sink.write(start, content[start : start + CHUNK_BYTES])
        sink.close()
