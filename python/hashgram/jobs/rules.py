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
    def have_percentiles(self) -> bool:
        return self.percentile is not None or bool(self.buckets)

    @property
    def need_cutoffs(self) -> bool:
        """Whether they judge a row by how it ranks among the others."""
        return self.have_percentiles or self.max_tokens is not None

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
        oovs = rows["oovs"]
        verdicts = np.where(rows["rank"] < self.least, TOO_LOW, KEPT)
        if self.max_oov < 1:
            verdicts[(oovs > 0) & (oovs >= self.max_oov * rows["words"])] = UNKNOWN
        verdicts[np.isnan(rows["rank"])] = EMPTY
        verdicts[rows["model"] == NO_MODEL] = BAD
        return verdicts


class BudgetEnd(NamedTuple):
    """Where a model's share of a token budget runs out. Ties go by the order of the inputs."""

    rank: float
    shard: int  # the number of the shard that has the first row which does not fit
    ties: int  # how many of that shard's rows of this very rank come before that row


class Cutoffs(NamedTuple):
    """The ranks that the rules come to, given every score. Each is by the name of a model."""

    # If there are percentiles: the highest rank that they keep, then the highest in each bucket.
    limits: dict[str, list[float]] = {}  # noqa: RUF012
    budget_ends: dict[str, BudgetEnd] = {}  # noqa: RUF012

    def ties_in(self, shard: int) -> dict[str, float]:
        """How many of a shard's rows fit, of those that have the rank at which a budget ends."""
        return {
            name: math.inf if shard < end.shard else end.ties * (shard == end.shard)
            for name, end in self.budget_ends.items()
        }


NO_CUTOFFS = Cutoffs()  # for rules that judge each row by itself


class Judge:
    """Gives verdicts on the rows of one shard. With a budget, it must see them in order."""

    def __init__(
        self, rules: Rules | None, cutoffs: Cutoffs, models: Sequence[str], shard: int = 0
    ) -> None:
        """Without `rules`, only bad records are dropped."""
        self._rules, self._cutoffs, self._models = rules, cutoffs, models
        self._ties = cutoffs.ties_in(shard)
        if rules is not None:
            usual = [math.nan if rules.have_percentiles else math.inf] * (1 + len(rules.buckets))
            self._limits = np.array([cutoffs.limits.get(name, usual) for name in models])
            self._limits[:, 0] = np.minimum(self._limits[:, 0], rules.most)

    def verdicts(self, rows: Array) -> Integers:
        if self._rules is None:
            return np.where(rows["model"] == NO_MODEL, BAD, KEPT)
        verdicts, ranks, picks = self._rules.first_verdicts(rows), rows["rank"], rows["model"]
        limits = self._limits[picks]
        if len(lacking := picks[(verdicts == KEPT) & np.isnan(limits[:, 0])]):
            name = self._models[lacking[0]]
            raise ValueError(
                f"the report has no cutoffs for {name!r}, since its job had no such rows"
            )
        within = ranks[:, None] <= limits
        verdicts[(verdicts == KEPT) & ~within[:, 0]] = TOO_HIGH
        for name, end in self._cutoffs.budget_ends.items():
            passing = (verdicts == KEPT) & (picks == self._models.index(name))
            tied = np.flatnonzero(passing & (ranks == end.rank))
            fitting = int(min(self._ties[name], len(tied)))
            verdicts[passing & (ranks > end.rank)] = verdicts[tied[fitting:]] = OVER_BUDGET
            self._ties[name] -= fitting
        if self._rules.buckets:
            verdicts += (verdicts == KEPT) * (~within[:, 1:]).sum(axis=1)
        return verdicts
