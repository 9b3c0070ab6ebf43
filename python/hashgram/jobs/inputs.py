"""`Inputs`: files or a pipe that are read as one run of rows."""

import itertools
from collections.abc import Iterator

from hashgram.files.compression import compression_named_by
from hashgram.files.listing import Listing
from hashgram.files.paths import display_name
from hashgram.files.registry import PARQUET, TEXT, Format
from hashgram.records.reading import CorpusFormat, format_of, open_rows
from hashgram.records.rows import Rows


class Inputs:
    """They must all have one format."""

    def __init__(self, listing: Listing, given: CorpusFormat) -> None:
        self.paths, self.given = listing.paths, given
        self.entries = [shard.entry for shard in listing.shards]
        self._format: Format | None = None
        for path in self.paths:
            self._check(path, format_of(path, given))
        self._started: Iterator[Rows] | None = None
        if self._format is None:  # a pipe's format shows only once it has been started on
            rest = self._read()
            self._started = itertools.chain(list(itertools.islice(rest, 1)), rest)

    @property
    def format(self) -> Format:
        return self._format or TEXT

    @property
    def stored_bytes(self) -> int:
        return sum(entry.size for entry in self.entries)

    @property
    def text_bytes(self) -> int | None:
        """How many bytes of rows a progress bar should expect, if that can be told."""
        is_packed = self.format is PARQUET or any(map(compression_named_by, self.paths))
        return None if is_packed else self.stored_bytes or None

    def _check(self, path: str, format: Format | None) -> None:
        self._format = self._format or format
        if format is not None and format is not self._format:
            raise ValueError(
                f"the inputs must all have one format, but {display_name(path)} is {format.title} "
                f"and another is {self.format.title}"
            )

    def _read(self) -> Iterator[Rows]:
        for path in self.paths:
            format, rows = open_rows(path, self.given, whole=True)
            self._check(path, format)
            yield from rows

    def blocks(self) -> Iterator[Rows]:
        blocks, self._started = self._started or self._read(), None
        return blocks
