"""Running shards side by side, on threads or on a cluster. One that fails stops no other."""

import functools
import threading
from collections.abc import Callable, Generator
from contextlib import ExitStack
from typing import Any

from hashgram.files.paths import describe_error, display_name
from hashgram.files.storage import at
from hashgram.jobs.folder.plan import FolderPlan
from hashgram.jobs.folder.shard import Assignment, ShardResult, process_shard
from hashgram.jobs.request import Request
from hashgram.runtime.cluster import Cluster
from hashgram.runtime.executors import as_finished
from hashgram.runtime.progress import progress_bar, running_total
from hashgram.runtime.threads import Threads

TINY_BYTES = 4096


class _Watch:
    """Adds up how far the shards have been read, and ends their work if the job is interrupted."""

    def __init__(self, report: Callable[[int], object]) -> None:
        self._add, self._lock, self.stop = (
            running_total(report),
            threading.Lock(),
            threading.Event(),
        )
        self._read: dict[str, int] = {}

    def advance(self, assignment: Assignment, size: int) -> None:
        if self.stop.is_set():
            raise InterruptedError
        with self._lock:
            before = self._read.get(name := assignment.shard.name, 0)
            self._read[name] = min(before + size, assignment.shard.entry.size)
            self._add(self._read[name] - before)


def _failure(assignment: Assignment, error: BaseException) -> str:
    path, text = display_name(assignment.shard.entry.path), describe_error(error)
    return text if text.startswith(path) else f"{path}: {text}"


def _attempt(plan: FolderPlan, assignment: Assignment, *more: Any) -> ShardResult | str:
    try:
        return process_shard(plan, assignment, *more)
    except Exception as error:
        return _failure(assignment, error)


def _share_threads(
    plan: FolderPlan, assignments: list[Assignment], request: Request
) -> tuple[int, int]:
    """How many shards are worked on at once, and the threads of each. 0 is the caller's thread."""
    if plan.job.measure.models.is_slow:
        return 0, request.threads
    within = request.threads // len(assignments)  # with few shards, each has several threads
    paths = [plan.paths.root, *(assignment.shard.entry.path for assignment in assignments)]
    # Tiny local shards are mostly Python's work, for which more threads would only compete.
    if assignments[0].shard.entry.size <= TINY_BYTES and all(at(path).is_local for path in paths):
        return min(request.threads + request.has_all_cores, 2), 0
    # With spare shards, no core idles while one waits for storage.
    spare = (request.threads + 1) // 2 if request.has_all_cores else 0
    return request.threads + spare, within if within > 1 else 0


def carry_out(
    plan: FolderPlan, assignments: list[Assignment], request: Request, client: Any
) -> Generator[tuple[Assignment, ShardResult | str], None, None]:
    """Each assignment's result, or why it failed. The largest shards start first."""
    if not assignments:
        return
    assignments = sorted(assignments, key=lambda assignment: -assignment.shard.entry.size)
    verb = "writing" if all(assignment.scored for assignment in assignments) else "scoring"
    size = sum(assignment.shard.entry.size for assignment in assignments)
    with ExitStack() as stack:
        bar = progress_bar(request.progress, f"{verb} {len(assignments):,} shards", size, "B")
        watch = _Watch(stack.enter_context(bar))
        if client is None:
            side_by_side, each = _share_threads(plan, assignments, request)

            def work(assignment: Assignment) -> ShardResult | str:
                return _attempt(
                    plan, assignment, each, functools.partial(watch.advance, assignment)
                )

            results = as_finished(Threads(side_by_side, 4 * side_by_side), work, assignments)
        else:
            cluster = Cluster(client, is_large=True)
            results = as_finished(cluster, functools.partial(_attempt, plan), assignments)
        stack.callback(results.close)
        stack.callback(watch.stop.set)
        for assignment, future in results:
            watch.advance(assignment, assignment.shard.entry.size)
            error = future.exception()  # as when a shard kills worker after worker
            yield assignment, _failure(assignment, error) if error else future.result()
