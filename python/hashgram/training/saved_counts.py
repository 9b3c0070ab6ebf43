"""Counts in a .hgm file, which a cluster's workers verify and read in the driver's place."""

import functools
from typing import Any, NamedTuple

from hashgram import _core
from hashgram.formats import hgm
from hashgram.models.counts import CountTable
from hashgram.runtime.cluster import Cluster, connected
from hashgram.runtime.executors import map_in_order

BYTES_PER_CHECK = 256 * hgm.BLOCK_BYTES


class SavedCounts(NamedTuple):
    path: str
    content_id: str
    weight: int

    def _read(self) -> hgm.Stored | None:
        """None if this machine has no such file, or another under that name."""
        try:
            stored = hgm.read(self.path, verify=False)
        except (FileNotFoundError, PermissionError):
            return None
        return stored if stored.file and stored.file.content_id == self.content_id else None

    def open(self) -> _core.CountSource | None:
        if (stored := self._read()) is None:
            return None
        return _core.TableCounts(_core.Table(stored.sections["table"], transient=True), self.weight)

    def check(self, start: int, size: int) -> bool:
        """Verify some blocks. Returns whether this machine could."""
        if (stored := self._read()) is None or stored.file is None:
            return False
        stored.file.verify_blocks(start, size)
        return True


def share_counts(counts: CountTable, weight: int, client: Any) -> SavedCounts | None:
    """Verify counts that lie in a file, on the cluster if there is one. Returns how to find it."""
    if client is None or counts.path is None or (file := counts._storage.file) is None:
        return None
    saved = SavedCounts(counts.path, file.content_id, weight)

    def check_on_workers(start: int, end: int) -> None:
        check = functools.partial(saved.check, size=BYTES_PER_CHECK)
        starts = range(start, end, BYTES_PER_CHECK)
        with connected(client) as cluster:
            for first, done in zip(
                starts, map_in_order(Cluster(cluster), check, starts), strict=True
            ):
                if not done:
                    file.verify_blocks(first, BYTES_PER_CHECK)

    file.verify(check_on_workers)
    return saved
