"""The n-gram model."""

import functools
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hashgram import _core
from hashgram._core import Batch
from hashgram.models.base import LanguageModel
from hashgram.models.results import DocumentScores, Floats, Integers, TokenScores
from hashgram.runtime.files import PathLike
from hashgram.runtime.threads import thread_count
from hashgram.smoothing import Smoothing, restore_smoothing
from hashgram.storage.arpa import write_arpa
from hashgram.storage.container import Stored
from hashgram.text.batches import Sentence, Sentences, as_batch
from hashgram.text.tokenizers import Tokenizer


def find_word(scorer: _core.Scorer, word: str) -> int:
    """A word's id as typed or else in NFC, or 0."""
    return scorer.find_word(word) or scorer.find_word(unicodedata.normalize("NFC", word))


def _whole_numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be a flat array of integers")
    return array


class Model(LanguageModel):
    """An n-gram model. Get one from `hashgram.train` or `hashgram.load`."""

    _KIND = "ngram"

    def __init__(
        self, image: memoryview, smoothing: Smoothing | None, tokenizer: Tokenizer
    ) -> None:
        self._image = image
        self._scorer = _core.Table(image)
        self._smoothing = smoothing
        self._tokenizer = tokenizer

    @staticmethod
    def _metadata(smoothing: Smoothing | None) -> dict[str, Any]:
        return {"smoothing": smoothing and smoothing._describe()}

    def _parts(self) -> Stored:
        return Stored(self._metadata(self._smoothing), {"table": self._image})

    @classmethod
    def _from_parts(cls, stored: Stored, tokenizer: Tokenizer) -> "Model":
        described = stored.metadata["smoothing"]
        return cls(stored.sections["table"], described and restore_smoothing(described), tokenizer)

    def __repr__(self) -> str:
        method = f" {self._smoothing.name}," if self._smoothing else ""
        return f"<hashgram.Model: order {self.order},{method} {sum(self.ngram_counts):,} n-grams>"

    @property
    def order(self) -> int:
        return self._scorer.order

    @functools.cached_property
    def vocabulary(self) -> Sequence[str]:
        return self._scorer.words()

    @property
    def ngram_counts(self) -> list[int]:
        """How many n-grams of each order are stored, unigrams first."""
        return self._scorer.ngram_counts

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
        log10, lengths, ids, offsets = self._scorer.token_scores(tokens, bos, eos, threads)
        return TokenScores(log10.astype(np.float64), lengths, ids, offsets)

    def _sentence_scores(self, tokens: Batch, bos: bool, eos: bool, threads: int) -> DocumentScores:
        return DocumentScores(*self._scorer.sentence_scores(tokens, bos, eos, threads))

    def _distribution(self, context: list[str]) -> Floats:
        raise NotImplementedError

    def score(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float:
        if isinstance(sentence, str) and self._tokenizer.is_default:
            return self._scorer.score(sentence, bos, eos)
        return super().score(sentence, bos, eos)

    def encode(
        self, sentences: Sentences, *, threads: int | None = None
    ) -> tuple[NDArray[np.uint32], Integers]:
        """Word ids and offsets: sentence i is `ids[offsets[i]:offsets[i + 1]]`, without boundaries."""
        threads = thread_count(threads)
        return self._scorer.encode(self._tokenizer._apply(as_batch(sentences), threads), threads)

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
        return self._scorer.sentence_scores((ids, offsets), bos, eos, thread_count(threads))[0]

    def save_arpa(
        self, path: PathLike, *, threads: int | None = None, progress: bool = False
    ) -> None:
        """Write an ARPA file that scores as the model does, compressed if its name says so."""
        write_arpa(self._scorer, path, thread_count(threads), progress)
