"""Running shards side by side, on threads or on a cluster. One that fails stops no other."""

import functools
import threading
from collections.abc import Callable, Generator, Iterator
from typing import Any

from hashgram.files.remote import is_remote
from hashgram.jobs.job import Resources
from hashgram.jobs.receipts import Receipt
from hashgram.jobs.shard import Plan, Task, process_shard
from hashgram.runtime import cluster
from hashgram.runtime.progress import progress_bar, running_total
from hashgram.runtime.threads import as_finished

TINY_BYTES = 4096

Result = tuple[Receipt, Receipt | None] | str  # a shard's receipts, or why it failed


class _Stopped(BaseException):
    """Ends the work on a shard when the job is interrupted."""


def _failure(task: Task, error: BaseException) -> str:
    path, text = task.shard.entry.path, str(error) or type(error).__name__
    if isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}"
    return text if text.startswith(path) else f"{path}: {text}"


def _attempt(plan: Plan, task: Task, *more: Any) -> Result:
    try:
        return process_shard(plan, task, *more)
    except (OSError, ValueError, MemoryError) as error:
        return _failure(task, error)


def _on_threads(
    plan: Plan, tasks: list[Task], resources: Resources, advance: Callable[[int], object]
) -> Iterator[tuple[Task, Result]]:
    side_by_side, scoring = plan.job.share_threads(resources.threads)
    within = side_by_side // len(tasks)  # with few shards, each has several threads
    each = within if within > 1 else 0, scoring
    if side_by_side:
        side_by_side += resources.spare_threads
    # Tiny local shards are mostly Python's work, for which more threads would only compete.
    if not any(
        task.shard.entry.size > TINY_BYTES or is_remote(task.shard.entry.path) for task in tasks
    ) and not is_remote(plan.layout.root):
        side_by_side = min(side_by_side, 2)
    stop, lock = threading.Event(), threading.Lock()

    def work(task: Task) -> Result:
        left = task.shard.entry.size

        def meter(size: int) -> None:
            nonlocal left
            if stop.is_set():
                raise _Stopped
            if size := min(size, left):
                left -= size
                with lock:
                    advance(size)

        result = _attempt(plan, task, each, meter)
        meter(left)
        return result

    return as_finished(tasks, work, side_by_side, stop)


def run_tasks(
    plan: Plan, tasks: list[Task], resources: Resources, verb: str
) -> Generator[tuple[Task, Result], None, None]:
    """The results, as they come. The largest shards start first, so that none is left for last."""
    if not tasks:
        return
    tasks = sorted(tasks, key=lambda task: -task.shard.entry.size)
    size = sum(task.shard.entry.size for task in tasks)
    with progress_bar(resources.progress, f"{verb} {len(tasks):,} shards", size, "B") as report:
        advance = running_total(report)
        if resources.client is None:
            yield from _on_threads(plan, tasks, resources, advance)
            return
        work = functools.partial(_attempt, plan)
        for task, result in cluster.as_finished(resources.client, work, tasks, _failure):
            advance(task.shard.entry.size)
            yield task, result
