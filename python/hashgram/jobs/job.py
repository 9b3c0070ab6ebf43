"""`Job`: what is done to each block of rows, wherever it comes from and wherever it runs."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from hashgram import _core
from hashgram.files.paths import PathLike, Write
from hashgram.files.registry import DEFAULT_FIELD, TEXT, Format
from hashgram.jobs.measures import Measure
from hashgram.jobs.models import ONLY
from hashgram.jobs.rules import BAD, KEPT, Judge, Rules
from hashgram.jobs.scores import ScoreFeed, Scores
from hashgram.jobs.tally import Tally, tally_of
from hashgram.jobs.transfer import Transfer
from hashgram.models.interface import State
from hashgram.models.scoring import running_state
from hashgram.records.formats import Block, output_format
from hashgram.records.reading import CorpusFormat
from hashgram.records.rows import Rows
from hashgram.runtime.lazy import Integers, np
from hashgram.runtime.threads import in_order


class Targets(NamedTuple):
    """Where a job's results go."""

    output: PathLike
    dropped: PathLike | None
    skip_bad: PathLike | None
    report: PathLike | None
    plot: PathLike | None

    @property
    def side_files(self) -> list[PathLike]:
        return [path for path in (self.skip_bad, self.report, self.plot) if path is not None]


class Resources(NamedTuple):
    """How a job runs. None of it changes a result."""

    threads: int
    spare_threads: int  # further shards to work on, so that no core idles while one waits for I/O
    client: Any
    spill: PathLike | None
    progress: bool


class Outlet(NamedTuple):
    """An open output for the rows of one bucket or, if `bucket` is None, for the dropped rows."""

    bucket: int | None
    transfer: Transfer
    write: Write

    def rows_for_it(self, verdicts: Integers) -> Integers:
        if self.bucket is None:
            return np.flatnonzero((verdicts > BAD) & (verdicts < KEPT))
        return np.flatnonzero(verdicts == KEPT + self.bucket)


class Job:
    """All the options that decide a result. It is pickled once for a cluster."""

    def __init__(
        self,
        measure: Measure,
        rules: Rules | None,
        given: CorpusFormat,
        *,
        adds_scores: bool,
        prefix: str,
        overwrite: bool,
    ) -> None:
        """Without `rules`, every row is written."""
        self.measure, self.rules, self.given = measure, rules, given
        self.added = [prefix + name for name in measure.fields] if adds_scores else []
        self.field, self.overwrite = given.field or DEFAULT_FIELD, bool(overwrite)
        if self.field in self.added or self.field.partition(".")[0] in self.added:
            raise ValueError(f"the scores would replace the text in {self.field!r}; give a prefix")

    @property
    def needs_every_score(self) -> bool:
        return self.rules is not None and self.rules.need_every_score

    def transfer(self, format: Format) -> Transfer:
        if format is TEXT and self.added and (self.rules is not None or self.measure.by_line):
            raise ValueError(
                "plain text has no place for scores; name an output that ends in .jsonl"
            )
        return Transfer(output_format(format).name, self.field, self.added, self.overwrite)

    def share_threads(self, threads: int) -> tuple[int, int]:
        """As `scoring.share_threads`."""
        return (0, threads) if self.measure.models.score_on_calling_thread else (threads, 1)

    def render(self, outlet: Outlet, rows: Rows, scores: Scores, verdicts: Integers) -> Block:
        if outlet.transfer.is_text and self.rules is None:
            # A number for each line: a blank one is an empty sentence, and a bad one has NaN.
            blank = (scores.rows["tokens"] == 0) & (verdicts != BAD)
            empty = self.measure.models.get(ONLY).score("") if blank.any() else 0.0
            return _core.format_lines(np.where(blank, empty, scores.rows["log10"]))
        columns = self.measure.columns(scores) if self.added else {}
        return outlet.transfer.render(rows, outlet.rows_for_it(verdicts), columns)


def for_each(
    blocks: Iterator[Any], work: Callable[[Any], Any], finish: Callable[[Any], object], workers: int
) -> None:
    """`in_order`, without threads for the first block: they take longer to start than it does."""
    in_order(itertools.islice(blocks, 1), work, finish, 0)
    if (second := next(blocks, None)) is not None:
        in_order(itertools.chain([second], blocks), work, finish, workers)


class Pass:
    """One reading of some rows. It scores them or takes stored scores, and it may write them.

    A caller sets the attributes that it needs, and calls `run`.
    """

    def __init__(self, job: Job, transfer: Transfer) -> None:
        self.job, self._transfer = job, transfer
        self.stored: ScoreFeed | None = None
        self.keep_scores: Write | None = None
        self.keep_rejects: Write | None = None
        self.judge: Judge | None = None
        self.outlets: Sequence[Outlet] = ()
        self.meter: Callable[[int], object] = lambda size: None
        # The results:
        self.tally, self.bad = Tally(), 0
        self.models_used: set[str] = set()
        self._running: State | None = None

    def _runs_on(self, rows: Rows) -> bool:
        """Whether these are lines of a file that is read as one running text."""
        measure = self.job.measure
        return measure.carry_state and rows.format_name == TEXT.name and not measure.models.field

    def _score(self, rows: Rows, threads: int) -> Scores:
        measure = self.job.measure
        if self._runs_on(rows) and rows.lines.first == 1:
            self._running = running_state(measure.models.get(ONLY))
        return measure.score(rows, threads, self.models_used, self._running)

    def _verdicts(self, scores: Scores) -> Integers | None:
        return self.judge.verdicts(scores.rows) if self.judge else None

    def _with_stored(self, rows: Rows) -> tuple[Rows, Scores | None, Integers | None]:
        """This runs in the rows' order, as the judge of a budget needs."""
        if self.stored is None:
            return rows, None, None
        scores = self.stored.take(rows.count, rows.lines.source)
        return rows, scores, self._verdicts(scores)

    def run(self, blocks: Iterator[Rows], workers: int, threads: int) -> None:
        """The blocks are taken on `workers` threads, and each is scored on `threads`."""
        measure, names = self.job.measure, self.job.measure.models.names
        if measure.carry_state and self.stored is None:
            first = list(itertools.islice(blocks, 1))
            blocks = itertools.chain(first, blocks)
            if any(map(self._runs_on, first)):
                workers, threads = 0, max(workers, threads)

        def work(item: tuple[Rows, Scores | None, Integers | None]) -> Any:
            rows, scores, verdicts = item
            writes: list[tuple[Write, bytes]] = []
            bad, tally = 0, Tally()
            if scores is None:
                scores = self._score(rows, threads)
                verdicts, bad = self._verdicts(scores), len(rows.faults)
                if self.keep_scores:
                    writes.append((self.keep_scores, scores.to_bytes(names)))
                if self.keep_rejects and bad:
                    writes.append((self.keep_rejects, rows.rejects()))
            self._transfer.refuse_clashes(rows)
            if verdicts is not None:
                for outlet in self.outlets:
                    writes.append((outlet.write, self.job.render(outlet, rows, scores, verdicts)))
                ratios = measure.as_ratios(scores.rows["rank"])
                tally = tally_of(scores.rows, verdicts, ratios, names)
            return writes, bad, tally, rows.nbytes

        def finish(result: Any) -> None:
            writes, bad, tally, size = result
            self.meter(size)
            for write, content in writes:
                write(content)
            self.bad += bad
            self.tally.update(tally)

        for_each(map(self._with_stored, blocks), work, finish, workers)
        if self.stored is not None:
            self.stored.expect_end()
