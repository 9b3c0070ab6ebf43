"""Running work on several threads while keeping its results in order."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

from hashgram.runtime.checks import whole_number
from hashgram.runtime.limits import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 1024


def thread_count(threads: int | None) -> int:
    """The given number of threads or, for None, every core that the process may use."""
    return usable_cores() if threads is None else whole_number("threads", threads, 1, MAX_THREADS)


def in_order(
    items: Iterable[Item],
    work: Callable[[Item], Result],
    finish: Callable[[Result], object],
    threads: int,
) -> None:
    """Call `finish(work(item))` for each item: `work` on many threads, `finish` in order.

    `items` is read on the caller's thread, only a little ahead. A result is finished as soon as
    it is due, even while the next item is awaited, so a pipe gets its answer line by line.
    With `threads=0`, everything runs on the caller's thread.
    """
    if threads == 0:
        for item in items:
            finish(work(item))
        return
    from concurrent.futures import Future, ThreadPoolExecutor, wait

    failed = False

    def finish_next(result: Future[Result]) -> None:
        nonlocal failed
        if not failed:
            failed = True
            finish(result.result())
            failed = False

    pending: deque[Future[None]] = deque()
    workers, finisher = ThreadPoolExecutor(threads), ThreadPoolExecutor(1)
    try:
        for item in items:
            pending.append(finisher.submit(finish_next, workers.submit(work, item)))
            while pending and (len(pending) > threads + 1 or pending[0].done()):
                pending[0].result()
                pending.popleft()
        for future in pending:
            future.result()
    finally:
        workers.shutdown(wait=False, cancel_futures=True)
        finisher.shutdown(wait=False, cancel_futures=True)
        # The wait is bounded, since `finish` may be writing to a pipe that nobody reads.
        wait([future for future in pending if not future.cancelled()], timeout=0.3)
        workers.shutdown()
