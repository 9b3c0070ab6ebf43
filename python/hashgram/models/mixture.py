"""Linear mixtures of models."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hashgram import _core
from hashgram._core import Batch
from hashgram.corpus.reading import CorpusLike
from hashgram.formats.hgm import MappedFile, Stored
from hashgram.formats.ngrams import Ngrams, WordNotes
from hashgram.models.base import LanguageModel, State
from hashgram.models.evaluation import read_documents
from hashgram.models.ngram import Model
from hashgram.models.results import TokenScores, probabilities_of
from hashgram.models.storable import nested, restore_nested
from hashgram.records.reading import CorpusFormat
from hashgram.runtime.checks import shares
from hashgram.runtime.lazy import Array, Floats, Integers, cached_property
from hashgram.runtime.threads import thread_count
from hashgram.smoothing.search import fit_weights
from hashgram.text.markers import START, UNKNOWN
from hashgram.text.normalization import nfc
from hashgram.text.tokenizers import Tokenizer


class NgramPart(NamedTuple):
    """One term of the sum that gives a word's probability.

    For each of a mixture's words it has the model's own id, and the weight of the model's
    probability. Both arrays are empty for a model that stands alone.
    """

    model: Model
    ids: Array
    weights: Floats


def ngram_parts(model: LanguageModel) -> list[NgramPart]:
    if isinstance(model, Mixture):
        return model.ngram_parts()
    if not isinstance(model, Model):
        raise ValueError(f"a decoder needs an n-gram model or a mixture of them, not {model!r}")
    return [NgramPart(model, np.zeros(0, np.uint32), np.zeros(0))]


def _union_keys(model: LanguageModel) -> Sequence[str]:
    """What each of a model's words is known by among other models': its NFC, where that is safe."""
    words = model.vocabulary
    if not model.has_other_forms:
        return words
    keys = nfc("\n".join(words)).split("\n")
    return [
        key if key != word and len(key + word) > 2 and model.word_id(key) == id else word
        for id, (word, key) in enumerate(zip(words, keys, strict=True))
    ]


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
        if model.closes_sentences != models[0].closes_sentences:
            raise ValueError("models with and without sentence boundaries cannot be mixed")


class Mixture(LanguageModel):
    """A weighted sum of models' probabilities, over all their words. Get one from `hashgram.mix`.

    Each model shares its <unk> probability equally among <unk> and the words that only others know.
    """

    KIND = "mixture"

    def __init__(self, models: Iterable[LanguageModel], weights: Iterable[float] | None) -> None:
        self._models = tuple(models)
        _check_components(self._models)
        count = len(self._models)
        given = [1 / count] * count if weights is None else list(weights)
        if len(given) != count:
            raise ValueError(f"{count} models need {count} weights, not {len(given)}")
        shares("mixture weights", given)
        self._weights = tuple(map(float, given))
        # Models of different releases may split the word after <unk> differently.
        self._tokenizer = min((m.tokenizer for m in self._models), key=lambda each: each.settings)
        self.scores_on_calling_thread = any(m.scores_on_calling_thread for m in self._models)
        self.remembers = any(m.remembers for m in self._models)
        self.remembers_in_documents = any(m.remembers_in_documents for m in self._models)

        ids, spellings = {UNKNOWN: 0}, [UNKNOWN]
        self._union_ids = []  # for each model, the mixture's id of each of its words
        for model in self._models:
            keys = _union_keys(model)
            for key, word in zip(keys, model.vocabulary, strict=True):
                if ids.setdefault(key, len(spellings)) == len(spellings):
                    spellings.append(word)
            self._union_ids.append(np.array([0, *map(ids.__getitem__, keys[1:])], np.uint32))
        self._vocabulary = tuple(spellings)
        self._unknown_shares = [
            1 / (1 + len(ids) - len(np.unique(own)) - (START in ids and START not in model))
            for model, own in zip(self._models, self._union_ids, strict=True)
        ]

    def mapped_files(self) -> list[MappedFile]:
        return [file for model in self._models for file in model.mapped_files()]

    @property
    def has_other_forms(self) -> bool:
        return any(model.has_other_forms for model in self._models)

    def to_parts(self) -> Stored:
        inner = nested(self._models)
        return Stored({**inner.metadata, "weights": self._weights}, inner.sections)

    @classmethod
    def from_parts(cls, stored: Stored, tokenizer: Tokenizer, device: str | None) -> "Mixture":
        return cls(restore_nested(stored, device), stored.metadata["weights"])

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
    def longest_ngram(self) -> int:
        return max(model.longest_ngram for model in self._models)

    def describe(self) -> dict[str, Any]:
        return {
            **super().describe(),
            "words": len(self._vocabulary),
            "weights": self._weights,
            "models": [model.describe() for model in self._models],
        }

    @property
    def vocabulary(self) -> Sequence[str]:
        return self._vocabulary

    @property
    def normalised(self) -> bool:
        return all(model.normalised for model in self._models)

    @property
    def closes_sentences(self) -> bool:
        return self._models[0].closes_sentences

    def word_id(self, word: str) -> int:
        found = zip(self._models, self._union_ids, strict=True)
        return max(int(ids[model.word_id(word)]) for model, ids in found)

    def _shared(self, index: int, probabilities: Floats, own_ids: Array) -> Floats:
        """A model's probabilities within the mixture, for tokens that it knows as `own_ids`."""
        return probabilities * np.where(own_ids == 0, self._unknown_shares[index], 1)

    def _mixed_log10(self, rows: Iterable[Floats]) -> Floats:
        with np.errstate(divide="ignore"):
            total = sum(weight * row for weight, row in zip(self._weights, rows, strict=True))
            return np.asarray(np.log10(total / sum(self._weights)))

    def _shared_rows(self, parts: Sequence[TokenScores]) -> list[Floats]:
        return [self._shared(i, probabilities_of(p.log10), p.ids) for i, p in enumerate(parts)]

    def _mixed(self, parts: Sequence[TokenScores]) -> TokenScores:
        return TokenScores(
            self._mixed_log10(self._shared_rows(parts)),
            np.maximum.reduce([part.ngram_length for part in parts]),
            np.maximum.reduce(
                [ids[part.ids] for ids, part in zip(self._union_ids, parts, strict=True)]
            ),
            parts[0].offsets,
        )

    def score_tokens(self, tokens: Batch, bos: bool, eos: bool, threads: int) -> TokenScores:
        return self._mixed([m.score_tokens(tokens, bos, eos, threads) for m in self._models])

    def score_passages(self, tokens: Batch, offsets: Integers, threads: int) -> TokenScores:
        return self._mixed([m.score_passages(tokens, offsets, threads) for m in self._models])

    def _with_states(self, state: State) -> Iterable[tuple[LanguageModel, State]]:
        return zip(self._models, state or [None] * len(self._models), strict=True)

    def score_running(
        self, tokens: Batch, bos: bool, eos: bool, threads: int, state: State
    ) -> tuple[TokenScores, State]:
        steps = (m.score_running(tokens, bos, eos, threads, s) for m, s in self._with_states(state))
        parts, states = zip(*steps, strict=True)
        return self._mixed(parts), states

    def copy_state(self, state: State) -> State:
        return [model.copy_state(own) for model, own in self._with_states(state)]

    @cached_property
    def _own_ids(self) -> Array:
        """For each model, its id for each of the mixture's words."""
        own = np.zeros((len(self._models), len(self._vocabulary)), np.uint32)
        for row, union_ids in zip(own, self._union_ids, strict=True):
            row[union_ids] = np.arange(len(union_ids))
        return own

    def ngram_parts(self) -> list[NgramPart]:
        """The n-gram models within it, through any inner mixtures. See `NgramPart`."""
        parts = []
        for index, model in enumerate(self._models):
            own = self._own_ids[index]
            share = self._weights[index] / sum(self._weights)
            weights = self._shared(index, np.full(len(own), share), own)
            for inner, ids, inner_weights in ngram_parts(model):
                if len(ids):
                    parts.append(NgramPart(inner, ids[own], weights * inner_weights[own]))
                else:
                    parts.append(NgramPart(inner, own, weights))
        return parts

    def distribution_after(self, context: list[str]) -> Floats:
        return self.distribution_running(context, None)

    def distribution_running(self, context: list[str], state: State) -> Floats:
        total = np.zeros(len(self._vocabulary))
        for index, (model, own_state) in enumerate(self._with_states(state)):
            own = self._own_ids[index]
            total += self._weights[index] * self._shared(
                index, model.distribution_running(context, own_state)[own], own
            )
        return total / sum(self._weights)

    def merge(self, *, threads: int | None = None) -> Model:
        """One backoff model, as decoders need.

        It has every n-gram of every model, at the mixture's probability. For other n-grams it backs
        off, and so only comes near the mixture.
        """
        threads = thread_count(threads)
        models = [m.merge(threads=threads) if isinstance(m, Mixture) else m for m in self._models]
        tables = [
            m.backoff_table("merge the mixture", threads) for m in models if isinstance(m, Model)
        ]
        if len(tables) < len(models):
            kind = "a cache" if self.remembers_in_documents else "a neural model"
            raise ValueError(f"cannot merge the mixture: {kind} has no backoff form")
        weights = [weight / sum(self._weights) for weight in self._weights]
        union_ids = [
            # A KenLM trie may list a word twice, which its table does not.
            ids if len(ids) == table.size else np.array(list(map(self.word_id, table.words())))
            for table, ids in zip(tables, self._union_ids, strict=True)
        ]
        parts = list(zip(tables, weights, union_ids, strict=True))
        image = _core.merge_mixture(parts, self._vocabulary, threads)
        return Model(
            Ngrams(memoryview(image), notes=WordNotes(self.has_other_forms)), self._tokenizer
        )

    def refitted(self, tokens: Batch, passages: Integers) -> "Mixture":
        """The same models, with the weights that make some passages likeliest."""
        parts = [m.score_passages(tokens, passages, thread_count(None)) for m in self._models]
        rows = np.stack(self._shared_rows(parts))
        return Mixture(self._models, fit_weights(rows, np.ones(rows.shape[1])).tolist())


def mix(
    models: Iterable[LanguageModel],
    weights: Iterable[float] | None = None,
    *,
    tune_on: CorpusLike | None = None,
    carry_state: bool = False,
    encoding: str | None = None,
    field: str | int | None = None,
    input_format: str | None = None,
) -> Mixture:
    """A linear mixture: with the given weights, those that suit `tune_on` best, or equal ones.

    With `carry_state`, `tune_on` is running text, as in `evaluate`.
    """
    if weights is not None and tune_on is not None:
        raise ValueError("give either weights or a text to learn them on, not both")
    mixture = Mixture(models, weights)
    if tune_on is None:
        return mixture
    given = CorpusFormat.checked(encoding, field, input_format)
    tokens, passages, _ = read_documents(tune_on, given, mixture.tokenizer)
    if carry_state:
        passages = passages[[0, -1]]
    elif not mixture.remembers_in_documents:
        passages = np.arange(len(tokens) + 1)
    return mixture.refitted(tokens, passages)
