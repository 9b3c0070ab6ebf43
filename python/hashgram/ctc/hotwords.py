"""Turning a call's hotwords into the core's automaton."""

import functools
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from hashgram import _core
from hashgram.ctc.spelling import Spelling
from hashgram.runtime.checks import real_number

HotwordsLike = Iterable[str] | Mapping[str, float] | None

LARGEST_WEIGHT = 1e12  # so that no sum of scores can overflow
UNSPELLABLE = "\0"


def checked_weight(name: str, value: Any) -> float:
    return real_number(name, value, -LARGEST_WEIGHT, LARGEST_WEIGHT)


class HotwordCompiler:
    """It remembers the last list, so that a long list costs little when it is passed again.

    `written` are the lines of a lexicon's words. Hotwords then match those, and not the labels.
    """

    def __init__(self, core: _core.CtcDecoder, spelling: Spelling, written: bytes | None) -> None:
        self._core, self._spelling, self._written = core, spelling, written
        self._last: tuple[list[str], list[Any] | None, _core.Hotwords | None] = [], None, None

    def compile(self, hotwords: HotwordsLike) -> _core.Hotwords | None:
        """The phrases of a list have the weight 1."""
        if isinstance(hotwords, str | bytes):
            raise TypeError("hotwords must be a list of words or phrases, not one string")
        phrases = [] if hotwords is None else list(hotwords)
        if not phrases:
            return None
        given = list(hotwords.values()) if isinstance(hotwords, Mapping) else None
        last_phrases, last_given, compiled = self._last
        if phrases != last_phrases or given != last_given:
            weights = [1.0] * len(phrases)
            for index, weight in enumerate(given or ()):
                weights[index] = checked_weight(f"hotwords[{phrases[index]!r}]", weight)
            compiled = self._core.hotwords(self._lines(phrases), weights)
            if unspelled := compiled.unspelled:
                cause = "the lexicon lacks" if self._written else "the labels cannot spell"
                warnings.warn(
                    f"{cause} {len(unspelled):,} of the hotwords, "
                    f"such as {phrases[unspelled[0]]!r}, so those have no effect",
                    stacklevel=4,
                )
            self._last = phrases, given, compiled
        return compiled

    @functools.cached_property
    def _listed(self) -> dict[str, str]:
        """The lexicon's words, by themselves and by their lower case."""
        words = (self._written or b"").decode().split("\n")
        return {word.lower(): word for word in reversed(words)} | {word: word for word in words}

    def _as_listed(self, word: str) -> str:
        forms = word, self._spelling.in_labels_case(word), word.lower()
        return next((self._listed[form] for form in forms if form in self._listed), UNSPELLABLE)

    def _lines(self, phrases: list[str]) -> str:
        try:
            text = "\n".join(phrases)
        except TypeError:
            wrong = next(phrase for phrase in phrases if not isinstance(phrase, str))
            raise TypeError(f"each hotword must be a str, not {wrong!r}") from None
        if self._written:
            return "\n".join(" ".join(map(self._as_listed, phrase.split())) for phrase in phrases)
        if text.count("\n") >= len(phrases):
            text = "\n".join(phrase.replace("\n", " ") for phrase in phrases)
        return self._spelling.of_phrase(self._spelling.in_labels_case(text))
