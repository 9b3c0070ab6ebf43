"""One spelling in which labels, a model's words and hotwords can be compared."""

import re
import unicodedata
from collections.abc import Sequence

from hashgram.ctc.labels import UNSPACED, Alphabet
from hashgram.text.ccnet import DOCUMENT_NORMALIZERS
from hashgram.text.normalization import nfc
from hashgram.text.tokenizers import Tokenizer

HANGUL_VOWELS_AND_FINALS = re.compile("[\u1161-\u11c2]")
DOTLESS, DOTTED = "\u0131", "\u0130"  # Turkish pairs the first with I, and the second with i
LEAST_DOTLESS_SHARE = 0.02  # a third of Turkish words have one


def _joins_the_label_before(text: str) -> bool:
    return bool(text and (unicodedata.combining(text[0]) or HANGUL_VOWELS_AND_FINALS.match(text)))


def _replaced(text: str, changes: dict[str, str]) -> str:
    for old, new in changes.items():
        text = text.replace(old, new)
    return text


class Spelling:
    """`words` are some of the model's. They decide what the lower case of I is."""

    def __init__(self, alphabet: Alphabet, tokenizer: Tokenizer, words: Sequence[str]) -> None:
        self._alphabet = alphabet
        self._normalizer = DOCUMENT_NORMALIZERS.get(tokenizer.normalize or "")
        self._lowercase = tokenizer.lowercase
        self._normalizes = tokenizer.normalize == "nfc"
        texts = [label.text for label in alphabet.labels]
        # If two labels can make one character, only NFD spells a word label by label.
        self._decomposes = self._normalizes and any(map(_joins_the_label_before, texts))

        letters = set("".join(texts))
        turkish = [word for word in words if DOTLESS in word or DOTTED in word]
        if sum(map(len, words)) < 2 * len(words) and letters & set("Ğğ"):
            self._is_turkish = bool(turkish)  # a model of characters lists each just once
        elif words:
            self._is_turkish = len(turkish) > LEAST_DOTLESS_SHARE * len(words)
        else:
            self._is_turkish = bool(letters & {DOTLESS, DOTTED})
        lowers = self.as_trained("A") != "A"

        # Capitals cannot tell some small letters apart, so the model's words must not either.
        self._folds: dict[str, str] = {}
        if lowers and "Σ" in letters:
            self._folds["ς"] = "σ"
        if lowers and "S" in letters and not letters & {"ß", "ẞ"}:
            self._folds["ß"] = "ss"
        if lowers and self._is_turkish:
            self._folds[DOTTED.lower()] = "i"
            if not letters & {DOTTED, "i"}:
                self._folds["i"] = DOTLESS
        self._capital_sharp_s = next((s for s in "ßẞ" if s in letters), "SS")
        self._capital_i = DOTTED if self._is_turkish and DOTTED in letters else "I"

    @property
    def changes_words(self) -> bool:
        return self._decomposes or bool(self._folds) or self._alphabet.has_bytes

    def _lower(self, text: str) -> str:
        return (_replaced(text, {"I": DOTLESS, DOTTED: "i"}) if self._is_turkish else text).lower()

    def in_labels_case(self, text: str) -> str:
        """The text in the labels' case, if they have only one."""
        if self._alphabet.case == "upper":
            text = _replaced(text, {DOTTED.lower(): DOTTED, "i": self._capital_i, "ß": "ẞ"})
            return text.upper().replace("ẞ", self._capital_sharp_s)
        return self._lower(text) if self._alphabet.case == "lower" else text

    def as_trained(self, text: str) -> str:
        """The text as the model's tokenizer changes it before splitting it."""
        if self._lowercase:
            text = self._lower(text)
        if self._normalizer is not None:
            text = "\n".join(map(self._normalizer.normalize, text.split("\n")))
        return text

    def _folded(self, text: str) -> str:
        text = _replaced(text, self._folds)
        if self._decomposes:
            return unicodedata.normalize("NFD", text)
        return nfc(text) if self._normalizes and not text.isascii() else text

    def _in_units(self, text: str) -> str:
        """Where a label may be part of a character, each byte counts as a character."""
        if not self._alphabet.has_bytes:
            return text
        return text.encode(errors="surrogateescape").decode("latin-1")

    def of_words(self, text: str) -> str:
        """For a model's words, which are in its case already."""
        return self._in_units(self._folded(text))

    def of_text(self, text: str) -> str:
        """For the text of labels."""
        return self.of_words(self.as_trained(text))

    def of_phrase(self, text: str) -> str:
        """Like `of_text`, with a space wherever a hotword may start or end."""
        text = self._folded(self.as_trained(text))
        if not self._alphabet.has_spaces:
            return re.sub(r"([^ \n])", r" \1 ", self._in_units(text))
        return self._in_units(text if text.isascii() else UNSPACED.sub(r" \1 ", text))
