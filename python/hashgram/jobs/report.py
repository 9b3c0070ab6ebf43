"""The closing report of a job, as an object, as text and as JSON."""

import dataclasses
import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from hashgram.runtime.tables import Table, TabularFigures, table_of_figures

LISTED = 20  # models or files, in the text. The JSON has them all


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _some_of(names: list[Any]) -> str:
    more = f" and {len(names) - LISTED:,} more" if names[LISTED:] else ""
    return ", ".join(map(str, names[:LISTED])) + more


@dataclass(kw_only=True)
class Progress:
    """What became of a run's inputs."""

    bad: int = 0  # records that `skip_bad` passed over
    shards: int = 0  # 0 unless the output is a folder
    skipped: int = 0  # shards that were already finished
    failures: dict[str, str] = field(default_factory=dict)  # the error of each shard that failed
    lacking: dict[str, int] = field(default_factory=dict)  # other tasks' unscored shards, and whose
    withheld: bool = False  # whether the run only scored, and wrote no rows
    passed_over: list[str] = field(default_factory=list)  # what input folders hold besides data


@dataclass
class Report(Progress, TabularFigures):
    """What a job did. The counts include the shards that an earlier run had finished."""

    rows: int = 0  # not counting bad records
    _: KW_ONLY
    tokens: int = 0
    oovs: int = 0
    oov_share: float = 0.0  # of the tokens
    models: dict[str, dict[str, Any]] = field(default_factory=dict)  # if a field picks them

    def as_dict(self) -> dict[str, Any]:
        return {"rows": self.rows} | dataclasses.asdict(self)

    def _table(self) -> Table:
        return table_of_figures(self.as_dict())._replace(caption=self.summary())

    def summary(self) -> str:
        return f"scored {plural(self.rows, 'row')}"

    def _details(self) -> list[str]:
        return []

    def _about_model(self, figures: dict[str, Any]) -> str:
        return plural(figures["rows"], "row")

    def _about_models(self) -> list[str]:
        def unknown(share: float) -> str:
            return f"{share:.1%} of the tokens are unknown"

        if not self.models:
            return [unknown(self.oov_share)] if self.tokens else []
        ranked = sorted(self.models.items(), key=lambda item: -item[1]["rows"])
        return [
            f"{name}: {self._about_model(each)}; {unknown(each['oov_share'])}"
            for name, each in ranked[:LISTED]
        ] + [f"and {plural(len(ranked) - LISTED, 'more model')}"] * (len(ranked) > LISTED)

    def __str__(self) -> str:
        if not self.withheld:
            lines = [self.summary(), *self._details(), *self._about_models()]
        elif self.failures or self.lacking:
            lines = ["no rows were written, since that needs the scores of every shard"]
        elif not self.shards:
            lines = ["no rows were written, since this task has no shards"]
        else:
            lines = ["no rows were written, and the scores are stored"]
        if self.passed_over:
            count = plural(len(self.passed_over), "name")
            lines.append(f"passed over {count}, as not data: {_some_of(self.passed_over)}")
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
    kept_tokens: int = 0
    buckets: dict[str, dict[str, Any]] = field(default_factory=dict)  # rows, tokens and cutoff
    cutoffs: dict[str, Any] = field(default_factory=dict)  # for another job to filter by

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

    def _up_to(self, cutoff: float) -> str:
        return f" up to {self.measure} {cutoff:.6g}" if cutoff < math.inf else ""

    def _about_buckets(self, buckets: dict[str, dict[str, Any]]) -> list[str]:
        return [
            f"{name} has {plural(each['rows'], 'row')}{self._up_to(each['cutoff'])}"
            for name, each in buckets.items()
        ]

    def _details(self) -> list[str]:
        return self._about_buckets(self.buckets)

    def _about_model(self, figures: dict[str, Any]) -> str:
        kept = (
            f"kept {figures['kept']:,} of {figures['rows']:,} rows{self._up_to(figures['cutoff'])}"
        )
        return "; ".join([kept, *self._about_buckets(figures["buckets"])])


class ShardError(ValueError):
    """Some shards failed, or lack their scores. `report` tells about them all."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        failures, lacking = self.report.failures, self.report.lacking
        if failures:
            return (
                f"{len(failures):,} of {plural(self.report.shards, 'shard')} failed, and a rerun "
                f"goes on from there. The first: {next(iter(failures.values()))}"
            )
        tasks = sorted(set(lacking.values()))
        return (
            f"the cutoffs need the scores of task{'s' * (len(tasks) > 1)} {_some_of(tasks)}, for "
            f"{_some_of(list(lacking))}; run every task with --score-only first. This task's own "
            "scores are stored"
        )
