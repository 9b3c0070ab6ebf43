"""The weights of the caches: their defaults, and how they are learned.

The core multiplies rows of weights that a token's features pick (cpp/cache/features.hpp). Here the
logarithm of each row is a sum of a few parameters, so that rare features borrow from common ones.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hashgram import _core
from hashgram.models.results import TokenScores
from hashgram.runtime.lazy import Array, Floats, Integers

LIFETIMES = (
    *(15, 30, 60, 120, 250, 500, 1500, 4000),  # words
    *(30, 150, 1000, 4000),  # bigrams
    *(200, 4000),  # trigrams
    *(150, 4000),  # skip bigrams
)
BLIND_TO_ENDS = np.r_[0:8, 14:16]  # or lines of unknown words would make each other's ends likely
DEFAULTS = Path(__file__).with_name("cache_defaults.txt")

# The core's tables, in order. Each has a row for every pair of values of two features.
TABLES = (
    {"last_surprisal": 16, "last_match": 6},
    {"repeat": 8, "followers": 32},
    {"surprisal": 16, "match": 6},
    {"word_gap": 9, "bigram_gap": 9},
)
WORD_ROLES = ("as_last", "as_second_last", "as_counted", "as_before_counted")
UNKNOWN_CLASS, END_CLASS, CLASSES = 0, 1, 24  # the other classes are by frequency
PARAMETERS = [
    "trust",
    *(f"{name}_{n}" for table in TABLES for name, size in table.items() for n in range(size)),
    *(f"class_{n}_{role}" for n in range(CLASSES) for role in WORD_ROLES),
]

# In tuning, the most frequent words of the text each get parameters of their own.
MOST_OWN_WORDS, LEAST_USES = 2000, 3
# How strongly parameters are held to their defaults: the inverse variances of a Gaussian prior.
TRUST_PRIOR, SHARED_PRIOR, OWN_PRIOR = 1.0, 40.0, 3.0
STEPS = 30
LARGEST_LOG_WEIGHT = 6.9  # the core takes weights up to 1,000


class CacheWeights(NamedTuple):
    """The arguments of the core's class of that name."""

    lifetimes: Sequence[float]
    rows: Array
    word_kinds: Array  # for each word, its class, or CLASSES and up if it has its own parameters


class TuningText(NamedTuple):
    """Documents to learn from, as a model scored them."""

    scores: TokenScores
    offsets: Integers  # of the documents, in tokens
    word_kinds: Array


def word_classes(probabilities: Floats, end: int) -> Array:
    """The class of each word, by thirds of the log10 of its probability without context."""
    thirds = -3 * np.log10(np.clip(np.nan_to_num(probabilities), 1e-30, 1))
    classes: Array = np.minimum(thirds + END_CLASS + 1, CLASSES - 1).astype("<u2")
    classes[end] = END_CLASS
    classes[0] = UNKNOWN_CLASS
    return classes


class Design:
    """Which parameters each row of weights is made of."""

    def __init__(self, own_classes: Sequence[int] = ()) -> None:
        """`own_classes` has the class of each word that has parameters of its own."""
        terms: list[tuple[int, ...]] = []
        start, roles = 1, range(len(WORD_ROLES))
        for table in TABLES:
            major, minor = table.values()
            trust = () if terms else (0,)
            terms += [
                (start + a, start + major + b, *trust) for a in range(major) for b in range(minor)
            ]
            start += major + minor
        self._counted = len(terms) + WORD_ROLES.index("as_counted")
        terms += [(index,) for index in range(start, len(PARAMETERS))]
        terms += [
            (start + len(roles) * word_class + role, len(PARAMETERS) + len(roles) * word + role)
            for word, word_class in enumerate(own_classes)
            for role in roles
        ]
        self.size = len(PARAMETERS) + len(roles) * len(own_classes)
        # Rows with fewer terms are padded with an index past the parameters, which stands for 0.
        self._terms = np.array([(*row, self.size, self.size)[:3] for row in terms]).T

    def rows(self, parameters: Floats) -> Array:
        logarithms = np.pad(parameters, ((0, 1), (0, 0)))[self._terms].sum(axis=0)
        rows: Array = np.exp(np.minimum(logarithms, LARGEST_LOG_WEIGHT)).astype("<f4")
        rows[self._counted + len(WORD_ROLES) * UNKNOWN_CLASS] = 0
        rows[self._counted + len(WORD_ROLES) * END_CLASS, BLIND_TO_ENDS] = 0
        return rows

    def gradient(self, parameters: Floats, texts: Sequence[TuningText]) -> Floats:
        """Of the texts' natural log-likelihood."""
        rows, by_row = self.rows(parameters), np.zeros(1)
        for scores, offsets, kinds in texts:
            by_row = by_row + _core.CacheWeights(LIFETIMES, rows, kinds).gradient(scores, offsets)
        columns = np.tile(by_row.reshape(rows.shape).T, len(self._terms))
        sums = [np.bincount(self._terms.ravel(), each, self.size + 1) for each in columns]
        return np.array(sums, np.float64).T[:-1]

    def fit(self, start: Floats, prior: Floats, texts: Sequence[TuningText], steps: int) -> Floats:
        """The likeliest parameters near `start`.

        This is Rprop, which heeds only the sign of each derivative. It suits features whose counts
        differ a thousandfold.
        """
        parameters, sizes, last = start.copy(), np.full_like(start, 0.1), np.zeros_like(start)
        for _ in range(steps):
            slopes = self.gradient(parameters, texts) - prior[:, None] * (parameters - start)
            signs = np.sign(slopes)
            overshot = signs * last < 0
            sizes = np.minimum(sizes * np.where(overshot, 0.5, 1 + 0.2 * signs * last), 0.5)
            last = np.where(overshot, 0, signs)
            parameters += last * sizes
        return parameters


def _default_parameters() -> Floats:
    return np.loadtxt(DEFAULTS, usecols=range(1, 1 + len(LIFETIMES)), encoding="utf-8")


def default_weights(classes: Array) -> CacheWeights:
    return CacheWeights(LIFETIMES, Design().rows(_default_parameters()), classes)


def tuned_weights(classes: Array, scores: TokenScores, offsets: Integers) -> CacheWeights:
    """The weights that suit some documents, starting from the defaults."""
    words, uses = np.unique(scores.ids, return_counts=True)
    eligible = (uses >= LEAST_USES) & (classes[words] > END_CLASS)
    own = words[eligible][np.argsort(-uses[eligible], kind="stable")[:MOST_OWN_WORDS]]
    design, kinds = Design(classes[own].tolist()), classes.copy()
    kinds[own] = CLASSES + np.arange(len(own))

    added = design.size - len(PARAMETERS)
    start = np.pad(_default_parameters(), ((0, added), (0, 0)))
    prior = np.repeat([TRUST_PRIOR, SHARED_PRIOR, OWN_PRIOR], [1, len(PARAMETERS) - 1, added])
    parameters = design.fit(start, prior, [TuningText(scores, offsets, kinds)], STEPS)
    return CacheWeights(LIFETIMES, design.rows(parameters), kinds)
