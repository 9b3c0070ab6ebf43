"""A corpus, in any of its forms, as blocks of rows."""

import itertools
import operator
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

from hashgram._core import Batch
from hashgram.files.compression import compression_named_by
from hashgram.files.listing import Listing
from hashgram.files.paths import PathLike, display_name, is_ordinary_file
from hashgram.files.reading import name_of
from hashgram.files.registry import JSONL, PARQUET, TEXT, format_named_by
from hashgram.records.detection import are_json_records
from hashgram.records.reading import CorpusFormat, read_rows
from hashgram.records.rows import DEFAULT_FIELD, Rows
from hashgram.runtime.lazy import np
from hashgram.text.batches import Sentence, as_batch, is_column
from hashgram.text.lines import BLOCK_BYTES, Lines, LongLineError
from hashgram.text.token_ids import Tokens
from hashgram.text.tokenizers import Tokenizer

FIRST_ITEMS = 16
ITEMS_AT_ONCE = 128
MOST_ITEMS_IN_A_BLOCK = 1 << 16
BYTES_PER_LISTED_WORD = 6
LONGEST_PATH = 4096


class KeptCorpus(NamedTuple):
    """A corpus that has already been opened, or that is held in memory to be read again."""

    blocks: Iterable[Rows]
    name: str
    files: Sequence[PathLike] = ()


class Files(list[Any]):
    """A corpus that is a list of files, whose names may be `str`."""


_Item = Sentence | os.PathLike[str] | Tokens | None
Corpus = PathLike | IO[Any] | Tokens | Iterable[_Item] | KeptCorpus


def _is_file_object(corpus: object) -> bool:
    return hasattr(corpus, "read") and hasattr(corpus, "closed") and not is_column(corpus)


def _is_source(item: object) -> bool:
    """Whether an item of a corpus holds many sentences."""
    return isinstance(item, os.PathLike | Tokens)


def _has_sources(items: Iterable[object]) -> bool:
    return any(issubclass(kind, os.PathLike | Tokens) for kind in set(map(type, items)))


def files_of(corpus: Any) -> list[PathLike] | None:
    """The files that a corpus consists of, if it is known to be nothing else. They must exist.

    Folders and glob patterns stand for the files in them.
    """
    if isinstance(corpus, str | os.PathLike):
        paths = [corpus]
    elif isinstance(corpus, Files) or (
        type(corpus) in (list, tuple)
        and corpus
        and all(isinstance(item, os.PathLike) for item in corpus)
    ):
        paths = list(corpus)
    else:
        return None
    return list(Listing(paths).paths) if paths else []


def files_read_by(corpus: Any) -> list[PathLike]:
    """Every file that is known to be read for a corpus, so that no output replaces it."""
    if isinstance(corpus, KeptCorpus):
        return list(corpus.files)
    if _is_file_object(corpus):
        return [name_of(corpus)]
    items = [corpus] if isinstance(corpus, Tokens) else corpus
    if type(items) in (list, tuple) and _has_sources(items):
        paths = (
            item.path if isinstance(item, Tokens) else item for item in items if _is_source(item)
        )
        return [path for path in paths if path is not None]
    return files_of(corpus) or []


def corpus_name(corpus: Corpus) -> str:
    if isinstance(corpus, KeptCorpus | Tokens):
        return corpus.name
    paths = files_of(corpus)
    return display_name(paths[0]) if paths and len(paths) == 1 else "the corpus"


def corpus_bytes(corpus: Corpus) -> int | None:
    """How many bytes of text a progress bar should expect, if that can be told."""
    paths = files_of(corpus)
    if paths is None or any(
        not is_ordinary_file(path) or compression_named_by(path) or format_named_by(path) is PARQUET
        for path in paths
    ):
        return None
    return sum(map(os.path.getsize, paths))


def _refuse_file_names(items: list[str]) -> None:
    """Refuse sentences that are really the names of files, such as those from `os.listdir`."""
    if not items or any(len(item) > LONGEST_PATH or "\n" in item for item in items):
        return
    files = [item for item in items if os.path.isfile(item)]
    others = [item for item in items if item not in files and not (files and os.path.isdir(item))]
    named = [item for item in others if format_named_by(item) or compression_named_by(item)]
    if all(len(item.split()) == 1 for item in others if not files or item not in named) and (
        2 * (len(items) - len(others) + len(named)) >= len(items)
        if files
        else len(named) == len(items)
    ):
        raise ValueError(
            "each str in a corpus is a sentence, but these name files, "
            f"such as {(files or named)[0]!r}: pass files as pathlib.Path, "
            "or such sentences as lists of words"
        )


class _ItemReader:
    """Makes rows of an iterable's items. They are sentences, unless they are JSON records."""

    def __init__(self, given: CorpusFormat) -> None:
        self._given, self._first = given, 1
        self._are_records: bool | None = None

    def rows(self, batch: Batch) -> Rows:
        lines = Lines(batch, "the corpus", self._first, "sentence")
        self._first += len(batch)
        if self._are_records is None and (texts := self._raw_texts(batch)):
            if self._given.input_format is None:
                _refuse_file_names(texts)
                self._are_records = are_json_records(texts, self._given.field)
            else:
                self._are_records = self._given.input_format == JSONL.name
        if not self._are_records:
            return Rows(lines)
        from hashgram.records.jsonl import JsonRows

        return JsonRows(lines, self._given.field or DEFAULT_FIELD)

    @staticmethod
    def _raw_texts(batch: Batch) -> list[str]:
        head = batch.select(np.arange(min(len(batch), FIRST_ITEMS)))
        return [text for text in head.strings(raw_only=True) if text.strip()]


def _column_blocks(batch: Batch, given: CorpusFormat) -> Iterator[Rows]:
    reader, step = _ItemReader(given), len(batch) * BLOCK_BYTES // max(batch.nbytes, 1) + 1
    for start in range(0, len(batch), step):
        yield reader.rows(batch.select(np.arange(start, min(start + step, len(batch)))))


def _item_chunks(items: Iterator[Any]) -> Iterator[tuple[Any, ...]]:
    """About a block of items at a time. They are measured in small steps, since sizes may jump."""
    chunk: list[Any] = []
    step, size, most = 1, 0, FIRST_ITEMS
    while more := tuple(itertools.islice(items, step)):
        unit = 1 if isinstance(more[0], str) else BYTES_PER_LISTED_WORD
        size += (added := unit * sum(map(operator.length_hint, more)))
        step = min(2 * step, ITEMS_AT_ONCE, len(more) * BLOCK_BYTES // (added + 1) + 1)
        chunk += more
        if size >= BLOCK_BYTES or len(chunk) >= most:
            yield tuple(chunk)
            chunk, size, most = [], 0, min(8 * most, MOST_ITEMS_IN_A_BLOCK)
    if chunk:
        yield tuple(chunk)


def _item_blocks(items: Iterator[Any], given: CorpusFormat) -> Iterator[Rows]:
    reader = _ItemReader(given)
    for chunk in _item_chunks(items):
        runs: Iterable[tuple[bool, Iterable[Any]]] = [(False, chunk)]
        if _has_sources(chunk):
            runs = itertools.groupby(chunk, _is_source)
        for are_sources, run in runs:
            if are_sources:
                for source in run:
                    yield from read_corpus(source, given)
            else:
                yield reader.rows(Batch(tuple(run)))


def _token_blocks(tokens: Tokens, given: CorpusFormat) -> Iterator[Rows]:
    first = 1
    for batch in tokens.batches(line_limit=given.line_limit):
        yield Rows(Lines(batch, tokens.name, first, "sentence"))
        first += len(batch)


def read_corpus(corpus: Any, given: CorpusFormat) -> Iterator[Rows]:
    if isinstance(corpus, KeptCorpus):
        yield from corpus.blocks
    elif isinstance(corpus, Tokens):
        yield from _token_blocks(corpus, given)
    elif (paths := files_of(corpus)) is not None:
        for path in paths:
            yield from read_rows(path, given)
    elif _is_file_object(corpus):
        yield from read_rows(corpus, given)
    elif is_column(corpus) or hasattr(corpus, "columns") or isinstance(corpus, dict | bytes):
        yield from _column_blocks(as_batch(corpus), given)
    else:
        yield from _item_blocks(iter(corpus), given)


def in_blocks(batch: Batch) -> Iterator[Rows]:
    """A batch of sentences in blocks of about a megabyte."""
    return _column_blocks(batch, CorpusFormat(input_format=TEXT.name))


def rereadable(corpus: Corpus, given: CorpusFormat) -> Corpus:
    """The corpus itself if it can be read twice, or else a copy in memory."""
    paths = files_of(corpus)
    if isinstance(corpus, Tokens) or (paths and all(map(is_ordinary_file, paths))):
        return corpus
    return KeptCorpus(list(read_corpus(corpus, given)), corpus_name(corpus), files_read_by(corpus))


def longest_block(blocks: Iterable[Rows]) -> int:
    """A bound on the bytes in any one row. It also covers lines that are refused as too long."""
    longest = 0
    try:
        for rows in blocks:
            longest = max(longest, rows.nbytes)
    except LongLineError as error:
        return max(longest, error.size)
    return longest


def sentences_of(rows: Rows, whole_documents: bool, keep_empty: bool) -> Batch:
    if whole_documents:
        return rows.documents.lines(keep_empty, whole=True)[0]
    return rows.sentences(keep_empty)


def split_rows(rows: Rows, tokenizer: Tokenizer, keep_empty: bool, threads: int = 1) -> Batch:
    """The sentences of some rows, split into tokens."""
    return tokenizer.split_batch(sentences_of(rows, tokenizer.whole_documents, keep_empty), threads)


def empty_tuning_text(corpus: Corpus) -> ValueError:
    name = corpus_name(corpus).replace("the corpus", "the text")
    return ValueError(f"{name} is empty: there is nothing to tune on")


def read_held_out(
    corpus: Corpus, given: CorpusFormat, tokenizer: Tokenizer, keep_empty: bool
) -> Batch:
    """All the sentences of a tuning text, split into tokens."""
    sentences = [
        text
        for rows in read_corpus(corpus, given)
        for text in split_rows(rows, tokenizer, keep_empty).strings()
    ]
    if not any(map(str.strip, sentences)):
        raise empty_tuning_text(corpus)
    return Batch(tuple(sentences))
