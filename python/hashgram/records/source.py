"""`Source`: a file that has been opened, with what is known about how to read it."""

from collections.abc import Iterator
from typing import NamedTuple

from hashgram.files.reading import File
from hashgram.files.registry import DEFAULT_FIELD, ROW_FORMATS
from hashgram.runtime.checks import one_of
from hashgram.text.lines import MAX_LINE_BYTES, Lines, is_utf8


class CorpusFormat(NamedTuple):
    """What the user has said about how files are to be read."""

    encoding: str | None = None
    field: str | None = None
    input_format: str | None = None
    line_limit: int = MAX_LINE_BYTES
    lenient: bool = False  # whether bad records are noted in `Rows.faults`, rather than refused

    @classmethod
    def checked(
        cls, encoding: str | None, field: str | int | None, input_format: str | None
    ) -> "CorpusFormat":
        is_utf8(encoding)
        if input_format is not None:
            one_of("input format", input_format, ROW_FORMATS)
        return cls(encoding, None if field is None else str(field), input_format)


class Source(NamedTuple):
    """A format reads one of `file`, `chunks` and `lines`."""

    file: File
    name: str  # for messages
    given: CorpusFormat
    whole: bool  # whether fields other than the document are needed
    chunks: Iterator[bytes]  # decompressed
    lines: Iterator[Lines]

    @property
    def field(self) -> str:
        return self.given.field or DEFAULT_FIELD
