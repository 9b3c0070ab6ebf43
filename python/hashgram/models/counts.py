"""Raw n-gram counts."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hashgram.formats.hgm import Stored
from hashgram.models.ngram import Model, open_table
from hashgram.models.results import Integers
from hashgram.models.stored import Storable
from hashgram.runtime.checks import whole_number
from hashgram.runtime.threads import in_order, thread_count
from hashgram.smoothing.methods import Smoothing
from hashgram.text.batches import Sentence, Sentences, as_batch
from hashgram.text.normalization import nfc_bytes
from hashgram.text.tokenizers import Tokenizer


class Counts(Storable):
    """How often each n-gram occurs in a corpus, from `hashgram.count` or `hashgram.load`."""

    _KIND = "counts"

    def __init__(self, image: memoryview, tokenizer: Tokenizer) -> None:
        self._image = image
        self._table = open_table(image)
        self._tokenizer = tokenizer

    def _parts(self) -> Stored:
        return Stored({}, {"table": self._image})

    @classmethod
    def _from_parts(cls, stored: Stored, tokenizer: Tokenizer) -> "Counts":
        return cls(stored.sections["table"], tokenizer)

    def __repr__(self) -> str:
        return f"<hashgram.Counts: order {self.order}, {sum(self.ngram_counts):,} n-grams>"

    def _describe(self) -> dict[str, Any]:
        return {
            **super()._describe(),
            "order": self.order,
            "words": self.ngram_counts[0],
            "ngram_counts": self.ngram_counts,
            "tokens": self.tokens,
        }

    @property
    def order(self) -> int:
        return self._table.order

    @property
    def boundaries(self) -> bool:
        return self._table.end is not None

    @functools.cached_property
    def vocabulary(self) -> Sequence[str]:
        return self._table.words()

    @property
    def ngram_counts(self) -> list[int]:
        """How many distinct n-grams there are of each order, unigrams first."""
        return self._table.ngram_counts

    @functools.cached_property
    def tokens(self) -> int:
        """The length of the corpus, with one </s> for each sentence."""
        return sum(int(self._table.ngrams(group)[1].sum()) for group in self._table.slice_groups(1))

    def __getitem__(self, ngram: Sentence) -> int:
        return int(self.lookup([self._tokenizer._split_context(ngram)])[0])

    def __contains__(self, ngram: Sentence) -> bool:
        return self[ngram] > 0

    def __iter__(self) -> Iterator[Any]:
        raise TypeError("counts cannot be iterated over; use most_common(n, None)")

    def lookup(self, ngrams: Sentences) -> Integers:
        """The count of each n-gram. They may differ in length."""
        batch = as_batch(ngrams)
        if not self._tokenizer.is_default:
            batch = batch.replaced(
                [
                    " ".join(self._tokenizer._split_context(text))
                    for text in batch.strings(raw_only=True)
                ],
                (),
            )
        counts = self._table.look_up_counts(self._table.normalizing(nfc_bytes, False), batch)
        if len(wrong := np.flatnonzero(counts < 0)):
            text = batch.select(wrong[:1]).strings()[0].strip()
            advice = "" if self._tokenizer.is_default else "; give tokens as a list"
            raise ValueError(f"expected an n-gram of 1 to {self.order} words, not {text!r}{advice}")
        return counts

    def most_common(self, n: int = 1, k: int | None = 10) -> list[tuple[str, int]]:
        """The `k` commonest n-grams of `n` tokens (all, for None), spaced, with their counts."""
        n = whole_number("n", n, 1, self.order)
        wanted = self.ngram_counts[n - 1] if k is None else whole_number("k", k, 0)

        def best_of(words: Any, counts: Any) -> tuple[Any, Any]:
            least = np.partition(counts, -wanted)[-wanted] if 0 < wanted < len(counts) else 0
            chosen = np.flatnonzero(counts >= max(least, 1))
            chosen = chosen[np.lexsort([*words[chosen].T[::-1], ~counts[chosen]])[:wanted]]
            return words[chosen], counts[chosen]

        parts: list[tuple[Any, Any]] = []
        groups = self._table.slice_groups(n)
        in_order(
            groups,
            lambda group: best_of(*self._table.ngrams(group)),
            parts.append,
            thread_count(None),
        )
        words, counts = best_of(*(np.concatenate(column) for column in zip(*parts, strict=True)))
        spell = self._table.word
        return [
            (" ".join(map(spell, ngram)), count)
            for ngram, count in zip(words.tolist(), counts.tolist(), strict=True)
        ]

    def estimate(
        self, smoothing: str | Smoothing = "kneser-ney", *, order: int | None = None, **options: Any
    ) -> Model:
        """The model that `train` would give for the corpus. It takes `train`'s options."""
        from hashgram.training.api import train

        order = self.order if order is None else order
        return train(self, order, smoothing, boundaries=self.boundaries, **options)

    def __add__(self, other: "Counts") -> "Counts":
        """The counts of both corpora together, up to the lower of the two orders."""
        from hashgram.training.api import count

        if not isinstance(other, Counts):
            return NotImplemented
        return count([self, other], min(self.order, other.order), boundaries=self.boundaries)

    def __radd__(self, other: int) -> "Counts":
        return self if other == 0 else NotImplemented  # so that sum() works
