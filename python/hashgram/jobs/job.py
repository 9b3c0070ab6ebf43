"""`Job`: everything that decides what becomes of a row, wherever the row is read."""

import json
from collections.abc import Sequence
from typing import Any

from hashgram import _core
from hashgram.files.registry import DEFAULT_FIELD, TEXT, Format
from hashgram.jobs.measure import Measure
from hashgram.jobs.rules import NO_CUTOFFS, Cutoffs, Rules
from hashgram.jobs.scores import Scores
from hashgram.records.formats import Block, row_format
from hashgram.records.rows import Rows
from hashgram.records.source import CorpusFormat
from hashgram.runtime.lazy import Integers, cached_property

REVISION = 2  # rises when the same options come to mean other outputs


def fingerprint_of(*settings: Any) -> str:
    import xxhash

    return xxhash.xxh3_128_hexdigest(json.dumps([REVISION, settings], sort_keys=True).encode())


class Job:
    """It is pickled once for a cluster."""

    def __init__(
        self,
        measure: Measure,
        rules: Rules | None,
        given: CorpusFormat,
        *,
        cutoffs: Cutoffs | None = None,
        adds_scores: bool = True,
        prefix: str = "",
        keep: Sequence[str] | None = None,
        overwrite: bool = False,
    ) -> None:
        """Without `rules`, every row is written. `cutoffs` are those of an earlier job."""
        self.measure, self.rules, self.given, self.keep = measure, rules, given, keep
        self.added = [prefix + name for name in measure.added] if adds_scores else []
        self.field, self.overwrite = given.field or DEFAULT_FIELD, bool(overwrite)
        if self.field in self.added or self.field.partition(".")[0] in self.added:
            raise ValueError(f"the scores would replace the text in {self.field!r}; give a prefix")
        # None if they have to be found from the scores.
        self.known_cutoffs = cutoffs if rules and rules.need_cutoffs else NO_CUTOFFS

    @cached_property
    def scoring_fingerprint(self) -> str:
        """Of the options that decide the scores. Skipping bad records changes no other's score."""
        reading = self.given._replace(field=self.field, lenient=False)
        measure = self.measure
        return fingerprint_of(measure.settings, measure.models.field, reading, self.rules is None)

    def writes_numbers(self, format: Format) -> bool:
        """Whether an output gets a bare number for each line, in place of the line."""
        return format is TEXT and self.rules is None

    def check_output(self, format: Format) -> None:
        if format is TEXT and self.added and (self.rules is not None or self.measure.has_details):
            raise ValueError(
                "plain text has no place for scores; name an output that ends in .jsonl"
            )
        if format is TEXT and self.keep is not None:
            raise ValueError("plain text has no fields to keep; name an output that ends in .jsonl")

    def refuse_clashes(self, rows: Rows) -> None:
        """Refuse to replace a record's own field with a score."""
        at_risk = [name for name in self.added if self.keep is None and not self.overwrite]
        if at_risk and (clash := rows.first_with(at_risk)):
            cause = f"there is already a field {clash[1]!r}; give a prefix, or ask to overwrite it"
            raise rows.lines.error(rows.line_index(clash[0]), cause)

    def render(self, format: Format, rows: Rows, scores: Scores, chosen: Integers) -> Block:
        """The chosen rows, for an output's writer."""
        if self.writes_numbers(format):
            return _core.format_lines(self.measure.as_numbers(scores).copy())
        values = self.measure.columns(scores).values() if self.added else ()
        columns = {name: each.take(chosen) for name, each in zip(self.added, values, strict=True)}
        return row_format(format).render(rows, chosen, columns, self.keep)
