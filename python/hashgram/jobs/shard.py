"""`process_shard`: all the work on one shard, on a thread or on a cluster's worker."""

import json
import math
import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from hashgram.files import storage
from hashgram.files.listing import Shard
from hashgram.files.paths import Write
from hashgram.files.registry import JSONL, TEXT
from hashgram.files.storage import require_shared
from hashgram.jobs.job import Job, Outlet, Pass
from hashgram.jobs.layout import NOTES, Layout
from hashgram.jobs.receipts import (
    REJECTS,
    SCORED,
    SCORES,
    WRITTEN,
    Receipt,
    fingerprint,
    recipe_of,
    save_receipts,
)
from hashgram.jobs.rules import Cutoffs, Judge
from hashgram.jobs.scores import ScoreFeed, read_scores
from hashgram.records.reading import open_rows, stored_chunks


class Plan:
    """What the shards of a job have in common."""

    def __init__(self, job: Job, layout: Layout) -> None:
        self.job, self.layout, given = job, layout, job.given
        # Whether bad records are skipped is left out: it matters only to a shard that has some.
        reading = [given.encoding, job.field, given.input_format]
        self.scoring_recipe = recipe_of(job.measure.settings, reading)
        self.writing_recipe = recipe_of(
            self.scoring_recipe,
            job.rules,
            job.added,
            job.overwrite and bool(job.added),
            list(layout.folders.values()),
        )


class Task(NamedTuple):
    shard: Shard
    scored: Receipt | None  # if its scores are stored
    cutoffs: Cutoffs | None  # None if it is only to be scored
    ties: float = math.inf

    @property
    def cutoffs_recipe(self) -> str:
        return recipe_of(self.cutoffs, self.ties)


def _opened_on_demand(path: str, stack: ExitStack) -> Write:
    opened: list[Write] = []

    def write(content: bytes | memoryview) -> None:
        if not opened:
            opened.append(stack.enter_context(storage.writing_in_place(path)).write)
        opened[0](content)

    return write


def process_shard(
    plan: Plan,
    task: Task,
    threads: tuple[int, int] = (0, 1),
    meter: Callable[[int], object] = lambda size: None,
) -> tuple[Receipt, Receipt | None]:
    """Score a shard unless its scores are stored, and write its rows if the cutoffs are known.

    Returns its receipts, for the scores and for the rows. It can be run again after a kill.
    `meter` is told how many more of the file's bytes have been read. It may raise, to stop.
    """
    job, layout, (entry, name) = plan.job, plan.layout, task.shard
    stem, models = layout.stem(name), job.measure.models
    require_shared(layout.path(NOTES))
    digest = task.scored.digest if task.scored else storage.digest_of(entry, lambda _: meter(0))
    outputs = layout.outputs(name)
    claim = Receipt(
        name, entry.path, entry.version, digest, {}, plan.writing_recipe, dict.fromkeys(outputs)
    )

    with ExitStack() as stack:
        chunks = stored_chunks(entry.path, meter)
        stack.callback(chunks.close)
        format, blocks = open_rows(entry.path, job.given, whole=True, chunks=chunks)
        transfer = job.transfer(format or (JSONL if job.added else TEXT))  # None if it is empty
        work = Pass(job, transfer)
        work.meter = lambda size: meter(0)
        if task.scored:
            work.stored = ScoreFeed(read_scores(layout.path(stem + SCORES), models.names))
        else:
            work.keep_rejects = _opened_on_demand(layout.path(stem + REJECTS), stack)
            if job.rules is not None:  # so that other rules can be tried without scoring again
                scores = storage.writing_in_place(layout.path(stem + SCORES))
                work.keep_scores = stack.enter_context(scores).write
        if task.cutoffs is not None:
            save_receipts(layout.path(stem + WRITTEN), claim)
            work.judge = Judge(job.rules, task.cutoffs, models.names, task.ties)
            paths = list(map(layout.path, outputs))
            for path in paths:
                storage.make_folder(os.path.dirname(path))
            work.outlets = [
                Outlet(bucket, transfer, stack.enter_context(transfer.writing(path)))
                for bucket, path in zip(layout.folders, paths, strict=True)
            ]
        work.run(blocks, *threads)
        storage.require_unchanged(entry)

    def fingerprints(keys: list[str]) -> dict[str, object]:
        return {key: fingerprint(layout.path(key)) for key in keys}

    if (scored := task.scored) is None:
        kept = [stem + SCORES] * (job.rules is not None) + [stem + REJECTS] * bool(work.bad)
        scored = claim._replace(
            models={each: models.identity(each) for each in sorted(work.models_used)},
            recipe=plan.scoring_recipe,
            files=fingerprints(kept),
            bad=work.bad,
        )
        save_receipts(layout.path(stem + SCORED), scored)
    if task.cutoffs is None:
        return scored, None
    written = claim._replace(
        models=scored.models,
        files=fingerprints(outputs),
        cutoffs=task.cutoffs_recipe,
        tally=json.dumps(work.tally, sort_keys=True, separators=(",", ":")),
    )
    save_receipts(layout.path(stem + WRITTEN), claim, written)
    return scored, written
