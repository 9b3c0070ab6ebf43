"""Searching for the parameters that make held-out tokens likeliest."""

import math
from collections.abc import Callable

from hashgram.runtime.lazy import Floats, np


def maximise(function: Callable[[float], float], low: float, high: float, steps: int) -> float:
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


def fit_weights(probabilities: Floats, counts: Floats, usable: Floats | None = None) -> Floats:
    """The mixture weights that make tokens likeliest, by EM.

    `probabilities` has a row for each component and a column for each token, seen `counts` times.
    Where `usable` is 0 a component is dropped, and the other weights are rescaled.
    """
    usable = np.ones_like(probabilities) if usable is None else usable
    if not (possible := probabilities.sum(axis=0) > 0).all():
        probabilities, usable = probabilities[:, possible], usable[:, possible]
        counts = counts[possible]
    weights = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(1000):
        claimed = probabilities @ (counts / (weights @ probabilities))
        offered = usable @ (counts / (weights @ usable))
        # A component that no token can use keeps its weight, and none falls to 0.
        ratio = np.divide(claimed, offered, out=np.ones_like(claimed), where=offered > 0)
        previous, weights = weights, np.maximum(weights * ratio, 1e-12)
        weights /= weights.sum()
        if np.abs(weights - previous).max() < 1e-6:
            break
    return weights
