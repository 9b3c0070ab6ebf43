"""Reading running text: `Reader`, and the model with a memory that stands behind it."""

import copy
import threading
from collections.abc import Sequence
from typing import Any, NoReturn

from hashgram._core import Batch
from hashgram.formats.hgm import MappedFile
from hashgram.models.base import LanguageModel, State
from hashgram.models.results import TokenScores
from hashgram.runtime.lazy import Floats, cached_property
from hashgram.text.batches import Sentence, Sentences, one_sentence
from hashgram.text.markers import START


class Wrapper(LanguageModel):
    """A model that has another's words, and changes only their probabilities."""

    def __init__(self, model: LanguageModel) -> None:
        self._model, self._tokenizer = model, model.tokenizer
        self.scores_on_calling_thread = model.scores_on_calling_thread

    def mapped_files(self) -> list[MappedFile]:
        return self._model.mapped_files()

    @property
    def order(self) -> None:
        return None

    @property
    def longest_ngram(self) -> int:
        return self._model.longest_ngram

    @property
    def vocabulary(self) -> Sequence[str]:
        return self._model.vocabulary

    @property
    def normalised(self) -> bool:
        return self._model.normalised

    @property
    def closes_sentences(self) -> bool:
        return self._model.closes_sentences

    @property
    def has_other_forms(self) -> bool:
        return self._model.has_other_forms

    def word_at(self, id: int) -> str:
        return self._model.word_at(id)

    def word_id(self, word: str) -> int:
        return self._model.word_id(word)

    @cached_property
    def rarest_log10(self) -> float:
        return self._model.rarest_log10

    def score(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of a sentence, after <s> if `bos`, and with </s> if `eos`."""
        # The way of a batch would spend most of its time on totals that are not wanted here.
        tokens = self._tokenizer.split_batch(one_sentence(sentence), 1)
        return float(self.score_tokens(tokens, bos, eos, 1).log10.sum())


class RunningText(Wrapper):
    """Reads each batch as the continuation of the one before. Predicting reads nothing."""

    def __init__(self, model: LanguageModel, state: State = None) -> None:
        super().__init__(model)
        self._state = state
        self.scores_on_calling_thread = True  # which keeps blocks of text in order

    def to_parts(self) -> NoReturn:
        raise TypeError("a place in a text cannot be stored")

    @classmethod
    def from_parts(cls, *stored: Any) -> NoReturn:
        raise TypeError("a place in a text cannot be stored")

    def __copy__(self) -> "RunningText":
        """It reads on without changing this one. Any other model is its own copy."""
        return RunningText(self._model, self._model.copy_state(self._state))

    def score_tokens(self, tokens: Batch, bos: bool, eos: bool, threads: int) -> TokenScores:
        scores, self._state = self._model.score_running(tokens, bos, eos, threads, self._state)
        return scores

    def distribution_after(self, context: list[str]) -> Floats:
        return self._model.distribution_running(context, self._state)


class Reader:
    """A place in a text, with what a model remembers there. Get one from `model.reader()`.

    The scoring calls read sentences, and so move on. The predicting calls do not. Their `context`
    is the start of the next sentence.
    """

    def __init__(self, model: LanguageModel) -> None:
        self._model, self._text = model, model.for_running_text()
        self._lock = threading.Lock()  # the core changes the state without the GIL

    def __repr__(self) -> str:
        return f"<hashgram.Reader of {self._model!r}>"

    @property
    def model(self) -> LanguageModel:
        return self._model

    def reset(self) -> None:
        """Forget the text so far, as at the start of a document."""
        with self._lock:
            self._text = self._model.for_running_text()

    def copy(self) -> "Reader":
        """Another reader at the same place. Each reads on without changing the other."""
        other = Reader(self._model)
        with self._lock:
            other._text = copy.copy(self._text)
        return other

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> "Reader":
        return self.copy()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a reader cannot be pickled; pickle its model, and read the text again")

    def score(self, sentence: Sentence) -> float:
        """Read a sentence, and return its log10 probability after the text so far."""
        with self._lock:
            return self._text.score(sentence)

    def perplexity(self, sentence: Sentence) -> float:
        """Read a sentence, and return its perplexity."""
        with self._lock:
            return self._text.perplexity(sentence)

    def score_batch(self, sentences: Sentences, *, threads: int | None = None) -> Floats:
        """`score` for each sentence in turn. A null gives NaN, and is not read."""
        with self._lock:
            if self._model.remembers:
                return self._text.sum_token_scores(sentences, True, True, threads)
            return self._text.score_batch(sentences, threads=threads)

    def token_scores(self, sentences: Sentences, *, threads: int | None = None) -> TokenScores:
        """Read sentences, and return the score of each token."""
        with self._lock:
            return self._text.token_scores(sentences, threads=threads)

    def _opened(self, context: Sentence) -> Sentence:
        if isinstance(context, str):
            return context if context.lstrip().startswith(START) else f"{START} {context}"
        words = self._model.tokenizer.split_context(context)
        return words if words[:1] == [START] else [START, *words]

    def prob(self, word: str | int, context: Sentence = "") -> float:
        """The probability of one word. See `LanguageModel.prob`."""
        with self._lock:
            return copy.copy(self._text).prob(word, self._opened(context))

    def distribution(self, context: Sentence = "") -> Floats:
        """The probability of each word of the model's `vocabulary`."""
        with self._lock:
            return self._text.distribution(self._opened(context))

    def next_words(self, context: Sentence = "", k: int = 10) -> list[tuple[str, float]]:
        """The `k` likeliest words, best first, with their probabilities."""
        with self._lock:
            return self._text.next_words(self._opened(context), k)

    def generate(self, prompt: Sentence = "", **sampling: Any) -> str:
        """Sample the next sentence, with the options of `LanguageModel.generate`."""
        with self._lock:
            return self._text.generate(prompt, **sampling)
