"""A text file as blocks of whole lines, in UTF-8."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from xopen import xopen

from hashgram._core import Batch, FormatError
from hashgram.runtime.files import STANDARD_STREAM, PathLike, standard_stream

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 1 << 30
BZIP2_START = re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)")


@dataclass(frozen=True)
class Lines:
    """Consecutive lines of a file, or items of an iterable."""

    batch: Batch
    source: str
    first: int  # counted from 1
    unit: str = "line"

    def error(self, index: int, cause: str) -> FormatError:
        return FormatError(f"{self.source}, {self.unit} {self.first + index}: {cause}")


def display_name(path: PathLike) -> str:
    return "standard input" if path == STANDARD_STREAM else os.fspath(path)


def _decompressing(raw: Any) -> Any:
    # xopen takes any text that starts with "BZh" for bzip2.
    if (start := raw.peek(10)).startswith(b"BZh") and not BZIP2_START.match(start):
        return raw
    return xopen(raw, "rb", threads=0)


def is_plain_file(path: PathLike) -> bool:
    """Whether a file's bytes are its text, and can be read at any offset."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as raw:
        return _decompressing(raw) is raw


def read_chunks(path: PathLike) -> Iterator[bytes]:
    """A file's bytes, decompressed. From a pipe they come as they arrive."""
    with ExitStack() as stack:
        piped = path == STANDARD_STREAM
        raw: Any = standard_stream("input") if piped else stack.enter_context(open(path, "rb"))
        try:
            file = _decompressing(raw)
            read = file.read1 if file is raw else stack.enter_context(file).read
            while chunk := read(BLOCK_BYTES):
                yield chunk
        except Exception as error:
            # Each decompressor has its own exceptions; only the system's carry a number.
            if getattr(error, "errno", None) is not None or isinstance(error, MemoryError):
                raise
            raise FormatError(f"{display_name(path)}: cannot decompress it: {error}") from error


def whole_lines(
    chunks: Iterable[bytes], source: str, limit: int = MAX_LINE_BYTES
) -> Iterator[bytes]:
    """The same bytes, less a byte-order mark, cut just after line feeds."""
    held: list[bytes | memoryview] = []
    size = 0
    first = True
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1
        if end:
            block = b"".join([*held, memoryview(chunk)[:end]])
            yield block.removeprefix(codecs.BOM_UTF8) if first else block
            held, size, first = [], 0, False
        held.append(memoryview(chunk)[end:])
        size += len(chunk) - end
        if first and size >= BLOCK_BYTES and len(held) <= 2:
            _refuse_carriage_returns(b"".join(held), source)
        if size > limit:
            raise OverflowError(f"it is longer than the limit of {limit >> 20} MiB")
    if rest := b"".join(held):
        if first:
            _refuse_carriage_returns(rest, source)
        yield rest.removeprefix(codecs.BOM_UTF8) if first else rest


def _refuse_carriage_returns(text_without_line_feeds: bytes, source: str) -> None:
    if b"\r" in text_without_line_feeds.strip():
        raise FormatError(
            f"{source}, line 1: lines end in a carriage return (CR) alone; "
            "convert them to line feeds (LF), as with tr '\\r' '\\n'"
        )


def _transcode(chunks: Iterable[bytes], encoding: str, source: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for chunk in chunks:
            text = decoder.decode(chunk)
            line += text.count("\n")
            yield text.encode()
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(encoding, "replace").count("\n")
        raise FormatError(f"{source}, line {line}: the text is not valid {encoding}") from error


def is_utf8(encoding: str | None) -> bool:
    try:
        return encoding is None or codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None


def decode_lines(
    chunks: Iterable[bytes],
    source: str,
    encoding: str | None = None,
    *,
    as_bytes: bool = False,
    limit: int = MAX_LINE_BYTES,
) -> Iterator[Lines]:
    """With `as_bytes`, the text is not checked to be UTF-8."""
    if encoding is not None and not is_utf8(encoding):
        chunks = _transcode(chunks, encoding, source)
    first = 1
    try:
        for block in whole_lines(chunks, source, limit):
            if not as_bytes and not block.isascii():
                block.decode()
            if first == 1 and not as_bytes and block.count(0, 0, 1000) > min(len(block), 1000) / 3:
                raise FormatError(
                    f"{source}, line 1: it is full of NUL bytes; name its encoding, if UTF-16"
                )
            batch = Batch.from_lines(block)
            yield Lines(batch, source, first)
            first += len(batch)
    except OverflowError as error:
        raise FormatError(f"{source}, line {first}: {error}") from None
    except UnicodeDecodeError as error:
        line = first + error.object.count(b"\n", 0, error.start)
        raise FormatError(
            f"{source}, line {line}: byte 0x{error.object[error.start]:02x} is not valid UTF-8; "
            "if the file has another encoding, name it (encoding=, --encoding)"
        ) from None


def read_lines(path: PathLike, encoding: str | None = None) -> Iterator[Lines]:
    return decode_lines(read_chunks(path), display_name(path), encoding)
