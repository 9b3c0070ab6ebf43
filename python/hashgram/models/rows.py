"""A model's distributions as rows of natural logarithms, with a chosen word in each column."""

from hashgram import _core
from hashgram.models.interface import ModelInterface
from hashgram.runtime.lazy import Array, Floats, np
from hashgram.text.markers import END, START

NO_WORD = 2**32 - 1


class DistributionRows:
    """See TokenRows in cpp/query/token_rows.hpp for the meaning of `words` and `end_column`.

    A model keeps those of its last few calls, so they must not keep it and its file alive in turn.
    """

    def __init__(
        self, model: ModelInterface, words: Array, end_column: int | None, index: bool
    ) -> None:
        self._source = model._core_source(index)
        start = model._words.find(START) or None
        end = model._words.find(END) if model._words.closes_sentences else None
        table = self._source[0] if self._source and self._source[1] else None
        self._rows = _core.TokenRows(
            words, model._words.size, start, end, end_column, model._traits.normalised, table
        )
        if index and self._source and (predictor := self._source[1]):
            self._rows.prepare(predictor)

    @classmethod
    def by_word(cls, model: ModelInterface) -> "DistributionRows":
        """Column i is the model's word i, but neither <unk> nor <s> has any probability."""
        if (rows := model._kept_rows.get("by word")) is None:
            words = np.arange(model._words.size, dtype=np.uint32)
            words[[0, model._words.find(START)]] = NO_WORD
            rows = model._kept_rows["by word"] = cls(model, words, None, index=False)
        return rows

    @property
    def are_written_by_core(self) -> bool:
        return self._source is not None

    def write_distribution(self, probabilities: Floats, row: Array) -> None:
        with np.errstate(divide="ignore"):
            self._rows.write_scores(np.log10(probabilities), row)

    def write(
        self, model: ModelInterface, contexts: list[list[int]], out: Array, threads: int
    ) -> None:
        """A context has the ids of the words after <s>, or at least those that the model sees."""
        if self._source is not None:
            scorer, predictor = self._source
            seen, opening = max(1, scorer.order - 1), [] if scorer.start is None else [scorer.start]
            opened = [ids[-seen:] if len(ids) >= seen else opening + ids for ids in contexts]
            self._rows.write_contexts(scorer, predictor, opened, out, threads)
            return
        for context, row in zip(contexts, out, strict=True):
            words = [START, *map(model._words.spell, context)]
            self.write_distribution(model._distribution(words, None), row)
