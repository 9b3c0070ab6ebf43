"""`compare`: models side by side, by perplexity on one text."""

import collections
import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from hashgram._core import FormatError
from hashgram.corpus.reading import Corpus, rereadable
from hashgram.formats.jsonl import plain_json
from hashgram.formats.reading import CorpusFormat
from hashgram.models.base import LanguageModel
from hashgram.models.results import Evaluation
from hashgram.plots import draw_comparison
from hashgram.runtime.files import PathLike
from hashgram.smoothing.methods import METHODS, Smoothing, as_smoothing
from hashgram.text.normalization import nfc
from hashgram.training.api import Counts

NamedModel = tuple[str, LanguageModel]


@dataclass(frozen=True)
class Entry:
    """One model's result."""

    name: str
    order: int | None
    evaluation: Evaluation
    caveat: str  # why its perplexity cannot be compared with the others', or empty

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
        }


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`. It prints as a table."""

    entries: tuple[Entry, ...]

    def __str__(self) -> str:
        rows = [("model", "order", "perplexity", "known words only", "unknown", "coverage", "")]
        for entry in self.entries:
            result = entry.evaluation
            notes = [f"not comparable: {entry.caveat}"] if entry.caveat else []
            notes += [f"{result.zeros:,} tokens have probability 0"] if result.zeros else []
            rows.append(
                (
                    entry.name,
                    str(entry.order or "-"),
                    f"{result.perplexity:,.2f}",
                    f"{result.perplexity_without_oov:,.2f}",
                    f"{result.oovs / result.tokens:.1%}",
                    "-" if entry.coverage is None else f"{entry.coverage:.1%}",
                    "; ".join(notes),
                )
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), note]).rstrip()
            for name, *figures, note in rows
        )

    def as_json(self) -> str:
        return json.dumps(plain_json([entry.as_dict() for entry in self.entries]), indent=2)

    def as_csv(self) -> str:
        writer = csv.DictWriter(
            text := io.StringIO(), list(self.entries[0].as_dict()), lineterminator="\n"
        )
        writer.writeheader()
        for entry in self.entries:
            # A spreadsheet would run such a name as a formula.
            quote = "'" if entry.name.startswith(("=", "+", "-", "@", "\t", "\r")) else ""
            writer.writerow({**entry.as_dict(), "model": quote + entry.name})
        return text.getvalue()

    def plot(self, path: PathLike) -> None:
        """Draw perplexity against order, into a .png, .svg or .pdf file."""
        curves = collections.defaultdict(list)
        for entry in self.entries:
            curves[entry.name, not entry.caveat].append((entry.order, entry.evaluation.perplexity))
        draw_comparison(path, curves)


def estimate_all(
    counts: Counts,
    methods: Iterable[str | Smoothing] = tuple(METHODS),
    orders: Iterable[int] | None = None,
    *,
    tune_on: Corpus | None = None,
    **options: Any,
) -> Iterator[NamedModel]:
    """A model for each method and order, one at a time. `tune_on` is for those that tune."""
    orders = list(range(1, counts.order + 1) if orders is None else orders)
    if tune_on is not None:
        tune_on = rereadable(
            tune_on, CorpusFormat.checked(*map(options.get, ("encoding", "field", "input_format")))
        )
    for method in list(map(as_smoothing, methods)):
        text = tune_on if method.can_be_tuned else None
        for order in orders:
            yield method.name, counts.estimate(method, order=order, tune_on=text, **options)


def compare(
    models: Mapping[str, LanguageModel] | Iterable[NamedModel | LanguageModel],
    corpus: Corpus,
    *,
    carry_state: bool = False,
    encoding: str | None = None,
    field: str | int | None = None,
    input_format: str | None = None,
    threads: int | None = None,
) -> Comparison:
    """Evaluate named models on one corpus, and mark those whose figures are not comparable.

    Perplexities compare only between normalised models with the same tokens and the same words:
    a model that knows fewer words has an easier task. Models are marked if they differ from most.
    """
    corpus = rereadable(corpus, CorpusFormat.checked(encoding, field, input_format))
    results = []
    for index, item in enumerate(models.items() if isinstance(models, Mapping) else models):
        name, model = (
            (item.path or f"model {index + 1}", item) if isinstance(item, LanguageModel) else item
        )
        evaluation = model.evaluate(
            corpus,
            carry_state=carry_state,
            encoding=encoding,
            field=field,
            input_format=input_format,
            threads=threads,
        )
        try:
            words: object = hash(
                frozenset(map(nfc, model.vocabulary) if model.has_other_forms else model.vocabulary)
            )
        except FormatError:  # a KenLM file without a word list
            words = model.content_id
        traits = (model.tokenizer, evaluation.tokens), words
        results.append((name, model.order, evaluation, traits, model.normalised))
    if not results:
        raise ValueError("there are no models to compare")

    usual = collections.Counter(result[3] for result in results).most_common(1)[0][0]
    entries = []
    for name, order, evaluation, (tokens, words), normalised in results:
        caveats = [] if normalised else ["scores do not sum to 1"]
        if (tokens, words) != usual:
            caveats.append(
                "other tokenizer or boundaries" if tokens != usual[0] else "other vocabulary"
            )
        entries.append(Entry(name, order, evaluation, ", ".join(caveats)))
    return Comparison(tuple(entries))
