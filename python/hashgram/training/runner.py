"""Running a build's tasks on this process's threads. cluster.py runs them on Dask."""

import bisect
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from hashgram import _core
from hashgram.corpus.reading import Corpus, empty_tuning_text, read_corpus
from hashgram.files.drafts import Draft
from hashgram.formats import hgm
from hashgram.records.rows import Rows
from hashgram.runtime.system import returning_freed_memory
from hashgram.training.budget import Budget
from hashgram.training.options import TrainingOptions
from hashgram.training.readers import Readers
from hashgram.training.saved_counts import SavedCounts

HELD_OUT_STORE_BYTES = 4 << 20

Report = Callable[[int], object]


class HeldOutText(NamedTuple):
    """A tuning text, which has been read as a corpus is, but into a store of its own."""

    store: _core.Store
    readers: list[int]
    tokens: int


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
        self._shard_bytes: list[int] = []
        self._for_shards = budget.spare

    def read(self, corpus: Corpus, report: Report) -> tuple[list[int], int]:
        """Returns the ids of the readers that took part, and the number of tokens."""
        return self.read_part(read_corpus(corpus, self.options.corpus_format), 0, report)

    def read_part(self, blocks: Iterable[Rows], part: int, report: Report) -> tuple[list[int], int]:
        """Like `read`, for one of a corpus's parts, which are numbered in order."""
        return Readers(self.store, self.options, self.budget, part).read(blocks, report)

    def read_held_out(self, corpus: Corpus) -> HeldOutText:
        has_text = False

        def blocks() -> Iterator[Rows]:
            nonlocal has_text
            for rows in read_corpus(corpus, self.options.corpus_format):
                has_text = has_text or len(rows.documents.non_blank()) > 0
                yield rows

        store = _core.LocalStore(HELD_OUT_STORE_BYTES, os.fsencode(self.folder))
        readers = Readers(store, self.options, self.budget, 0)
        text = HeldOutText(store, *readers.read(blocks(), lambda done: None))
        if not (has_text and text.tokens):
            raise empty_tuning_text(corpus)
        return text

    def allow_for(self, needs: _core.MemoryNeeds) -> None:
        """Take note of what the plan's shards need. A quarter is left for the allocator to keep."""
        self._shard_bytes = needs.shards
        self._for_shards = (self.budget.spare - needs.spellings) * 3 // 4

    def add_counts(self, counts: _core.CountSource, reader: int, saved: SavedCounts | None) -> None:
        """`saved` says where a cluster's workers can find the same counts."""
        self.builder.add_counts(counts, reader)

    def run(self, stage: _core.Stage, begin: int, end: int, report: Report) -> None:
        threads = self.budget.threads
        sizes = [] if stage == _core.Stage.SHUFFLE else self._shard_bytes[begin:end]
        # Shards that need more than a thread's share run on as many threads as there is room for.
        # They have the commonest contexts, so they are mostly among the first of their wave.
        wide = 0
        if large := [i for i, size in enumerate(sizes) if size > self._for_shards // threads]:
            totals = list(itertools.accumulate(sorted(sizes, reverse=True)[:threads]))
            fitting, wide = max(bisect.bisect(totals, self._for_shards), 1), large[-1] + 1
            with returning_freed_memory():
                self.builder.run(stage, begin, begin + wide, fitting, report)
        if begin + wide < end or not wide:
            self.builder.run(stage, begin + wide, end, threads, lambda done: report(wide + done))

    def choose_smoothing(self, name: str, parameters: list[float]) -> list[float]:
        return self.builder.choose_smoothing(name, parameters)

    def can_hold(self, table_bytes: int) -> bool:
        """Whether the table can be assembled in this process's memory."""
        shards = sum(sorted(self._shard_bytes)[-self.budget.threads :])
        return table_bytes < min(self.budget.spare // 2, self._for_shards - shards)

    def scratch_file(self) -> Draft:
        """A temporary file that the tasks can write to."""
        return Draft(self.folder, "hashgram", shared=False)

    def writing_into(self, path: str) -> AbstractContextManager[object]:
        """While the block runs, the table goes into a .hgm file, after the room for its header."""
        self.builder.write_to(sink := _core.FileSink(os.fsencode(path), hgm.HEADER.size))
        return _closed_on_success(sink)
