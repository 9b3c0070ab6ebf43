"""`run_pass`: one reading of some rows, which scores them, or writes them, or does both."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hashgram.files.paths import Write
from hashgram.files.registry import TEXT, Format
from hashgram.jobs.job import Job
from hashgram.jobs.measure import Reading
from hashgram.jobs.models import ABSENT
from hashgram.jobs.rules import BAD, KEPT, Judge
from hashgram.jobs.scores import NO_MODEL, ScoreFeed, Scores
from hashgram.jobs.tally import Tally, tally_of
from hashgram.records.formats import Block
from hashgram.records.rejects import BadRecords
from hashgram.records.rows import Rows
from hashgram.runtime.lazy import Integers, np
from hashgram.runtime.threads import in_order

DROPPED = -1  # in place of a bucket's number


class Writer(NamedTuple):
    """An open output, for the rows of one bucket or for the dropped rows."""

    bucket: int
    format: Format
    write: Callable[[Block], object]

    def rows_for_it(self, verdicts: Integers) -> Integers:
        if self.bucket == DROPPED:
            return np.flatnonzero((verdicts > BAD) & (verdicts < KEPT))
        return np.flatnonzero(verdicts == KEPT + self.bucket)


class Saving(NamedTuple):
    """Where a pass that scores rows leaves its totals for later."""

    scores: Write | None
    rejects: Write


class Writing(NamedTuple):
    judge: Judge
    writers: Sequence[Writer]
    needs_histogram: bool = True


@dataclass
class PassResult:
    """What a pass found. Only `tally` is filled if the scores were stored, and only by writing."""

    tally: Tally = field(default_factory=Tally)
    good: int = 0
    bad: int = 0
    first_error: str = ""  # of a bad record
    models: set[str] = field(default_factory=set)  # the names that the rows asked for


class _BlockResult(NamedTuple):
    rows: Rows
    writes: list[tuple[Callable[[Any], object], Any]]
    tally: Tally
    picks: Integers | None  # if it was scored just now
    unreadable: list[int]  # the bad records, but for those that only name no model


def _score(job: Job, rows: Rows, reading: Reading) -> tuple[Scores, list[int]]:
    len(rows.documents)  # which finds the records that cannot be read
    unreadable = sorted(rows.faults)
    picks = job.measure.models.picks(rows)
    picks[list(rows.faults)] = NO_MODEL
    scores = job.measure.score_format.unscored(rows.count)
    scores.rows["model"] = picks
    return job.measure.score(rows, picks, scores, reading), unreadable


def run_pass(
    job: Job,
    format: Format,
    blocks: Iterator[Rows],
    scores: ScoreFeed | Saving,
    writing: Writing | None,
    threads: int,
    meter: Callable[[int], object],
) -> PassResult:
    """Take the rows' stored scores, or else score them. `format` is that of the job's output.

    With `threads=0`, all runs on the caller's thread. `meter` is told the size of each block, and
    may raise to stop the pass.
    """
    measure, names = job.measure, job.measure.models.names
    totals, bad_records = PassResult(), BadRecords()
    first = list(itertools.islice(blocks, 1))
    runs_on = measure.runs_on and any(rows.format is TEXT for rows in first)
    is_serial = measure.models.is_slow or runs_on
    reading = Reading(max(threads, 1) if is_serial else 1, job.writes_numbers(format))
    needs_scores = job.given.lenient or runs_on or not writing or writing.needs_histogram
    prints_quickly = reading.as_numbers and not needs_scores

    def with_stored(rows: Rows) -> tuple[Rows, Scores | None, Integers | None]:
        """This runs in the rows' order, as the judge of a budget needs."""
        if not isinstance(scores, ScoreFeed):
            return rows, None, None
        stored = scores.take(rows.count, rows.lines.source)
        return rows, stored, writing and writing.judge.verdicts(stored.rows)

    def work(item: tuple[Rows, Scores | None, Integers | None]) -> _BlockResult:
        rows, scored, verdicts = item
        result = _BlockResult(rows, [], Tally(), None, [])
        if scored is None and prints_quickly and (quick := measure.print_numbers(rows, reading)):
            assert writing is not None
            return _BlockResult(rows, [(writing.writers[0].write, quick[0])], quick[1], None, [])
        if scored is None:
            assert isinstance(scores, Saving)
            scored, unreadable = _score(job, rows, reading)
            result = result._replace(picks=scored.rows["model"], unreadable=unreadable)
            verdicts = writing and writing.judge.verdicts(scored.rows)
            if scores.scores:
                result.writes.append((scores.scores, measure.score_format.to_bytes(scored)))
            if rows.faults:
                result.writes.append((scores.rejects, rows.rejects()))
        job.refuse_clashes(rows)
        if writing and verdicts is not None:
            for writer in writing.writers:
                block = job.render(writer.format, rows, scored, writer.rows_for_it(verdicts))
                result.writes.append((writer.write, block))
            ratios = measure.as_ratios(scored.rows["rank"])
            result.tally.update(tally_of(scored.rows, verdicts, ratios, names))
            result.tally.update(measure.tally(scored))
        return result

    def finish(result: _BlockResult) -> None:
        rows = result.rows
        meter(rows.nbytes)
        for write, content in result.writes:
            write(content)
        totals.tally.update(result.tally)
        if result.picks is not None:
            bad_records.add(rows, result.unreadable)
            totals.good += rows.count - len(rows.faults)
            totals.bad += len(rows.faults)
            picked = np.flatnonzero(np.bincount(result.picks - NO_MODEL)[1:])
            totals.models.update(names[index] for index in picked)
            if len(rows.faults) > len(result.unreadable):
                totals.models.add(ABSENT)
            if rows.faults and not totals.first_error:
                totals.first_error = str(rows.error(*min(rows.faults.items())))

    in_order(map(with_stored, first), work, finish, 0)  # threads take longer to start than this
    if second := list(itertools.islice(blocks, 1)):
        rest = map(with_stored, itertools.chain(second, blocks))
        in_order(rest, work, finish, 0 if is_serial else threads)
    if isinstance(scores, ScoreFeed):
        scores.expect_end()
    bad_records.refuse_unreadable_files()
    return totals
