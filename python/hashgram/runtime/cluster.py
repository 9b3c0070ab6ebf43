"""Running tasks on Dask, which does the scheduling, retries and transfers."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from hashgram.runtime.executors import Future
from hashgram.runtime.extras import require

LEAST_AHEAD = 1000  # tasks, so that workers which join later find some waiting
PATIENCE = 120  # seconds to wait for the first worker


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """Yield a Dask client, given a client, a cluster or a scheduler's address."""
    distributed = require("distributed", "cluster")
    if isinstance(client, distributed.Client):
        yield client
    else:
        if isinstance(client, str):  # a client that fails on its address hangs the process at exit
            distributed.comm.get_address_host_port(client)
        with distributed.Client(client, set_as_default=False) as own:
            yield own


class Worker(NamedTuple):
    address: str
    memory_per_thread: int | None  # if it has a limit


def this_worker() -> Worker:
    """The worker on which the calling task runs."""
    worker = require("distributed", "cluster").get_worker()
    limit = worker.memory_manager.memory_limit
    return Worker(worker.address, limit // worker.state.nthreads if limit else None)


def worker_threads(client: Any) -> int:
    """How many tasks the cluster can run at once. It waits until there is a worker."""
    while not (threads := int(sum(client.nthreads().values()))):
        waiting = client.submit(_itself, None, pure=False)  # for which an adaptive cluster grows
        client.wait_for_workers(1, timeout=PATIENCE)
        waiting.cancel()
    return threads


def least_memory_per_thread(client: Any) -> int | None:
    """The least that `this_worker` gives on any worker. It waits until there is one."""
    worker_threads(client)
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    shares = (w["memory_limit"] // w["nthreads"] for w in workers if w["memory_limit"])
    return min(shares, default=None)


def _call_with(item: Any, work: Callable[[Any], Any]) -> Any:
    return work(item)


def _itself(value: Any) -> Any:
    return value


class Cluster:
    """An executor for one loop. Dask runs a lost worker's tasks again."""

    def __init__(
        self, client: Any, workers: Sequence[str] | None = None, is_large: bool = False
    ) -> None:
        """`workers` are the addresses of those to prefer. Work that `is_large` is sent once."""
        self._client, self._is_large, self._submitted = client, is_large, 0
        self._where = {"workers": workers, "allow_other_workers": True} if workers else {}
        self._work: list[Future] = []
        self.ahead = max(8 * worker_threads(client), LEAST_AHEAD)

    def submit(self, work: Callable[[Any], Any], item: Any) -> Future:
        if self._is_large:
            # A task's result, unlike scattered data, can be made again if its holders are lost.
            self._work = self._work or [self._client.submit(partial(_itself, work), pure=False)]
            work, item = partial(_call_with, item), self._work[0]
        self._submitted += 1
        return self._client.submit(work, item, pure=False, priority=-self._submitted, **self._where)

    def cancel(self, futures: Collection[Future]) -> None:
        if left := [*futures, *self._work]:
            self._client.cancel(left)
