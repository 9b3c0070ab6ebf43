"""KenLM's binary files."""

import os

from hashgram import _core
from hashgram.formats.hgm import CHUNK_BYTES
from hashgram.runtime.files import PathLike, replacing

MAGIC = b"mmap lm http://kheafield.com/code "


def write_kenlm(content: memoryview, path: PathLike) -> None:
    with replacing(path) as draft:
        sink = _core.FileSink(os.fsencode(draft), 0)
        for start in range(0, len(content), CHUNK_BYTES):
            sink.write(start, content[start : start + CHUNK_BYTES])
        sink.flush()
