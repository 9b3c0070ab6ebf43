"""A stream of bytes as blocks of whole lines in UTF-8."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hashgram._core import Batch, FormatError

BLOCK_BYTES = 1 << 20
FIRST_LINE_BYTES = 1 << 16
MAX_LINE_BYTES = 1 << 30
WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class LongLineError(FormatError):
    """A line is too long. No line that was seen has more than `size` bytes."""

    def __init__(self, message: str, size: int) -> None:
        super().__init__(message, size)
        self.size = size

    def __str__(self) -> str:
        return str(self.args[0])

    def among(self, size: int) -> "LongLineError":
        """The same error, after more lines of up to `size` bytes have been seen."""
        return LongLineError(str(self), max(self.size, size))


class Lines(NamedTuple):
    """Consecutive lines of a file, or consecutive items of an iterable."""

    batch: Batch
    source: str
    first: int  # counted from 1
    unit: str = "line"
    has_mark: bool = False  # whether a byte-order mark came before them

    def error(self, index: int, cause: str) -> FormatError:
        return FormatError(f"{self.source}, {self.unit} {self.first + index}: {cause}")


def not_utf8(error: UnicodeDecodeError) -> str:
    return f"byte 0x{error.object[error.start]:02x} is not valid UTF-8"


def _with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """If the first line ends in CR alone, as Excel for the Mac saves it, each CR becomes an LF."""
    start = next(chunks, b"")
    is_mac = re.match(rb'[^\r\n"]*(?:"[^"]*"[^\r\n"]*)*\r+[^\r\n]', start[:FIRST_LINE_BYTES])
    for chunk in itertools.chain([start], chunks):
        yield chunk.replace(b"\r", b"\n") if is_mac else chunk


def _refusing_carriage_returns(chunks: Iterable[bytes], source: str) -> Iterator[bytes]:
    """Refuse a text whose lines end in CR alone, since it would be read as one sentence.

    Such a text has a CR inside its first line, and that line is the only one or is very long.
    """
    chunks, start = iter(chunks), b""
    for chunk in chunks:
        start += chunk
        line, line_feed, rest = start.lstrip().partition(b"\n")
        if len(line) >= BLOCK_BYTES or (line_feed and b"\r" not in line.rstrip()):
            break
        if rest.strip() or len(start) > 2 * BLOCK_BYTES:
            line = b""
            break
    if start and b"\r" in line.rstrip():
        raise FormatError(
            f"{source}, line 1: lines end in a carriage return (CR) alone; "
            "convert them to line feeds (LF), as with tr '\\r' '\\n'"
        )
    yield start
    yield from chunks


def _longest_line(chunks: Iterator[bytes], size: int) -> int:
    """A bound on the lengths of the remaining lines, the first of which has `size` bytes so far."""
    longest = size
    while longest <= MAX_LINE_BYTES and (chunk := next(chunks, None)) is not None:
        end = chunk.rfind(b"\n") + 1
        longest = max(longest, size + len(chunk))
        size = len(chunk) - end if end else size + len(chunk)
    return longest


def _whole_lines(chunks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    """The same bytes, cut just after line feeds."""
    held: list[bytes | memoryview] = []

    def take() -> bytes:
        block = b"".join(held)
        held.clear()  # so that a long line is not held twice while it is used
        return block

    size = 0
    for chunk in (chunks := iter(chunks)):
        if end := chunk.rfind(b"\n") + 1:
            held.append(memoryview(chunk)[:end])
            yield take()
            size = 0
        held.append(memoryview(chunk)[end:])
        size += len(chunk) - end
        if size > limit:
            held.clear()
            cause = f"it is longer than the limit of {limit >> 20} MiB"
            raise LongLineError(cause, _longest_line(chunks, size))
    if rest := take():
        yield rest


def _transcoded(chunks: Iterable[bytes], encoding: str, source: str) -> Iterator[bytes]:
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


def refuse_wide_text(start: bytes, source: str) -> None:
    """Name the cause if a file that should be UTF-8 starts as UTF-16 or UTF-32 does."""
    for mark, encoding in WIDE_MARKS.items():
        if start.startswith(mark):
            raise FormatError(
                f"{source}, line 1: the text is {encoding.upper()}, not UTF-8; "
                f"say so (encoding='{encoding}', --encoding {encoding})"
            )
    if start.count(0, 0, 1000) > min(len(start), 1000) / 3:
        raise FormatError(
            f"{source}, line 1: it is full of NUL bytes; name its encoding, if UTF-16"
        )


def decode_lines(
    chunks: Iterable[bytes],
    source: str,
    encoding: str | None = None,
    *,
    as_bytes: bool = False,
    limit: int = MAX_LINE_BYTES,
    is_start: bool = True,
    is_table: bool = False,
) -> Iterator[Lines]:
    """A file's byte-order mark is dropped. With `as_bytes`, the text need not be UTF-8.

    Lines that end in CR alone are refused, unless the file `is_table`, whose header tells for sure.
    """
    if encoding is not None and not is_utf8(encoding):
        chunks = _transcoded(chunks, encoding, source)
    if is_table:
        chunks = _with_line_feeds(iter(chunks))
    elif is_start:
        chunks = _refusing_carriage_returns(chunks, source)
    first = 1
    try:
        for block in _whole_lines(chunks, limit):
            if not as_bytes and not block.isascii():
                block.decode()
            has_mark = is_start and first == 1 and block.startswith(codecs.BOM_UTF8)
            batch = Batch.from_lines(block[len(codecs.BOM_UTF8) :] if has_mark else block)
            yield Lines(batch, source, first, has_mark=has_mark)
            first += len(batch)
    except LongLineError as error:
        raise LongLineError(f"{source}, line {first}: {error}", error.size) from None
    except UnicodeDecodeError as error:
        line = first + error.object.count(b"\n", 0, error.start)
        raise FormatError(
            f"{source}, line {line}: {not_utf8(error)}; "
            "if the file has another encoding, name it (encoding=, --encoding)"
        ) from None
