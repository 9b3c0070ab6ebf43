"""`Inputs`: files or a pipe that are read as one run of rows."""

import itertools
from collections.abc import Callable, Iterator

from hashgram.files.compression import compression_named_by
from hashgram.files.listing import Listing, Shard
from hashgram.files.paths import display_name
from hashgram.files.registry import PARQUET, TEXT, Format
from hashgram.files.storage import at
from hashgram.records.reading import format_of, open_rows
from hashgram.records.rows import Rows
from hashgram.records.source import CorpusFormat


class Inputs:
    """They must all have one format."""

    def __init__(self, listing: Listing, given: CorpusFormat) -> None:
        self.shards, self.given = listing.shards, given
        self._format: Format | None = None
        for path in listing.paths:
            self._check(path, format_of(path, given))
        self._started: Iterator[Rows] | None = None
        if self._format is None:  # a pipe's format shows only once it has been started on
            rest = self._read()
            self._started = itertools.chain(list(itertools.islice(rest, 1)), rest)

    @property
    def format(self) -> Format:
        return self._format or TEXT

    @property
    def text_bytes(self) -> int | None:
        """How many bytes of rows a progress bar should expect, if that can be told."""
        if self.format is PARQUET or any(compression_named_by(s.entry.path) for s in self.shards):
            return None
        return sum(shard.entry.size for shard in self.shards) or None

    def _check(self, path: str, format: Format | None) -> None:
        self._format = self._format or format
        if format is not None and format is not self._format:
            raise ValueError(
                f"the inputs must all have one format, but {display_name(path)} is {format.title} "
                f"and another is {self.format.title}"
            )

    def _path_of(self, shard: Shard) -> str:
        """A list of bad records names each file by its whole path."""
        path = shard.entry.path
        return at(path).absolute() if self.given.lenient and not shard.is_pipe else path

    def _read(self) -> Iterator[Rows]:
        for shard in self.shards:
            path = self._path_of(shard)
            format, rows = open_rows(path, self.given, whole=True)
            self._check(path, format)
            yield from rows

    def blocks(self, expect: Callable[[int], object] = lambda size: None) -> Iterator[Rows]:
        """`expect` is told the inputs' size at the start, and again as a pipe proves longer."""
        blocks, self._started = self._started or self._read(), None
        expect(sum(shard.entry.size for shard in self.shards))
        total = 0
        for rows in blocks:
            expect(total := total + rows.nbytes)
            yield rows
