"""What a kind of model provides: its words, its token scores and its distribution.

The other modules of this folder derive everything else from that, and `LanguageModel` offers it to
users. Names with an underscore are shared within hashgram, and hidden from its users.
"""

from __future__ import annotations

import abc
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from hashgram import _core
from hashgram.models.storable import Storable
from hashgram.models.words import Words
from hashgram.runtime.lazy import Floats, Integers, LazyModule, cached_property, np
from hashgram.text.batches import one_sentence, words_of
from hashgram.text.markers import START
from hashgram.text.tokenizers import Tokenizer

if TYPE_CHECKING:
    from hashgram.models import results
else:
    results = LazyModule("hashgram.models.results")

LEAST_REAL_PROBABILITY = 1e-37  # below this are the zeros that ARPA files write as -99


class Traits(NamedTuple):
    order: int | None  # None if a prediction may depend on any number of words
    longest_ngram: int = 0  # that it can store
    normalised: bool = True  # whether the probabilities after a context sum to 1
    remembers: bool = False  # whether earlier sentences can change a score
    remembers_in_documents: bool = False  # whether they do so in a document, unasked
    slow: bool = False  # it takes seconds over a block, so it runs on the thread that hears Ctrl-C


class SplitText(NamedTuple):
    """Sentences that the model's tokenizer has split, and how to score them."""

    tokens: _core.Batch
    bos: bool = True
    eos: bool = True
    threads: int = 1
    # If given, the sentences `passages[i]:passages[i + 1]` are a running text that starts afresh.
    passages: Integers | None = None


class State:
    """What a model remembers of a running text, for one caller. A new one is at a text's start."""

    def __init__(self) -> None:
        self.value: Any = None  # the model's own; `copy.copy` must give an independent one
        self._inner: defaultdict[int, State] = defaultdict(State)

    def inner(self, index: int = 0) -> State:
        """The state of a model within the model."""
        return self._inner[index]

    def copy(self) -> State:
        import copy

        other = State()
        other.value = copy.copy(self.value)
        other._inner.update((index, state.copy()) for index, state in self._inner.items())
        return other


class GrowingContext(list[str]):
    """A context that gets one more word after each prediction, as in `generate`.

    A model whose reach is unbounded keeps its place here, so that it reads each word only once.
    """

    def __init__(self, words: Iterable[str]) -> None:
        super().__init__(words)
        self.places: dict[object, Any] = {}  # by model


def places_in(context: list[str]) -> dict[object, Any]:
    return context.places if isinstance(context, GrowingContext) else {}


def totals_of(scores: results.TokenScores, cap: float) -> results.DocumentScores:
    log10, unknown = scores.log10, np.flatnonzero(scores.oov)
    if cap < math.inf:
        log10 = log10.copy()
        log10[unknown] = np.minimum(log10[unknown], cap)
    oovs = np.diff(np.searchsorted(unknown, scores.offsets))
    return results.DocumentScores(
        results.sum_runs(log10, scores.offsets), np.diff(scores.offsets), oovs
    )


class ModelInterface(Storable):
    def __init__(
        self, words: Words, tokenizer: Tokenizer, traits: Traits, inner: Sequence[Storable] = ()
    ) -> None:
        """`inner` are the objects that it is made of. They are stored with it."""
        self._words, self._tokenizer, self._traits, self._inner = words, tokenizer, traits, inner
        self._kept_rows: dict[object, Any] = {}  # see rows.py

    @abc.abstractmethod
    def _score(self, text: SplitText, state: State | None) -> results.TokenScores:
        """The score of each token.

        With a state, the sentences run on from it, and it moves to their end. Without one, each
        sentence, or each passage, starts afresh. A model that remembers nothing ignores both.
        """

    @abc.abstractmethod
    def _distribution(self, context: list[str], state: State | None) -> Floats:
        """The probability of each word after some tokens, which run on from the state, if any.

        The state stays as it is. The result is a new array, whose entry for <s> may be anything.
        """

    # The rest is derived. A model may replace the next three to be faster.

    def _totals(self, text: SplitText, state: State | None, cap: float) -> results.DocumentScores:
        """A total for each sentence, in which no unknown word has a log10 above `cap`."""
        return totals_of(self._score(text, state), cap)

    def _masses(
        self, text: SplitText, state: State | None, places: Integers, weights: Floats
    ) -> Floats:
        """`weights` times the distribution, at some places among `_score`'s tokens, which rise.

        The state is used up.
        """
        offsets = self._score(text, state and state.copy()).offsets
        starts = set() if text.passages is None else set(text.passages.tolist())
        masses = []
        for index, words in enumerate(words_of(text.tokens)):
            state = State() if index in starts else state
            words = [START, *words] if text.bos and words[:1] != [START] else words
            first, end = np.searchsorted(places, offsets[index : index + 2])
            for count in places[first:end] - offsets[index] + (words[:1] == [START]):
                masses.append(self._predict(words[:count], state) @ weights)
            if state:
                self._score(SplitText(one_sentence(words), text.bos, text.eos), state)
        return np.array(masses)

    def _core_source(self, index: bool) -> tuple[_core.Scorer, _core.Predictor | None] | None:
        """What the core needs to write whole distributions itself, if it can.

        With `index`, many calls will follow, so the predictor's index is built now.
        """
        return None

    def _predict(self, context: list[str], state: State | None) -> Floats:
        probabilities = self._distribution(context, state)
        if start := self._words.find(START):
            probabilities[start] = 0
        return probabilities

    @cached_property
    def _rarest_log10(self) -> float:
        """The lowest log10 probability, without context, of a word that training saw."""
        probabilities = self._predict([], None)[1 : self._words.size - self._words.unseen]
        seen = probabilities[probabilities > LEAST_REAL_PROBABILITY]
        return math.log10(seen.min()) if len(seen) else math.inf
