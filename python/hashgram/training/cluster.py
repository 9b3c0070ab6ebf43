"""Running a build's tasks on a Dask cluster. Workers run the same stages as threads do."""

import dataclasses
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import NamedTuple

from hashgram import _core
from hashgram._core import Stage
from hashgram.files.drafts import letting_others_write
from hashgram.files.storage import require_shared
from hashgram.formats import hgm
from hashgram.runtime.cluster import (
    Cluster,
    least_memory_per_thread,
    this_worker,
    worker_threads,
)
from hashgram.runtime.executors import map_in_order
from hashgram.runtime.system import reusing_freed_memory
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.catalogs import Attempt, Catalog
from hashgram.training.options import TrainingOptions
from hashgram.training.runner import LocalRunner
from hashgram.training.saved_counts import SavedCounts
from hashgram.training.shared_workspace import SharedWorkspace, WorkerView, task_budget
from hashgram.training.workspace import OnProgress, Workspace

READING = "READING"
# For a stage, the earlier one whose files nothing reads once it is done.
SPENT_AFTER = {Stage.SHUFFLE.name: READING, Stage.COUNT.name: Stage.SHUFFLE.name}
# The rows of one Dask task. With fewer, starting it would cost a noticeable share of its time. With
# more, too much would be lost with a worker.
LEAST_TASK_ROWS, MOST_TASK_ROWS = 1 << 22, 1 << 26
# The room that a shard needs for each row and order, and the root shard for each word.
ROOM_PER_ROW, ROOM_PER_WORD = 200, 100


def _groups(tasks: range, rows_each: int, threads: int) -> Iterator[range]:
    """Large groups cost little to start, and small ones at the end leave no worker waiting."""
    least = min(LEAST_TASK_ROWS // rows_each, -(-len(tasks) // threads))
    while tasks:
        size = max(min(max(len(tasks) // (2 * threads), least), MOST_TASK_ROWS // rows_each), 1)
        yield tasks[:size]
        tasks = tasks[size:]


class _Task(NamedTuple):
    file: int  # the number of the file to write
    group: range  # some of a wave's tasks
    least_room: int


class _Declined(NamedTuple):
    """The answer of a worker that has too little memory for a task, or cannot see its counts."""

    worker: str


@dataclass(frozen=True)
class _Job:
    """What a worker needs to run a task. Its size does not depend on the number of tasks."""

    options: TrainingOptions
    view: WorkerView
    stage: str
    smoothing: tuple[str, list[float]] | None = None
    output: str | None = None
    counts: tuple[SavedCounts, int] | None = None  # to shuffle, with the id of their reader

    @reusing_freed_memory()
    def run(self, task: _Task) -> Attempt | _Declined:
        counts = self.counts and self.counts[0].open()
        if self.view.budget.room < task.least_room or (self.counts and counts is None):
            return _Declined(this_worker().address)
        store, finish = self.view.begin(task.file)
        runner = LocalRunner(self.options, Workspace(self.view.budget, store))
        runner.builder.load_plan()
        if self.counts and counts is not None:
            runner.builder.add_counts(counts, self.counts[1])
        if self.smoothing is not None:
            runner.choose_smoothing(*self.smoothing)
        if self.output is not None:
            require_shared(self.output)
        stage = Stage.__members__[self.stage]
        with nullcontext() if self.output is None else runner.writing_into(self.output):
            runner.run(stage, task.group.start, task.group.stop, lambda done: None)
        return finish()


class ClusterRunner(LocalRunner):
    """This process only merges the vocabulary, plans the shards and completes the file."""

    def __init__(self, options: TrainingOptions, workspace: SharedWorkspace) -> None:
        self._workspace, self._client, self._files = workspace, workspace.client, workspace.files
        # The shards are made to suit the smallest worker so far.
        budget = workspace.budget
        tasks = task_budget(least_memory_per_thread(self._client), budget.room)
        self._own_threads = max(min(budget.threads, budget.room // tasks.room), 1)
        super().__init__(options, workspace, tasks)
        self._written = {READING: workspace.read_files}  # by stage
        self._counts: list[tuple[SavedCounts, int] | None] = []
        sent = dataclasses.replace(options.for_workers(), tokenizer=Tokenizer())  # it may be large
        self._job = _Job(sent, WorkerView(budget.folder, budget.room), READING)

    def add_counts(self, counts: _core.CountSource, reader: int, saved: SavedCounts | None) -> None:
        super().add_counts(counts, reader, saved)
        self._counts.append(saved and (saved, reader))

    def run(self, stage: Stage, begin: int, end: int, report: OnProgress) -> None:
        builder, done = self.builder, 0

        def advance(tasks: range) -> None:
            nonlocal done
            report(done := done + len(tasks))

        if stage.name != self._job.stage:
            builder.brief_workers(stage)
        self._job = dataclasses.replace(self._job, view=self._workspace.view(), stage=stage.name)
        if stage == Stage.SHUFFLE:
            files = self._shuffle(builder.rows // max(end, 1) + 1, advance)
        else:
            files = self._run_on_workers(self._job, range(begin, end), builder.shard_rows, advance)
        self._files.publish(files)
        self._written.setdefault(stage.name, []).extend(files)
        if begin == 0:  # in both stages of SPENT_AFTER, this is the last wave
            self._files.remove(self._written.pop(SPENT_AFTER.get(stage.name, ""), []))

    def _shuffle(self, rows_each: int, advance: Callable[[range], None]) -> list[Catalog]:
        text, *sources = (range(*ends) for ends in self.builder.shuffle_sources())
        files = self._run_on_workers(self._job, text, rows_each, advance)
        for counts, tasks in zip(self._counts, sources, strict=True):
            if counts is None:  # they are in this process's memory
                self._run_here(tasks, advance)
            else:
                job = dataclasses.replace(self._job, counts=counts)
                files += self._run_on_workers(job, tasks, rows_each, advance)
        return files

    def _least_room(self, group: range) -> int:
        if self._job.stage == Stage.SHUFFLE.name:
            return 0  # with a smaller buffer, it only writes smaller chunks
        usual = ROOM_PER_ROW * self.options.order * self.builder.shard_rows
        if group.start == 0:
            usual = ROOM_PER_WORD * self.builder.word_ids
        return max(usual, *self._shard_bytes[group.start : group.stop])  # a context may be wide

    def _run_here(self, tasks: range, advance: Callable[[range], None]) -> None:
        stage = Stage.__members__[self._job.stage]
        self.builder.run(stage, tasks.start, tasks.stop, self._own_threads, lambda done: None)
        advance(tasks)

    def _run_on_workers(
        self, job: _Job, tasks: range, rows_each: int, advance: Callable[[range], None]
    ) -> list[Catalog]:
        """What a worker declines goes to the others, and what all decline is run here."""
        groups = list(_groups(tasks, rows_each, worker_threads(self._client)))
        files: list[Catalog] = []
        unable: set[str] = set()
        workers: list[str] | None = None
        while groups and workers != []:
            sent = [_Task(self._files.new_number(), g, self._least_room(g)) for g in groups]
            results = map_in_order(Cluster(self._client, workers), job.run, sent)
            groups, before = [], (len(files), len(unable))
            for task, result in zip(sent, results, strict=True):
                if isinstance(result, _Declined):
                    unable.add(result.worker)
                    groups.append(task.group)
                else:
                    files.append(self._files.keep(result))
                    advance(task.group)
            if groups:
                is_stuck = before == (len(files), len(unable))
                workers = [] if is_stuck else list(self._client.nthreads().keys() - unable)
        if groups:
            lack = f"can read {job.counts[0].path}" if job.counts else "has enough memory"
            warnings.warn(
                f"no worker {lack}, so this process does some of their work", stacklevel=1
            )
        for group in groups:
            self._run_here(group, advance)
        return files

    def choose_smoothing(self, name: str, parameters: list[float]) -> list[float]:
        self._job = dataclasses.replace(self._job, smoothing=(name, parameters))
        return super().choose_smoothing(name, parameters)

    def can_hold(self, table_bytes: int) -> bool:
        return False

    @contextmanager
    def writing_into(self, path: str, size: int = 0) -> Iterator[None]:
        # The file gets its full size first, so that no two machines race to extend it.
        os.truncate(path, hgm.HEADER.size + size)
        self._job = dataclasses.replace(self._job, output=path)
        with letting_others_write(path), super().writing_into(path):
            yield
