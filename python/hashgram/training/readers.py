"""Turning the blocks of a corpus into tokens, within a budget."""

import itertools
import queue
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import NamedTuple

from hashgram import _core
from hashgram._core import Batch
from hashgram.corpus.reading import longest_block, sentences_of
from hashgram.records.rows import Rows
from hashgram.runtime.lazy import np
from hashgram.runtime.memory import MIB
from hashgram.runtime.progress import running_total
from hashgram.runtime.system import returning_freed_memory
from hashgram.runtime.threads import in_order
from hashgram.text.lines import BLOCK_BYTES, LongLineError
from hashgram.text.splitters import SplitterBounds
from hashgram.training.budget import Budget, line_memory
from hashgram.training.options import TrainingOptions

MAX_WORD_BYTES = 16 << 20
LARGEST_USUAL_BLOCK = BLOCK_BYTES * 5 // 4
BUFFER_COST = 8  # a reader's ids and tokens, for each byte of a block


class _Block(NamedTuple):
    rows: Rows
    sentences: Batch | None  # some of the rows' sentences, or None for all
    nbytes: int


def _halved(sentences: Batch) -> Iterator[Batch]:
    """The sentences in batches of the usual size, except that a long one is a batch by itself."""
    if len(sentences) == 1 or sentences.nbytes <= BLOCK_BYTES:
        yield sentences
        return
    for half in np.array_split(np.arange(len(sentences)), 2):
        yield from _halved(sentences.select(half))


class Readers:
    """Reads one part of a corpus on threads. Each reader has its own word ids."""

    def __init__(
        self, store: _core.Store, options: TrainingOptions, budget: Budget, part: int
    ) -> None:
        self._store, self._options, self._budget = store, options, budget
        self._part, self._indices = part, itertools.count()
        self._tokenizer = options.tokenizer.within(
            SplitterBounds(budget.cache_bytes, budget.line_bytes, budget.threads)
        )
        self._line_limit = budget.line_limit_for(options.tokenizer)
        self._idle: queue.LifoQueue[_core.CorpusReader] = queue.LifoQueue()
        self._ids: list[int] = []

    def read(
        self, corpus: Iterable[Rows], report: Callable[[int], object]
    ) -> tuple[list[int], int]:
        """Returns the ids of the readers that took part, and the number of tokens."""
        tokens, advance = 0, running_total(report)

        def finish(result: tuple[int, int]) -> None:
            nonlocal tokens
            tokens += result[0]
            advance(result[1])

        # A line that is too long for a thread's share of memory is read while nothing else is.
        in_flight = line_memory(self._tokenizer, 1) * (self._budget.threads + 2)
        share = max(self._budget.spare // in_flight, LARGEST_USUAL_BLOCK)
        blocks = enumerate(self._blocks(corpus := iter(corpus)))
        try:
            for are_long, run in itertools.groupby(blocks, lambda each: each[1].nbytes > share):
                if are_long:
                    self._finish()
                with returning_freed_memory() if are_long else nullcontext():
                    in_order(run, self._add, finish, 0 if are_long else self._budget.threads)
        except LongLineError as error:
            raise error.among(longest_block(corpus)) from None
        self._finish()
        return self._ids, tokens

    def _blocks(self, corpus: Iterable[Rows]) -> Iterator[_Block]:
        whole, keep_empty = self._tokenizer.whole_documents, self._options.keep_empty
        for rows in corpus:
            if (size := rows.nbytes) <= LARGEST_USUAL_BLOCK:
                yield _Block(rows, None, size)
                continue
            for sentences in _halved(sentences_of(rows, whole, keep_empty)):
                if sentences.nbytes > self._line_limit + 2 * BLOCK_BYTES:
                    raise self._too_long(
                        rows, f"it is longer than the limit of {self._line_limit // MIB} MiB"
                    )
                yield _Block(rows, sentences, sentences.nbytes)

    def _too_long(self, rows: Rows, cause: str) -> LongLineError:
        documents = rows.documents
        sizes = (documents.select(np.array([row])).nbytes for row in range(len(documents)))
        size, row = max(zip(sizes, itertools.count(), strict=False))
        return LongLineError(str(rows.error(row, cause)), size)

    def _split(self, block: _Block) -> Batch:
        rows, sentences, tokenizer = block.rows, block.sentences, self._tokenizer
        if sentences is None:
            sentences = sentences_of(rows, tokenizer.whole_documents, self._options.keep_empty)
        try:
            sentences = tokenizer.split_batch(sentences, 1)
        except OverflowError:
            raise self._too_long(rows, "it is too long for this tokenizer to split") from None
        if len(sentences.with_word_longer_than(MAX_WORD_BYTES)):
            found = rows.documents.with_word_longer_than(MAX_WORD_BYTES)
            raise rows.error(
                found[0] if len(found) else 0,
                f"a word is longer than the limit of {MAX_WORD_BYTES >> 20} MiB; "
                "text without spaces needs another tokenizer",
            )
        return sentences

    def _take(self) -> _core.CorpusReader:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            options = self._options
            rules = options.boundaries, options.keep_empty, options.separators
            reader = _core.CorpusReader(self._store, self._part, next(self._indices), *rules)
            self._ids.append(reader.id)
            return reader

    def _add(self, numbered: tuple[int, _Block]) -> tuple[int, int]:
        """Returns the block's numbers of tokens and of bytes."""
        number, block = numbered
        sentences = self._split(block)
        tokens = (reader := self._take()).add(number, sentences)
        # A reader keeps the buffers that a long line has grown, so they count too.
        buffers = BUFFER_COST * max(block.nbytes - LARGEST_USUAL_BLOCK, 0)
        if reader.vocabulary_bytes + buffers > self._budget.reader_bytes:
            reader.finish()
        else:
            self._idle.put(reader)
        return tokens, block.nbytes

    def _finish(self) -> None:
        while not self._idle.empty():
            self._idle.get().finish()
