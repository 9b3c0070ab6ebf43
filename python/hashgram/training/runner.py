"""Running a build's tasks on this process's threads. cluster.py runs them on Dask."""

import itertools
import os
import queue
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

from hashgram import _core
from hashgram.corpus.reading import Corpus, read_corpus, split_rows
from hashgram.formats import hgm
from hashgram.formats.rows import Rows
from hashgram.runtime.drafts import Draft
from hashgram.runtime.progress import running_total
from hashgram.runtime.threads import in_order
from hashgram.training.budget import Budget
from hashgram.training.options import TrainingOptions
from hashgram.training.saved_counts import SavedCounts

MAX_WORD_BYTES = 16 << 20

Report = Callable[[int], object]


class _Readers:
    """Turns blocks of text into tokens on any thread. Each reader has its own word ids."""

    def __init__(
        self, store: _core.Store, options: TrainingOptions, budget: Budget, part: int
    ) -> None:
        self._store, self._options, self._budget = store, options, budget
        self._part, self._indices = part, itertools.count()
        self._idle: queue.LifoQueue[_core.CorpusReader] = queue.LifoQueue()
        self.ids: list[int] = []

    def _take(self) -> _core.CorpusReader:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            options = self._options
            rules = options.boundaries, options.keep_empty, options.separators
            reader = _core.CorpusReader(self._store, self._part, next(self._indices), *rules)
            self.ids.append(reader.id)
            return reader

    def add(self, number: int, rows: Rows) -> int:
        """Returns the number of tokens in the block."""
        sentences = split_rows(rows, self._options.tokenizer, self._options.keep_empty)
        if len(sentences.with_word_longer_than(MAX_WORD_BYTES)):
            found = rows.documents.with_word_longer_than(MAX_WORD_BYTES)
            raise rows.error(
                found[0] if len(found) else 0,
                f"a word is longer than the limit of {MAX_WORD_BYTES >> 20} MiB; "
                "text without spaces needs another tokenizer",
            )
        tokens = (reader := self._take()).add(number, sentences)
        if reader.vocabulary_bytes > self._budget.room // 8 // self._budget.threads:
            reader.finish()
        else:
            self._idle.put(reader)
        return tokens

    def finish(self) -> None:
        while not self._idle.empty():
            self._idle.get().finish()


@contextmanager
def _closed_on_success(sink: _core.FileSink) -> Iterator[None]:
    yield
    sink.close()  # a network file system may report a failed write only now


class LocalRunner:
    def __init__(
        self, options: TrainingOptions, budget: Budget, store: _core.Store, folder: str
    ) -> None:
        """`folder` is for temporary files."""
        self.options, self.budget, self.store, self.folder = options, budget, store, folder
        settings = options.for_core()
        settings.max_shard_rows, settings.buffer_bytes = budget.max_shard_rows, budget.buffer_bytes
        self.builder = _core.Builder(settings, store)

    def read(self, corpus: Corpus, report: Report) -> tuple[list[int], int]:
        """Returns the ids of the readers that took part, and the number of tokens."""
        return self.read_part(read_corpus(corpus, self.options.corpus_format), 0, report)

    def read_part(self, blocks: Iterable[Rows], part: int, report: Report) -> tuple[list[int], int]:
        """Like `read`, for one of a corpus's parts, which are numbered in order."""
        readers = _Readers(self.store, self.options, self.budget, part)
        tokens, advance = 0, running_total(report)

        def add(result: tuple[int, int]) -> None:
            nonlocal tokens
            tokens += result[0]
            advance(result[1])

        in_order(
            enumerate(blocks),
            lambda numbered: (readers.add(*numbered), numbered[1].nbytes),
            add,
            self.budget.threads,
        )
        readers.finish()
        return readers.ids, tokens

    def add_counts(self, counts: _core.CountSource, reader: int, saved: SavedCounts | None) -> None:
        """`saved` says where a cluster's workers can find the same counts."""
        self.builder.add_counts(counts, reader)

    def run(self, stage: _core.Stage, begin: int, end: int, report: Report) -> None:
        self.builder.run(stage, begin, end, self.budget.threads, report)

    def choose_smoothing(self, name: str, parameters: list[float]) -> list[float]:
        return self.builder.choose_smoothing(name, parameters)

    def can_hold(self, table_bytes: int) -> bool:
        """Whether the table can be assembled in this process's memory."""
        return table_bytes < (self.budget.room - self.budget.store_bytes) // 2

    def scratch_file(self) -> Draft:
        """A temporary file that the tasks can write to."""
        return Draft(self.folder, "hashgram", shared=False)

    def writing_into(self, path: str) -> AbstractContextManager[object]:
        """While the block runs, the table goes into a .hgm file, after the room for its header."""
        self.builder.write_to(sink := _core.FileSink(os.fsencode(path), hgm.HEADER.size))
        return _closed_on_success(sink)
