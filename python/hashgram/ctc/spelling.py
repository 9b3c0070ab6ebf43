"""One spelling in which labels, a model's words and hotwords can be compared."""

import re
import unicodedata

from hashgram.ctc.labels import Alphabet
from hashgram.text.ccnet import DOCUMENT_NORMALIZERS
from hashgram.text.normalization import nfc
from hashgram.text.tokenizers import Tokenizer

# Thai, Lao, Myanmar, Khmer, kana and Han, which are written without spaces between words.
UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff])"
)
HANGUL_VOWELS_AND_FINALS = re.compile("[\u1161-\u11c2]")


def _joins_the_label_before(text: str) -> bool:
    return bool(text and (unicodedata.combining(text[0]) or HANGUL_VOWELS_AND_FINALS.match(text)))


class Spelling:
    def __init__(self, alphabet: Alphabet, tokenizer: Tokenizer) -> None:
        self._alphabet = alphabet
        self._lowercase = tokenizer.lowercase
        self._normalizer = DOCUMENT_NORMALIZERS.get(tokenizer.normalize or "")
        self._normalizes = tokenizer.normalize == "nfc"
        texts = [label.text for label in alphabet.labels]
        # If two labels can make one character, only NFD spells a word label by label.
        self._decomposes = self._normalizes and any(map(_joins_the_label_before, texts))
        # A capital sigma's lower case depends on what follows it, which a label does not know.
        self._folds_sigma = any("Σ" in text for text in texts) and self.as_trained("Σ") != "Σ"

    @property
    def changes_words(self) -> bool:
        return self._decomposes or self._folds_sigma

    def as_trained(self, text: str) -> str:
        """The text as the model's tokenizer changes it before splitting it."""
        if self._normalizer is not None:
            text = "\n".join(map(self._normalizer.normalize, text.split("\n")))
        return text.lower() if self._lowercase else text

    def of_words(self, text: str) -> str:
        """For a model's words, which are in its case already."""
        if self._folds_sigma:
            text = text.replace("ς", "σ")
        if self._decomposes:
            return unicodedata.normalize("NFD", text)
        return nfc(text) if self._normalizes and not text.isascii() else text

    def of_text(self, text: str) -> str:
        """For the text of labels."""
        return self.of_words(self.as_trained(text))

    def of_phrase(self, text: str) -> str:
        """Like `of_text`, with a space wherever a hotword may start or end."""
        text = self.of_text(text)
        if not self._alphabet.has_spaces:
            return re.sub(r"(\S)", r" \1 ", text)
        return text if text.isascii() else UNSPACED.sub(r" \1 ", text)
