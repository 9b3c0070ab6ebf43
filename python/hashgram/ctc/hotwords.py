"""Turning a call's hotwords into the core's automaton."""

import warnings
from collections.abc import Iterable

from hashgram import _core
from hashgram.ctc.labels import Alphabet
from hashgram.ctc.spelling import Spelling


class HotwordCompiler:
    """It remembers the last list, so that a long list costs little when it is passed again."""

    def __init__(self, core: _core.CtcDecoder, alphabet: Alphabet, spelling: Spelling) -> None:
        self._core, self._alphabet, self._spelling = core, alphabet, spelling
        self._last: tuple[list[str], _core.Hotwords | None] = [], None

    def compile(self, hotwords: Iterable[str] | None) -> _core.Hotwords | None:
        if isinstance(hotwords, str | bytes):
            raise TypeError("hotwords must be a list of words or phrases, not one string")
        phrases = [] if hotwords is None else list(hotwords)
        if not phrases:
            return None
        last_phrases, compiled = self._last
        if phrases != last_phrases:
            compiled = self._core.hotwords(self._lines(phrases))
            if unspelled := compiled.unspelled:
                warnings.warn(
                    f"the labels cannot spell {len(unspelled):,} of the hotwords, "
                    f"such as {phrases[unspelled[0]]!r}, so those have no effect",
                    stacklevel=4,
                )
            self._last = phrases, compiled
        return compiled

    def _lines(self, phrases: list[str]) -> str:
        try:
            text = "\n".join(phrases)
        except TypeError:
            wrong = next(phrase for phrase in phrases if not isinstance(phrase, str))
            raise TypeError(f"each hotword must be a str, not {wrong!r}") from None
        if text.count("\n") >= len(phrases):
            text = "\n".join(phrase.replace("\n", " ") for phrase in phrases)
        return self._spelling.of_phrase(self._alphabet.in_own_case(text))
