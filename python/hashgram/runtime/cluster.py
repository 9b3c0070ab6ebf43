"""Running tasks on Dask, which does the scheduling, retries and transfers."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from hashgram.runtime.extras import require
from hashgram.runtime.remote import is_remote

Item = TypeVar("Item")
Result = TypeVar("Result")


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


def worker_threads(client: Any) -> int:
    """How many tasks the cluster can run at once."""
    client.wait_for_workers(1, timeout=120)
    return max(1, int(sum(client.nthreads().values())))


def map_in_order(
    client: Any, work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """`work(item)` for each item, on the workers. Tasks that are left over are cancelled."""
    ahead = 8 * worker_threads(client)
    pending: deque[Any] = deque()
    try:
        for number, item in enumerate(items):
            pending.append(client.submit(work, item, pure=False, priority=-number))
            if len(pending) > ahead:
                yield _result(pending)
        while pending:
            yield _result(pending)
    finally:
        client.cancel(list(pending))


def _result(pending: deque[Any]) -> Any:
    result = pending[0].result()
    pending.popleft()
    return result


def require_shared(path: str | os.PathLike[str]) -> None:
    """Called on a worker, this refuses a path that only the driver can see."""
    if not is_remote(path) and not os.path.exists(path):
        raise FileNotFoundError(
            2, "A worker cannot see it, so it is not on shared storage", str(path)
        )
