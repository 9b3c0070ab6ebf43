"""Turning the blocks of a corpus into tokens, within a budget."""

import itertools
import queue
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import NamedTuple

from hashgram import _core
from hashgram._core import Batch
from hashgram.corpus.reading import longest_block, sentences_of
from hashgram.files.paths import Write
from hashgram.records.rejects import BadRecords
from hashgram.records.rows import Rows
from hashgram.runtime.lazy import np
from hashgram.runtime.memory import MIB, Budget
from hashgram.runtime.progress import running_total
from hashgram.runtime.system import returning_freed_memory
from hashgram.runtime.threads import in_order
from hashgram.text.lines import BLOCK_BYTES, MAX_LINE_BYTES, LongLineError
from hashgram.text.splitters import SplitterBounds
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.options import ReadingOptions

SENTENCES_SAMPLED_FOR_IDS = 16
MAX_WORD_BYTES = 16 << 20
LARGEST_USUAL_BLOCK = BLOCK_BYTES * 5 // 4
BUFFER_COST = 8  # a reader's ids and tokens, for each byte of a block
LARGEST_READER = 1 << 30  # far fewer words than there are ids
LINE_SHARE = 0.8  # of the spare memory, for a line that is read alone
PLAIN_LINE_COST, TOKENIZED_LINE_COST, NORMALIZED_LINE_COST = 12, 18, 48


def _line_cost(tokenizer: Tokenizer) -> int:
    """The most bytes of memory that a line takes for each of its own, while it is being read."""
    if tokenizer.whole_documents:
        return NORMALIZED_LINE_COST
    return PLAIN_LINE_COST if tokenizer.is_default else TOKENIZED_LINE_COST


def line_memory(tokenizer: Tokenizer, size: int) -> int:
    """The spare memory that is enough for any line of `size` bytes."""
    return int(size * max(_line_cost(tokenizer), tokenizer.splitter.library_cost) / LINE_SHARE) + 1


def line_limit(budget: Budget, tokenizer: Tokenizer) -> int:
    return min(MAX_LINE_BYTES, int(budget.spare * LINE_SHARE) // _line_cost(tokenizer))


class ReadText(NamedTuple):
    """A corpus that lies in a store as tokens, whose words have not been numbered yet."""

    readers: list[int]
    tokens: int
    has_ids: bool  # whether any were given as ids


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


class _Rejects:
    """Passes on the bad records, and refuses a file that has no others."""

    def __init__(self, keep: Write | None) -> None:
        self._keep, self._bad = keep, BadRecords()
        self._last: tuple[str, int] | None = None

    def add(self, rows: Rows) -> None:
        place = rows.lines.source, rows.lines.first
        if self._keep is None or place == self._last:  # large rows come in several blocks
            return
        if self._last and self._last[0] != place[0]:
            self.end_file()
        self._last = place
        self._bad.add(rows, sorted(rows.faults))
        self._keep(rows.rejects())

    def end_file(self) -> None:
        self._bad.refuse_unreadable_files()
        self._bad = BadRecords()


def _starts_with_ids(sentences: Batch) -> bool:
    """Whether the first sentences are lists of integers, and not text that spells numbers."""
    first = sentences.select(np.arange(min(len(sentences), SENTENCES_SAMPLED_FOR_IDS)))
    if not re.fullmatch(rb"\s*\d[\d\s]*", first.joined()):
        return False
    return not any(_core.lists_as_texts(first).strings(raw_only=True))


class Readers:
    """Reads one part of a corpus on threads. Each reader has its own word ids."""

    def __init__(
        self, store: _core.Store, options: ReadingOptions, budget: Budget, part: int
    ) -> None:
        self._store, self._options, self._budget = store, options, budget
        self._part, self._indices = part, itertools.count()
        self._tokenizer = options.tokenizer.within(
            SplitterBounds(budget.spare // 12, int(budget.spare * LINE_SHARE), budget.threads)
        )
        self._line_limit = line_limit(budget, options.tokenizer)
        # A reader writes out its words when they take more than this.
        self._reader_bytes = min(budget.spare // 8 // budget.threads, LARGEST_READER)
        self._idle: queue.LifoQueue[_core.CorpusReader] = queue.LifoQueue()
        self._ids: list[int] = []
        self._has_ids = False

    def read(self, corpus: Iterable[Rows], report: Callable[[int], object]) -> ReadText:
        tokens, advance = 0, running_total(report)
        rejects = _Rejects(self._options.keep_rejects)

        def finish(result: tuple[int, _Block]) -> None:
            nonlocal tokens
            tokens += result[0]
            advance(result[1].nbytes)
            rejects.add(result[1].rows)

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
        rejects.end_file()
        self._finish()
        return ReadText(self._ids, tokens, self._has_ids)

    def _blocks(self, corpus: Iterable[Rows]) -> Iterator[_Block]:
        whole, keep_empty = self._tokenizer.whole_documents, self._options.keep_empty
        for rows in corpus:
            if (size := rows.nbytes) <= LARGEST_USUAL_BLOCK or self._options.sentences:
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

    def _split(self, number: int, block: _Block) -> Batch:
        rows, sentences, tokenizer = block.rows, block.sentences, self._tokenizer
        if self._options.sentences:
            sentences = self._options.sentences(rows, self._store, self._part, number)
        elif sentences is None:
            sentences = sentences_of(rows, tokenizer.whole_documents, self._options.keep_empty)
        spelled = tokenizer.spell_ids(sentences)
        if spelled is not sentences or (not self._has_ids and _starts_with_ids(sentences)):
            self._has_ids = True
        try:
            sentences = tokenizer.split_batch(spelled, 1)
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

    def _add(self, numbered: tuple[int, _Block]) -> tuple[int, _Block]:
        """Returns the block after its number of tokens."""
        number, block = numbered
        sentences = self._split(number, block)
        tokens = (reader := self._take()).add(number, sentences)
        # A reader keeps the buffers that a long line has grown, so they count too.
        buffers = BUFFER_COST * max(block.nbytes - LARGEST_USUAL_BLOCK, 0)
        if reader.vocabulary_bytes + buffers > self._reader_bytes:
            reader.finish()
        else:
            self._idle.put(reader)
        return tokens, block

    def _finish(self) -> None:
        while not self._idle.empty():
            self._idle.get().finish()
