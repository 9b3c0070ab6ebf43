"""`SubwordModel`: what the splitter needs from a tokenizer's library."""

import abc
import re
import unicodedata
from typing import Any

from hashgram.runtime.lazy import cached_property
from hashgram.text.markers import SPACE, START, UNKNOWN, WHITESPACE
from hashgram.text.settings import Settings

SPECIAL_WORD = re.compile(r"(?:^|\s+)(</?s>|<unk>)(?=\s|$)", re.ASCII)
ANY_WORD = "a"  # put before a text, to see how that is split inside a sentence

# A text's pieces. Each is an id, or else a str of one or more pieces that are spelled out.
Row = list[Any]


def may_have_special_word(text: str) -> bool:
    return "s>" in text or UNKNOWN in text


def ends_solidly(word: str) -> bool:
    """Whether no tokenizer could take a word's end for whitespace, or drop it."""
    if "!" <= word[-1:] <= "~":
        return True
    for character in unicodedata.normalize("NFKD", word[-8:])[::-1]:
        if (category := unicodedata.category(character)[0]) != "M":
            return category in "LNPS" and character not in (SPACE, "\ufffd")
    return False


class SubwordModel(abc.ABC):
    """A library's tokenizer. Its pieces are spelled without whitespace, so that they are words."""

    pieces: tuple[str, ...]  # by id; an id that is not used has an empty piece
    unknown_piece = ""  # the piece that stands for any unknown text, if there is one
    cost_per_byte: int  # the most memory that `encode` takes for each byte of a text

    def __init__(self, settings: Settings) -> None:
        self.keeps_spaces = settings.keeps_spaces
        self.spells_unknown = not settings.is_verbatim  # as its text, and not as `unknown_piece`

    @abc.abstractmethod
    def encode(self, texts: list[str], threads: int) -> list[Row]: ...

    @abc.abstractmethod
    def join(self, pieces: list[str]) -> str: ...

    @abc.abstractmethod
    def splits_word_by_word(self) -> bool:
        """Whether the settings show that no piece, and no rule, reaches across a single space."""

    @property
    @abc.abstractmethod
    def space_sign(self) -> str:
        """How a space is spelled in a piece."""

    @cached_property
    def word_starts(self) -> frozenset[int]:
        """The ids of the pieces that start with a space, if a space alone is a piece."""
        sign = self.space_sign
        ids = (id for id, piece in enumerate(self.pieces) if piece.startswith(sign))
        return frozenset(ids if sign in self.pieces else ())

    def unigram_search(self) -> tuple[list[float] | None, tuple[bool, float] | None]:
        """For SentencePiece's unigram models, the scores and the arithmetic that the core needs."""
        return None, None

    def starts_like_any_word(self) -> bool:
        """Whether a sentence's first word is split as the others are, after any whitespace."""
        return False

    def encode_words(self, words: list[str], are_first: list[bool]) -> list[Row | None]:
        """Each word's pieces, or None if they might depend on the words around it.

        A word that is not the first of its sentence starts with the space before it.
        """
        before = self.encode([ANY_WORD], 1)[0]
        asked = [w if first else ANY_WORD + w for w, first in zip(words, are_first, strict=True)]
        rows: list[Row | None] = []
        for word, first, row in zip(words, are_first, self.encode(asked, 1), strict=True):
            is_apart = ends_solidly(word) and (first or row[: len(before)] == before)
            rows.append(None if not is_apart else row if first else row[len(before) :])
        return rows

    def spelled(self, text: str) -> list[str]:
        row = self.encode([text], 1)[0]
        joined = " ".join(piece if isinstance(piece, str) else self.pieces[piece] for piece in row)
        return [piece.decode() for piece in joined.encode().split()]

    def spelled_inside_sentence(self, text: str) -> list[str]:
        """The pieces of a text that starts with whitespace, as they are after another word."""
        word, both = self.spelled(ANY_WORD), self.spelled(ANY_WORD + text)
        if both[: len(word)] == word:
            return both[len(word) :]
        return self.spelled(text.strip(WHITESPACE))

    def with_special_words(self, text: str) -> Row:
        """The pieces of a text in which <s>, </s> and <unk> stay whole."""
        parts = SPECIAL_WORD.split(text)
        opening = 2 if parts[:2] == ["", START] else 0
        for index in range(0, len(parts), 2):
            if not self.keeps_spaces:
                pieces = self.spelled(parts[index].strip())
            elif index == opening or not parts[index]:
                pieces = self.spelled(parts[index].strip(WHITESPACE))
            else:
                pieces = self.spelled_inside_sentence(parts[index])
            parts[index] = " ".join(pieces)
        return parts
