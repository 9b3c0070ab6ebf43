"""`LanguageModel`: the calls that every kind of model has.

They are all derived from two methods of a subclass: `score_tokens` and `distribution_after`.
A model that remembers earlier sentences also overrides `score_passages`, and the methods that take
a `State`.
"""

from __future__ import annotations

import abc
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from hashgram import _core
from hashgram._core import Batch
from hashgram.models.sampling import Sampler, best_first
from hashgram.models.storable import Storable
from hashgram.runtime.checks import whole_number
from hashgram.runtime.lazy import Array, Floats, Integers, LazyModule, cached_property, np
from hashgram.runtime.threads import in_order, thread_count
from hashgram.text.batches import Sentence, Sentences, as_batch, is_instance_of, one_sentence
from hashgram.text.markers import END, START

if TYPE_CHECKING:
    from hashgram.corpus.reading import CorpusLike
    from hashgram.models import next_tokens, results, rows
    from hashgram.models import reader as running
else:
    CorpusLike, results = Any, LazyModule("hashgram.models.results")
    next_tokens, rows = map(LazyModule, ["hashgram.models.next_tokens", "hashgram.models.rows"])
    running = LazyModule("hashgram.models.reader")

State = Any  # what a model remembers of a text; None at its start

# Raw text is tokenized in blocks, so that Ctrl-C is soon heard and the tokens stay in the cache.
LARGEST_TOKENIZER_CALL = 1 << 20
LEAST_REAL_PROBABILITY = 1e-37  # below this are the zeros that ARPA files write as -99


def _is_one_word(text: str) -> bool:
    return text.encode().split() == [text.encode()]


def _sentence_totals(scores: results.TokenScores, unknown_ceiling: float) -> results.DocumentScores:
    log10, unknown = scores.log10, np.flatnonzero(scores.oov)
    if unknown_ceiling < math.inf:
        log10 = log10.copy()
        log10[unknown] = np.minimum(log10[unknown], unknown_ceiling)
    oovs = np.diff(np.searchsorted(unknown, scores.offsets))
    return results.DocumentScores(
        results.sum_runs(log10, scores.offsets), np.diff(scores.offsets), oovs
    )


class LanguageModel(Storable):
    """A probability for each word, given those before it. Immutable, and safe to share."""

    # A model that takes seconds over a block of text must run on the thread that hears Ctrl-C.
    scores_on_calling_thread = False
    # Whether earlier sentences can change a score, and whether they do in a document unasked.
    remembers = remembers_in_documents = False

    @property
    @abc.abstractmethod
    def order(self) -> int | None:
        """How many words a prediction depends on, the predicted one included. None if unbounded."""

    @property
    @abc.abstractmethod
    def longest_ngram(self) -> int:
        """The length of the longest n-gram that the model can store."""

    @property
    @abc.abstractmethod
    def vocabulary(self) -> Sequence[str]:
        """The words, by id. <unk> is 0."""

    @property
    def normalised(self) -> bool:
        """Whether the probabilities after a context sum to 1, as far as is known."""
        return True

    @property
    @abc.abstractmethod
    def closes_sentences(self) -> bool:
        """Whether the end of a sentence is a token."""

    @property
    def has_other_forms(self) -> bool:
        """Whether some of its words are not in NFC, and are found by their NFC too."""
        return False

    def word_at(self, id: int) -> str:
        return self.vocabulary[id]

    @abc.abstractmethod
    def word_id(self, word: str) -> int:
        """The id of one token, or 0 if it is unknown."""

    @abc.abstractmethod
    def score_tokens(
        self, tokens: Batch, bos: bool, eos: bool, threads: int
    ) -> results.TokenScores:
        """`token_scores` for sentences that are already split."""

    @abc.abstractmethod
    def distribution_after(self, context: list[str]) -> Floats:
        """`distribution` for a context that is already split. The entry for <s> may be anything."""

    def score_running(
        self, tokens: Batch, bos: bool, eos: bool, threads: int, state: State
    ) -> tuple[results.TokenScores, State]:
        """`score_tokens` for sentences that run on from a state. It is used up, and may change."""
        return self.score_tokens(tokens, bos, eos, threads), None

    def distribution_running(self, context: list[str], state: State) -> Floats:
        """`distribution_after` for a context that runs on from a state, which stays as it is."""
        return self.distribution_after(context)

    def copy_state(self, state: State) -> State:
        return state

    def score_passages(self, tokens: Batch, offsets: Integers, threads: int) -> results.TokenScores:
        """`score_tokens`, where the sentences `offsets[i]:offsets[i + 1]` are one running text."""
        return self.score_tokens(tokens, True, True, threads)

    def for_running_text(self) -> LanguageModel:
        """The model itself, or a copy for one caller that remembers each sentence it scores."""
        return running.RunningText(self) if self.remembers else self

    def reader(self) -> running.Reader:
        """An object that scores and predicts each sentence after those that it has read."""
        return running.Reader(self)

    def share_threads(self, threads: int | None) -> tuple[int, int]:
        """The `threads` for `in_order` to take blocks of text on, and how many each may use."""
        threads = thread_count(threads)
        return (0, threads) if self.scores_on_calling_thread else (threads, 1)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "order": self.order}

    @cached_property
    def rarest_log10(self) -> float:
        """The lowest log10 probability, without context, of a word that training saw."""
        probabilities = self._seen_words(self._predict([]))[1:]
        seen = probabilities[probabilities > LEAST_REAL_PROBABILITY]
        return math.log10(seen.min()) if len(seen) else math.inf

    def _seen_words(self, values: Floats) -> Floats:
        return values

    def score_split(
        self, tokens: Batch, bos: bool, eos: bool, threads: int, unknown_ceiling: float
    ) -> results.DocumentScores:
        """A total for each split sentence, in which no unknown word counts for over the ceiling."""
        return _sentence_totals(self.score_tokens(tokens, bos, eos, threads), unknown_ceiling)

    def score_split_passages(
        self, tokens: Batch, offsets: Integers, threads: int, unknown_ceiling: float
    ) -> results.DocumentScores:
        """`score_split` for the passages of `score_passages`."""
        return _sentence_totals(self.score_passages(tokens, offsets, threads), unknown_ceiling)

    def _score_raw(
        self, batch: Batch, bos: bool, eos: bool, threads: int | None, ceiling: float = math.inf
    ) -> results.DocumentScores:
        def score(part: Batch, threads: int) -> results.DocumentScores:
            tokens = self._tokenizer.split_batch(part, threads)
            return self.score_split(tokens, bos, eos, threads, ceiling)

        if self._tokenizer.is_default or batch.is_indexed or batch.nbytes <= LARGEST_TOKENIZER_CALL:
            scores = score(batch, thread_count(threads))
        else:
            from hashgram.corpus.reading import in_blocks

            parts: list[results.DocumentScores] = []
            workers, each = self.share_threads(threads)
            in_order(
                in_blocks(batch), lambda rows: score(rows.documents, each), parts.append, workers
            )
            scores = results.DocumentScores.concatenate(parts)
        if len(nulls := batch.nulls()):
            scores.log10[nulls], scores.tokens[nulls], scores.oovs[nulls] = np.nan, 0, 0
        return scores

    def _score_raw_passages(
        self, batch: Batch, offsets: Integers, threads: int | None, ceiling: float
    ) -> results.DocumentScores:
        """`_score_raw` for the passages of `score_passages`. A block is made of whole passages."""
        step = len(batch) * LARGEST_TOKENIZER_CALL // max(batch.nbytes, 1) + 1
        cuts = [0, *(np.flatnonzero(np.diff(offsets[:-1] // step)) + 1), len(offsets) - 1]
        blocks = [offsets[first : last + 1] for first, last in itertools.pairwise(cuts)]
        threads = thread_count(threads)
        workers, each = self.share_threads(threads) if blocks[1:] and threads > 1 else (0, threads)

        def score(block: Integers) -> results.DocumentScores:
            tokens = self._tokenizer.split_batch(batch.select(np.arange(block[0], block[-1])), each)
            return self.score_split_passages(tokens, block - block[0], each, ceiling)

        parts: list[results.DocumentScores] = []
        in_order(blocks, score, parts.append, workers)
        return results.DocumentScores.concatenate(parts)

    def __contains__(self, word: object) -> bool:
        """Whether a word is scored as itself rather than as <unk>."""
        if isinstance(word, str):
            if self.word_id(self._tokenizer.as_token(word)):
                return True
            tokens = self._tokenizer.split_word(word) if _is_one_word(word) else []
            return bool(tokens) and all(map(self.word_id, tokens))
        if not isinstance(word, int) and not is_instance_of(word, "numpy", "integer"):
            return False
        try:
            return self.word_id(self._tokenizer.as_token(word)) != 0  # type: ignore[arg-type]
        except ValueError:  # the tokenizer has no such id
            return False

    def score(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of a sentence, after <s> if `bos`, and with </s> if `eos`."""
        return float(self._score_raw(one_sentence(sentence), bos, eos, 1).log10[0])

    def score_batch(
        self,
        sentences: Sentences,
        bos: bool = True,
        eos: bool = True,
        *,
        carry_state: bool = False,
        threads: int | None = None,
    ) -> Floats:
        """`score` for each sentence. A null gives NaN. See `evaluate` for `carry_state`."""
        if carry_state:
            return self.for_running_text().sum_token_scores(sentences, bos, eos, threads)
        return self._score_raw(as_batch(sentences), bos, eos, threads).log10

    def sum_token_scores(
        self, sentences: Sentences, bos: bool, eos: bool, threads: int | None
    ) -> Floats:
        """`score_batch` for running text, where a null must not be read as an empty sentence."""
        batch = as_batch(sentences)
        scores = self.token_scores(batch, bos, eos, threads=threads)
        log10 = results.sum_runs(scores.log10, scores.offsets)
        log10[batch.nulls()] = np.nan
        return log10

    def score_as_text(self, batch: Batch, threads: int) -> bytes:
        """`score_batch` as one number on each line."""
        return _core.format_lines(self.score_batch(batch, threads=threads))

    def perplexity(self, sentence: Sentence) -> float:
        """The perplexity of a sentence, with </s> counted as one of its tokens."""
        return float(self._score_raw(one_sentence(sentence), True, True, 1).perplexity[0])

    def perplexity_batch(self, sentences: Sentences, *, threads: int | None = None) -> Floats:
        """`perplexity` for each sentence."""
        return self._score_raw(as_batch(sentences), True, True, threads).perplexity

    def score_documents(
        self,
        texts: Sentences,
        *,
        cap_unknown: bool = False,
        carry_state: bool = False,
        threads: int | None = None,
    ) -> results.DocumentScores:
        """Score each non-blank line of a text as a sentence, and add up the scores for the text.

        With `whole_documents`, or the "ccnet" or "datatrove" normalizer, a text is one sentence.

        With `cap_unknown`, no unknown word scores more than the rarest known word does. That keeps
        nonsense from looking fluent to a model whose <unk> was trained, and `filter` scores so.

        Each text starts afresh. Within it, a model with a cache remembers the earlier lines. With
        `carry_state`, a recurrent network or a Transformer does too.
        """
        return self.score_parts(as_batch(texts), None, cap_unknown, carry_state, threads)

    def score_parts(
        self,
        batch: Batch,
        documents: Integers | None,
        cap_unknown: bool,
        carry_state: bool,
        threads: int | None,
    ) -> results.DocumentScores:
        """`score_documents`, where the texts `documents[i]:documents[i + 1]` may be one's parts."""
        whole = self._tokenizer.whole_documents
        lines, offsets = batch.lines(keep_empty=whole, whole=whole)
        ceiling = self.rarest_log10 if cap_unknown else math.inf
        if self.remembers_in_documents or (carry_state and self.remembers):
            passages = offsets if documents is None else offsets[documents]
            scores = self._score_raw_passages(lines, passages, threads, ceiling)
        else:
            scores = self._score_raw(lines, True, True, threads, ceiling)
        log10 = results.sum_runs(scores.log10, offsets)
        log10[batch.nulls()] = np.nan
        return results.DocumentScores(
            log10,
            results.sum_runs(scores.tokens, offsets, np.int64),
            results.sum_runs(scores.oovs, offsets, np.int64),
        )

    def token_scores(
        self,
        sentences: Sentences,
        bos: bool = True,
        eos: bool = True,
        *,
        carry_state: bool = False,
        threads: int | None = None,
    ) -> results.TokenScores:
        """The score of each token. A null has no tokens. See `evaluate` for `carry_state`."""
        if carry_state:
            return self.for_running_text().token_scores(sentences, bos, eos, threads=threads)
        batch, threads = as_batch(sentences), thread_count(threads)
        if not len(nulls := batch.nulls()):
            return self.score_tokens(self._tokenizer.split_batch(batch, threads), bos, eos, threads)
        present = batch.select(np.delete(np.arange(len(batch)), nulls))
        scores = self.token_scores(present, bos, eos, threads=threads)
        before = nulls - np.arange(len(nulls))
        offsets = np.insert(scores.offsets, before, scores.offsets[before])
        return results.TokenScores(scores.log10, scores.ngram_length, scores.ids, offsets)

    def surprisal(
        self,
        sentences: Sentences,
        bos: bool = True,
        eos: bool = False,
        *,
        carry_state: bool = False,
        threads: int | None = None,
    ) -> results.Surprisal:
        """Each word's bits, summed over its tokens, and its place in its sentence as you wrote it.

        `pandas.DataFrame` takes the result. With `eos`, each sentence's end has a row too. See
        `evaluate` for `carry_state`.
        """
        from hashgram.models.surprisal import surprisal

        return surprisal(self, as_batch(sentences), bool(bos), bool(eos), carry_state, threads)

    def evaluate(
        self,
        corpus: CorpusLike,
        *,
        keep_empty: bool = False,
        carry_state: bool = False,
        encoding: str | None = None,
        field: str | int | None = None,
        input_format: str | None = None,
        client: Any = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> results.Evaluation:
        """Perplexity and coverage on a corpus, which is read once and may be of any size.

        With `carry_state` the corpus is one running text: a model with a cache, a recurrent network
        or a Transformer reads each sentence after those before it. Other models score the same
        either way. Without it, each record or line is scored as by `score_documents`.
        """
        from hashgram.models.evaluation import evaluate_corpus
        from hashgram.records.reading import CorpusFormat

        model = self.for_running_text() if carry_state else self
        if client is not None and model is not self:
            raise ValueError("running text must be read in order, so a cluster cannot share it")
        given = CorpusFormat.checked(encoding, field, input_format)
        return evaluate_corpus(model, corpus, given, keep_empty, client, threads, progress)

    def prob(self, word: str | int, context: Sentence = "") -> float:
        """The probability of one word after a context. Write <s> for a sentence's start.

        A subword tokenizer splits the word as it would in running text, and the result is the
        probability of all its pieces. If the context is a list of tokens, the word is a token too.
        """
        if isinstance(word, str) and word != " " and not _is_one_word(word):
            raise ValueError(f"expected one word, not {word!r}; use score() for more")
        before = self._tokenizer.split_context(context)
        if isinstance(context, str):
            tokens = self._tokenizer.split_word(word, at_start=before == [START])
        else:
            tokens = [self._tokenizer.as_token(word)]
        if not tokens:
            raise ValueError(f"the tokenizer leaves nothing of {word!r}")
        if tokens == [START]:
            return 0.0
        scores = self.score_tokens(one_sentence([*before, *tokens]), False, False, 1)
        predicted = scores.log10[len(before) - (before[:1] == [START]) :]
        return math.pow(10, predicted.sum()) if len(predicted) else 0.0

    def distribution(self, context: Sentence = "") -> Floats:
        """The probability of each word of `vocabulary` after a context."""
        return self._predict(self._tokenizer.split_context(context))

    def _predict(self, context: list[str]) -> Floats:
        probabilities = self.distribution_after(context)
        if start := self.word_id(START):
            probabilities[start] = 0
        return probabilities

    def next_words(
        self, context: Sentence = "", k: int = 10, *, once: bool = False
    ) -> list[tuple[str, float]]:
        """The `k` likeliest words after a context, best first, with their probabilities.

        An n-gram model builds an index at the first call, unless `once` says that none will follow.
        """
        words = self._tokenizer.split_context(context)
        best = self._best_words(words, whole_number("k", k, 0), once)
        return [(self.word_at(id), probability) for id, probability in best]

    def _best_words(self, context: list[str], k: int, once: bool) -> list[tuple[int, float]]:
        probabilities = self._predict(context)
        return [(int(id), float(probabilities[id])) for id in best_first(probabilities, k)]

    def generate(
        self,
        prompt: Sentence = "",
        *,
        max_words: int = 50,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
    ) -> str:
        """Sample the rest of a sentence that starts with `prompt`, and return the whole sentence.

        It stops at </s> or after `max_words` more words, and never draws <unk>. A temperature of
        0 always takes the likeliest word.
        """
        sampler = Sampler(temperature, top_k, top_p, seed)
        words = [word for word in self._tokenizer.split_context(prompt, True) if word != START]
        end, most = self.word_id(END), whole_number("max_words", max_words, 0)
        context = [0 if id == end else id for id in map(self.word_id, words)]
        drawn = sampler.continuation(self._word_rows, context, end, most)
        return self._tokenizer.join([*words, *map(self.word_at, drawn)])

    def core_source(self, index: bool) -> tuple[_core.Scorer, _core.Predictor | None] | None:
        """What the core needs to write whole distributions itself, if it can.

        With `index`, many calls will follow, so the predictor's index is built now.
        """
        return None

    @cached_property
    def _word_rows(self) -> rows.Rows:
        return rows.Rows.by_word(self)

    @cached_property
    def _next_tokens(self) -> next_tokens.NextTokens:
        return next_tokens.NextTokens(self)

    def next_token_logprobs(
        self,
        contexts: Iterable[Any],
        size: int | None = None,
        eos_id: int | None = None,
        *,
        out: Any = None,
        threads: int | None = None,
    ) -> Array:
        """A float32 row of natural log-probabilities for each context. Column i is token i.

        Ids that the model lacks share the probability of <unk>, and that of </s> is added to
        `eos_id`. Where either has no column to go to, the row is scaled to make up for it.

        Args:
            contexts: Lists of token ids, or the rows of an array, each from its sentence's start.
            size: The number of columns. By default, the number of the tokenizer's ids.
            eos_id: The id that ends a sentence. In a context, it starts a new one.
            out: An array to fill and return.
        """
        return self._next_tokens.logprobs(contexts, size, eos_id, out, thread_count(threads))
