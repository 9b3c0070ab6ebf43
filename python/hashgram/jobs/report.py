"""The closing report of a job, as an object, as text and as JSON."""

import dataclasses
import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from hashgram.jobs.measures import Measure
from hashgram.jobs.models import ONLY
from hashgram.jobs.rules import CAUSES, KEPT, Cutoffs, Rules
from hashgram.jobs.tally import Tally, key
from hashgram.runtime.tables import Table, TabularFigures, table_of_figures

LISTED_MODELS = 20  # in the text. The JSON has them all


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class Report(TabularFigures):
    """What a job did. The counts include the shards that an earlier run had finished."""

    rows: int = 0  # not counting bad records
    _: KW_ONLY
    bad: int = 0  # records that `skip_bad` passed over
    shards: int = 0  # 0 unless the output is a folder
    skipped: int = 0  # shards that were already finished
    failures: dict[str, str] = field(default_factory=dict)  # the error of each shard that failed
    withheld: bool = False  # whether no rows were written, since some shards have no scores
    models: dict[str, dict[str, Any]] = field(default_factory=dict)  # if a field picks them

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def _table(self) -> Table:
        return table_of_figures(self.as_dict())._replace(caption=self.summary())

    def summary(self) -> str:
        return f"scored {plural(self.rows, 'row')}"

    def _details(self) -> list[str]:
        return [f"{name}: {plural(each['rows'], 'row')}" for name, each in self._listed_models()]

    def _listed_models(self) -> list[tuple[str, dict[str, Any]]]:
        return sorted(self.models.items(), key=lambda item: -item[1]["rows"])[:LISTED_MODELS]

    def __str__(self) -> str:
        if self.withheld:
            lines = ["no rows were written, since that needs the scores of every shard"]
        else:
            lines = [self.summary(), *self._details()]
            if len(self.models) > LISTED_MODELS:
                lines.append(f"and {plural(len(self.models) - LISTED_MODELS, 'more model')}")
        if self.bad:
            lines.append(f"skipped {plural(self.bad, 'bad record')}")
        if self.shards:
            done = self.shards - self.skipped - len(self.failures)
            verb = "scored" if self.withheld else "done"
            lines.append(
                f"{plural(self.shards, 'shard')}: {done:,} {verb}, "
                f"{self.skipped:,} {verb} earlier, {len(self.failures):,} failed"
            )
        return "\n".join([*lines, *(f"failed: {error}" for error in self.failures.values())])


@dataclass
class FilterReport(Report):
    """How many rows a filter read and kept, and why it dropped the others."""

    kept: int = 0
    empty: int = 0  # dropped for being null or blank
    unknown: int = 0  # dropped for having too many unknown words
    cutoff: float = math.inf  # the highest value allowed. With several models, see `models`
    _: KW_ONLY
    measure: str = "perplexity"  # what the cutoffs are values of
    lower_bound: float = -math.inf
    too_low: int = 0
    too_high: int = 0
    over_budget: int = 0
    tokens: int = 0
    kept_tokens: int = 0
    buckets: dict[str, dict[str, Any]] = field(default_factory=dict)  # rows, tokens and cutoff

    def summary(self) -> str:
        limit = "their model's cutoff" if self.models else f"{self.cutoff:.6g}"
        dropped = {
            f"with {self.measure} above {limit}": self.too_high,
            f"with {self.measure} below {self.lower_bound:.6g}": self.too_low,
            f"beyond the {self.kept_tokens:,} tokens that fit the budget": self.over_budget,
            "with too many unknown words": self.unknown,
            "empty": self.empty,
        }
        causes = ", ".join(f"{count:,} {cause}" for cause, count in dropped.items() if count)
        summary = f"kept {self.kept:,} of {self.rows:,} rows ({self.kept / max(self.rows, 1):.1%})"
        return f"{summary}; dropped {causes}" if causes else summary

    def _details(self) -> list[str]:
        def up_to(cutoff: float) -> str:
            return f" up to {self.measure} {cutoff:.6g}" if cutoff < math.inf else ""

        def described(buckets: dict[str, dict[str, Any]]) -> list[str]:
            return [
                f"{name} has {plural(each['rows'], 'row')}{up_to(each['cutoff'])}"
                for name, each in buckets.items()
            ]

        lines = described(self.buckets)
        for name, each in self._listed_models():
            kept = f"{name}: kept {each['kept']:,} of {each['rows']:,} rows{up_to(each['cutoff'])}"
            lines.append("; ".join([kept, *described(each["buckets"])]))
        return lines


class ShardError(ValueError):
    """Some shards failed. The others are finished, and `report` tells about them all."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        failures = self.report.failures
        return (
            f"{len(failures):,} of {plural(self.report.shards, 'shard')} failed, and a rerun goes "
            f"on from there. The first: {next(iter(failures.values()))}"
        )


def make_report(measure: Measure, rules: Rules | None, cutoffs: Cutoffs, tally: Tally) -> Report:
    names = rules.bucket_names if rules else [""]
    kept = range(KEPT, KEPT + len(names))
    good = range(1, kept.stop)

    def total(unit: str, verdicts: Iterable[int], models: Iterable[str]) -> int:
        return sum(tally[key(unit, verdict, model)] for verdict in verdicts for model in models)

    def figures(models: list[str], owner: str) -> dict[str, Any]:
        """For some models together, with the cutoffs of `owner`."""
        found: dict[str, Any] = {"rows": total("rows", good, models)}
        if rules is None:
            return found
        limits = cutoffs.by_model.get(owner, [rules.most, *[math.inf] * len(rules.buckets)])
        cutoff, *edges = (max(limit, measure.lowest) for limit in [*limits, math.inf])
        found |= {CAUSES[verdict]: total("rows", [verdict], models) for verdict in range(1, KEPT)}
        buckets = {
            name: {unit: total(unit, [verdict], models) for unit in ("rows", "tokens")}
            | {"cutoff": edge}
            for name, verdict, edge in zip(names, kept, edges, strict=True)
            if name
        }
        return found | {
            "kept": total("rows", kept, models),
            "tokens": total("tokens", good, models),
            "kept_tokens": total("tokens", kept, models),
            "cutoff": cutoff,
            "buckets": buckets,
        }

    overall = figures(list(measure.models.names), ONLY)
    if rules is None:
        report = Report(**overall)
    else:
        report = FilterReport(**overall, measure=measure.title, lower_bound=rules.least)
    if measure.models.field is not None:
        each = {name: figures([name], name) for name in measure.models.names}
        report.models = {name: found for name, found in each.items() if found["rows"]}
    return report
