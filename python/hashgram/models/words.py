"""A model's words, by id. <unk> is 0."""

import abc
from collections.abc import Iterable, Sequence

from hashgram import _core
from hashgram.runtime.lazy import cached_property
from hashgram.text.markers import END


class Words(abc.ABC):
    size: int
    closes_sentences: bool  # whether the end of a sentence is a token
    has_other_forms = False  # whether some are not in NFC, and are found by their NFC too
    unseen = 0  # how many, the last by id, were listed for training but never seen

    @property
    @abc.abstractmethod
    def spellings(self) -> Sequence[str]: ...

    @abc.abstractmethod
    def find(self, word: str) -> int:
        """The id of one token, or 0 if it is unknown."""

    def spell(self, id: int) -> str:
        return self.spellings[id]


class ListedWords(Words):
    def __init__(self, spellings: Iterable[str]) -> None:
        self._ids = {word: id for id, word in enumerate(spellings)}
        self.size, self.closes_sentences = len(self._ids), END in self._ids

    @cached_property
    def spellings(self) -> Sequence[str]:
        return tuple(self._ids)

    def find(self, word: str) -> int:
        return self._ids.get(word, 0)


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
