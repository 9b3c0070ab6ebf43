"""`filter_files`: the rows whose documents a model finds fluent."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hashgram.documents.transfer import Inputs, Transfer
from hashgram.formats.outputs import plan_output
from hashgram.formats.reading import CorpusFormat
from hashgram.formats.registry import PICTURE
from hashgram.formats.rows import Rows
from hashgram.models.base import LanguageModel
from hashgram.models.results import DocumentScores
from hashgram.plots import draw_perplexities
from hashgram.runtime.checks import real_number
from hashgram.runtime.files import STANDARD_STREAM, PathLike, is_ordinary_file
from hashgram.runtime.lazy import Floats, Integers

BIN_EDGES = np.logspace(0, 8, 321)


@dataclass
class FilterReport:
    """How many rows a filter read and kept, and why it dropped the others."""

    rows: int = 0
    kept: int = 0
    empty: int = 0  # dropped for being null or blank
    unknown: int = 0  # dropped for having too many unknown words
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


def _histogram(perplexities: Floats) -> Integers:
    inside = np.clip(perplexities[~np.isnan(perplexities)], BIN_EDGES[0], BIN_EDGES[-1])
    return np.histogram(inside, BIN_EDGES)[0]


class _Judge:
    """Scores rows, and finds those that have too many unknown words."""

    def __init__(self, model: LanguageModel, max_oov: float, threads: int | None) -> None:
        self.model, self._max_oov = model, real_number("max_oov", max_oov, 0, 1)
        self.workers, self._threads = model.share_threads(threads)

    def score(self, rows: Rows) -> DocumentScores:
        return self.model.score_documents(rows.documents, cap_unknown=True, threads=self._threads)

    def eligible(self, scores: DocumentScores) -> Floats:
        """Each row's perplexity, or NaN if the row is empty or has too many unknown words."""
        too_unknown = (scores.oovs > 0) & (scores.oovs >= self._max_oov * scores.tokens)
        return np.where(too_unknown & (self._max_oov < 1), np.nan, scores.perplexity)


def _find_cutoff(inputs: Inputs, judge: _Judge, share: float, progress: bool) -> float:
    """The perplexity at or below which a share of the non-empty rows lies."""
    if not all(map(is_ordinary_file, inputs.paths)):
        raise ValueError("a percentile needs two passes, so it cannot read a pipe; name a file")
    parts, filled = [np.empty(0)], 0

    def collect(scores: DocumentScores) -> None:
        nonlocal filled
        values = judge.eligible(scores)
        parts.append(values[~np.isnan(values)])
        filled += int(np.count_nonzero(scores.tokens))

    inputs.for_each(judge.model, judge.score, collect, judge.workers, progress)
    values = np.concatenate(parts)
    wanted = min(round(share * filled), len(values))
    return float(np.partition(values, wanted - 1)[wanted - 1]) if wanted else 0.0


def filter_files(
    model: LanguageModel,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike = STANDARD_STREAM,
    *,
    max_perplexity: float | None = None,
    percentile: float | None = None,
    max_oov: float = 1.0,
    field: str | int | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    add_scores: bool = False,
    prefix: str = "",
    overwrite: bool = False,
    plot: PathLike | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> FilterReport:
    """Copy the rows that pass, unchanged and in order. A line of a text file is a row.

    Rows are scored as by `score_documents` with `cap_unknown=True`.

    Args:
        max_perplexity: Keep the rows whose perplexity is at most this.
        percentile: Keep this percentage of the non-empty rows, those of lowest perplexity, and
            any that tie with the last. The inputs are read twice.
        max_oov: Drop the rows in which at least this share of the tokens is unknown. 1 drops none.
        add_scores: Add the fields that `score_files` adds.
        plot: A picture file in which to draw the distribution of perplexities.
    """
    files = Inputs(inputs, CorpusFormat.checked(encoding, field, input_format))
    transfer = Transfer.plan(model, files, output, prefix, overwrite, add_scores)
    if add_scores and transfer.is_text:
        raise ValueError("plain text has no place for scores; name an output that ends in .jsonl")
    if plot is not None:
        plan_output(plot, [PICTURE], inputs=[*files.paths, *model.source_paths()], outputs=[output])
    judge, report = _Judge(model, max_oov, threads), FilterReport()
    if max_perplexity is not None:
        report.cutoff = real_number("max_perplexity", max_perplexity, 0)
    if percentile is not None:
        share = real_number("percentile", percentile, 0, 100) / 100
        report.cutoff = min(report.cutoff, _find_cutoff(files, judge, share, progress))
    histograms = np.zeros((2, len(BIN_EDGES) - 1), np.int64)  # of all rows, and of those kept

    def work(rows: Rows) -> tuple[DocumentScores, Integers, bytes]:
        scores = judge.score(rows)
        chosen = np.flatnonzero(judge.eligible(scores) <= report.cutoff)
        return scores, chosen, transfer.render(rows, chosen, scores if add_scores else None)

    with transfer.writing(output) as write:

        def finish(result: tuple[DocumentScores, Integers, bytes]) -> None:
            scores, chosen, rendered = result
            write(rendered)
            empty = int(np.count_nonzero(scores.tokens == 0))
            report.rows += len(scores.tokens)
            report.kept += len(chosen)
            report.empty += empty
            report.unknown += int(np.count_nonzero(np.isnan(judge.eligible(scores)))) - empty
            if plot is not None:
                histograms[:] += (
                    _histogram(scores.perplexity),
                    _histogram(scores.perplexity[chosen]),
                )

        files.for_each(model, work, finish, judge.workers, progress)
    if plot is not None:
        draw_perplexities(plot, BIN_EDGES, histograms[0], histograms[1], str(report))
    return report
