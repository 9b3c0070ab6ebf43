"""The ways to split raw text into tokens, behind one interface."""

import sys
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from hashgram import _core
from hashgram._core import Batch
from hashgram.text.batches import words_of
from hashgram.text.markers import WHITESPACE, WHITESPACE_NAMES
from hashgram.text.normalization import lower_bytes, nfc_bytes
from hashgram.text.settings import Settings

BUILT_IN = ("whitespace", "characters", "words", "alphanumeric")
SUBWORD_KINDS = ("sentencepiece", "huggingface")
EMOJI_STYLE, EMOJI_JOINER = 0xFE0F, 0x200D

# The blocks of scripts that put no spaces between words. "words" makes each letter a token.
UNSPACED_SCRIPTS = [
    (0x0E00, 0x10A0),  # Thai, Lao, Tibetan and Myanmar
    (0x1780, 0x1800),  # Khmer
    (0x1950, 0x1AB0),  # the Tai scripts
    (0x2E80, 0x3130),  # Han radicals and signs, kana and Bopomofo
    (0x3190, 0xA4D0),  # Han and Yi
    (0xF900, 0xFB00),  # Han
    (0xFF66, 0xFFA0),  # half-width kana
    (0x20000, 0x40000),  # Han
]

# The quickest way to split one `str`, which the core's single calls use. None leaves it as it is.
SplitOne = _core.Splitter | Callable[[str], str | bytes] | None


class SplitterBounds(NamedTuple):
    """The memory that a splitter may take."""

    cache_bytes: int = sys.maxsize
    sentence_bytes: int = sys.maxsize  # for the sentences that are being split at any one time
    threads: int = 1  # how many may call it at once


class Splitter:
    """Lower-cases and normalizes text, if asked. The core splits every sentence at whitespace."""

    unknown_token = ""
    library_cost = 0  # the memory that a library takes for each byte of a sentence that it splits

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._normalizer = None
        if settings.normalize not in ("nfc", None):
            from hashgram.text.ccnet import DOCUMENT_NORMALIZERS

            self._normalizer = DOCUMENT_NORMALIZERS[str(settings.normalize)]

    @property
    def pieces(self) -> tuple[str, ...]:
        """A subword tokenizer's, by id."""
        return ()

    @property
    def split_one(self) -> SplitOne:
        return self._rewritten if self.settings.lowercase or self._normalizer else None

    def _rewritten(self, text: str) -> str:
        text = text.lower() if self.settings.lowercase else text
        return self._normalizer.normalize(text) if self._normalizer else text

    def split(self, batch: Batch, threads: int) -> Batch:
        """Sentences that are already split are left as they are."""
        if self.settings.lowercase:
            batch = _core.lower_cased(batch, lower_bytes)
        if self._normalizer:
            batch = self._normalizer.normalize_all(batch)
        return self._split(batch, threads)

    def _split(self, batch: Batch, threads: int) -> Batch:
        return batch

    def split_inside_sentence(self, text: str) -> list[str]:
        """The tokens of a text that comes after a word and a space."""
        return words_of(self.split(Batch((text,)), 1))[0]

    def spell_ids(self, batch: Batch) -> Batch:
        """Turn integers into words. Except to a subword tokenizer, those are their digits."""
        return batch

    def within(self, bounds: SplitterBounds) -> "Splitter":
        """The same splitter, except that it raises OverflowError rather than exceed the bounds."""
        return self

    def as_ids(self) -> "Splitter":
        """The same splitter, for a model that was trained on ids without their tokenizer."""
        return self

    def forget(self) -> None:
        """Free the memory of any cache."""

    def join(self, tokens: list[str]) -> str:
        return " ".join(tokens)


def _character_classes(settings: Settings) -> bytes:
    """The CharacterClass, as in cpp/text/tokenize.hpp, of each code point."""
    symbol, letter, digit, mark, space = range(5)
    classes = {"L": letter, "N": letter, "M": mark, "Z": space}
    classes |= {"Nd": digit, "Pc": letter, "Cf": mark}
    categories = list(map(unicodedata.category, map(chr, range(0x20000))))
    by_category = {
        name: classes.get(name, classes.get(name[0], symbol)) for name in set(categories)
    }
    table = bytearray(map(by_category.__getitem__, categories)) + bytes([letter]) * 0x20000
    for byte in WHITESPACE.encode():
        table[byte] = space
    if settings.kind == "alphanumeric":
        table = table.replace(bytes([symbol]), bytes([space]))
        table[ord("_")] = table[EMOJI_STYLE] = table[EMOJI_JOINER] = space
    for first, end in UNSPACED_SCRIPTS if settings.splits_unspaced_scripts else ():
        table[first:end] = table[first:end].replace(bytes([letter]), bytes([symbol]))
    return bytes(table)


class BuiltInSplitter(Splitter):
    """Splits into characters, or by their classes."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        classes = b"" if settings.kind == "characters" else _character_classes(settings)
        compose = nfc_bytes if settings.normalize == "nfc" else None
        self._core = _core.Splitter(classes, compose, settings.is_verbatim)

    @property
    def split_one(self) -> SplitOne:
        if super().split_one is None:
            return self._core
        return lambda sentence: self._core.one(self._rewritten(sentence))

    def _split(self, batch: Batch, threads: int) -> Batch:
        return self._core.all(batch)

    def join(self, tokens: list[str]) -> str:
        if self.settings.kind != "characters":
            return super().join(tokens)
        characters = {name: chr(code) for code, name in WHITESPACE_NAMES.items()}
        text = "".join(characters.get(token, token) for token in tokens)
        return text if self.settings.is_verbatim else text.strip()
