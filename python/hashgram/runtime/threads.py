"""Running work on several threads while keeping its results in order."""

import contextlib
import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from hashgram.runtime.checks import whole_number
from hashgram.runtime.limits import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 1024
PATIENCE = 0.5  # seconds to wait for threads that were told to stop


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
    if not (first := list(itertools.islice(rest := iter(items), 1))):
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
        for item in itertools.chain(first, rest):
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


def as_finished(
    items: Sequence[Item], work: Callable[[Item], Result], threads: int, stop: threading.Event
) -> Iterator[tuple[Item, Result]]:
    """Each item with `work(item)`, as they finish. With `threads=0`, on the caller's thread.

    `stop` is set when no more results are wanted, and long work should watch for that.
    """
    if threads == 0:
        yield from ((item, work(item)) for item in items)
        return
    import queue

    waiting = deque(items)
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def serve() -> None:
        while not stop.is_set():
            try:
                item = waiting.popleft()
            except IndexError:
                return
            try:
                finished.put((item, work(item)))
            except BaseException as error:
                finished.put(error)
                return

    def next_finished() -> Any:
        # An endless wait would miss a Ctrl-C that comes just before it, or to another thread.
        while True:
            with contextlib.suppress(queue.Empty):
                return finished.get(timeout=0.1)

    workers = [threading.Thread(target=serve, daemon=True) for _ in items[:threads]]
    try:
        for worker in workers:
            worker.start()
        for _ in items:
            if isinstance(result := next_finished(), BaseException):
                raise result
            yield result
    finally:
        stop.set()
        deadline = time.monotonic() + PATIENCE
        for worker in filter(threading.Thread.is_alive, workers):
            worker.join(max(deadline - time.monotonic(), 0))
