"""Finding installed fonts for the characters that matplotlib's own font lacks, such as Korean."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from hashgram.runtime.extras import require

PLAIN_FACE = re.compile("gothic|sans|hei", re.IGNORECASE)  # as the rest of the picture is


def _installed(fonts: Any) -> Iterator[Any]:
    """Upright fonts, the likeliest to suit first."""

    def in_order(entries: Iterable[Any]) -> list[Any]:
        # Last Resort has a box for every character.
        usable = (e for e in entries if e.style == "normal" and "Last Resort" not in e.name)
        return sorted(usable, key=lambda e: (not PLAIN_FACE.search(e.name), len(e.name), e.name))

    listed = fonts.fontManager.ttflist
    yield from in_order(listed)
    # matplotlib lists the fonts once, and keeps that list however many are installed later.
    count = len(listed)
    for path in sorted({*fonts.findSystemFonts()} - {entry.fname for entry in listed}):
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            fonts.fontManager.addfont(path)
    yield from in_order(listed[count:])


def _lacking(fonts: Any, path: str, characters: set[str]) -> set[str]:
    try:
        font = fonts.get_font(path)
    except (OSError, RuntimeError):
        return characters
    return {character for character in characters if not font.get_char_index(ord(character))}


def families_for(text: str) -> tuple[list[str], set[str]]:
    """The user's font families and any others that a text needs, and the characters still left."""
    fonts = require("matplotlib.font_manager", "plot")
    families = list(fonts.FontProperties().get_family())
    missing = {character for character in text if not character.isascii()}

    def without(family: str) -> set[str]:
        return _lacking(fonts, fonts.findfont(fonts.FontProperties(family=[family])), missing)

    for family in families:
        missing = missing and without(family)
    for entry in _installed(fonts) if missing else ():
        if os.path.exists(entry.fname) and _lacking(fonts, entry.fname, missing) != missing:
            families.append(entry.name)
            if not (missing := without(entry.name)):
                break
    return list(dict.fromkeys(families)), missing
