"""`filter_files`: the rows whose documents a model finds fluent."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hashgram.documents.scoring import Transfer
from hashgram.formats.rows import Chosen, Rows, writing_rows
from hashgram.models.base import LanguageModel
from hashgram.models.results import DocumentScores, Floats
from hashgram.plots import check_picture, draw_perplexities
from hashgram.runtime.checks import real_number
from hashgram.runtime.files import STANDARD_STREAM, PathLike, refuse_overwriting

BIN_EDGES = np.logspace(0, 8, 321)


@dataclass
class FilterReport:
    rows: int = 0
    kept: int = 0
    empty: int = 0  # dropped: null or blank
    unknown: int = 0  # dropped: too many unknown words
    cutoff: float = math.inf  # the highest perplexity allowed

    def __str__(self) -> str:
        dropped = {
            f"with perplexity above {self.cutoff:.6g}": self.rows
            - self.kept
            - self.empty
            - self.unknown,
            "with too many unknown words": self.unknown,
            "empty": self.empty,
        }
        causes = ", ".join(f"{count:,} {cause}" for cause, count in dropped.items() if count)
        summary = f"kept {self.kept:,} of {self.rows:,} rows ({self.kept / max(self.rows, 1):.1%})"
        return f"{summary}; dropped {causes}" if causes else summary


class _Judge:
    """Scores rows, and keeps the report's tallies."""

    def __init__(self, model: LanguageModel, max_oov: float, threads: int | None) -> None:
        self._model, self._max_oov = model, max_oov
        self.workers, self._threads = model._share_threads(threads)
        self.report = FilterReport()
        self.histogram = np.zeros(len(BIN_EDGES) - 1, np.int64)

    def score(self, rows: Rows) -> DocumentScores:
        return self._model.score_documents(rows.documents, threads=self._threads)  # type: ignore[arg-type]

    def perplexities(self, scores: DocumentScores) -> Floats:
        """NaN for a row that cannot pass: a trained <unk> can make nonsense look fluent."""
        too_unknown = (scores.oovs > 0) & (scores.oovs >= self._max_oov * scores.tokens)
        return np.where(too_unknown & (self._max_oov < 1), np.nan, scores.perplexity)

    def tally(self, scores: DocumentScores) -> Floats:
        values = self.perplexities(scores)
        empty = int(np.count_nonzero(scores.tokens == 0))
        self.report.rows += len(values)
        self.report.empty += empty
        self.report.unknown += int(np.count_nonzero(np.isnan(values))) - empty
        inside = np.clip(values[~np.isnan(values)], BIN_EDGES[0], BIN_EDGES[-1])
        self.histogram += np.histogram(inside, BIN_EDGES)[0]
        return values


def filter_files(
    model: LanguageModel,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike = STANDARD_STREAM,
    *,
    max_perplexity: float | None = None,
    percentile: float | None = None,
    max_oov: float = 0.5,
    field: str | None = None,
    encoding: str | None = None,
    add_scores: bool = False,
    prefix: str = "",
    overwrite: bool = False,
    plot: PathLike | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> FilterReport:
    """Copy the rows that pass, unchanged and in order. A line of a text file is a row.

    Args:
        max_perplexity: Keep rows whose perplexity is at most this.
        percentile: Keep this percentage of the non-empty rows, those of lowest perplexity, and
            any that tie with the last. The inputs are read twice.
        max_oov: Drop rows in which at least this share of the tokens is unknown. 1 drops none.
        add_scores: Add the fields that `score_files` adds.
        plot: A picture file, to draw the distribution of perplexities in.
    """
    transfer = Transfer.plan(model, inputs, output, field, encoding, prefix, overwrite)
    if add_scores and transfer.format == "text":
        raise ValueError("plain text has no place for scores; name an output that ends in .jsonl")
    if plot is not None:
        check_picture(plot)
        refuse_overwriting(plot, [*transfer.inputs, *model._files])
        if os.path.realpath(plot) == os.path.realpath(output):
            raise ValueError(f"{plot} is named for both the rows and the picture")
    max_oov = real_number("max_oov", max_oov, 0, 1)
    cutoff = (
        math.inf if max_perplexity is None else real_number("max_perplexity", max_perplexity, 0)
    )
    judge = _Judge(model, max_oov, threads)

    with writing_rows(output, transfer.format, transfer.source.field) as write:
        if percentile is not None:
            share = real_number("percentile", percentile, 0, 100) / 100
            cutoff = min(
                cutoff, _find_cutoff(transfer, _Judge(model, max_oov, threads), share, progress)
            )

        def work(rows: Rows) -> tuple[DocumentScores, Chosen, bytes]:
            scores = judge.score(rows)
            chosen = np.flatnonzero(judge.perplexities(scores) <= cutoff)
            return scores, chosen, transfer.render(rows, chosen, scores if add_scores else None)

        def finish(result: tuple[DocumentScores, Chosen, bytes]) -> None:
            judge.tally(result[0])
            judge.report.kept += len(result[1])
            write(result[2])

        transfer.for_each(work, finish, judge.workers, progress)
    judge.report.cutoff = cutoff
    if plot is not None:
        draw_perplexities(plot, BIN_EDGES, judge.histogram, cutoff, str(judge.report))
    return judge.report


def _find_cutoff(transfer: Transfer, judge: _Judge, share: float, progress: bool) -> float:
    if not all(map(os.path.isfile, transfer.inputs)):
        raise ValueError("a percentile needs two passes, so it cannot read a pipe; name a file")
    parts = [np.empty(0)]
    transfer.for_each(
        judge.score, lambda scores: parts.append(judge.tally(scores)), judge.workers, progress
    )
    values = np.concatenate(parts)
    eligible = judge.report.rows - judge.report.empty - judge.report.unknown
    wanted = min(round(share * (judge.report.rows - judge.report.empty)), eligible)
    return float(np.partition(values, wanted - 1)[wanted - 1]) if wanted else 0.0
