"""How much weight the index's count ratio gets, by the length and the count of its context."""

import numpy as np

from hashgram.runtime.lazy import Floats, Integers

# The least length of each row of the table, and the least count of each column.
LENGTHS = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 64, 128])
COUNTS = np.array([1, 2, 3, 5, 9, 33, 257])
SHAPE = (len(LENGTHS), len(COUNTS))
_ROWS = np.searchsorted(LENGTHS, np.arange(LENGTHS[-1] + 1), "right") - 1
_COLUMNS = np.maximum(np.searchsorted(COUNTS, np.arange(COUNTS[-1] + 1), "right") - 1, 0)

LEAST_DEFAULT = 0.002  # tuning could never raise a weight of 0
PRIOR_TOKENS = 10  # in tuning, a default weight counts as much as so many tokens
ROUNDS = 40


def cells(lengths: Integers, counts: Integers) -> Integers:
    """The place of each context's weight in the flattened table."""
    return np.asarray(
        _ROWS.take(lengths, mode="clip") * len(COUNTS) + _COLUMNS.take(counts, mode="clip")
    )


def default_weights(order: int) -> Floats:
    """For a model of that order, which knows all that a shorter context could tell it.

    The constants were fitted on English words, subwords and characters, at orders from 1 to 8.
    """
    beyond = np.maximum(LENGTHS - order + 1, 0)[:, None]
    odds = 0.07 * beyond**1.4 * COUNTS ** (0.18 + 0.75 / order)
    weights: Floats = np.maximum(0.75 * odds / (1 + odds), LEAST_DEFAULT)
    weights[0] = 0  # there is no context
    return weights.ravel()


def tuned_weights(prior: Floats, places: Integers, model: Floats, ratios: Floats) -> Floats:
    """Expectation maximisation, for tokens with these probabilities and count ratios."""
    weights, tokens = prior, np.bincount(places, minlength=len(prior))
    for _ in range(ROUNDS):
        own = weights[places] * ratios
        shares = own / np.maximum(own + (1 - weights[places]) * model, np.finfo(float).tiny)
        credited = np.bincount(places, shares, len(prior))
        weights = (credited + PRIOR_TOKENS * prior) / (tokens + PRIOR_TOKENS)
    return weights
