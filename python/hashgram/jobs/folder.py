"""A job whose output is a folder that mirrors its inputs. A rerun does only what is left."""

import json
import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from typing import TypeVar

from hashgram.files import storage
from hashgram.files.listing import Listing, Shard
from hashgram.files.paths import PathLike, writing
from hashgram.files.remote import is_remote
from hashgram.jobs.dispatch import run_tasks
from hashgram.jobs.job import Job, Resources, Targets
from hashgram.jobs.layout import NOTES, Layout
from hashgram.jobs.ledger import RETIRED, Ledger
from hashgram.jobs.outcome import Outcome
from hashgram.jobs.ranking import find_cutoffs
from hashgram.jobs.receipts import REJECTS, SCORES, Receipt
from hashgram.jobs.rules import Cutoffs
from hashgram.jobs.scores import Scores, read_scores
from hashgram.jobs.shard import Plan, Task
from hashgram.jobs.tally import Tally
from hashgram.runtime.cluster import connected
from hashgram.runtime.threads import map_ahead

REQUESTS_AT_ONCE = 16  # to remote storage, whose answers take longer than the work on them
LARGEST_PREFETCHED = 1 << 20  # bytes of a shard's scores

Item = TypeVar("Item")
Found = TypeVar("Found")


class FolderOutput:
    def __init__(
        self,
        job: Job,
        listing: Listing,
        targets: Targets,
        resources: Resources,
        read: list[PathLike],
    ) -> None:
        """`read` are all the files that the job reads."""
        self._job, self._targets, self._resources = job, targets, resources
        self._layout = Layout(targets, job.rules.bucket_names if job.rules else [""])
        read_paths = set(map(storage.resolved, read))
        self._layout.check(listing, read_paths, targets.side_files)
        self._shards = [
            Shard(entry._replace(path=storage.absolute(entry.path)), name)
            for entry, name in listing.shards
        ]
        self._plan = Plan(job, self._layout)
        self._ledger = Ledger(self._plan, read_paths)
        # By each shard's name:
        self._scored: dict[str, Receipt | None] = {}
        self._failures: dict[str, str] = {}
        self._worked_on: set[str] = set()
        self._tally = Tally()

    def _survey(self, look: Callable[[Item], Found], items: Iterable[Item]) -> Iterator[Found]:
        return map_ahead(look, items, REQUESTS_AT_ONCE if is_remote(self._layout.root) else 0)

    def _run(self, tasks: list[Task], verb: str) -> None:
        with closing(run_tasks(self._plan, tasks, self._resources, verb)) as results:
            for task, result in results:
                self._worked_on.add(name := task.shard.name)
                if isinstance(result, str):
                    self._failures[name] = result
                    continue
                self._scored[name], written = result
                if written is not None:
                    self._tally.update(json.loads(written.tally))

    def _scores_of(self, shard: Shard) -> Iterable[Scores]:
        key, receipt = self._layout.stem(shard.name) + SCORES, self._scored[shard.name]
        blocks = read_scores(self._layout.path(key), self._job.measure.models.names)
        return list(blocks) if receipt and receipt.files[key][0] <= LARGEST_PREFETCHED else blocks

    def _find_cutoffs(self) -> tuple[Cutoffs | None, list[float]]:
        """Scores every shard if the rules need that. The cutoffs are None if some have failed."""
        rules, shards = self._job.rules, self._shards
        if rules is None or not rules.need_every_score:
            return Cutoffs({}), [math.inf] * len(shards)
        self._run(
            [Task(each, None, None) for each in shards if not self._scored[each.name]], "scoring"
        )
        if self._failures:
            return None, [math.inf] * len(shards)
        names = self._job.measure.models.names
        return find_cutoffs(
            rules, names, lambda: self._survey(self._scores_of, shards), len(shards)
        )

    def _clear_stale(self, tasks: list[Task]) -> list[Task]:
        """Returns the tasks that are left to do.

        All stale outputs go before any is written, so the folder never holds rows of two jobs.
        """

        def current(task: Task) -> Receipt | None:
            cutoffs = None if task.cutoffs is None else task.cutoffs_recipe
            return self._ledger.current_outputs(task.shard, task.scored, cutoffs)

        if moved := self._ledger.retire_others(self._shards):
            place = self._layout.path(RETIRED)
            message = f"moved {moved:,} stale outputs of files that are no longer inputs to {place}"
            warnings.warn(message, stacklevel=2)
        left = []
        for task, written in zip(tasks, self._survey(current, tasks), strict=True):
            if task.cutoffs is not None and written is not None:
                self._tally.update(json.loads(written.tally))
            elif task.cutoffs is not None:
                if self._job.rules is None:  # its scores were only in its output
                    self._ledger.forget_scores(task.shard)
                    task = task._replace(scored=None)
                    self._scored[task.shard.name] = None
                left.append(task)
        return left

    def _gather_rejects(self) -> int:
        receipts = [each for each in self._scored.values() if each and each.bad]
        if self._targets.skip_bad is not None:
            with writing(self._targets.skip_bad) as write:
                for each in receipts:
                    storage.copy_into(
                        self._layout.path(self._layout.stem(each.name) + REJECTS), write
                    )
        return sum(each.bad for each in receipts)

    def run(self) -> Outcome:
        shards, models = self._shards, self._job.measure.models
        list(self._survey(self._ledger.refuse_others_files, shards))
        models.meter(lambda total: None)(sum(shard.entry.size for shard in shards))
        if models.field is None:  # found once, before the threads would each ask for it
            models.identity(models.names[0])
        with ExitStack() as stack:
            if (client := self._resources.client) is not None:
                client = stack.enter_context(connected(client))
                self._resources = self._resources._replace(client=client)
            storage.make_folder(self._layout.path(NOTES))
            receipts = self._survey(self._ledger.current_scores, shards)
            self._scored = {each.name: found for each, found in zip(shards, receipts, strict=True)}
            cutoffs, ties = self._find_cutoffs()
            tasks = [
                Task(shard, self._scored[shard.name], cutoffs, tied)
                for shard, tied in zip(shards, ties, strict=True)
            ]
            self._run(
                self._clear_stale(tasks), "writing" if self._job.needs_every_score else "scoring"
            )
        return Outcome(
            self._tally,
            cutoffs or Cutoffs({}),
            self._gather_rejects(),
            shards=len(shards),
            skipped=len(shards) - len(self._worked_on),
            failures=dict(sorted(self._failures.items())),
            withheld=cutoffs is None,
        )
