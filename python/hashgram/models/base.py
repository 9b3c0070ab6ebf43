"""The calls that every kind of model has, derived from its token scores and its distribution."""

import abc
import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from hashgram._core import Batch
from hashgram.corpus.parts import FilePart, divide
from hashgram.corpus.reading import Block, Corpus, Reading, corpus_bytes, corpus_name
from hashgram.models.results import (
    DocumentScores,
    Evaluation,
    Floats,
    TokenScores,
    perplexities,
    sum_runs,
)
from hashgram.models.sampling import Sampler, best_first
from hashgram.models.stored import Storable
from hashgram.runtime.checks import whole_number
from hashgram.runtime.cluster import connected, map_in_order, worker_threads
from hashgram.runtime.progress import progress_bar
from hashgram.runtime.threads import in_order, thread_count
from hashgram.text.batches import Sentence, Sentences, as_batch, one_sentence
from hashgram.text.tokenizers import END, START

PIECE_BYTES = 4 << 20  # of raw text for one call to a tokenizer, so that Ctrl-C is soon heard


class LanguageModel(Storable):
    """A probability for each word, given those before it. Immutable, and safe to share."""

    # A model that takes seconds over a block of text must run where Ctrl-C is heard.
    _scores_on_calling_thread = False

    @property
    @abc.abstractmethod
    def order(self) -> int | None:
        """The most words that a prediction depends on, itself included. None if it has no bound."""

    @property
    @abc.abstractmethod
    def _longest_ngram(self) -> int:
        """That it can hold."""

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
    def _closes_sentences(self) -> bool:
        """Whether the end of a sentence is a token."""

    def _word(self, id: int) -> str:
        return self.vocabulary[id]

    @abc.abstractmethod
    def _word_id(self, word: str) -> int:
        """0 for an unknown word."""

    @abc.abstractmethod
    def _token_scores(self, tokens: Batch, bos: bool, eos: bool, threads: int) -> TokenScores: ...

    @abc.abstractmethod
    def _distribution(self, context: list[str]) -> Floats:
        """A new array. The entry for <s> may be anything."""

    def _for_running_text(self) -> "LanguageModel":
        """The model, or a copy that remembers each sentence that it scores, for one caller."""
        return self

    def _share_threads(self, threads: int | None) -> tuple[int, int]:
        """How many threads take blocks of text, as `in_order` counts, and how many each uses."""
        threads = thread_count(threads)
        return (0, threads) if self._scores_on_calling_thread else (threads, 1)

    def _describe(self) -> dict[str, Any]:
        return {**super()._describe(), "order": self.order}

    def _sentence_scores(self, tokens: Batch, bos: bool, eos: bool, threads: int) -> DocumentScores:
        scores = self._token_scores(tokens, bos, eos, threads)
        return DocumentScores(
            sum_runs(scores.log10, scores.offsets),
            np.diff(scores.offsets),
            sum_runs(scores.oov, scores.offsets, np.int64),
        )

    def _score_raw(self, batch: Batch, bos: bool, eos: bool, threads: int | None) -> DocumentScores:
        threads = thread_count(threads)
        if self._tokenizer.is_default or batch.nbytes <= PIECE_BYTES:
            scores = self._sentence_scores(
                self._tokenizer._apply(batch, threads), bos, eos, threads
            )
        else:
            parts: list[DocumentScores] = []
            workers, each = self._share_threads(threads)
            in_order(
                Reading().blocks(batch),  # type: ignore[arg-type]
                lambda block: self._sentence_scores(
                    self._tokenizer._apply(block.lines.batch, each), bos, eos, each
                ),
                parts.append,
                workers,
            )
            scores = DocumentScores.concatenate(parts)
        if len(nulls := batch.nulls()):
            scores.log10[nulls], scores.tokens[nulls], scores.oovs[nulls] = np.nan, 0, 0
        return scores

    def __contains__(self, word: object) -> bool:
        """Whether a word is scored as itself rather than as <unk>."""
        if isinstance(word, str | int | np.integer):
            return self._word_id(self._tokenizer._word(word)) != 0  # type: ignore[arg-type]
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
        batch: Any = as_batch(sentences)
        if not carry_state:
            return self._score_raw(batch, bos, eos, threads).log10
        scores = self.token_scores(batch, bos, eos, carry_state=True, threads=threads)
        log10 = sum_runs(scores.log10, scores.offsets)
        log10[batch.nulls()] = np.nan
        return log10

    def perplexity(self, sentence: Sentence) -> float:
        """10 to the minus mean log10 probability of the sentence's words and </s>."""
        return float(self._score_raw(one_sentence(sentence), True, True, 1).perplexity[0])

    def perplexity_batch(self, sentences: Sentences, *, threads: int | None = None) -> Floats:
        """`perplexity` for each sentence."""
        scores = self._score_raw(as_batch(sentences), True, True, threads)
        return perplexities(scores.log10, scores.tokens)

    def score_documents(self, texts: Sentences, *, threads: int | None = None) -> DocumentScores:
        """Scores each non-blank line of a text as a sentence, and sums them for the text."""
        batch = as_batch(texts)
        lines, offsets = batch.lines()
        scores = self._score_raw(lines, True, True, threads)
        log10 = sum_runs(scores.log10, offsets)
        log10[batch.nulls()] = np.nan
        return DocumentScores(
            log10,
            sum_runs(scores.tokens, offsets, np.int64),
            sum_runs(scores.oovs, offsets, np.int64),
        )

    def token_scores(
        self,
        sentences: Sentences,
        bos: bool = True,
        eos: bool = True,
        *,
        carry_state: bool = False,
        threads: int | None = None,
    ) -> TokenScores:
        """The score of each token. A null has no tokens. See `evaluate` for `carry_state`."""
        if carry_state:
            return self._for_running_text().token_scores(sentences, bos, eos, threads=threads)
        batch, threads = as_batch(sentences), thread_count(threads)
        if not len(nulls := batch.nulls()):
            return self._token_scores(self._tokenizer._apply(batch, threads), bos, eos, threads)
        present = batch.select(np.delete(np.arange(len(batch)), nulls))
        scores = self.token_scores(present, bos, eos, threads=threads)  # type: ignore[arg-type]
        before = nulls - np.arange(len(nulls))
        offsets = np.insert(scores.offsets, before, scores.offsets[before])
        return TokenScores(scores.log10, scores.ngram_length, scores.ids, offsets)

    def evaluate(
        self,
        corpus: Corpus,
        *,
        keep_empty: bool = False,
        carry_state: bool = False,
        encoding: str | None = None,
        field: str | None = None,
        client: Any = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Evaluation:
        """Perplexity and coverage on a corpus, which is read once and may be of any size.

        With `carry_state` the corpus is running text: a recurrent model reads each sentence after
        those before it. Other models score the same either way.
        """
        reading = Reading(encoding, field)
        model = self._for_running_text() if carry_state else self
        if client is not None and model is not self:
            raise ValueError("running text must be read in order, so a cluster cannot share it")
        if client is None:
            with progress_bar(progress, "scoring", corpus_bytes(corpus), "B") as report:
                total = model._evaluate(reading.blocks(corpus), keep_empty, threads, report)
        else:
            work = functools.partial(self._evaluate_part, reading, keep_empty)
            with connected(client) as cluster:
                parts = map_in_order(
                    cluster, work, divide(corpus, reading, worker_threads(cluster))
                )
                total = sum(parts, Evaluation(matches=(0,) * self._longest_ngram))
        if total.tokens == 0:
            raise ValueError(f"{corpus_name(corpus)} is empty: there is nothing to evaluate")
        return total

    def _evaluate(
        self,
        blocks: Iterable[Block],
        keep_empty: bool,
        threads: int | None,
        report: Callable[[int], object],
    ) -> Evaluation:
        total = Evaluation(matches=(0,) * self._longest_ngram)
        read = 0
        workers, each = self._share_threads(threads)

        def evaluate(block: Block) -> tuple[Evaluation, int]:
            tokens = self._tokenizer._apply(block.sentences(keep_empty), each)
            scores = self._token_scores(tokens, True, True, each)
            return Evaluation.of(scores, self._longest_ngram), block.lines.batch.nbytes

        def add(result: tuple[Evaluation, int]) -> None:
            nonlocal total, read
            total += result[0]
            report(read := read + result[1])

        in_order(blocks, evaluate, add, workers)
        return total

    def _evaluate_part(self, reading: Reading, keep_empty: bool, part: FilePart) -> Evaluation:
        return part.read(
            reading, lambda blocks: self._evaluate(blocks, keep_empty, 1, lambda done: None)
        )

    def prob(self, word: str | int, context: Sentence = "") -> float:
        """The probability of one word after a context. Write <s> for a sentence's start."""
        word = self._tokenizer._word(word)
        if word.encode().split() != [word.encode()]:
            raise ValueError(f"expected one word, not {word!r}; use score() for more")
        if word == START:
            return 0.0
        words = self._tokenizer._split_context(context)
        scores = self._token_scores(one_sentence([*words, word]), False, False, 1)
        predicted = len(words) - (words[:1] == [START])
        return math.pow(10, scores.log10[predicted]) if predicted < len(scores.log10) else 0.0

    def distribution(self, context: Sentence = "") -> Floats:
        """The probability of each word of `vocabulary` after a context."""
        return self._predict(self._tokenizer._split_context(context))

    def _predict(self, context: list[str]) -> Floats:
        probabilities = self._distribution(context)
        if start := self._word_id(START):
            probabilities[start] = 0
        return probabilities

    def next_words(self, context: Sentence = "", k: int = 10) -> list[tuple[str, float]]:
        """The `k` likeliest words after a context, best first, with their probabilities."""
        return self._next_words(context, k, often=True)

    def _next_words(self, context: Sentence, k: int, often: bool) -> list[tuple[str, float]]:
        words = self._tokenizer._split_context(context)
        best = self._best_words(words, whole_number("k", k, 0), often)
        return [(self._word(id), probability) for id, probability in best]

    def _best_words(self, context: list[str], k: int, often: bool) -> list[tuple[int, float]]:
        """`often` says that more calls are likely, so that an index would pay."""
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
        """Samples the rest of a sentence that starts with `prompt`, and returns the whole.

        It stops at </s> or after `max_words` more words, and never draws <unk>. A temperature of
        0 always takes the likeliest word.
        """
        sampler = Sampler(temperature, top_k, top_p, seed)
        words = [word for word in self._tokenizer._split_context(prompt) if word != START]
        for _ in range(whole_number("max_words", max_words, 0)):
            probabilities = self._predict([START, *words])
            probabilities[0] = 0
            id = sampler.draw(probabilities)
            if id is None or self._word(id) == END:
                break
            words.append(self._word(id))
        return self._tokenizer.join(words)
