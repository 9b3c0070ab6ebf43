"""Any model, mixed with decaying caches of the text so far."""

from typing import Any, NamedTuple

import numpy as np

from hashgram import _core
from hashgram._core import Batch, FormatError
from hashgram.corpus.reading import CorpusLike
from hashgram.files.paths import PathLike
from hashgram.formats.hgm import Stored
from hashgram.models.base import LanguageModel, State
from hashgram.models.cache_weights import CacheWeights, default_weights, tuned_weights, word_classes
from hashgram.models.evaluation import read_documents
from hashgram.models.ngram import Model
from hashgram.models.reader import Wrapper
from hashgram.models.results import DocumentScores, TokenScores
from hashgram.models.rows import vocabulary_size
from hashgram.models.storable import nested, restore_nested
from hashgram.records.reading import CorpusFormat
from hashgram.runtime.lazy import Floats, Integers
from hashgram.runtime.threads import thread_count
from hashgram.text.batches import one_sentence
from hashgram.text.markers import END, UNKNOWN
from hashgram.text.tokenizers import Tokenizer

# More held-out text than this gains little, and the time of tuning grows with it.
MOST_TUNING_TOKENS = 300_000
MOST_TUNING_BYTES = 4 << 20


class _State(NamedTuple):
    model: State
    caches: _core.CacheState


def _rescored(scores: TokenScores, log10: Floats) -> TokenScores:
    return TokenScores(log10, scores.ngram_length, scores.ids, scores.offsets)


def _first_tokens(scores: TokenScores, count: int) -> TokenScores:
    columns = (scores.log10, scores.ngram_length, scores.ids)
    log10, lengths, ids = (column[:count] for column in columns)
    return TokenScores(log10, lengths, ids, np.minimum(scores.offsets, count))


class CachedModel(Wrapper):
    """A model that expects words and phrases to recur. Get one from `hashgram.with_cache`."""

    KIND = "cache"
    remembers = remembers_in_documents = True

    def __init__(self, model: LanguageModel, weights: CacheWeights, tuning_tokens: int) -> None:
        super().__init__(model)
        self._weights, self._tuning_tokens = weights, tuning_tokens
        self._caches = _core.CacheWeights(*weights)

    def to_parts(self) -> Stored:
        inner, (lifetimes, rows, word_kinds) = nested([self._model]), self._weights
        return Stored(
            {**inner.metadata, "lifetimes": lifetimes, "tuning_tokens": self._tuning_tokens},
            {
                **inner.sections,
                "cache_weights": memoryview(rows.tobytes()),
                "word_kinds": memoryview(word_kinds.tobytes()),
            },
        )

    @classmethod
    def from_parts(cls, stored: Stored, tokenizer: Tokenizer, device: str | None) -> "CachedModel":
        [model] = restore_nested(stored, device)
        rows = np.frombuffer(stored.sections["cache_weights"], "<f4")
        word_kinds = np.frombuffer(stored.sections["word_kinds"], "<u2")
        if len(word_kinds) != vocabulary_size(model):
            raise FormatError("the caches' words do not match the model's")
        weights = CacheWeights(stored.metadata["lifetimes"], rows, word_kinds)
        return cls(model, weights, int(stored.metadata["tuning_tokens"]))

    def __reduce__(self) -> tuple[Any, ...]:
        if self.origin is not None:
            return super().__reduce__()
        # The model may have a file of its own, and then its bytes need not travel.
        return CachedModel, (self._model, self._weights, self._tuning_tokens)

    def source_paths(self) -> list[PathLike]:
        return [*super().source_paths(), *self._model.source_paths()]

    def __repr__(self) -> str:
        return f"<hashgram.CachedModel: {self._weights_title}, on {self._model!r}>"

    @property
    def _weights_title(self) -> str:
        tokens = self._tuning_tokens
        return f"tuned on {tokens:,} tokens" if tokens else "default weights"

    def describe(self) -> dict[str, Any]:
        return {
            **super().describe(),
            "words": len(self._weights.word_kinds),
            "cache": self._weights_title,
            "model": self._model.describe(),
        }

    @property
    def model(self) -> LanguageModel:
        """The model without the cache."""
        return self._model

    def score_tokens(self, tokens: Batch, bos: bool, eos: bool, threads: int) -> TokenScores:
        scores = self._model.score_tokens(tokens, bos, eos, threads)
        return _rescored(scores, self._caches.score(scores, scores.offsets, threads))

    def score_passages(self, tokens: Batch, offsets: Integers, threads: int) -> TokenScores:
        scores = self._model.score_passages(tokens, offsets, threads)
        return _rescored(scores, self._caches.score(scores, scores.offsets[offsets], threads))

    def score_split_passages(
        self, tokens: Batch, offsets: Integers, threads: int, unknown_ceiling: float
    ) -> DocumentScores:
        if not isinstance(self._model, Model) or tokens.is_indexed:
            return super().score_split_passages(tokens, offsets, threads, unknown_ceiling)
        scorer = self._model.scorer
        return DocumentScores(
            *self._caches.sentence_scores(scorer, tokens, offsets, threads, unknown_ceiling)
        )

    def _or_fresh(self, state: State) -> _State:
        return state or _State(None, _core.CacheState(self._caches))

    def score_running(
        self, tokens: Batch, bos: bool, eos: bool, threads: int, state: State
    ) -> tuple[TokenScores, State]:
        inner, caches = self._or_fresh(state)
        scores, inner = self._model.score_running(tokens, bos, eos, threads, inner)
        return _rescored(scores, caches.read(scores)), _State(inner, caches)

    def copy_state(self, state: State) -> State:
        return state and _State(
            self._model.copy_state(state.model), _core.CacheState(self._caches, state.caches)
        )

    def distribution_after(self, context: list[str]) -> Floats:
        return self.distribution_running(context, None)

    def distribution_running(self, context: list[str], state: State) -> Floats:
        inner, caches = self._or_fresh(state)
        # A word is put after the context, so that a </s> at its end does not close it.
        sentence = one_sentence([*context, UNKNOWN])
        scores, _ = self._model.score_running(
            sentence, False, False, 1, self._model.copy_state(inner)
        )
        if count := len(scores.ids) - 1:
            caches = _core.CacheState(self._caches, caches)
            caches.read(_first_tokens(scores, count))
        return caches.mix(self._model.distribution_running(context, inner))


def with_cache(
    model: LanguageModel,
    *,
    tune_on: CorpusLike | None = None,
    encoding: str | None = None,
    field: str | int | None = None,
    input_format: str | None = None,
    threads: int | None = None,
) -> CachedModel:
    """The model, mixed with decaying caches of the words and phrases in the text so far.

    If the model already has a cache, the new one replaces it.

    Args:
        tune_on: Held-out text on which to learn the weights. Plain text is one running text, but
            records, and texts of several lines, each start afresh. Only the first 300,000 tokens
            are used.
    """
    if not isinstance(model, LanguageModel):
        raise TypeError(f"expected a model to add a cache to, not a {type(model).__name__}")
    if isinstance(model, CachedModel):
        model = model.model
    given, threads = CorpusFormat.checked(encoding, field, input_format), thread_count(threads)
    classes = word_classes(model.distribution_after([]), model.word_id(END))
    if tune_on is None:
        return CachedModel(model, default_weights(classes), 0)
    tokens, offsets, are_lines = read_documents(tune_on, given, model.tokenizer, MOST_TUNING_BYTES)
    offsets = offsets[[0, -1]] if are_lines else offsets
    scores = _first_tokens(model.score_passages(tokens, offsets, threads), MOST_TUNING_TOKENS)
    weights = tuned_weights(classes, scores, scores.offsets[offsets])
    return CachedModel(model, weights, len(scores.ids))
