"""`Measure`: how a block of rows is scored, and what the rows are then ranked by."""

from typing import TYPE_CHECKING, Any

from hashgram._core import Batch
from hashgram.jobs.models import ABSENT, ONLY, Models
from hashgram.jobs.scores import LINE_COLUMNS, NO_MODEL, Scores
from hashgram.models.base import LanguageModel
from hashgram.models.interface import State
from hashgram.models.scoring import score_documents
from hashgram.records.columns import MISSING, Columns, Lists
from hashgram.records.rows import Rows
from hashgram.runtime.lazy import Array, Floats, Integers, LazyModule, np

if TYPE_CHECKING:
    from hashgram.models import results
else:
    results = LazyModule("hashgram.models.results")

SCORE_FIELDS = ("log10", "tokens", "oovs", "perplexity")
LINE_FIELDS = ("line_log10", "line_tokens")


class Measure:
    """Ranks documents by their perplexity."""

    title = ratio_title = "perplexity"  # of a rank, and of what `as_ratios` makes of it
    lowest = 0.0  # no rank is below this

    def __init__(
        self, models: Models, cap_unknown: bool, by_line: bool, carry_state: bool = False
    ) -> None:
        self.models, self.cap_unknown, self.by_line = models, cap_unknown, bool(by_line)
        self.carry_state = bool(carry_state)

    @property
    def settings(self) -> list[Any]:
        """Everything besides the models that the scores depend on."""
        return [self.title, self.models.field, self.cap_unknown, self.by_line, self.carry_state]

    @property
    def fields(self) -> list[str]:
        """The names of what `columns` gives."""
        return [*SCORE_FIELDS, *(LINE_FIELDS if self.by_line else ())]

    def columns(self, scores: Scores) -> Columns:
        rows, lines = scores
        log10, tokens = rows["log10"], rows["tokens"].astype(np.int64)
        values = [log10, tokens, rows["oovs"].astype(np.int64), results.perplexities(log10, tokens)]
        columns: Columns = dict(zip(SCORE_FIELDS, values, strict=True))
        if self.by_line:
            columns["line_log10"] = Lists(lines["log10"], rows["lines"])
            columns["line_tokens"] = Lists(lines["tokens"].astype(np.int64), rows["lines"])
        return columns

    def as_ratios(self, ranks: Floats) -> Floats:
        """Ranks as positive numbers, for a picture's logarithmic axis."""
        return ranks

    def rank(self, documents: Batch, scores: "results.DocumentScores", threads: int) -> Floats:
        return scores.perplexity

    def _pick_models(self, rows: Rows, used: set[str]) -> Integers:
        if (field := self.models.field) is None:
            used.add(ONLY)
            return np.zeros(rows.count, np.int64)
        values = rows.values(field)
        names = [str(value) if type(value) in (str, int) else None for value in values]
        indices = {name: index for index, name in enumerate(self.models.names)}
        picks = np.array([indices.get(name, NO_MODEL) for name in names], np.int64)  # type: ignore[arg-type]
        used.update(name if name in indices else ABSENT for name in set(names))
        for row in np.flatnonzero(picks == NO_MODEL).tolist():
            if values[row] is MISSING:
                rows.reject(row, f"no field {field!r}, which picks the model")
            else:
                shown = "null" if values[row] is None else f"{values[row]!r:.80}"
                cause = f"field {field!r} is {shown}, which names no model {self.models.title}"
                rows.reject(row, cause)
        return picks

    def _scored(
        self,
        model: LanguageModel,
        texts: Batch,
        threads: int,
        state: State | None,
        parts: Integers | None = None,
    ) -> "results.DocumentScores":
        return score_documents(
            model,
            texts,
            threads,
            cap_unknown=self.cap_unknown,
            carry_state=self.carry_state,
            parts=parts,
            state=state,
        )

    def _score_lines(
        self, model: LanguageModel, documents: Batch, threads: int, state: State | None
    ) -> tuple["results.DocumentScores", Integers, Array]:
        """The documents' scores, their numbers of lines, and the scores of those lines."""
        texts, nulls = [text.split("\n") for text in documents.strings()], documents.nulls()
        for row in nulls:
            texts[row] = []
        lengths = np.array(list(map(len, texts)), np.int64)
        batch = Batch(tuple(line for text in texts for line in text))
        filled, lines = batch.non_blank(), np.zeros(len(batch), LINE_COLUMNS)
        offsets = np.searchsorted(filled, np.concatenate([[0], np.cumsum(lengths)]))
        whole = model.tokenizer.whole_documents  # then running text must not read the lines too
        each = self._scored(
            model,
            batch.select(filled),
            threads,
            state.copy() if state and whole else state,
            offsets,
        )
        lines["log10"][filled], lines["tokens"][filled] = each.log10, each.tokens
        if whole:
            return self._scored(model, documents, threads, state), lengths, lines
        parts = (each.log10, each.tokens, each.oovs)
        sums = [results.sum_runs(part, offsets, part.dtype) for part in parts]
        sums[0][nulls] = np.nan
        return results.DocumentScores(*sums), lengths, lines

    def score(self, rows: Rows, threads: int, used: set[str], state: State | None = None) -> Scores:
        """Bad records are rejected, and get no model. `used` gains the names of the models.

        If the rows are lines of running text, `state` has read those before them.
        """
        everything, picks = rows.documents, self._pick_models(rows, used)
        picks[list(rows.faults)] = NO_MODEL
        table, no_lines = Scores.unscored(rows.count)
        table["model"] = picks
        lines, owners = [no_lines], [picks[:0]]
        for index in np.flatnonzero(np.bincount(picks - NO_MODEL)[1:]):
            model = self.models.get(self.models.names[index])
            chosen = np.flatnonzero(picks == index)
            documents = everything if len(chosen) == rows.count else everything.select(chosen)
            if self.by_line:
                scores, table["lines"][chosen], found = self._score_lines(
                    model, documents, threads, state
                )
                lines.append(found)
                owners.append(np.repeat(chosen, table["lines"][chosen]))
            else:
                scores = self._scored(model, documents, threads, state)
            filled = documents.non_blank()  # some normalizers score a blank text as a sentence
            table["rank"][chosen[filled]] = self.rank(documents, scores, threads)[filled]
            for name in ("log10", "tokens", "oovs"):
                table[name][chosen] = getattr(scores, name)
        if len(lines) == 1:
            return Scores(table, no_lines)
        order = np.argsort(np.concatenate(owners), kind="stable")
        return Scores(table, np.concatenate(lines)[order])
