"""`compare`: models side by side, by perplexity on one text."""

import collections
import functools
import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hashgram._core import FormatError
from hashgram.corpus.reading import Corpus, CorpusLike
from hashgram.files.paths import PathLike
from hashgram.models.base import LanguageModel
from hashgram.models.ngram import Model
from hashgram.models.results import Evaluation
from hashgram.plots import Point, draw_against_speed, draw_comparison
from hashgram.records.columns import plain_json
from hashgram.records.reading import CorpusFormat
from hashgram.runtime.tables import Table, Tabular, csv_cell
from hashgram.smoothing.methods import METHODS, AddK, Smoothing, as_smoothing
from hashgram.text.normalization import nfc
from hashgram.training.api import Counts

NamedModel = tuple[str, LanguageModel]

# With its own default, 1, add-k would be Laplace again.
EVERY_METHOD: dict[str, str | Smoothing] = {name: name for name in METHODS} | {"add-k": AddK(0.01)}
SECONDS_OF_TIMING = 0.25


@dataclass(frozen=True)
class Entry:
    """One model's result."""

    name: str
    order: int | None
    evaluation: Evaluation
    caveat: str  # why its perplexity cannot be compared with the others', or empty
    setting: str = ""  # a parameter that its name does not tell
    tokens_per_second: float | None = None  # if it was timed

    @property
    def coverage(self) -> float | None:
        """The share of tokens for which an n-gram of the full order was stored, if any can be."""
        if not self.evaluation.matches:
            return None
        full = self.evaluation.matches[-1] - (self.evaluation.oovs if self.order == 1 else 0)
        return full / self.evaluation.tokens

    def as_dict(self) -> dict[str, Any]:
        figures = self.evaluation.as_dict()
        return {
            "model": self.name,
            "order": self.order,
            **{
                key: figures[key]
                for key in ("perplexity", "perplexity_without_oov", "tokens", "oovs", "zeros")
            },
            "coverage": self.coverage,
            "comparable": not self.caveat,
            "caveat": self.caveat,
            **({"tokens_per_second": self.tokens_per_second} if self.tokens_per_second else {}),
        }


@dataclass(frozen=True)
class Comparison(Tabular):
    """The result of `compare`. It prints as a table."""

    entries: tuple[Entry, ...]

    @property
    def _is_timed(self) -> bool:
        return all(entry.tokens_per_second is not None for entry in self.entries)

    def _table(self) -> Table:
        headings = ["model", "order", "perplexity", "known words only", "unknown", "coverage"]
        headings += ["tokens a second"] * self._is_timed
        rows = []
        for entry in self.entries:
            result = entry.evaluation
            notes = [entry.setting] if entry.setting else []
            notes += [f"not comparable: {entry.caveat}"] if entry.caveat else []
            notes += [f"{result.zeros:,} tokens have probability 0"] if result.zeros else []
            rows.append(
                (
                    entry.name,
                    str(entry.order or "-"),
                    f"{result.perplexity:,.2f}",
                    f"{result.perplexity_without_oov:,.2f}",
                    f"{result.oovs / result.tokens:.1%}",
                    "-" if entry.coverage is None else f"{entry.coverage:.1%}",
                    *([f"{entry.tokens_per_second:,.0f}"] if self._is_timed else []),
                    "; ".join(notes),
                )
            )
        return Table([*headings, ""], rows, f"<{'>' * (len(headings) - 1)}<")

    def __str__(self) -> str:
        return self._table().as_text()

    def as_json(self) -> str:
        return json.dumps(plain_json([entry.as_dict() for entry in self.entries]), indent=2)

    def as_csv(self) -> str:
        records = [entry.as_dict() for entry in self.entries]
        rows = [list(records[0]), *(list(record.values()) for record in records)]
        return "".join(",".join(map(_as_cell, row)) + "\n" for row in rows)

    def plot(self, path: PathLike | None = None) -> Any:
        """Draw the perplexities, and return matplotlib's figure. `path` may be .png, .svg or .pdf.

        They are drawn against speed if that was measured, or else against order if any name has
        several, or else as a ranking.
        """
        points = [
            Point(e.name, e.order, e.evaluation.perplexity, not e.caveat, e.tokens_per_second or 0)
            for e in self.entries
        ]
        return (draw_against_speed if self._is_timed else draw_comparison)(path, points)


def _as_cell(value: object) -> str:
    return csv_cell(value) if isinstance(value, str) else "" if value is None else str(value)


def _best_seconds(work: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < SECONDS_OF_TIMING:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def estimate_all(
    counts: Counts,
    methods: Iterable[str | Smoothing] = tuple(EVERY_METHOD.values()),
    orders: Iterable[int] | None = None,
    *,
    tune_on: CorpusLike | None = None,
    **options: Any,
) -> Iterator[NamedModel]:
    """A model for each method and order, one at a time. `tune_on` is for those that tune.

    By default there is every method, and add-k has k = 0.01.
    """
    orders = list(range(1, counts.order + 1) if orders is None else orders)
    if tune_on is not None:
        given = CorpusFormat.checked(*map(options.get, ("encoding", "field", "input_format")))
        tune_on = Corpus.of(tune_on, given).rereadable()
    for method in list(map(as_smoothing, methods)):
        text = tune_on if method.can_be_tuned else None
        for order in orders:
            yield method.name, counts.estimate(method, order=order, tune_on=text, **options)


def compare(
    models: Mapping[str, LanguageModel] | Iterable[NamedModel | LanguageModel],
    corpus: CorpusLike,
    *,
    carry_state: bool = False,
    speed: bool = False,
    encoding: str | None = None,
    field: str | int | None = None,
    input_format: str | None = None,
    threads: int | None = None,
) -> Comparison:
    """Evaluate named models on one corpus, and mark those whose figures are not comparable.

    Perplexities compare only between normalised models with the same tokens and the same words:
    a model that knows fewer words has an easier task. Models are marked if they differ from most.

    With `speed`, each evaluation is run again and timed, and `plot` draws perplexity against speed.
    """
    corpus = Corpus.of(corpus, CorpusFormat.checked(encoding, field, input_format)).rereadable()
    results = []
    for index, item in enumerate(models.items() if isinstance(models, Mapping) else models):
        name, model = (
            (item.path or f"model {index + 1}", item) if isinstance(item, LanguageModel) else item
        )
        evaluate = functools.partial(
            model.evaluate,
            corpus,
            carry_state=carry_state,
            encoding=encoding,
            field=field,
            input_format=input_format,
            threads=threads,
        )
        evaluation = evaluate()
        method = model.smoothing if isinstance(model, Model) else None
        entry = Entry(
            str(name),
            model.order,
            evaluation,
            "" if model._traits.normalised else "scores do not sum to 1",
            f"k = {method.k:.3g}" if isinstance(method, AddK) and name == method.name else "",
            evaluation.tokens / _best_seconds(evaluate) if speed else None,
        )
        try:
            words: object = hash(
                frozenset(
                    map(nfc, model.vocabulary) if model._words.has_other_forms else model.vocabulary
                )
            )
        except FormatError:  # a KenLM file without a word list
            words = model.content_id
        results.append((entry, ((model.tokenizer, evaluation.tokens), words)))
    if not results:
        raise ValueError("there are no models to compare")

    usual = collections.Counter(traits for _, traits in results).most_common(1)[0][0]
    entries = []
    for entry, (tokens, words) in results:
        caveats = [entry.caveat] if entry.caveat else []
        if (tokens, words) != usual:
            caveats.append(
                "other tokenizer or boundaries" if tokens != usual[0] else "other vocabulary"
            )
        entries.append(replace(entry, caveat=", ".join(caveats)))
    return Comparison(tuple(entries))
