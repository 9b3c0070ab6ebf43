"""A `Workspace` in a folder that the workers of a Dask cluster share."""

import dataclasses
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from hashgram import _core
from hashgram.corpus.parts import FilePart, divide
from hashgram.corpus.reading import Corpus
from hashgram.files.drafts import shared_folder
from hashgram.records.rows import Rows
from hashgram.runtime.cluster import Cluster, connected, this_worker, worker_threads
from hashgram.runtime.executors import map_in_order
from hashgram.runtime.memory import Budget
from hashgram.runtime.system import reusing_freed_memory
from hashgram.training.catalogs import Attempt, Catalog, SharedFiles, begin_file
from hashgram.training.options import BUILD_NEED, ReadingOptions
from hashgram.training.readers import Readers, ReadText, line_limit
from hashgram.training.workspace import OnProgress, Workspace


def task_budget(memory: int | None, most_room: int) -> Budget:
    """`memory` is a worker's limit for each of its threads. Dask and Python need some of that."""
    room = most_room if memory is None else min(most_room, memory // 2)
    return Budget(max(room, BUILD_NEED.per_thread), 1, store_bytes=0)


class WorkerView(NamedTuple):
    """What a worker needs to use the store. Its size does not depend on the number of tasks."""

    folder: str
    most_room: int
    catalogs: tuple[Catalog, ...] = ()

    @property
    def budget(self) -> Budget:
        return task_budget(this_worker().memory_per_thread, self.most_room)

    def open(self) -> _core.SharedStore:
        store = _core.SharedStore(os.fsencode(self.folder))
        for catalog in self.catalogs:
            store.accept(catalog)
        return store

    def begin(self, number: int) -> tuple[_core.SharedStore, Callable[[], Attempt]]:
        """The store, which writes to the file of that number, and the function that finishes it."""
        return (store := self.open()), begin_file(store, self.folder, number)


@reusing_freed_memory()
def _read_part(
    task: tuple[int, int, FilePart], view: WorkerView, options: ReadingOptions
) -> tuple[Attempt, ReadText, bytes]:
    """`task` has the number of the file to write, and the part with its position."""
    number, position, part = task

    def use(blocks: Iterator[Rows]) -> tuple[Attempt, ReadText, bytes]:
        (store, finish), rejects = view.begin(number), io.BytesIO()
        own = dataclasses.replace(options, keep_rejects=rejects.write)
        text = Readers(store, own, view.budget, position).read(blocks, lambda done: None)
        return finish(), text, rejects.getvalue()

    limit = line_limit(view.budget, options.tokenizer)
    return part._replace(given=part.given._replace(line_limit=limit)).read(use)


class SharedWorkspace(Workspace):
    is_shared = True

    def __init__(self, client: Any, budget: Budget) -> None:
        self.client, self.files = client, SharedFiles(client, budget.folder)
        self.read_files: list[Catalog] = []  # those that the workers wrote as they read
        super().__init__(budget._replace(store_bytes=0), self.files.store)

    @classmethod
    @contextmanager
    def start(cls, client: Any, budget: Budget) -> Iterator["SharedWorkspace"]:
        with connected(client) as cluster, shared_folder(budget.folder) as folder:
            workspace = cls(cluster, budget._replace(folder=folder))
            try:
                yield workspace
            finally:  # Windows cannot remove the folder while the store has its files open
                workspace.files.close()
                del workspace.store

    def view(self) -> WorkerView:
        """For tasks that read what has been written so far."""
        return WorkerView(self.budget.folder, self.budget.room, self.files.catalogs())

    def _read(self, corpus: Corpus, options: ReadingOptions, report: OnProgress) -> ReadText:
        if not corpus.is_shared:
            return super()._read(corpus, options, report)
        parts = divide(corpus, worker_threads(self.client))
        tasks = [(self.files.new_number(), position, part) for position, part in enumerate(parts)]
        view = WorkerView(self.budget.folder, self.budget.room)
        read = partial(_read_part, view=view, options=options.for_workers())
        readers, tokens, has_ids, done = [], 0, False, 0
        results = map_in_order(Cluster(self.client), read, tasks)
        for (attempt, text, rejects), part in zip(results, parts, strict=True):
            self.read_files.append(self.files.keep(attempt))
            readers += text.readers
            tokens += text.tokens
            has_ids |= text.has_ids
            if options.keep_rejects is not None:
                options.keep_rejects(rejects)
            report(done := done + (part.span[1] - part.span[0] if part.span else 0))
        self.files.publish(self.read_files)
        return ReadText(readers, tokens, has_ids)
