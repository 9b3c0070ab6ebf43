"""How far a perplexity can be trusted: a studentized bootstrap over stretches of the test text.

Resampling the ratio's t statistic, rather than the ratio, keeps the intervals honest where there
are only a dozen stretches (Efron and Tibshirani, An Introduction to the Bootstrap, chapter 12).
"""

import math
from typing import NamedTuple

import numpy as np

from hashgram.runtime.lazy import Floats

CONFIDENCE = 0.95
RESAMPLES = 1999
LEAST_STRETCHES = 5
MOST_STRETCHES = 1000  # beyond this, neighbouring documents share one
RUNS_OF_LINES = (10, 50)  # the fewest and the most


class Stretches(NamedTuple):
    """A model's totals for each stretch of a text. All models get the same stretches."""

    log10: Floats
    tokens: Floats
    characters: Floats

    @classmethod
    def of(cls, by_row: list[Floats]) -> "Stretches":
        """From what `evaluate_corpus` gives. Neighbouring lines are alike, so they go in runs."""
        *columns, lines = np.concatenate(by_row, axis=1)
        starts = np.flatnonzero(lines) if lines.any() else np.zeros(1, int)
        runs = int(np.clip(math.isqrt(len(starts)) // 3, *RUNS_OF_LINES))
        count = min(len(starts), MOST_STRETCHES if lines.max() > 1 else runs)
        starts = starts[np.arange(count) * len(starts) // count]
        starts[0] = 0
        return cls(*np.add.reduceat(columns, starts, axis=1))


def _ratio(values: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The ratio of the sums along the last axis, and its standard error."""
    total = sizes.sum(-1)
    ratio = values.sum(-1) / total
    return ratio, np.linalg.norm(values - ratio[..., None] * sizes, axis=-1) / total


def _bootstrap(values: Floats, sizes: Floats) -> tuple[float, float, Floats] | None:
    """The ratio, its standard error, and the size of each resample's t statistic, sorted."""
    values, sizes = values[sizes > 0], sizes[sizes > 0]
    if len(sizes) < LEAST_STRETCHES or not np.isfinite(values).all():
        return None
    chosen = np.random.default_rng(0).integers(len(sizes), size=(RESAMPLES, len(sizes)))
    (ratio, error), (ratios, errors) = _ratio(values, sizes), _ratio(values[chosen], sizes[chosen])
    # A resample of stretches that are all alike has no error of its own.
    errors = np.where(errors > 1e-9 * error, errors, error or math.inf)
    return float(ratio), float(error), np.sort(np.abs(ratios - ratio) / errors)


def interval(values: Floats, sizes: Floats) -> tuple[float, float] | None:
    """A 95% interval for `sum(values) / sum(sizes)`, given each stretch's part of both sums."""
    if (found := _bootstrap(values, sizes)) is None:
        return None
    ratio, error, statistics = found
    margin = error * float(statistics[int(CONFIDENCE * RESAMPLES)])
    return ratio - margin, ratio + margin


def p_value(differences: Floats, sizes: Floats) -> float | None:
    """How often two equally good models would differ as much, in either direction."""
    if (found := _bootstrap(differences, sizes)) is None:
        return None
    ratio, error, statistics = found
    return (1 + int(np.count_nonzero(statistics * error >= abs(ratio)))) / (1 + RESAMPLES)
