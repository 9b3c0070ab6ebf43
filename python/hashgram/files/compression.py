"""gzip, bzip2, xz and zstd streams."""

import io
import os
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from hashgram.files.urls import split_query

EXTENSIONS = {
    **dict.fromkeys([".gz", ".gzip", ".bgz"], "gz"),
    **dict.fromkeys([".bz2", ".bzip2"], "bz2"),
    **dict.fromkeys([".zst", ".zstd"], "zst"),
    ".xz": "xz",
}
SIGNATURES = {
    "gz": rb"\x1f\x8b\x08",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
    "zst": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # the second is a skippable frame
}
CHUNK_BYTES = 1 << 20


def compression_named_by(path: str | os.PathLike[str]) -> str | None:
    return EXTENSIONS.get(os.path.splitext(split_query(path)[0])[1].lower())


def compression_of(start: bytes) -> str | None:
    """The compression that a stream's first bytes show."""
    return next((name for name, pattern in SIGNATURES.items() if re.match(pattern, start)), None)


def compressing(file: BinaryIO, compression: str) -> BinaryIO:
    from xopen import xopen

    return xopen(file, "wb", format=compression, threads=0)


class ChunkReader(io.RawIOBase):
    """Chunks as a file, for a library that wants one."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


def _each_stream(chunks: Iterator[bytes], make_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    # The file classes of lzma and bz2 stop without an error at padding, and at damage near the
    # start of any stream but the first.
    decompressor = None
    for data in chunks:
        while data or (decompressor is not None and not decompressor.needs_input):
            if decompressor is None:
                if not (data := data.lstrip(b"\0")):
                    break
                decompressor = make_decompressor()
            if chunk := decompressor.decompress(data, CHUNK_BYTES):
                yield chunk
            data = b""
            if decompressor.eof:
                data, decompressor = decompressor.unused_data, None
    if decompressor is not None:
        raise EOFError("it ends in the middle of a stream")


def decompressed(chunks: Iterator[bytes], compression: str) -> Iterator[bytes]:
    if compression == "xz":
        import lzma

        yield from _each_stream(chunks, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ))
    elif compression == "bz2":
        import bz2

        yield from _each_stream(chunks, bz2.BZ2Decompressor)
    else:
        from xopen import xopen

        source = io.BufferedReader(ChunkReader(chunks))
        with xopen(source, "rb", format=compression, threads=0) as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")
