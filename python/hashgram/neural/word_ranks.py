"""A network's words, ranked by frequency.

They are kept as a unigram model, so that text is read by the same rules as for n-gram models.
"""

import numpy as np
from numpy.typing import NDArray

from hashgram._core import Batch, FormatError
from hashgram.models.ngram import Model
from hashgram.neural.networks import END_RANK, NO_WORD
from hashgram.neural.streams import RankedText


class WordRanks:
    def __init__(self, unigrams: Model, ids: NDArray[np.uint32]) -> None:
        """`ids` has the unigram model's id of every word except <s>, in order of rank."""
        start, end, size = unigrams._scorer.start, unigrams._scorer.end, unigrams._scorer.size
        if len(ids) + 1 != size or {*ids.tolist(), start} != {*range(size)} or ids[END_RANK] != end:
            raise FormatError("the network's words do not match its vocabulary")
        self.unigrams, self.ids = unigrams, ids
        self.ranks = np.full(size, END_RANK, np.int32)  # by id
        self.ranks[ids] = np.arange(len(ids))

    @classmethod
    def by_frequency(cls, unigrams: Model) -> "WordRanks":
        likelihood = unigrams.distribution()
        likelihood[unigrams._scorer.end], likelihood[unigrams._scorer.start] = np.inf, -1
        return cls(unigrams, np.argsort(-likelihood, kind="stable")[:-1].astype(np.uint32))

    def __len__(self) -> int:
        return len(self.ids)

    def read(self, tokens: Batch, bos: bool, eos: bool) -> RankedText:
        ids, offsets, opened = self.unigrams._scorer.frame(tokens, bool(bos), bool(eos))
        openers = np.where(opened, END_RANK, NO_WORD).astype(np.int32)
        return RankedText(self.ranks[ids], offsets, openers)
