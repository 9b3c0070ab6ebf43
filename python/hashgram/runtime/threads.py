"""Threads, as an executor of tasks."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from hashgram.runtime.checks import whole_number
from hashgram.runtime.executors import Future, Item, Result, map_in_order
from hashgram.runtime.limits import usable_cores

MAX_THREADS = 1024
PATIENCE = 0.3  # seconds to wait for a task that may be stuck, on a pipe that nobody reads, say


def thread_count(threads: int | None) -> int:
    """The given number of threads or, for None, every core that the process may use."""
    return usable_cores() if threads is None else whole_number("threads", threads, 1, MAX_THREADS)


class Threads:
    """An executor for one loop. With no threads, a task runs as it is submitted."""

    def __init__(self, count: int, ahead: int) -> None:
        from concurrent import futures

        self._futures, self.ahead = futures, ahead if count else 1
        self._pool = futures.ThreadPoolExecutor(count) if count else None

    def submit(self, work: Callable[[Any], Any], item: Any) -> Future:
        if self._pool is not None:
            return self._pool.submit(work, item)
        (future := self._futures.Future[Any]()).set_result(work(item))
        return future

    def cancel(self, futures: Collection[Future]) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=not futures, cancel_futures=True)
            self._futures.wait([each for each in futures if not each.cancelled()], PATIENCE)


def in_order(
    items: Iterable[Item],
    work: Callable[[Item], Result],
    finish: Callable[[Result], object],
    threads: int,
) -> None:
    """Call `finish(work(item))` for each item: `work` on many threads, `finish` in order on one.

    `items` is read on the caller's thread, only a little ahead. A result is finished as soon as
    it is due, even while the next item is awaited, so a pipe gets its answer line by line.
    With `threads=0`, everything runs on the caller's thread.
    """
    if threads == 0:
        for item in items:
            finish(work(item))
        return
    from concurrent.futures import ThreadPoolExecutor

    failed = False

    def finish_next(result: Future) -> None:
        nonlocal failed
        if not failed:
            failed = True
            finish(result.result())
            failed = False

    workers = ThreadPoolExecutor(threads)
    try:
        results = (workers.submit(work, item) for item in items)
        for _ in map_in_order(Threads(1, threads + 1), finish_next, results):
            pass
    finally:
        workers.shutdown(cancel_futures=True)
