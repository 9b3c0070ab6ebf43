"""`read_rows`, the one reader of text and records."""

import io
import itertools
import os
from collections.abc import Callable, Generator, Iterator

from hashgram._core import Batch
from hashgram.files.listing import fields_in_folders
from hashgram.files.paths import can_be_reread
from hashgram.files.reading import File, gives_text, name_of, peek, read_chunks
from hashgram.files.recognition import (
    INSIST,
    SAMPLED_LINES,
    refuse_whole_json,
    rows_format_by_lines,
    rows_format_by_start,
)
from hashgram.files.registry import CSV, JSONL, PARQUET, ROW_FORMATS, TEXT, TOKENS, TSV, WET, Format
from hashgram.files.storage import FileReader
from hashgram.files.urls import is_remote
from hashgram.records.formats import row_format
from hashgram.records.rows import Rows
from hashgram.records.source import CorpusFormat, Source
from hashgram.text.lines import Lines, decode_lines, is_utf8, refuse_wide_text
from hashgram.text.token_files import index_beside

BINARY_FORMATS = (PARQUET, WET, TOKENS)  # the others are read as lines


LONG_SAMPLE_BYTES = 1 << 15  # a block that is enough to tell a format by, however few its lines


def _first_lines(batch: Batch) -> list[str]:
    lines = (line for line in io.BytesIO(batch.joined()) if line.strip())
    return [line[:-1].decode(errors="replace") for line in itertools.islice(lines, SAMPLED_LINES)]


def stored_chunks(
    path: str, meter: Callable[[int], object] | None = None
) -> Generator[bytes, None, None]:
    """A local or remote file's bytes, decompressed. `meter` counts them as they are stored."""
    with FileReader(path, meter) as file:
        yield from read_chunks(file)  # type: ignore[arg-type]


def open_rows(
    file: File,
    given: CorpusFormat,
    *,
    whole: bool = False,
    chunks: Iterator[bytes] | None = None,
    is_start: bool = True,
) -> tuple[Format | None, Iterator[Rows]]:
    """Start to read a file. Returns its format, or None if it is empty and its name says none.

    Unless `whole`, fields other than the document may be left unread. `chunks` are the file's
    bytes if only a part of it is to be read, and `is_start` says whether that part is the first.
    """
    name = name_of(file)
    fields = fields_in_folders(name) if whole else {}
    if chunks is None:
        chunks = stored_chunks(str(file)) if is_remote(file) else read_chunks(file)
    start, chunks = peek(chunks)
    if (format := ROW_FORMATS.get(given.input_format or "")) is None:
        format = TOKENS if index_beside(name) else rows_format_by_start(start, name)

    def read(used: Format, lines: Iterator[Lines]) -> Iterator[Rows]:
        is_guess = format is None and used is not TEXT and given.field is None
        for rows in row_format(used).read(Source(file, name, given, whole, chunks, lines)):
            rows.constants, rows.advice = fields, INSIST * is_guess
            if given.lenient and used not in BINARY_FORMATS:
                rows.reject_damaged()
            yield rows

    if format in BINARY_FORMATS:
        return format, read(format, iter(()))

    encoding = None if gives_text(file) else given.encoding
    if is_start and is_utf8(encoding):
        refuse_wide_text(start, name)
    blocks = decode_lines(
        chunks,
        name,
        encoding,
        as_bytes=given.lenient,
        limit=given.line_limit,
        is_start=is_start,
        is_table=format in (CSV, TSV),
    )
    seen: list[Lines] = []
    sample: list[str] = []
    # A job answers a pipe's first line without waiting for more.
    wanted = 1 if whole and not can_be_reread(name) else SAMPLED_LINES
    while len(sample) < wanted and (lines := next(blocks, None)) is not None:
        seen.append(lines)
        sample = [*sample, *_first_lines(lines.batch)][:SAMPLED_LINES]
        if lines.batch.nbytes >= LONG_SAMPLE_BYTES and sample:
            break
    if is_start and format is JSONL:
        refuse_whole_json(sample, name)
    used = format or (rows_format_by_lines(sample, given.field, name) if sample else TEXT)
    return used if sample else format, read(used, itertools.chain(seen, blocks))


def read_rows(file: File, given: CorpusFormat, *, whole: bool = False) -> Iterator[Rows]:
    yield from open_rows(file, given, whole=whole)[1]


def format_of(path: str | os.PathLike[str], given: CorpusFormat) -> Format | None:
    """The format of a stored file. None for a pipe, since that can be read only once."""
    return open_rows(path, given)[0] if can_be_reread(path) else None
