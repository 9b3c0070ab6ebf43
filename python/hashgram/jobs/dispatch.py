"""Running shards side by side, on threads or on a cluster. One that fails stops no other."""

import functools
import threading
from collections.abc import Callable, Generator, Iterator
from typing import Any

from hashgram.files.paths import describe_error, display_name
from hashgram.files.storage import at
from hashgram.jobs.request import Request
from hashgram.jobs.shard import Order, Plan, Result, process_shard
from hashgram.runtime import cluster
from hashgram.runtime.progress import progress_bar, running_total
from hashgram.runtime.threads import as_finished

TINY_BYTES = 4096


class _Stopped(BaseException):
    """Ends the work on a shard when the job is interrupted."""


def _failure(order: Order, error: BaseException) -> str:
    path, text = display_name(order.shard.entry.path), describe_error(error)
    return text if text.startswith(path) else f"{path}: {text}"


def _attempt(plan: Plan, order: Order, *more: Any) -> Result | str:
    try:
        return process_shard(plan, order, *more)
    except Exception as error:
        return _failure(order, error)


def _share_threads(plan: Plan, orders: list[Order], request: Request) -> tuple[int, int]:
    """How many shards are worked on at once, and the threads of each. 0 is the caller's thread."""
    if plan.job.measure.models.is_slow:
        return 0, request.threads
    within = request.threads // len(orders)  # with few shards, each has several threads
    paths = [plan.layout.root, *(order.shard.entry.path for order in orders)]
    # Tiny local shards are mostly Python's work, for which more threads would only compete.
    if orders[0].shard.entry.size <= TINY_BYTES and all(at(path).is_local for path in paths):
        return min(request.threads + request.has_all_cores, 2), 0
    # With spare shards, no core idles while one waits for storage.
    spare = (request.threads + 1) // 2 if request.has_all_cores else 0
    return request.threads + spare, within if within > 1 else 0


def _on_threads(
    plan: Plan, orders: list[Order], request: Request, advance: Callable[[int], object]
) -> Iterator[tuple[Order, Result | str]]:
    side_by_side, each = _share_threads(plan, orders, request)
    stop, lock = threading.Event(), threading.Lock()

    def work(order: Order) -> Result | str:
        left = order.shard.entry.size

        def meter(size: int) -> None:
            nonlocal left
            if stop.is_set():
                raise _Stopped
            if size := min(size, left):
                left -= size
                with lock:
                    advance(size)

        result = _attempt(plan, order, each, meter)
        meter(left)
        return result

    return as_finished(orders, work, side_by_side, stop)


def carry_out(
    plan: Plan, orders: list[Order], request: Request, client: Any
) -> Generator[tuple[Order, Result | str], None, None]:
    """Each order's result, or why it failed. The largest shards start first."""
    if not orders:
        return
    orders = sorted(orders, key=lambda order: -order.shard.entry.size)
    verb = "writing" if all(order.scored for order in orders) else "scoring"
    size = sum(order.shard.entry.size for order in orders)
    with progress_bar(request.progress, f"{verb} {len(orders):,} shards", size, "B") as report:
        advance = running_total(report)
        if client is None:
            yield from _on_threads(plan, orders, request, advance)
            return
        work = functools.partial(_attempt, plan)
        for order, result in cluster.as_finished(client, work, orders, _failure):
            advance(order.shard.entry.size)
            yield order, result
