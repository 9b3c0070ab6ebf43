"""Exact percentiles and token budgets over all the scores of a job.

Percentiles hold 8 bytes for each row, and a budget 12. Nothing is sorted into a second array.
"""

import array
import bisect
import math
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from hashgram.jobs.rules import EMPTY, KEPT, Cutoffs, Judge, Rules
from hashgram.jobs.scores import Scores
from hashgram.runtime.lazy import Array, Floats

SLICE = 1 << 16  # rows that are looked at together
INFINITY_BITS = 0x7FF << 52

# Each call reads the scores again: for each shard in turn, its blocks.
StoredScores = Callable[[], Iterable[Iterable[Scores]]]


def _percentile_limits(rules: Rules, ranks: Floats, filled: int) -> list[float]:
    """The rank at or below which each share of the `filled` rows lies. This reorders `ranks`."""

    def limit(percentile: float) -> float:
        if not (wanted := min(round(percentile / 100 * filled), len(ranks))):
            return -math.inf
        ranks.partition(wanted - 1)
        return float(ranks[wanted - 1])

    highest = math.inf if rules.percentile is None else limit(rules.percentile)
    return [min(rules.most, highest), *map(limit, rules.buckets)]


def _by_percentile(rules: Rules, models: Sequence[str], stored: StoredScores) -> Cutoffs:
    ranks, filled = [array.array("d") for _ in models], np.zeros(len(models), np.int64)
    for shard in stored():
        for rows, _ in shard:
            verdicts, picks = rules.first_verdicts(rows), rows["model"]
            filled += (counts := np.bincount(picks[verdicts > EMPTY], minlength=len(models)))
            for index in np.flatnonzero(counts):
                ranks[index].frombytes(
                    rows["rank"][(verdicts == KEPT) & (picks == index)].tobytes()
                )
    return Cutoffs(
        {
            name: _percentile_limits(rules, np.frombuffer(values), count)
            for name, values, count in zip(models, ranks, filled.tolist(), strict=True)
            if count
        }
    )


def _slices(ranks: Floats, tokens: Array) -> Iterator[tuple[int, Floats, Array]]:
    for start in range(0, len(ranks), SLICE):
        yield start, ranks[start : start + SLICE], tokens[start : start + SLICE]


def _tokens_up_to(ranks: Floats, tokens: Array, limit: float) -> int:
    return sum(int((t * (r <= limit)).sum(dtype=np.int64)) for _, r, t in _slices(ranks, tokens))


def _nth_float(number: int) -> float:
    """The floats in rising order are numbered from -INFINITY_BITS to INFINITY_BITS."""
    return math.copysign(struct.unpack("<d", struct.pack("<q", abs(number)))[0], number)


def _first_beyond(ranks: Floats, tokens: Array, budget: int) -> tuple[float, int]:
    """The rank and position of the first row that does not fit, by rank and then by position."""
    low, high = -INFINITY_BITS, INFINITY_BITS
    while low < high:
        middle = (low + high) // 2
        fits = _tokens_up_to(ranks, tokens, _nth_float(middle)) <= budget
        low, high = (middle + 1, high) if fits else (low, middle)
    budget -= _tokens_up_to(ranks, tokens, _nth_float(low - 1))
    rank = _nth_float(low)
    for start, some_ranks, some_tokens in _slices(ranks, tokens):
        spent = np.cumsum(some_tokens * (some_ranks == rank), dtype=np.int64)
        if spent[-1] > budget:
            return rank, start + int(np.searchsorted(spent, budget, side="right"))
        budget -= int(spent[-1])
    raise AssertionError("the rows of this rank were over the budget")


def find_cutoffs(
    rules: Rules, models: Sequence[str], stored: StoredScores, shards: int
) -> tuple[Cutoffs, list[float]]:
    """The cutoffs and, for each shard, how many of its rows fit that tie at the budget's end."""
    by_share = rules.percentile is not None or rules.buckets
    cutoffs = _by_percentile(rules, models, stored) if by_share else Cutoffs({})
    if rules.max_tokens is None:
        return cutoffs, [math.inf] * shards
    judge = Judge(rules, cutoffs, models)
    all_ranks, all_tokens, starts = array.array("d"), array.array("I"), []
    for shard in stored():
        starts.append(len(all_ranks))
        for rows, _ in shard:
            passes = judge.verdicts(rows) >= KEPT
            all_ranks.frombytes(rows["rank"][passes].tobytes())
            all_tokens.frombytes(rows["tokens"][passes].tobytes())
    ranks, tokens = np.frombuffer(all_ranks), np.frombuffer(all_tokens, np.uint32)
    if _tokens_up_to(ranks, tokens, math.inf) <= rules.max_tokens:
        return cutoffs, [math.inf] * shards
    rank, position = _first_beyond(ranks, tokens, rules.max_tokens)
    last = bisect.bisect_right(starts, position) - 1
    ties = int(np.count_nonzero(ranks[starts[last] : position] == rank))
    allowed = [*[math.inf] * last, ties, *[0] * (shards - last - 1)]
    return cutoffs._replace(last_in_budget=rank), allowed
