"""Learning a method's parameters on held-out tokens."""

import math
from collections.abc import Callable

import numpy as np

from hashgram import _core
from hashgram._core import Batch
from hashgram.models.fitting import fit_weights, read_held_out
from hashgram.models.results import Floats
from hashgram.smoothing.methods import (
    AbsoluteDiscounting,
    AddK,
    Interpolation,
    KneserNey,
    Smoothing,
)
from hashgram.text.normalization import nfc_bytes
from hashgram.training.options import SAMPLED_TOKENS, Recipe

TUNABLE = (AddK, Interpolation, AbsoluteDiscounting, KneserNey)
LEAST_DISCOUNT = 0.01


def _maximise(function: Callable[[float], float], low: float, high: float, steps: int) -> float:
    """Golden-section search, for a function with one peak."""
    ratio = (math.sqrt(5) - 1) / 2
    left, right = high - ratio * (high - low), low + ratio * (high - low)
    at_left, at_right = function(left), function(right)
    for _ in range(steps):
        if at_left < at_right:
            low, left, at_left = left, right, at_right
            at_right = function(right := low + ratio * (high - low))
        else:
            high, right, at_right = right, left, at_left
            at_left = function(left := high - ratio * (high - low))
    return left if at_left >= at_right else right


class _Evidence:
    """Held-out tokens, with a few imagined unknown words if they have too few of their own.

    Without those, a text that happens to have none would drive <unk>'s probability to nothing.
    """

    def __init__(self, builder: _core.Builder, weights: Floats, left_out: bool) -> None:
        self.tokens = _core.HeldOut(builder, len(weights), left_out)
        self.statistics = builder.statistics()
        self.order = len(self.statistics.counts_of_counts)
        self.weights = weights
        # By Good-Turing, new words come as often as words seen once did.
        least = max(builder.singleton_share / 2, 0.5 / weights.sum())
        observed = weights[self.tokens.counts(1) == 0].sum() / weights.sum()
        self.imagined = 0.0 if observed >= least / 2 else least - observed

    def probabilities(self, smoothing: Smoothing) -> Floats:
        method = smoothing._core_name(), smoothing._parameters(self.order), self.statistics
        kinds = (False, True) if self.imagined else (False,)
        return np.concatenate([self.tokens.probabilities(*method, unseen) for unseen in kinds])

    @property
    def counts(self) -> Floats:
        return np.concatenate(
            [self.weights, self.weights * self.imagined][: 1 + bool(self.imagined)]
        )

    def likelihood(self, smoothing: Smoothing) -> float:
        return float(self.counts @ np.log(self.probabilities(smoothing)))


def _tune_interpolation(evidence: _Evidence) -> Smoothing:
    orders = range(1, evidence.order + 1)
    uniform = np.full(len(evidence.weights), 1 / evidence.statistics.predictable_words)
    totals = np.stack([np.ones_like(uniform), *map(evidence.tokens.totals, orders)])
    ratios = np.stack([uniform, *map(evidence.tokens.counts, orders)]) / np.maximum(totals, 1)
    usable = (totals > 0).astype(np.float64)
    if evidence.imagined:
        unseen = np.zeros_like(ratios)
        unseen[0] = uniform
        ratios, usable = np.hstack([ratios, unseen]), np.hstack([usable, usable])
    return Interpolation(fit_weights(ratios, evidence.counts, usable).tolist())


def _tune_kneser_ney(evidence: _Evidence, smoothing: KneserNey) -> Smoothing:
    """One discount at a time. Probabilities are linear in each, so two trials give all others."""
    start = evidence.statistics.parameters(smoothing.name, smoothing._parameters(evidence.order))
    discounts, counts = np.array(start), evidence.counts

    def trial(index: int, discount: float) -> Floats:
        discounts[index] = discount
        return evidence.probabilities(smoothing._resolved(discounts.tolist()))

    def tune_one(index: int, current: Floats) -> Floats:
        before, most = discounts[index], index % 3 + 1
        other = LEAST_DISCOUNT if before > most / 2 else most
        slope = (trial(index, other) - current) / (other - before)
        moved = slope != 0
        base, rise, weights = current[moved], slope[moved], counts[moved]
        discounts[index] = before
        if moved.any():
            # A little pull towards the corpus's own estimate keeps a tiny text from extremes.
            discounts[index] = _maximise(
                lambda d: (
                    weights @ np.log(base + (d - before) * rise) - 5 * (d - start[index]) ** 2
                ),
                LEAST_DISCOUNT,
                most,
                14,
            )
        return np.asarray(current + (discounts[index] - before) * slope)

    current = trial(0, discounts[0])
    for _ in range(3):
        for index in reversed(range(len(discounts))):
            current = tune_one(index, current)
    return smoothing._resolved(discounts.tolist())


class Tuner:
    """Reads the tuning text at once, so that a fault in it shows before the corpus is counted."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._text: Batch | None = None
        smoothing = recipe.smoothing
        if recipe.tune_on is None or smoothing is None:
            return
        if not isinstance(smoothing, TUNABLE):
            names = ", ".join(method.name for method in TUNABLE)
            raise ValueError(f"{smoothing.name} has nothing to tune; these have: {names}")
        self._text = read_held_out(
            recipe.tune_on, recipe.reading, recipe.tokenizer, recipe.keep_empty
        )

    def tune(self, builder: _core.Builder, answer: Callable[[], None]) -> Smoothing:
        """The method to estimate with. `answer` runs the stage that looks tokens up."""
        smoothing = self._recipe.smoothing
        assert smoothing is not None
        if self._text is not None:
            weights = builder.request_held_out(
                self._text, self._recipe.keep_empty, nfc_bytes, SAMPLED_TOKENS
            )
        elif self._recipe.samples_corpus:
            weights = builder.request_sample()
        else:
            return smoothing
        if not len(weights):
            return smoothing
        answer()
        evidence = _Evidence(builder, weights, left_out=self._text is None)
        if isinstance(smoothing, KneserNey):
            return _tune_kneser_ney(evidence, smoothing)
        if isinstance(smoothing, AddK):
            return AddK(10 ** _maximise(lambda x: evidence.likelihood(AddK(10**x)), -8, 3, 25))
        if isinstance(smoothing, AbsoluteDiscounting):
            best = _maximise(
                lambda d: evidence.likelihood(AbsoluteDiscounting(d)), LEAST_DISCOUNT, 1, 20
            )
            return AbsoluteDiscounting(best)
        return _tune_interpolation(evidence)
