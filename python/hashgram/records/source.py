"""`Source`: a file that has been opened, with what is known about how to read it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from hashgram.files.reading import File
from hashgram.files.registry import DEFAULT_FIELD, ROW_FORMATS, TOKENS
from hashgram.runtime.checks import one_of
from hashgram.text.lines import MAX_LINE_BYTES, Lines, is_utf8
from hashgram.text.token_ids import Tokens, checked_separator, checked_type


class CorpusFormat(NamedTuple):
    """What the user has said about how files are to be read."""

    encoding: str | None = None
    field: str | None = None
    input_format: str | None = None
    line_limit: int = MAX_LINE_BYTES
    lenient: bool = False  # whether bad records are noted in `Rows.faults`, rather than refused
    dtype: str | None = None  # these two are for files of token ids
    separator: int | None = None

    @classmethod
    def checked(
        cls,
        encoding: str | None,
        field: str | int | None,
        input_format: str | None,
        dtype: Any = None,
        separator: int | None = None,
    ) -> "CorpusFormat":
        is_utf8(encoding)
        if input_format is not None:
            one_of("input format", input_format, ROW_FORMATS)
        if dtype is not None or separator is not None:
            if input_format not in (None, TOKENS.name):
                raise ValueError(f"a type and a separator are for token files, not {input_format}")
            input_format = TOKENS.name
        given = cls(encoding, None if field is None else str(field), input_format)
        return given._replace(dtype=checked_type(dtype), separator=checked_separator(separator))

    def of_tokens(self, tokens: Tokens) -> "CorpusFormat":
        return self._replace(
            input_format=TOKENS.name, dtype=tokens.dtype, separator=tokens.separator
        )

    @property
    def are_tokens(self) -> bool:
        return self.input_format == TOKENS.name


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
