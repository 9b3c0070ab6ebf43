"""Running a build's tasks on a Dask cluster. Workers run the same stages as threads do."""

import dataclasses
import os
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from hashgram import _core
from hashgram._core import Stage
from hashgram.corpus.parts import FilePart, divide, shared_files
from hashgram.corpus.reading import Corpus
from hashgram.formats.rows import Rows
from hashgram.runtime.cluster import connected, map_in_order, require_shared, worker_threads
from hashgram.runtime.drafts import Draft, shared_folder
from hashgram.runtime.system import reusing_freed_memory
from hashgram.training.budget import Budget
from hashgram.training.options import TrainingOptions
from hashgram.training.runner import LocalRunner, Report
from hashgram.training.vocabulary import Vocabulary

READING = "READING"
# For a stage, the earlier one whose files nothing reads once it is done.
SPENT_AFTER = {Stage.SHUFFLE.name: READING, Stage.COUNT.name: Stage.SHUFFLE.name}


def _shrinking_groups(tasks: range, threads: int) -> Iterator[range]:
    """Large groups cost little to start, and small ones at the end leave no worker waiting."""
    least = len(tasks) // (32 * threads) + 1
    while tasks:
        size = max(len(tasks) // (3 * threads), least)
        yield tasks[:size]
        tasks = tasks[size:]


@dataclass(frozen=True)
class _Job:
    """What a worker needs to run a task. Each attempt writes a new file, and returns its path."""

    options: TrainingOptions
    budget: Budget
    folder: str
    finished: tuple[bytes, ...] = ()  # the files of earlier tasks
    stage: str = READING
    smoothing: tuple[str, list[float]] | None = None
    output: str | None = None

    def _begin(self) -> tuple[LocalRunner, _core.SharedStore, bytes]:
        require_shared(self.folder)
        store = _core.SharedStore(path := os.fsencode(os.path.join(self.folder, uuid.uuid4().hex)))
        for finished in self.finished:
            store.accept(finished)
        return LocalRunner(self.options, self.budget, store, self.folder), store, path

    @reusing_freed_memory()
    def read(self, numbered: tuple[int, FilePart]) -> tuple[bytes, list[int], int]:
        def use(blocks: Iterator[Rows]) -> tuple[bytes, list[int], int]:
            runner, store, path = self._begin()
            readers, tokens = runner.read_part(blocks, numbered[0], lambda done: None)
            store.commit()
            return path, readers, tokens

        return numbered[1].read(use)

    @reusing_freed_memory()
    def run(self, tasks: range) -> bytes:
        runner, store, path = self._begin()
        runner.builder.load_plan()
        if self.smoothing is not None:
            runner.choose_smoothing(*self.smoothing)
        if self.output is not None:
            require_shared(self.output)
        with nullcontext() if self.output is None else runner.writing_into(self.output):
            runner.run(Stage.__members__[self.stage], tasks.start, tasks.stop, lambda done: None)
        store.commit()
        return path


class ClusterRunner(LocalRunner):
    """This process only merges the vocabulary, plans the shards and writes the file's two ends."""

    def __init__(
        self, client: Any, options: TrainingOptions, budget: Budget, folder: str, has_counts: bool
    ) -> None:
        self._own = os.fsencode(os.path.join(folder, "driver"))
        self._shared = _core.SharedStore(self._own)
        task_budget = budget.for_cluster_task(client, options.order)
        # Both sides need the same buffer size, since it decides how blocks are grouped into tasks.
        budget = dataclasses.replace(
            budget,
            max_shard_rows=min(budget.max_shard_rows, task_budget.max_shard_rows),
            buffer_bytes=task_budget.buffer_bytes,
        )
        super().__init__(options, budget, self._shared, folder)
        self._client, self._has_counts = client, has_counts
        self._threads = worker_threads(client)
        self._remover = ThreadPoolExecutor(1)  # removing a large file may wait for the disk
        self._files: dict[str, list[bytes]] = {}
        for_workers = dataclasses.replace(
            options, tune_on=None if options.tune_on is None else (), vocabulary=Vocabulary()
        )
        self._job = _Job(for_workers, task_budget, folder)

    @classmethod
    @contextmanager
    def start(
        cls, client: Any, options: TrainingOptions, budget: Budget, parent: str, has_counts: bool
    ) -> Iterator["ClusterRunner"]:
        with connected(client) as cluster, shared_folder(parent) as folder:
            runner = cls(cluster, options, budget, folder, has_counts)
            try:
                yield runner
            finally:
                runner.close()

    def close(self) -> None:
        """Close the store's files, without which Windows could not remove their folder."""
        self._remover.shutdown()
        del self.builder, self.store, self._shared

    def _accept(self, stage: str, path: bytes) -> None:
        self._shared.accept(path)
        self._files.setdefault(stage, []).append(path)

    def read(self, corpus: Corpus, report: Report) -> tuple[list[int], int]:
        if shared_files(corpus) is None:
            return super().read(corpus, report)
        parts = divide(corpus, self.options.corpus_format, self._threads)
        readers, tokens, done = [], 0, 0
        results = map_in_order(self._client, self._job.read, enumerate(parts))
        for (path, part_readers, part_tokens), part in zip(results, parts, strict=True):
            self._accept(READING, path)
            readers += part_readers
            tokens += part_tokens
            report(done := done + (part.span[1] - part.span[0] if part.span else 0))
        return readers, tokens

    def run(self, stage: Stage, begin: int, end: int, report: Report) -> None:
        if stage == Stage.SHUFFLE and self._has_counts:
            super().run(stage, begin, end, report)  # only this process is sure to have the counts
            return
        self._shared.commit()
        finished = (self._own, *(path for paths in self._files.values() for path in paths))
        job = dataclasses.replace(self._job, finished=finished, stage=stage.name)
        groups = list(_shrinking_groups(range(begin, end), self._threads))
        for path, group in zip(map_in_order(self._client, job.run, groups), groups, strict=True):
            self._accept(stage.name, path)
            report(group.stop - begin)
        if begin == 0:  # in both stages of SPENT_AFTER, this is the last wave
            for path in self._files.pop(SPENT_AFTER.get(stage.name, ""), []):
                self._remover.submit(os.unlink, path)

    def choose_smoothing(self, name: str, parameters: list[float]) -> list[float]:
        self._job = dataclasses.replace(self._job, smoothing=(name, parameters))
        return super().choose_smoothing(name, parameters)

    def can_hold(self, table_bytes: int) -> bool:
        return False

    def scratch_file(self) -> Draft:
        return Draft(self.folder, "hashgram", shared=True)

    def writing_into(self, path: str) -> AbstractContextManager[object]:
        self._job = dataclasses.replace(self._job, output=path)
        return super().writing_into(path)
