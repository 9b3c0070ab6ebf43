"""The n-gram model."""

import functools
import mmap
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hashgram import _core
from hashgram._core import Batch
from hashgram.formats import hgm as container
from hashgram.formats.arpa import write_arpa
from hashgram.formats.hgm import Stored
from hashgram.formats.kenlm import write_kenlm
from hashgram.formats.outputs import (
    FORMAT_NAMES,
    FORMATS,
    check_exportable,
    check_hgm_name,
    check_not_compact,
    format_for,
)
from hashgram.models.base import LanguageModel
from hashgram.models.results import DocumentScores, Floats, Integers, TokenScores, probabilities_of
from hashgram.models.stored import Origin
from hashgram.runtime.checks import real_number, whole_number
from hashgram.runtime.files import PathLike, check_writable, extension
from hashgram.runtime.system import free_memory
from hashgram.runtime.threads import thread_count
from hashgram.smoothing.methods import Smoothing, restore_smoothing
from hashgram.text.batches import Sentence, Sentences, as_batch, one_sentence
from hashgram.text.normalization import nfc_bytes
from hashgram.text.tokenizers import START, Tokenizer

# A larger model's index of followers is built only where it is asked for.
LARGEST_WHOLLY_INDEXED = 256_000_000
LEAST_BYTES_TO_COMPACT = 16  # for each n-gram


@dataclass(frozen=True)
class Explanation:
    """How one token was scored."""

    token: str
    ngram: tuple[str, ...]  # the longest stored one that ends in the token
    log10: float
    backoff: float  # the part of log10 that was paid for giving up context


def open_table(image: memoryview, transient: bool = False) -> _core.Table:
    """With `transient`, reading a mapped file through does not keep it in resident memory."""
    return _core.Table(image, transient and isinstance(image.obj, mmap.mmap))


def find_word(scorer: _core.Scorer, word: str) -> int:
    """A word's id as typed or else in NFC, or 0."""
    return scorer.find_word(word) or scorer.find_word(unicodedata.normalize("NFC", word))


def _whole_numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be a flat array of integers")
    return array


class Model(_core.Shortcuts, LanguageModel):
    """An n-gram model. Get one from `hashgram.train` or `hashgram.load`."""

    _KIND = "ngram"

    def __init__(
        self,
        image: memoryview,
        smoothing: Smoothing | None,
        tokenizer: Tokenizer,
        scorer: _core.Scorer | None = None,
    ) -> None:
        """`image` is a table, or else the compact trie or KenLM file that `scorer` reads."""
        self._image = image
        self._scorer = scorer or open_table(image)
        self._smoothing = smoothing
        self._tokenizer = tokenizer
        self._typed = self._scorer.normalizing(nfc_bytes, False)
        self._attach(self._typed, tokenizer._for_one_sentence())

    @classmethod
    def _from_kenlm(cls, file: memoryview, tokenizer: Tokenizer) -> "Model":
        return cls(file, None, tokenizer, _core.open_kenlm(file))

    @staticmethod
    def _metadata(smoothing: Smoothing | None) -> dict[str, Any]:
        return {"smoothing": smoothing and smoothing._describe()}

    def _parts(self) -> Stored:
        return Stored(self._metadata(self._smoothing), {self._layout: self._image})

    @classmethod
    def _from_parts(cls, stored: Stored, tokenizer: Tokenizer) -> "Model":
        if "kenlm" in stored.sections:
            return cls._from_kenlm(stored.sections["kenlm"], tokenizer)
        described = stored.metadata["smoothing"]
        smoothing = described and restore_smoothing(described)
        if (image := stored.sections.get("compact")) is not None:
            return cls(image, smoothing, tokenizer, _core.CompactTrie(image))
        return cls(stored.sections["table"], smoothing, tokenizer)

    @property
    def _layout(self) -> str:
        """The name of the file's section that holds the image."""
        return {_core.Table: "table", _core.CompactTrie: "compact"}.get(type(self._scorer), "kenlm")

    def _expanded(self, threads: int | None = None) -> "Model":
        """The model in the default layout, unless its n-grams cannot be listed."""
        self._check_file()
        with container.blaming(self.path or "the model"):
            image = self._scorer.as_table(thread_count(threads))
        return self if image is None else Model(memoryview(image), self._smoothing, self._tokenizer)

    def _compacted(self, threads: int | None = None) -> "Model":
        if self.compact:
            return self
        if (needed := LEAST_BYTES_TO_COMPACT * sum(self.ngram_counts[1:])) > free_memory():
            raise ValueError(
                f"making this model compact takes over {needed >> 20:,} MiB of memory, "
                "which is more than is free; prune it first, or use a larger machine"
            )
        table = self._table("make the model compact", threads)
        with container.blaming(self.path or "the model"):
            image = memoryview(table.compress(thread_count(threads)))
        return Model(image, self._smoothing, self._tokenizer, _core.CompactTrie(image))

    def _table(self, purpose: str, threads: int | None = None) -> _core.Table:
        """For uses that need the n-grams listed."""
        if not isinstance(table := self._expanded(threads)._scorer, _core.Table):
            raise ValueError(
                f"cannot {purpose}: this KenLM file holds only hashes of its n-grams or words, "
                "so they cannot be listed; use the ARPA file that it was made from"
            )
        return table

    def _backoff_table(self, purpose: str, threads: int | None) -> _core.Table:
        if self._smoothing is not None and self._smoothing.no_backoff_form:
            raise ValueError(f"cannot {purpose}: {self._smoothing.name} has no backoff form")
        return self._table(purpose, threads)

    def __repr__(self) -> str:
        method = f" {self._smoothing.name}," if self._smoothing else ""
        size = f"{sum(self.ngram_counts):,} n-grams{', compact' * self.compact}"
        return f"<hashgram.Model: order {self.order},{method} {size}>"

    def _describe(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"words": self.ngram_counts[0], "ngram_counts": self.ngram_counts}
        facts |= {"compact": self.compact, **self._metadata(self._smoothing)}
        return super()._describe() | facts

    @property
    def order(self) -> int:
        return self._scorer.order

    @property
    def _longest_ngram(self) -> int:
        return self.order

    @functools.cached_property
    def vocabulary(self) -> Sequence[str]:
        return self._scorer.words()

    @property
    def ngram_counts(self) -> list[int]:
        """How many n-grams of each order are stored, unigrams first."""
        return self._scorer.ngram_counts

    @property
    def compact(self) -> bool:
        """Whether the model has the compact layout, and so rounded values."""
        return self._layout == "compact"

    @property
    def smoothing(self) -> Smoothing | None:
        """The method and the parameters that it was trained with, if that was done here."""
        return self._smoothing

    @property
    def normalised(self) -> bool:
        return self._smoothing is None or self._smoothing.normalised

    def _word_id(self, word: str) -> int:
        return find_word(self._scorer, word)

    def _token_scores(self, tokens: Batch, bos: bool, eos: bool, threads: int) -> TokenScores:
        log10, lengths, ids, offsets = self._typed.token_scores(
            tokens, bool(bos), bool(eos), threads
        )
        return TokenScores(log10.astype(np.float64), lengths, ids, offsets)

    def _sentence_scores(self, tokens: Batch, bos: bool, eos: bool, threads: int) -> DocumentScores:
        return DocumentScores(
            *self._typed.sentence_scores(tokens, bool(bos), bool(eos), threads, np.inf)
        )

    @property
    def _closes_sentences(self) -> bool:
        return self._scorer.end is not None

    def _word(self, id: int) -> str:
        return self._scorer.word(id)

    def _context_ids(self, context: list[str]) -> list[int]:
        start, end = self._scorer.start, self._scorer.end
        opens = context[:1] == [START]
        ids = [self._word_id(word) for word in context[max(opens, len(context) - self.order) :]]
        ids = [0 if id in (start, end) else id for id in ids]
        return [start, *ids] if opens and start is not None else ids

    @functools.cached_property
    def _predictor(self) -> _core.Predictor:
        return _core.Predictor(open_table(self._image))

    @functools.cached_property
    def _prepared_predictor(self) -> _core.Predictor:
        if sum(self.ngram_counts) <= LARGEST_WHOLLY_INDEXED:
            self._predictor.prepare(thread_count(None))
        return self._predictor

    def _distribution(self, context: list[str]) -> Floats:
        ids = self._context_ids(context)
        every = self._predictor.all if self._layout == "table" else self._scorer.score_every_word
        return probabilities_of(every(ids))

    def _best_words(self, context: list[str], k: int, often: bool) -> list[tuple[int, float]]:
        if self._layout != "table":
            return super()._best_words(context, k, often)
        predictor = self._prepared_predictor if often else self._predictor
        best = predictor.best(self._context_ids(context), min(k, self._scorer.size))
        return [(id, 10 ** min(log10, 300)) for id, log10 in best]

    def explain(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> list[Explanation]:
        """For each token: which n-gram matched, and what backing off to it cost."""
        tokens = self._tokenizer._apply(one_sentence(sentence), 1)
        return [
            Explanation(token, tuple(map(self._word, ngram)), log10, backoff)
            for token, ngram, log10, backoff in self._typed.explain(tokens, bool(bos), bool(eos))
        ]

    def with_tokenizer(self, tokenizer: Any, *, lowercase: bool = False) -> "Model":
        """The same n-grams, for raw text that `tokenizer` splits as their corpus was split."""
        model = Model(
            self._image, self._smoothing, Tokenizer(tokenizer, lowercase=lowercase), self._scorer
        )
        if self._origin is not None:
            model._origin = Origin(self._origin.path, None, plain=self._origin.plain or self)
        return model

    def prune(
        self,
        *,
        threshold: float | None = None,
        max_ngrams: int | None = None,
        threads: int | None = None,
    ) -> "Model":
        """A smaller model, by relative entropy. Every word stays.

        `threshold` drops each n-gram whose loss raises perplexity by less than that fraction, such
        as 1e-8. `max_ngrams` bounds the total over all orders.
        """
        if threshold is None and max_ngrams is None:
            raise ValueError("pruning needs a threshold or max_ngrams")
        words = self._scorer.size
        if max_ngrams is not None and whole_number("max_ngrams", max_ngrams, 0) < words:
            raise ValueError(f"max_ngrams must be at least {words:,}, since every unigram stays")
        image = self._backoff_table("prune the model", threads).prune(
            real_number("threshold", threshold or 0, 0),
            min(max_ngrams or 1 << 62, 1 << 62),
            thread_count(threads),
        )
        return Model(memoryview(image), None, self._tokenizer)

    def encode(
        self, sentences: Sentences, *, threads: int | None = None
    ) -> tuple[NDArray[np.uint32], Integers]:
        """Word ids, without boundaries, and offsets: sentence i has `offsets[i]:offsets[i + 1]`."""
        threads = thread_count(threads)
        return self._typed.encode(self._tokenizer._apply(as_batch(sentences), threads), threads)

    def score_ids(
        self,
        ids: ArrayLike,
        offsets: ArrayLike,
        bos: bool = True,
        eos: bool = True,
        *,
        threads: int | None = None,
    ) -> Floats:
        """`score_batch` for what `encode` gives."""
        ids, offsets = _whole_numbers("ids", ids), _whole_numbers("offsets", offsets)
        if ids.dtype != np.uint32 and ids.size:  # narrowing them must not hide a wrong one
            for id in (ids.min(), ids.max()):
                if not 0 <= id < self._scorer.size:
                    words = self._scorer.size
                    raise ValueError(f"id {id} is out of range: the model has {words} words")
        return self._typed.sentence_scores(
            (ids, offsets), bool(bos), bool(eos), thread_count(threads), np.inf
        )[0]

    def save(
        self,
        path: PathLike,
        *,
        compact: bool = False,
        threads: int | None = None,
        progress: bool = False,
    ) -> None:
        """Write the model: as ARPA or for KenLM if the name's extension says so, or else as .hgm.

        `compact` writes a .hgm file several times smaller, which scores nearly the same and
        less quickly. The old file at `path` stays whole until the new one is.
        """
        format = format_for(path) if extension(path) in FORMATS or path == "-" else "hgm"
        if format != "hgm":
            check_not_compact(path, compact)
            self._export(format, path, threads, progress)
            return
        check_hgm_name(path, type(self).__name__)
        check_writable(path, stream=False)
        container.write(path, (self._compacted if compact else self._expanded)(threads)._stored())

    def save_arpa(
        self, path: PathLike, *, threads: int | None = None, progress: bool = False
    ) -> None:
        """Write an ARPA file that scores as the model does, compressed if its name says so."""
        self._export("arpa", path, threads, progress)

    def save_kenlm(self, path: PathLike, *, threads: int | None = None) -> None:
        """Write a file in KenLM's probing format, for programs that link KenLM.

        A model from a KenLM file whose n-grams cannot be listed is copied as it is.
        """
        self._export("kenlm", path, threads, False)

    def _export(
        self, format: str, path: PathLike, threads: int | None, progress: bool, frugal: bool = False
    ) -> None:
        check_exportable(format, self._smoothing, self._closes_sentences, self.order)
        name = FORMAT_NAMES[format]
        if format == "arpa" and self._scorer.find_word("<UNK>"):
            raise ValueError(
                "cannot write ARPA format: the model has the word <UNK>, which readers would take "
                "for <unk>; write it as <unk> in the corpus"
            )
        model = self._expanded(threads)
        with container.blaming(self.path or "the model"):
            if format == model._layout == "kenlm":
                write_kenlm(model._image, path)
            elif format == "kenlm":
                table = model._table("write KenLM format")
                write_kenlm(memoryview(_core.write_kenlm(table, thread_count(threads))), path)
            else:
                model._table("write ARPA format")
                write_arpa(open_table(model._image, frugal), path, thread_count(threads), progress)
        if not self._tokenizer.is_default:
            warnings.warn(
                f"{path}: {name} files hold no tokenizer; text must be split ({self._tokenizer}) "
                "before this file scores it",
                stacklevel=3,
            )
