"""The normalizers that CCNet and datatrove apply to a document before they score it."""

import functools
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from hashgram import _core
from hashgram._core import Batch
from hashgram.runtime.lazy import cached_property
from hashgram.text.normalization import in_form

# Each replacement, and the marks that it stands for. Both tools turn a full-width 1 into a quote.
PUNCTUATION = {
    ",": "\uff0c\u3001",
    ".": "\u3002",
    '"': "\u201e\u201d\u201c\xab\xbb\uff11\u300d\u300c\u300a\u300b",
    "'": "\xb4\u2019",
    ":": "\u2236\uff1a",
    "?": "\uff1f",
    "!": "\uff01",
    "(": "\uff08",
    ")": "\uff09",
    ";": "\uff1b",
    "-": "\u2013\u2501\u25ba",
    " - ": "\u2014",
    ". ": "\uff0e",
    "~": "\uff5e",
    "...": "\u2026",
    "<": "\u3008",
    ">": "\u3009",
    "[": "\u3010",
    "]": "\u3011",
    "%": "\uff05",
}
CAPITAL_SIGMA = "\u03a3"
CONTROLS = [*range(0x20), *range(0x7F, 0xA0)]
PLAIN_PUNCTUATION = str.maketrans(
    {mark: plain for plain, marks in PUNCTUATION.items() for mark in marks}
) | dict.fromkeys(CONTROLS)

DIGIT = re.compile(r"\d")
NUMBER = re.compile(r"\d+(?:[.,\u060c\u066b\u2396-\u2398]\d+)?")
REPLACED = re.compile(f"[{''.join(map(chr, PLAIN_PUNCTUATION))}]")
MAYBE_A_MARK = re.compile(r"[^\x00-\u02ff\w]")


# Few characters change, so these find them first. `str.translate` takes five times as long.
def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    text = in_form("NFD", text)
    for character in set(MAYBE_A_MARK.findall(text)):
        if unicodedata.category(character) == "Mn":
            text = text.replace(character, "")
    return text


def _plain_punctuation(text: str) -> str:
    for character in set(REPLACED.findall(text := text.replace("\n", ""))):
        text = text.replace(character, PLAIN_PUNCTUATION[ord(character)] or "")
    return text


@dataclass(frozen=True)
class DocumentNormalizer:
    """Its steps are written for any text, but a batch asks them only about single characters."""

    before_stripping: Callable[[str], str]
    after_stripping: Callable[[str], str]

    def normalize(self, document: str) -> str:
        return self.after_stripping(self.before_stripping(document).strip())

    def normalize_all(self, batch: Batch) -> Batch:
        return self._core.all(batch, self._describe_all, self._normalize_bytes)

    @cached_property
    def _core(self) -> _core.DocumentNormalizer:
        return _core.DocumentNormalizer(self._describe_all)

    def _normalize_bytes(self, document: bytes) -> bytes:
        return self.normalize(document.decode(errors="backslashreplace")).encode()

    def _describe_all(self, characters: bytes) -> bytes:
        return b"\xff".join([*map(self._describe, characters.split(b"\xff")[:-1]), b""])

    @functools.lru_cache(maxsize=1 << 16)  # noqa: B019 (there are only two normalizers)
    def _describe(self, encoded: bytes) -> bytes:
        """A character's Role, as in cpp/text/document_normalizer.hpp, and its replacement."""
        character = encoded.decode(errors="backslashreplace")
        before = self.before_stripping(character)
        after = self.after_stripping(before)
        # A sigma's lower case depends on its place, and the marks that stay may change places.
        if (
            character == CAPITAL_SIGMA
            or len(character) != 1
            or any(map(unicodedata.combining, after))
        ):
            role = "?"
        elif self.before_stripping(f"1{character}1") == "0":
            role = "0" if character.isdecimal() else "."
        else:
            role = "a" if before.strip() else " "
        return (role + after).encode()


DOCUMENT_NORMALIZERS = {
    "ccnet": DocumentNormalizer(
        str, lambda text: _plain_punctuation(DIGIT.sub("0", _without_accents(text.lower())))
    ),
    "datatrove": DocumentNormalizer(
        lambda text: _without_accents(NUMBER.sub("0", text.lower())), _plain_punctuation
    ),
}
