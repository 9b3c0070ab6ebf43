"""Running tasks on Dask, which does the scheduling, retries and transfers."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from hashgram.runtime.extras import require

Item = TypeVar("Item")
Result = TypeVar("Result")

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


def map_in_order(
    client: Any,
    work: Callable[[Item], Result],
    items: Iterable[Item],
    workers: Sequence[str] | None = None,
) -> Iterator[Result]:
    """`work(item)` for each item, on the workers. Tasks that are left over are cancelled.

    `workers` are the addresses of those to prefer.
    """
    ahead = max(8 * worker_threads(client), LEAST_AHEAD)
    where = {"workers": workers, "allow_other_workers": True} if workers else {}
    pending: deque[Any] = deque()
    try:
        for number, item in enumerate(items):
            pending.append(client.submit(work, item, pure=False, priority=-number, **where))
            if len(pending) > ahead:
                yield _result(pending)
        while pending:
            yield _result(pending)
    finally:
        if pending:
            client.cancel(list(pending))


def _result(pending: deque[Any]) -> Any:
    result = pending[0].result()
    pending.popleft()
    return result


def _call_with(item: Any, work: Callable[[Any], Any]) -> Any:
    return work(item)


def _itself(value: Any) -> Any:
    return value


def as_finished(
    client: Any,
    work: Callable[[Item], Result],
    items: Iterable[Item],
    given_up: Callable[[Item, BaseException], Result],
) -> Iterator[tuple[Item, Result]]:
    """Each item with `work(item)`, as they finish. `work` is sent to each worker only once.

    Dask runs a lost worker's tasks again. One that kills worker after worker is `given_up`.
    """
    distributed, waiting = require("distributed", "cluster"), iter(items)
    # The result of a task, unlike scattered data, can be made again when its holders are lost.
    shared = client.submit(functools.partial(_itself, work), pure=False)
    pending: dict[Any, Item] = {}
    finished = distributed.as_completed(loop=client.loop)
    numbers = itertools.count()

    def fill() -> None:
        for item in itertools.islice(waiting, max(ahead - len(pending), 0)):
            call = functools.partial(_call_with, item)
            pending[future := client.submit(call, shared, pure=False, priority=-next(numbers))] = (
                item
            )
            finished.add(future)

    try:
        ahead = max(8 * worker_threads(client), LEAST_AHEAD)
        fill()
        for future in finished:
            item = pending.pop(future)
            try:
                result = future.result()
            except distributed.KilledWorker as error:
                result = given_up(item, error)
            fill()
            yield item, result
    finally:
        client.cancel([*pending, shared])
