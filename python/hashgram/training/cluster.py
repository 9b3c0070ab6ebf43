"""Running a build's tasks on a Dask cluster. Workers run the same stages as threads do."""

import dataclasses
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

from hashgram import _core
from hashgram._core import Stage
from hashgram.corpus.parts import FilePart, divide, shared_files
from hashgram.corpus.reading import Corpus
from hashgram.files.drafts import Draft, letting_others_write, shared_folder
from hashgram.files.storage import require_shared
from hashgram.formats import hgm
from hashgram.records.rows import Rows
from hashgram.runtime.cluster import (
    connected,
    least_memory_per_thread,
    map_in_order,
    this_worker,
    worker_threads,
)
from hashgram.runtime.system import reusing_freed_memory
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.budget import ROOM_PER_THREAD, Budget
from hashgram.training.catalogs import Attempt, Catalog, SharedFiles, begin_file
from hashgram.training.options import TrainingOptions
from hashgram.training.runner import LocalRunner, Report
from hashgram.training.saved_counts import SavedCounts
from hashgram.training.vocabulary import Vocabulary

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


def _task_budget(memory: int | None, most_room: int, order: int) -> Budget:
    """`memory` is a worker's limit for each of its threads. Dask and Python need some of that."""
    room = most_room if memory is None else min(most_room, memory // 2)
    budget = Budget.of_room(room := max(room, ROOM_PER_THREAD), 1, order)
    gain = room / (room - budget.store_bytes)  # a shared store keeps nothing in memory
    return dataclasses.replace(
        budget,
        store_bytes=0,
        buffer_bytes=int(budget.buffer_bytes * gain),
        max_shard_rows=int(budget.max_shard_rows * gain),
    )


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
    most_room: int
    folder: str
    catalogs: tuple[Catalog, ...] = ()
    stage: str = READING
    smoothing: tuple[str, list[float]] | None = None
    output: str | None = None
    counts: tuple[SavedCounts, int] | None = None  # to shuffle, with the id of their reader

    def _budget(self) -> Budget:
        return _task_budget(this_worker().memory_per_thread, self.most_room, self.options.order)

    def _begin(self, number: int) -> tuple[LocalRunner, Callable[[], Attempt]]:
        store = _core.SharedStore(os.fsencode(self.folder))
        for catalog in self.catalogs:
            store.accept(catalog)
        finish = begin_file(store, self.folder, number)
        return LocalRunner(self.options, self._budget(), store, self.folder), finish

    @reusing_freed_memory()
    def read(self, task: tuple[int, int, FilePart]) -> tuple[Attempt, list[int], int]:
        """`task` has the number of the file to write, and the part with its position."""
        number, position, part = task

        def use(blocks: Iterator[Rows]) -> tuple[Attempt, list[int], int]:
            runner, finish = self._begin(number)
            readers, tokens = runner.read_part(blocks, position, lambda done: None)
            return finish(), readers, tokens

        own_limit = self._budget().line_limit_for(self.options.tokenizer)
        line_limit = min(part.given.line_limit, own_limit)
        return part._replace(given=part.given._replace(line_limit=line_limit)).read(use)

    @reusing_freed_memory()
    def run(self, task: _Task) -> Attempt | _Declined:
        counts = self.counts and self.counts[0].open()
        if self._budget().room < task.least_room or (self.counts and counts is None):
            return _Declined(this_worker().address)
        runner, finish = self._begin(task.file)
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

    def __init__(self, client: Any, options: TrainingOptions, budget: Budget, folder: str) -> None:
        self._client, self._files = client, SharedFiles(client, folder)
        # The shards are made to suit the smallest worker so far.
        for_task = _task_budget(least_memory_per_thread(client), budget.room, options.order)
        self._own_threads = max(min(budget.threads, budget.room // for_task.room), 1)
        budget = dataclasses.replace(
            budget,
            store_bytes=0,
            max_shard_rows=for_task.max_shard_rows,
            buffer_bytes=for_task.buffer_bytes,
        )
        super().__init__(options, budget, self._files.store, folder)
        self._written: dict[str, list[Catalog]] = {}  # by stage
        self._counts: list[tuple[SavedCounts, int] | None] = []
        for_workers = dataclasses.replace(
            options, tune_on=None if options.tune_on is None else (), vocabulary=Vocabulary()
        )
        self._job = _Job(for_workers, budget.room, folder)

    @classmethod
    @contextmanager
    def start(
        cls, client: Any, options: TrainingOptions, budget: Budget, parent: str
    ) -> Iterator["ClusterRunner"]:
        with connected(client) as cluster, shared_folder(parent) as folder:
            runner = cls(cluster, options, budget, folder)
            try:
                yield runner
            finally:
                runner.close()

    def close(self) -> None:
        """Close the store's files, without which Windows could not remove their folder."""
        self._files.close()
        del self.builder, self.store

    def _publish(self, files: list[Catalog]) -> None:
        self._files.publish(files)
        self._written.setdefault(self._job.stage, []).extend(files)

    def read(self, corpus: Corpus, report: Report) -> tuple[list[int], int]:
        if shared_files(corpus) is None:
            return super().read(corpus, report)
        parts = divide(corpus, self.options.corpus_format, worker_threads(self._client))
        tasks = [(self._files.new_number(), position, part) for position, part in enumerate(parts)]
        files, readers, tokens, done = [], [], 0, 0
        results = map_in_order(self._client, self._job.read, tasks)
        for (attempt, part_readers, part_tokens), part in zip(results, parts, strict=True):
            files.append(self._files.keep(attempt))
            readers += part_readers
            tokens += part_tokens
            report(done := done + (part.span[1] - part.span[0] if part.span else 0))
        self._publish(files)
        return readers, tokens

    def add_counts(self, counts: _core.CountSource, reader: int, saved: SavedCounts | None) -> None:
        super().add_counts(counts, reader, saved)
        self._counts.append(saved and (saved, reader))

    def run(self, stage: Stage, begin: int, end: int, report: Report) -> None:
        builder, done = self.builder, 0

        def advance(tasks: range) -> None:
            nonlocal done
            report(done := done + len(tasks))

        if stage.name != self._job.stage:
            builder.brief_workers(stage)
        options = dataclasses.replace(self._job.options, tokenizer=Tokenizer())  # it may be large
        self._job = dataclasses.replace(
            self._job, options=options, catalogs=self._files.catalogs(), stage=stage.name
        )
        if stage == Stage.SHUFFLE:
            files = self._shuffle(builder.rows // max(end, 1) + 1, advance)
        else:
            files = self._run_on_workers(self._job, range(begin, end), builder.shard_rows, advance)
        self._publish(files)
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
            results = map_in_order(self._client, job.run, sent, workers)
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

    def scratch_file(self) -> Draft:
        return Draft(self.folder, "hashgram", shared=True)

    @contextmanager
    def writing_into(self, path: str) -> Iterator[None]:
        # The file gets its full size first, so that no two machines race to extend it.
        os.truncate(path, hgm.HEADER.size + self.builder.image_size())
        self._job = dataclasses.replace(self._job, output=path)
        with letting_others_write(path), super().writing_into(path):
            yield
