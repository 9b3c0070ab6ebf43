"""A corpus, in any of its forms, as blocks of sentences."""

import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Union

import numpy as np

from hashgram._core import Batch
from hashgram.formats.jsonl import DEFAULT_FIELD, JsonRecords, format_of, read_parquet
from hashgram.runtime.files import STANDARD_STREAM, PathLike, is_compressed
from hashgram.text.batches import Sentence, as_batch, is_column
from hashgram.text.lines import (
    BLOCK_BYTES,
    MAX_LINE_BYTES,
    Lines,
    decode_lines,
    display_name,
    read_chunks,
)

Corpus = Union[PathLike, Iterable[Sentence | os.PathLike[str] | None], "KeptCorpus"]


@dataclass(frozen=True)
class Block:
    """Lines as they were read. Parsing them is left to whichever thread uses them."""

    lines: Lines
    json_field: str | None = None
    holds_documents: bool = False

    def sentences(self, keep_empty: bool) -> Batch:
        batch = self.lines.batch
        if self.json_field is not None:
            batch = JsonRecords.parse(self.lines, self.json_field).documents
        if self.holds_documents:
            return batch.lines()[0]
        if not keep_empty:
            return batch.select(batch.non_blank())
        return batch.select(np.delete(np.arange(len(batch)), batch.nulls()))


@dataclass(frozen=True)
class KeptCorpus:
    """A corpus that could be read only once, held in memory."""

    blocks: list[Block]
    name: str


@dataclass(frozen=True)
class Reading:
    """How files are read."""

    encoding: str | None = None
    field: str | None = None
    as_bytes: bool = False
    line_limit: int = MAX_LINE_BYTES

    def file(self, path: PathLike, chunks: Iterable[bytes] | None = None) -> Iterator[Block]:
        """The blocks of a file, or of those `chunks` of it."""
        format, field = format_of(path, self.field), self.field or DEFAULT_FIELD
        if format == "parquet":
            for lines, _ in read_parquet(path, field, whole=False):
                yield Block(lines, holds_documents=True)
            return
        for lines in decode_lines(
            read_chunks(path) if chunks is None else chunks,
            display_name(path),
            self.encoding,
            as_bytes=self.as_bytes,
            limit=self.line_limit,
        ):
            yield Block(lines, field, True) if format == "json" else Block(lines)

    def blocks(self, corpus: Corpus) -> Iterator[Block]:
        if isinstance(corpus, KeptCorpus):
            yield from corpus.blocks
        elif (paths := files_of(corpus)) is not None:
            for path in paths:
                yield from self.file(path)
        elif is_column(corpus) or hasattr(corpus, "columns") or isinstance(corpus, dict | bytes):
            yield from _column_blocks(as_batch(corpus))
        else:
            yield from self._item_blocks(iter(corpus))  # type: ignore[arg-type]

    def rereadable(self, corpus: Corpus) -> Corpus:
        if (paths := files_of(corpus)) and all(map(os.path.isfile, paths)):
            return corpus
        return KeptCorpus(list(self.blocks(corpus)), corpus_name(corpus))

    def _item_blocks(self, items: Iterator[Any]) -> Iterator[Block]:
        first, wanted = 1, 16
        while chunk := tuple(itertools.islice(items, wanted)):
            if any(issubclass(kind, os.PathLike) for kind in set(map(type, chunk))):
                runs = itertools.groupby(chunk, lambda item: isinstance(item, os.PathLike))
            else:
                runs = [(False, chunk)]  # type: ignore[assignment]
            for are_files, run in runs:
                if are_files:
                    yield from self.blocks(list(run))
                    continue
                batch = Batch(tuple(run))
                yield Block(Lines(batch, "the corpus", first, "sentence"))
                first += len(batch)
                wanted = min(8 * wanted, len(batch) * BLOCK_BYTES // batch.nbytes + 1, 1 << 16)


def _column_blocks(batch: Batch) -> Iterator[Block]:
    step = len(batch) * BLOCK_BYTES // max(batch.nbytes, 1) + 1
    for start in range(0, len(batch), step):
        part = batch.select(np.arange(start, min(start + step, len(batch))))
        yield Block(Lines(part, "the corpus", start + 1, "sentence"))


def files_of(corpus: Corpus) -> list[PathLike] | None:
    """The files that a corpus consists of, if it is known to be nothing else. They must exist."""
    if isinstance(corpus, str | os.PathLike):
        paths: list[Any] = [corpus]
    elif not isinstance(corpus, list | tuple) or not corpus:
        return None
    elif all(isinstance(item, os.PathLike) for item in corpus):
        paths = list(corpus)
    elif all(isinstance(item, str) and os.path.isfile(item) for item in corpus):
        raise ValueError(
            f"each str in a list is a sentence, but these all name files, such as {corpus[0]!r}: "
            "pass files as pathlib.Path, or such sentences as lists of words"
        )
    else:
        return None
    paths = [STANDARD_STREAM if os.fspath(path) == STANDARD_STREAM else path for path in paths]
    for path in paths:
        if path != STANDARD_STREAM:
            os.stat(path)
    return paths


def corpus_name(corpus: Corpus) -> str:
    if isinstance(corpus, KeptCorpus):
        return corpus.name
    paths = files_of(corpus)
    return display_name(paths[0]) if paths and len(paths) == 1 else "the corpus"


def corpus_bytes(corpus: Corpus) -> int | None:
    """How many bytes of text a progress bar should expect, if that can be told."""
    paths = files_of(corpus)
    if paths is None or any(
        not os.path.isfile(path) or is_compressed(path) or format_of(path, None) == "parquet"
        for path in paths
    ):
        return None
    return sum(map(os.path.getsize, paths))
