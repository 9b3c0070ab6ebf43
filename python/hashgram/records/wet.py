"""Common Crawl's WET files, through FastWARC. Their records are written as JSON Lines."""

from collections.abc import Iterator
from typing import Any

from hashgram._core import Batch, FormatError
from hashgram.files.compression import ChunkReader
from hashgram.files.registry import WET
from hashgram.records.jsonl import render, writing
from hashgram.records.rows import Rows, no_such_field
from hashgram.records.source import Source
from hashgram.runtime.extras import require
from hashgram.text.lines import BLOCK_BYTES, Lines, LongLineError

__all__ = ["read", "render", "writing"]

warc = require("fastwarc.warc", "wet")

HEADERS = {
    "url": "WARC-Target-URI",
    "date": "WARC-Date",
    "language": "WARC-Identified-Content-Language",
}
FIELDS = ("text", *HEADERS)
HEADER_BYTES = 400  # about what a record takes besides its text

Page = tuple[Any, ...]  # the bytes of its text, and then its headers


class WetRows(Rows):
    format = WET

    def __init__(self, pages: list[Page], first: int, source: Source) -> None:
        super().__init__(
            Lines(Batch(()), source.name, first, "record"), source.field, source.given.lenient
        )
        self._fields = dict(zip(FIELDS, map(list, zip(*pages, strict=True)), strict=True))
        self._fields["text"] = [self._decoded(row, page[0]) for row, page in enumerate(pages)]

    @property
    def count(self) -> int:
        return len(self._fields["text"])

    @property
    def nbytes(self) -> int:
        return self.documents.nbytes

    @property
    def documents(self) -> Batch:
        return Batch(tuple(self._fields[self.field]))

    def _own_column(self, field: str) -> list[Any] | None:
        return self._fields.get(field)

    @property
    def names(self) -> list[str]:
        return list(FIELDS)


class _Stream(ChunkReader):
    failure: BaseException | None = None  # of a read, which FastWARC would hide

    def readinto(self, buffer: Any) -> int:
        try:
            return super().readinto(buffer)
        except BaseException as error:
            self.failure = error
            raise

    def tell(self) -> int:
        return 0  # FastWARC asks where it starts


def _pages(source: Source) -> Iterator[Page]:
    stream, number = _Stream(source.chunks), 1
    try:
        for record in warc.ArchiveIterator(stream, parse_http=False, stream_detect=False):
            headers, size = record.headers, record.content_length
            if size > source.given.line_limit:
                cause = f"it is longer than the limit of {source.given.line_limit >> 20} MiB"
                raise LongLineError(f"{source.name}, record {number}: {cause}", size)
            if len(text := record.reader.read()) < size or not headers.get("Content-Length"):
                raise OSError("it is cut short")
            if record.record_type == warc.conversion:
                yield text, *map(headers.get, HEADERS.values())
                number += 1
            elif record.record_type in (warc.request, warc.response, warc.resource):
                raise FormatError(
                    f"{source.name}: this WARC file holds pages as they were fetched, not their "
                    "text; use the crawl's WET files"
                )
    except OSError as error:
        cause = f"not a whole WET record ({error}); download the file again"
        raise stream.failure or FormatError(f"{source.name}, record {number}: {cause}") from None


def read(source: Source) -> Iterator[Rows]:
    if source.field not in FIELDS:
        raise FormatError(f"{source.name}: {no_such_field(source.field, FIELDS, 'record')}")
    pages: list[Page] = []
    first, size = 1, 0
    for page in _pages(source):
        pages.append(page)
        if (size := size + len(page[0]) + HEADER_BYTES) >= BLOCK_BYTES:
            yield WetRows(pages, first, source)
            pages, first, size = [], first + len(pages), 0
    if pages:
        yield WetRows(pages, first, source)
