"""Which rows a filter keeps, and in which bucket."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from hashgram.jobs.scores import NO_MODEL
from hashgram.runtime.checks import real_number
from hashgram.runtime.lazy import Array, Integers, np

# A row's verdict is an index into these, or else KEPT plus the number of its bucket.
CAUSES = ("bad", "empty", "unknown", "too_low", "too_high", "over_budget")
BAD, EMPTY, UNKNOWN, TOO_LOW, TOO_HIGH, OVER_BUDGET, KEPT = range(len(CAUSES) + 1)


def checked_buckets(buckets: Any) -> tuple[float, ...]:
    if buckets is None:
        return ()
    if isinstance(buckets, str) or not isinstance(buckets, Iterable):
        raise TypeError(f"buckets must be a list of percentiles, such as [30, 60], not {buckets!r}")
    edges = [real_number("a bucket's percentile", edge, 0, 100) for edge in buckets]
    if not edges or edges != sorted(set(edges)):
        raise ValueError(f"buckets must be rising percentiles, such as 30,60, not {edges}")
    return tuple(edges)


class Rules(NamedTuple):
    least: float = -math.inf  # the bounds on a row's rank
    most: float = math.inf
    max_oov: float = 1.0
    percentile: float | None = None
    buckets: tuple[float, ...] = ()  # the percentiles at which buckets end
    max_tokens: int | None = None

    @classmethod
    def checked(
        cls, least: float, most: float, max_oov: Any, percentile: Any, buckets: Any, max_tokens: Any
    ) -> "Rules":
        if least > most:
            raise ValueError(f"the lower bound, {least:g}, is above the upper bound, {most:g}")
        return cls(
            least,
            most,
            real_number("max_oov", max_oov, 0, 1),
            None if percentile is None else real_number("percentile", percentile, 0, 100),
            checked_buckets(buckets),
            None if max_tokens is None else int(real_number("max_tokens", max_tokens, 0)),
        )

    @property
    def need_every_score(self) -> bool:
        """Whether no row can be judged until all have been scored."""
        return self.percentile is not None or bool(self.buckets) or self.max_tokens is not None

    @property
    def bucket_names(self) -> list[str]:
        """Without buckets, the kept rows are in one whose name is empty."""
        if not self.buckets:
            return [""]
        middles = len(self.buckets) - 1
        numbered = [f"middle-{number + 1}" for number in range(middles)]
        return ["head", *(["middle"] if middles == 1 else numbered), "tail"]

    def first_verdicts(self, rows: Array) -> Integers:
        """By the rules that take a row out of the ranking."""
        tokens, oovs = rows["tokens"], rows["oovs"]
        verdicts = np.where(rows["rank"] < self.least, TOO_LOW, KEPT)
        if self.max_oov < 1:
            verdicts[(oovs > 0) & (oovs >= self.max_oov * tokens)] = UNKNOWN
        verdicts[np.isnan(rows["rank"])] = EMPTY
        verdicts[rows["model"] == NO_MODEL] = BAD
        return verdicts


class Cutoffs(NamedTuple):
    """The ranks that the rules come to, given every score."""

    # For each model that has rows: the highest rank that is kept, then the highest in each bucket.
    by_model: dict[str, list[float]]
    last_in_budget: float = math.inf  # only some of the rows of this very rank may fit


class Judge:
    """Gives verdicts on the rows of one shard. With a budget, it must see them in order."""

    def __init__(
        self, rules: Rules | None, cutoffs: Cutoffs, models: Sequence[str], ties: float = math.inf
    ) -> None:
        """Without `rules`, only bad records are dropped. `ties` rows fit at the budget's end."""
        self._rules, self._last, self._ties = rules, cutoffs.last_in_budget, ties
        if rules is not None:
            usual = [rules.most, *[math.inf] * len(rules.buckets)]
            self._limits = np.array([cutoffs.by_model.get(name, usual) for name in models])

    def verdicts(self, rows: Array) -> Integers:
        if self._rules is None:
            return np.where(rows["model"] == NO_MODEL, BAD, KEPT)
        verdicts, ranks = self._rules.first_verdicts(rows), rows["rank"]
        within = ranks[:, None] <= self._limits[rows["model"]]
        verdicts[(verdicts == KEPT) & ~within[:, 0]] = TOO_HIGH
        if self._last < math.inf or self._ties < math.inf:
            verdicts[(verdicts == KEPT) & (ranks > self._last)] = OVER_BUDGET
            tied = np.flatnonzero((verdicts == KEPT) & (ranks == self._last))
            fitting = int(min(self._ties, len(tied)))
            verdicts[tied[fitting:]] = OVER_BUDGET
            self._ties -= fitting
        if self._rules.buckets:
            verdicts += (verdicts == KEPT) * (~within[:, 1:]).sum(axis=1)
        return verdicts
