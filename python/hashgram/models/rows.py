"""A model's distributions as rows of natural logarithms, with a chosen word in each column."""

import weakref
from typing import TYPE_CHECKING

import numpy as np

from hashgram import _core
from hashgram.runtime.lazy import Array
from hashgram.text.markers import END, START

if TYPE_CHECKING:
    from hashgram.models.base import LanguageModel

NO_WORD = 2**32 - 1


def vocabulary_size(model: "LanguageModel") -> int:
    """The length of `vocabulary`, without spelling an n-gram model's words."""
    source = model.core_source(index=False)
    return len(model.vocabulary) if source is None else source[0].size


class Rows:
    """See TokenRows in cpp/query/token_rows.hpp for the meaning of `words` and `end_column`."""

    def __init__(
        self, model: "LanguageModel", words: Array, end_column: int | None, index: bool
    ) -> None:
        self._model = model
        self._source = model.core_source(index)
        start = model.word_id(START) or None
        end = model.word_id(END) if model.closes_sentences else None
        table = self._source[0] if self._source and self._source[1] else None
        self.width = len(words)
        self._rows = _core.TokenRows(
            words, vocabulary_size(model), start, end, end_column, model.normalised, table
        )
        if index and self._source and (predictor := self._source[1]):
            self._rows.prepare(predictor)

    @classmethod
    def by_word(cls, model: "LanguageModel") -> "Rows":
        """Column i is the model's word i, but neither <unk> nor <s> has any probability."""
        words = np.arange(vocabulary_size(model), dtype=np.uint32)
        words[[0, model.word_id(START)]] = NO_WORD
        return cls(weakref.proxy(model), words, None, index=False)  # the model keeps these rows

    def write(self, contexts: list[list[int]], out: Array, threads: int) -> None:
        """A context has the ids of the words after <s>, or at least those that the model sees."""
        if self._source is not None:
            scorer, predictor = self._source
            seen, opening = max(1, scorer.order - 1), [] if scorer.start is None else [scorer.start]
            opened = [ids[-seen:] if len(ids) >= seen else opening + ids for ids in contexts]
            self._rows.write_contexts(scorer, predictor, opened, out, threads)
            return
        for context, row in zip(contexts, out, strict=True):
            words = [START, *map(self._model.word_at, context)]
            with np.errstate(divide="ignore"):
                self._rows.write_scores(np.log10(self._model.distribution_after(words)), row)
