"""The files through which a cluster's tasks pass their results, and the catalogs of those files.

Each task writes one file, which ends with an index. After a wave of tasks, their indexes are merged
into one catalog, in which a later task looks up just its own partitions.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from hashgram import _core
from hashgram.files.drafts import let_others_read
from hashgram.files.storage import require_shared
from hashgram.runtime.cluster import Cluster
from hashgram.runtime.executors import map_in_order

# No merge reads more catalogs than this, or writes many more chunks than that, so a large wave
# takes several rounds.
FAN_IN = 64
CHUNKS_PER_MERGE = 1 << 17


class Catalog(NamedTuple):
    """cpp/shuffle/shared_store.hpp describes it."""

    first_file: int
    files: int
    chunks: int
    channels: dict[int, tuple[int, int]]


class Attempt(NamedTuple):
    """A finished file. Nothing reads it unless the driver keeps it."""

    path: str
    catalog: Catalog


def begin_file(store: _core.SharedStore, folder: str, number: int) -> Callable[[], Attempt]:
    """Give a store a new file to write to. Returns the function that finishes it."""
    require_shared(folder)
    store.begin(number, os.fsencode(path := os.path.join(folder, os.urandom(16).hex())))
    let_others_read(path)
    return lambda: Attempt(path, Catalog(*store.commit()))


class _Merge(NamedTuple):
    """The task that writes one of a merged catalog's files."""

    folder: str
    sources: Sequence[Catalog]
    merged: Catalog
    part: int

    def run(self) -> Attempt:
        store = _core.SharedStore(os.fsencode(self.folder))
        finish = begin_file(store, self.folder, self.merged.first_file + self.part)
        for source in self.sources:
            store.merge(source, self.part, self.merged.files)
        return finish()


class SharedFiles:
    """The driver's record of a build's files. It numbers them, and has a store of its own."""

    def __init__(self, client: Any, folder: str) -> None:
        self.store = _core.SharedStore(os.fsencode(folder))
        self._client, self._folder, self._numbered = client, folder, 0
        self._catalogs: list[Catalog] = []
        self._remover = ThreadPoolExecutor(1)  # removing a large file may wait for the disk
        self._finish_own = begin_file(self.store, folder, self.new_number())

    def close(self) -> None:
        self._remover.shutdown()
        del self.store, self._finish_own

    def new_number(self, count: int = 1) -> int:
        """The first of `count` numbers that no file has yet."""
        self._numbered += count
        return self._numbered - count

    def _path(self, number: int) -> str:
        return os.path.join(self._folder, str(number))

    def keep(self, attempt: Attempt) -> Catalog:
        os.rename(attempt.path, self._path(attempt.catalog.first_file))
        return attempt.catalog

    def remove(self, files: Iterable[Catalog]) -> None:
        for file in files:
            self._remover.submit(os.unlink, self._path(file.first_file))

    def publish(self, files: Iterable[Catalog]) -> None:
        """Let this process and later tasks read the files of one wave, which `keep` returned."""
        catalogs = [catalog for catalog in files if catalog.chunks]
        while len(catalogs) > 1:
            catalogs = self._merge_once(catalogs)
        for catalog in catalogs:
            self.store.accept(catalog)
            self._catalogs.append(catalog)

    def catalogs(self) -> tuple[Catalog, ...]:
        """All that has been published, and all that this process has written so far."""
        self.publish([self.keep(self._finish_own())])
        self._finish_own = begin_file(self.store, self._folder, self.new_number())
        return tuple(self._catalogs)

    def _plan_merged(self, sources: Sequence[Catalog]) -> Catalog:
        channels: dict[int, tuple[int, int]] = {}
        for source in sources:
            for channel, ends in source.channels.items():
                both = (*ends, *channels.get(channel, ()))
                channels[channel] = min(both), max(both)
        chunks = sum(source.chunks for source in sources)
        files = -(-chunks // CHUNKS_PER_MERGE)
        return Catalog(self.new_number(files), files, chunks, channels)

    def _merge_once(self, catalogs: list[Catalog]) -> list[Catalog]:
        groups = [catalogs[start : start + FAN_IN] for start in range(0, len(catalogs), FAN_IN)]
        merged = list(map(self._plan_merged, groups))
        merges = [
            _Merge(self._folder, sources, catalog, part)
            for sources, catalog in zip(groups, merged, strict=True)
            for part in range(catalog.files)
        ]
        if len(merges) == 1:  # doing it takes less time than sending it
            self.keep(merges[0].run())
        else:
            for attempt in map_in_order(Cluster(self._client), _Merge.run, merges):
                self.keep(attempt)
        return merged
