"""A build's tasks on a Dask cluster. Workers run the same stages as threads do, through files."""

import dataclasses
import os
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hashgram import _core
from hashgram._core import Stage
from hashgram.corpus.parts import FilePart, divide, shared_files
from hashgram.corpus.reading import Block, Corpus
from hashgram.runtime.cluster import (
    connected,
    map_in_order,
    require_shared,
    shared_folder,
    worker_threads,
)
from hashgram.runtime.system import reusing_freed_memory
from hashgram.training.budget import Budget
from hashgram.training.options import Recipe, Vocabulary
from hashgram.training.runner import LocalRunner, Report

READING = "READING"
# Once a stage is done, nothing reads what this one wrote.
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

    recipe: Recipe
    budget: Budget
    folder: Path
    finished: tuple[bytes, ...] = ()  # the files of earlier tasks
    stage: str = READING
    smoothing: tuple[str, list[float]] | None = None
    output: tuple[Path, int] | None = None

    def _begin(self) -> tuple[LocalRunner, _core.SharedStore, bytes]:
        require_shared(self.folder)
        store = _core.SharedStore(path := os.fsencode(self.folder / uuid.uuid4().hex))
        for finished in self.finished:
            store.accept(finished)
        return LocalRunner(self.recipe, self.budget, store), store, path

    @reusing_freed_memory()
    def read(self, numbered: tuple[int, FilePart]) -> tuple[bytes, list[int], int]:
        def use(blocks: Iterator[Block]) -> tuple[bytes, list[int], int]:
            runner, store, path = self._begin()
            readers, tokens = runner.read_blocks(blocks, numbered[0], lambda done: None)
            store.commit()
            return path, readers, tokens

        return numbered[1].read(self.recipe.reading, use)

    @reusing_freed_memory()
    def run(self, tasks: range) -> bytes:
        runner, store, path = self._begin()
        runner.builder.load_plan()
        if self.smoothing is not None:
            runner.choose_smoothing(*self.smoothing)
        if self.output is not None:
            require_shared(self.output[0])
            runner.builder.write_to(
                sink := _core.FileSink(os.fsencode(self.output[0]), self.output[1])
            )
        runner.run(Stage.__members__[self.stage], tasks.start, tasks.stop, lambda done: None)
        if self.output is not None:
            sink.close()
        store.commit()
        return path


class ClusterRunner(LocalRunner):
    """The driver numbers the words, makes the plan and writes the file's ends; no more."""

    def __init__(
        self, client: Any, recipe: Recipe, budget: Budget, folder: Path, has_counts: bool
    ) -> None:
        self._own = os.fsencode(folder / "driver")
        self._shared = _core.SharedStore(self._own)
        task_budget = budget.for_cluster_task(client, recipe.order)
        pieces = min(budget.max_shard_rows, task_budget.max_shard_rows)
        # Both sides must agree on the outbox, since it decides how blocks are grouped into tasks.
        budget = dataclasses.replace(
            budget, max_shard_rows=pieces, buffer_bytes=task_budget.buffer_bytes
        )
        super().__init__(recipe, budget, self._shared)
        self._client, self._has_counts = client, has_counts
        self._threads = worker_threads(client)
        self._remover = ThreadPoolExecutor(1)  # removing a large file may wait for the disk
        self._files: dict[str, list[bytes]] = {}
        light = dataclasses.replace(
            recipe, tune_on=None if recipe.tune_on is None else (), vocabulary=Vocabulary()
        )
        self._job = _Job(light, task_budget, folder)

    @classmethod
    @contextmanager
    def start(
        cls, client: Any, recipe: Recipe, budget: Budget, parent: Path, has_counts: bool
    ) -> Iterator["ClusterRunner"]:
        with connected(client) as cluster, shared_folder(parent) as folder:
            runner = cls(cluster, recipe, budget, folder, has_counts)
            with runner._remover:
                yield runner

    def _accept(self, stage: str, path: bytes) -> None:
        self._shared.accept(path)
        self._files.setdefault(stage, []).append(path)

    def read(self, corpus: Corpus, report: Report) -> tuple[list[int], int]:
        if shared_files(corpus) is None:
            return super().read(corpus, report)
        parts = divide(corpus, self.recipe.reading, self._threads)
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
            super().run(stage, begin, end, report)  # only this process is sure to have them
            return
        self._shared.commit()
        finished = (self._own, *(path for paths in self._files.values() for path in paths))
        job = dataclasses.replace(self._job, finished=finished, stage=stage.name)
        groups = list(_shrinking_groups(range(begin, end), self._threads))
        for path, group in zip(map_in_order(self._client, job.run, groups), groups, strict=True):
            self._accept(stage.name, path)
            report(group.stop - begin)
        if begin == 0:  # the last wave of either stage
            for path in self._files.pop(SPENT_AFTER.get(stage.name, ""), []):
                self._remover.submit(os.unlink, path)

    def choose_smoothing(self, name: str, parameters: list[float]) -> list[float]:
        self._job = dataclasses.replace(self._job, smoothing=(name, parameters))
        return super().choose_smoothing(name, parameters)

    def can_hold(self, table_bytes: int) -> bool:
        return False

    def write_to_file(self, path: Path, start: int) -> None:
        self._job = dataclasses.replace(self._job, output=(path, start))
        super().write_to_file(path, start)
