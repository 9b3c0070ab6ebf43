"""Exact percentiles and token budgets over all the scores of a job.

Percentiles hold 8 bytes for each row, and a budget 12. Nothing is sorted into a second array.
"""

import array
import bisect
import math
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from hashgram.jobs.rules import EMPTY, KEPT, BudgetEnd, Cutoffs, Judge, Rules
from hashgram.jobs.scores import Scores
from hashgram.runtime.lazy import Array, Floats

SLICE = 1 << 16  # rows that are looked at together
INFINITY_BITS = 0x7FF << 52

# It reads the scores again, and calls a function with the blocks of each shard in turn.
VisitScores = Callable[[Callable[[Iterable[Scores]], None]], None]


def _percentile_limits(rules: Rules, ranks: Floats, filled: int) -> list[float]:
    """The rank at or below which each share of the `filled` rows lies. This reorders `ranks`."""

    def limit(percentile: float) -> float:
        if not (wanted := min(round(percentile / 100 * filled), len(ranks))):
            return -math.inf
        ranks.partition(wanted - 1)
        return float(ranks[wanted - 1])

    highest = math.inf if rules.percentile is None else limit(rules.percentile)
    return [highest, *map(limit, rules.buckets)]


def _by_percentile(rules: Rules, models: Sequence[str], visit: VisitScores) -> Cutoffs:
    ranks, filled = [array.array("d") for _ in models], np.zeros(len(models), np.int64)

    def collect(shard: Iterable[Scores]) -> None:
        for rows, _ in shard:
            verdicts, picks = rules.first_verdicts(rows), rows["model"]
            filled[:] += (counts := np.bincount(picks[verdicts > EMPTY], minlength=len(models)))
            for index in np.flatnonzero(counts):
                ranks[index].frombytes(
                    rows["rank"][(verdicts == KEPT) & (picks == index)].tobytes()
                )

    visit(collect)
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


class _Candidates:
    """One model's rows that pass the other rules, in order."""

    def __init__(self) -> None:
        self.ranks, self.tokens = array.array("d"), array.array("I")
        self.starts: list[int] = []  # of each shard
        self.total = 0  # of the tokens

    def budget_end(self, budget: int) -> BudgetEnd:
        ranks = np.frombuffer(self.ranks)
        rank, position = _first_beyond(ranks, np.frombuffer(self.tokens, np.uint32), budget)
        shard = bisect.bisect_right(self.starts, position) - 1
        ties = np.count_nonzero(ranks[self.starts[shard] : position] == rank)
        return BudgetEnd(rank, shard, int(ties))


def _budget_ends(
    judge: Judge, budget: int, models: Sequence[str], visit: VisitScores
) -> dict[str, BudgetEnd]:
    """Different models' ranks cannot be compared, so each keeps the same share of its tokens."""
    candidates = [_Candidates() for _ in models]

    def collect(shard: Iterable[Scores]) -> None:
        for each in candidates:
            each.starts.append(len(each.ranks))
        for rows, _ in shard:
            passing = rows[judge.verdicts(rows) >= KEPT]
            for index in np.flatnonzero(np.bincount(passing["model"])):
                own, each = passing[passing["model"] == index], candidates[index]
                each.ranks.frombytes(own["rank"].tobytes())
                each.tokens.frombytes(own["tokens"].tobytes())
                each.total += int(own["tokens"].sum(dtype=np.int64))

    visit(collect)
    total = sum(each.total for each in candidates)
    return {
        name: each.budget_end(budget * each.total // total)
        for name, each in zip(models, candidates, strict=True)
        if each.total and total > budget
    }


def find_cutoffs(rules: Rules, models: Sequence[str], visit: VisitScores) -> Cutoffs:
    cutoffs = _by_percentile(rules, models, visit) if rules.have_percentiles else Cutoffs()
    if rules.max_tokens is None:
        return cutoffs
    ends = _budget_ends(Judge(rules, cutoffs, models), rules.max_tokens, models, visit)
    return cutoffs._replace(budget_ends=ends)
