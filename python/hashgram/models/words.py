"""A model's words, by id. <unk> is 0."""

from collections.abc import Iterable, Sequence

from hashgram import _core
from hashgram.runtime.lazy import cached_property
from hashgram.text.markers import END


class Words:
    has_other_forms = False  # whether some are not in NFC, and are found by their NFC too
    unseen = 0  # how many, the last by id, were listed for training but never seen

    def __init__(self, spellings: Iterable[str]) -> None:
        self.spellings: Sequence[str] = tuple(spellings)
        self.size = len(self.spellings)
        self.closes_sentences = END in self.spellings  # whether a sentence's end is a token

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: id for id, word in enumerate(self.spellings)}

    def find(self, word: str) -> int:
        """The id of one token, or 0 if it is unknown."""
        return self._ids.get(word, 0)

    def spell(self, id: int) -> str:
        return self.spellings[id]


class CoreWords(Words):
    """The words of n-grams that the core holds. They are all spelled only if that is asked for."""

    def __init__(self, scorer: _core.Scorer, has_other_forms: bool, unseen: int = 0) -> None:
        self._scorer, self.has_other_forms, self.unseen = scorer, has_other_forms, unseen
        self.size, self.closes_sentences = scorer.size, scorer.end is not None

    @cached_property
    def spellings(self) -> Sequence[str]:
        return self._scorer.words()

    def find(self, word: str) -> int:
        return self._scorer.find_word(word)

    def spell(self, id: int) -> str:
        return self._scorer.word(id)
