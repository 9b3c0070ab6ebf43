"""Unicode normalisation."""

import unicodedata
from typing import Literal

# Python puts a run of combining marks in order in quadratic time. No language has runs this long.
LONGEST_MARK_RUN = 256


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M"


def in_form(form: Literal["NFC", "NFD"], text: str) -> str:
    """The text in a normal form, except that a run of over 256 combining marks is left as it is."""
    if len(text) <= LONGEST_MARK_RUN or text.isascii():
        return unicodedata.normalize(form, text)
    parts, done, end = [], 0, 0
    for probe in range(LONGEST_MARK_RUN, len(text), LONGEST_MARK_RUN):
        if probe < end or not _is_mark(text[probe]):
            continue
        start = end = probe
        while start > 0 and _is_mark(text[start - 1]):
            start -= 1
        while end < len(text) and _is_mark(text[end]):
            end += 1
        if end - start > LONGEST_MARK_RUN:
            parts += [unicodedata.normalize(form, text[done:start]), text[start:end]]
            done = end
    return "".join([*parts, unicodedata.normalize(form, text[done:])])


def nfc(text: str) -> str:
    return in_form("NFC", text)


def nfc_bytes(text: bytes) -> bytes:
    """`nfc` for the core. Bytes that are not UTF-8 stay as they are."""
    return nfc(text.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def lower_bytes(text: bytes) -> bytes:
    """`str.lower` for the core. Bytes that are not UTF-8 stay as they are."""
    return text.decode(errors="surrogateescape").lower().encode(errors="surrogateescape")
