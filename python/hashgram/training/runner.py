"""Running a build's tasks on this process's threads. cluster.py runs them on Dask."""

import bisect
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager

from hashgram import _core
from hashgram.formats import hgm
from hashgram.runtime.memory import Budget
from hashgram.runtime.system import returning_freed_memory
from hashgram.training.options import TrainingOptions
from hashgram.training.saved_counts import SavedCounts
from hashgram.training.workspace import OnProgress, Workspace

ROOM_PER_ROW = 100  # counting a shard takes up to so many bytes for each row and order


def shard_limits(budget: Budget, order: int) -> tuple[int, int]:
    """The most rows that a shard should have, and the bytes for those that a thread shuffles."""
    return max(budget.thread_bytes // (ROOM_PER_ROW * order), 1024), budget.thread_bytes // 4


class LocalRunner:
    def __init__(
        self, options: TrainingOptions, workspace: Workspace, tasks: Budget | None = None
    ) -> None:
        """`tasks` is the budget of those who run the tasks, if that is not this process."""
        self.options, self.workspace, self.budget = options, workspace, workspace.budget
        settings = options.for_core()
        limits = shard_limits(tasks or self.budget, options.order)
        settings.max_shard_rows, settings.buffer_bytes = limits
        self.builder = _core.Builder(settings, workspace.store)
        self._shard_bytes: list[int] = []
        self._for_shards = self.budget.spare

    def allow_for(self, needs: _core.MemoryNeeds) -> None:
        """Take note of what the plan's shards need. A quarter is left for the allocator to keep."""
        self._shard_bytes = needs.shards
        self._for_shards = (self.budget.spare - needs.spellings) * 3 // 4

    def add_counts(self, counts: _core.CountSource, reader: int, saved: SavedCounts | None) -> None:
        """`saved` says where a cluster's workers can find the same counts."""
        self.builder.add_counts(counts, reader)

    def run(self, stage: _core.Stage, begin: int, end: int, report: OnProgress) -> None:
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

    @contextmanager
    def writing_into(self, path: str, size: int = 0) -> Iterator[None]:
        """While the block runs, the table goes into a .hgm file, after the room for its header."""
        self.builder.write_to(sink := _core.FileSink(os.fsencode(path), hgm.HEADER.size))
        yield
        sink.close()  # a network file system may report a failed write only now
