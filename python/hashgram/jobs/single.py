"""A job whose rows all go to one file, or to standard output. It succeeds or fails as a whole."""

import functools
import itertools
import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from hashgram.files import storage
from hashgram.files.drafts import let_others_read, shared_folder
from hashgram.files.listing import Listing
from hashgram.files.outputs import plan_output
from hashgram.files.paths import PathLike, Write, can_be_reread, writing
from hashgram.files.registry import JSONL, PARQUET, TEXT
from hashgram.files.remote import is_remote
from hashgram.files.storage import require_shared
from hashgram.jobs.inputs import Inputs
from hashgram.jobs.job import Job, Outlet, Pass, Resources, Targets, for_each
from hashgram.jobs.models import ONLY
from hashgram.jobs.outcome import Outcome
from hashgram.jobs.rules import KEPT, Cutoffs, Judge
from hashgram.jobs.scores import ScoreFeed, Scores, read_scores
from hashgram.jobs.tally import Tally, key
from hashgram.jobs.transfer import Transfer
from hashgram.models.scoring import scores_as_text
from hashgram.records.formats import WRITABLE_FORMATS
from hashgram.records.rows import Rows
from hashgram.runtime.progress import progress_bar


def _store_scores(
    job: Job,
    transfer: Transfer,
    folder: str,
    blocks: Iterator[Rows],
    threads: tuple[int, int] = (0, 1),
    meter: Callable[[int], object] = lambda size: None,
) -> tuple[str, int]:
    """Returns a new file of scores, and the number of bad records in the file beside it."""
    require_shared(folder)
    path, scoring = os.path.join(folder, os.urandom(16).hex()), Pass(job, transfer)
    with open(path, "wb") as scores, open(f"{path}.rejects", "wb") as rejects:
        scoring.keep_scores, scoring.keep_rejects = scores.write, rejects.write
        scoring.meter = meter
        scoring.run(blocks, *threads)
    for file in (scores, rejects):
        let_others_read(file.name)
    return path, scoring.bad


class SingleOutput:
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
        self._inputs = Inputs(listing, job.given)
        self._threads = job.share_threads(resources.threads)
        usual = JSONL if self._inputs.format is PARQUET else self._inputs.format
        formats = [usual, *(each for each in WRITABLE_FORMATS if each is not TEXT)]
        self._outputs: list[tuple[int | None, Transfer, PathLike]] = []
        for bucket, path in [(0, targets.output), (None, targets.dropped)]:
            if path is not None:
                others = [*targets.side_files, *(each[2] for each in self._outputs)]
                format = plan_output(path, formats, inputs=read, outputs=others)
                self._outputs.append((bucket, job.transfer(format), path))
        self._transfer = self._outputs[0][1]

    @contextmanager
    def _metering(self, label: str) -> Iterator[Callable[[int], object]]:
        models = self._job.measure.models
        models.meter(lambda total: None)(self._inputs.stored_bytes)  # before any row is written
        with progress_bar(self._resources.progress, label, self._inputs.text_bytes, "B") as report:
            yield models.meter(report)

    def _score_lines(self, write: Write) -> Tally:
        """Plain text to numbers, and nothing more. This way does not wait for numpy's import."""
        model, tally = self._job.measure.models.get(ONLY), Tally()

        def finish(result: tuple[Rows, bytes]) -> None:
            meter(result[0].nbytes)
            write(result[1])
            tally[key("rows", KEPT, ONLY)] += result[0].count

        def work(rows: Rows) -> tuple[Rows, bytes]:
            return rows, scores_as_text(model, rows.documents, self._threads[1])

        with self._metering("scoring") as meter:
            for_each(self._inputs.blocks(), work, finish, self._threads[0])
        return tally

    def _score_on_cluster(
        self, store: Callable[[Iterator[Rows]], tuple[str, int]]
    ) -> Iterator[tuple[str, int]]:
        from hashgram.corpus.parts import FilePart, divide
        from hashgram.corpus.reading import Corpus
        from hashgram.runtime.cluster import connected, map_in_order, worker_threads

        paths, given = self._inputs.paths, self._job.given
        with connected(self._resources.client) as cluster:
            runs_on = self._job.measure.carry_state and self._inputs.format is TEXT
            # A part does not know its first line, nor the text before it.
            if given.lenient or runs_on or any(map(is_remote, paths)):
                parts = [FilePart(storage.absolute(path), given) for path in paths]
            else:
                parts = divide(Corpus(given, paths), worker_threads(cluster))
            yield from map_in_order(
                cluster, functools.partial(FilePart.read, use=store, whole=True), parts
            )

    def _score_all(self, stack: ExitStack) -> list[tuple[str, int]]:
        import tempfile

        if not all(map(can_be_reread, self._inputs.paths)):
            need = "a percentile or a budget" if self._job.needs_every_score else "a cluster"
            raise ValueError(f"{need} needs two passes, so it cannot read a pipe; name a file")
        parent = os.path.abspath(self._resources.spill or tempfile.gettempdir())
        folder = stack.enter_context(shared_folder(parent))
        store = functools.partial(_store_scores, self._job, self._transfer, folder)
        with self._metering("scoring") as meter:
            if self._resources.client is None:
                return [store(self._inputs.blocks(), self._threads, meter)]
            return list(self._score_on_cluster(store))

    def _use_stored_scores(self, final: Pass, stack: ExitStack) -> tuple[Cutoffs, float]:
        """Score everything for the final pass. Returns what its judge needs."""
        files, names = self._score_all(stack), self._job.measure.models.names
        for path, bad in files:
            final.bad += bad
            if bad and final.keep_rejects:
                storage.copy_into(f"{path}.rejects", final.keep_rejects)

        def stored() -> Iterator[Scores]:
            return itertools.chain.from_iterable(read_scores(path, names) for path, _ in files)

        final.stored = ScoreFeed(stored())
        if self._job.rules is None or not self._job.needs_every_score:
            return Cutoffs({}), math.inf
        from hashgram.jobs.ranking import find_cutoffs

        cutoffs, [ties] = find_cutoffs(self._job.rules, names, lambda: [stored()], 1)
        return cutoffs, ties

    def run(self) -> Outcome:
        job, targets, final = self._job, self._targets, Pass(self._job, self._transfer)
        scores_first = job.needs_every_score or self._resources.client is not None
        cutoffs, ties = Cutoffs({}), math.inf
        with ExitStack() as stack:
            final.outlets = [
                Outlet(bucket, transfer, stack.enter_context(transfer.writing(path)))
                for bucket, transfer, path in self._outputs
            ]
            is_plain = job.rules is None and job.measure.models.field is None and not scores_first
            needs_more = targets.skip_bad or targets.plot or job.measure.carry_state
            if is_plain and self._transfer.is_text and not needs_more:
                return Outcome(self._score_lines(final.outlets[0].write), cutoffs)
            if targets.skip_bad is not None:
                final.keep_rejects = stack.enter_context(writing(targets.skip_bad))
            if scores_first:
                cutoffs, ties = self._use_stored_scores(final, stack)
            final.judge = Judge(job.rules, cutoffs, job.measure.models.names, ties)
            with self._metering("writing" if scores_first else "scoring") as final.meter:
                final.run(self._inputs.blocks(), *self._threads)
            for entry in self._inputs.entries if scores_first else ():
                storage.require_unchanged(entry)
        return Outcome(final.tally, cutoffs, final.bad)
