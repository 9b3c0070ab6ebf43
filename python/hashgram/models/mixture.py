"""Linear mixtures of models."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hashgram import _core
from hashgram._core import Batch
from hashgram.corpus.reading import Corpus, Reading
from hashgram.formats.hgm import Stored
from hashgram.models.base import LanguageModel
from hashgram.models.fitting import fit_weights, read_held_out
from hashgram.models.ngram import Model
from hashgram.models.results import Floats, TokenScores, probabilities_of
from hashgram.models.stored import restore
from hashgram.runtime.checks import shares
from hashgram.runtime.threads import thread_count
from hashgram.text.tokenizers import START, UNKNOWN, Tokenizer


def _check_components(models: Sequence[LanguageModel]) -> None:
    if not models:
        raise ValueError("a mixture needs at least one model")
    for model in models:
        if not isinstance(model, LanguageModel):
            raise TypeError(f"expected models to mix, not a {type(model).__name__}")
        if model.tokenizer != models[0].tokenizer:
            raise ValueError(
                "models with different tokenizers cannot be mixed: "
                f"{models[0].tokenizer} and {model.tokenizer}"
            )
        if model._closes_sentences != models[0]._closes_sentences:
            raise ValueError("models with and without sentence boundaries cannot be mixed")


class Mixture(LanguageModel):
    """A weighted sum of models' probabilities, over all their words. Get one from `hashgram.mix`.

    Each model shares its <unk> probability equally among <unk> and the words that only others know.
    """

    _KIND = "mixture"

    def __init__(self, models: Iterable[LanguageModel], weights: Iterable[float] | None) -> None:
        self._models = tuple(models)
        _check_components(self._models)
        count = len(self._models)
        given = [1 / count] * count if weights is None else list(weights)
        if len(given) != count:
            raise ValueError(f"{count} models need {count} weights, not {len(given)}")
        shares("mixture weights", given)
        self._weights = tuple(map(float, given))
        self._tokenizer = self._models[0].tokenizer
        self._scores_on_calling_thread = any(m._scores_on_calling_thread for m in self._models)

        known = itertools.chain([UNKNOWN], *(model.vocabulary for model in self._models))
        self._vocabulary = tuple(dict.fromkeys(known))
        self._ids = {word: id for id, word in enumerate(self._vocabulary)}
        self._union_ids = [
            np.array([0, *map(self._ids.__getitem__, model.vocabulary[1:])], np.uint32)
            for model in self._models
        ]
        self._unknown_shares = [
            1 / (1 + len(self._ids) - len(ids) - (START in self._ids and START not in model))
            for model, ids in zip(self._models, self._union_ids, strict=True)
        ]

    def _parts(self) -> Stored:
        parts = [model._stored() for model in self._models]
        return Stored(
            {"weights": self._weights, "models": [part.metadata for part in parts]},
            {
                f"{index}/{name}": content
                for index, part in enumerate(parts)
                for name, content in part.sections.items()
            },
        )

    @classmethod
    def _from_parts(cls, stored: Stored, tokenizer: Tokenizer) -> "Mixture":
        def component(index: int, metadata: dict[str, Any]) -> Any:
            names = [name for name in stored.sections if name.startswith(f"{index}/")]
            return restore(
                Stored(metadata, {n.partition("/")[2]: stored.sections[n] for n in names})
            )

        models = itertools.starmap(component, enumerate(stored.metadata["models"]))
        return cls(models, stored.metadata["weights"])

    def __repr__(self) -> str:
        return f"<hashgram.Mixture: weights {', '.join(f'{w:.3g}' for w in self._weights)}>"

    @property
    def models(self) -> tuple[LanguageModel, ...]:
        return self._models

    @property
    def weights(self) -> tuple[float, ...]:
        return self._weights

    @property
    def order(self) -> int | None:
        orders = [model.order for model in self._models]
        return None if None in orders else max(filter(None, orders))

    @property
    def _longest_ngram(self) -> int:
        return max(model._longest_ngram for model in self._models)

    def _describe(self) -> dict[str, Any]:
        return {
            **super()._describe(),
            "words": len(self._vocabulary),
            "weights": self._weights,
            "models": [model._describe() for model in self._models],
        }

    def _for_running_text(self) -> "Mixture":
        models = tuple(model._for_running_text() for model in self._models)
        return self if models == self._models else Mixture(models, self._weights)

    @property
    def vocabulary(self) -> Sequence[str]:
        return self._vocabulary

    @property
    def normalised(self) -> bool:
        return all(model.normalised for model in self._models)

    @property
    def _closes_sentences(self) -> bool:
        return self._models[0]._closes_sentences

    def _word_id(self, word: str) -> int:
        found = zip(self._models, self._union_ids, strict=True)
        return max(int(ids[model._word_id(word)]) for model, ids in found)

    def _shared(self, index: int, probabilities: Floats, own_ids: NDArray[Any]) -> Floats:
        """One model's probabilities for tokens that it has as `own_ids`, within the union."""
        return probabilities * np.where(own_ids == 0, self._unknown_shares[index], 1)

    def _mixed_log10(self, rows: Iterable[Floats]) -> Floats:
        with np.errstate(divide="ignore"):
            total = sum(weight * row for weight, row in zip(self._weights, rows, strict=True))
            return np.asarray(np.log10(total / sum(self._weights)))

    def _component_scores(
        self, tokens: Batch, bos: bool, eos: bool, threads: int
    ) -> tuple[list[TokenScores], list[Floats]]:
        parts = [model._token_scores(tokens, bos, eos, threads) for model in self._models]
        return parts, [
            self._shared(i, probabilities_of(part.log10), part.ids) for i, part in enumerate(parts)
        ]

    def _token_scores(self, tokens: Batch, bos: bool, eos: bool, threads: int) -> TokenScores:
        parts, rows = self._component_scores(tokens, bos, eos, threads)
        return TokenScores(
            self._mixed_log10(rows),
            np.maximum.reduce([part.ngram_length for part in parts]),
            np.maximum.reduce(
                [ids[part.ids] for ids, part in zip(self._union_ids, parts, strict=True)]
            ),
            parts[0].offsets,
        )

    def _own_ids(self, index: int) -> NDArray[np.uint32]:
        """For each word of the union, its id in one model."""
        own = np.zeros(len(self._vocabulary), np.uint32)
        own[self._union_ids[index]] = np.arange(len(self._union_ids[index]))
        return own

    def _distribution(self, context: list[str]) -> Floats:
        total = np.zeros(len(self._vocabulary))
        for index, model in enumerate(self._models):
            own = self._own_ids(index)
            total += self._weights[index] * self._shared(
                index, model._distribution(context)[own], own
            )
        return total / sum(self._weights)

    def merge(self, *, threads: int | None = None) -> Model:
        """One backoff model, for decoders. It has every n-gram of every model, at the mixture's
        probability; for other n-grams it backs off, and so only comes near the mixture."""
        threads = thread_count(threads)
        models = [m.merge(threads=threads) if isinstance(m, Mixture) else m for m in self._models]
        tables = [
            m._backoff_table("merge the mixture", threads) for m in models if isinstance(m, Model)
        ]
        if len(tables) < len(models):
            raise ValueError("cannot merge the mixture: a neural model has no backoff form")
        weights = [weight / sum(self._weights) for weight in self._weights]
        parts = list(zip(tables, weights, self._union_ids, strict=True))
        image = _core.merge_mixture(parts, self._vocabulary, threads)
        return Model(memoryview(image), None, self._tokenizer)


def mix(
    models: Iterable[LanguageModel],
    weights: Iterable[float] | None = None,
    *,
    tune_on: Corpus | None = None,
    carry_state: bool = False,
    encoding: str | None = None,
    field: str | None = None,
) -> Mixture:
    """A linear mixture: with the given weights, those that suit `tune_on` best, or equal ones.

    With `carry_state`, `tune_on` is running text, as in `evaluate`.
    """
    if weights is not None and tune_on is not None:
        raise ValueError("give either weights or a text to learn them on, not both")
    mixture = Mixture(models, weights)
    if tune_on is not None:
        text = read_held_out(tune_on, Reading(encoding, field), mixture.tokenizer, False)
        reader = mixture._for_running_text() if carry_state else mixture
        rows = np.stack(reader._component_scores(text, True, True, thread_count(None))[1])
        mixture._weights = tuple(fit_weights(rows, np.ones(rows.shape[1])).tolist())
    return mixture
