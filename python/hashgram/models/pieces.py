"""Which of a model's words stand for the pieces of a neural model's tokenizer."""

from collections.abc import Sequence
from contextlib import suppress

from hashgram._core import FormatError
from hashgram.models.words import Words
from hashgram.text.markers import END, START, UNKNOWN

NEMO_OFFSET = 100  # NeMo's models write the piece with id i as chr(100 + i)
FIRST_SURROGATE = 0xD800


def _as_nemo_spells(words: Words, count: int) -> list[int]:
    # A model of letters has many of NeMo's signs too, but NeMo's has none below "d".
    if any(words.find(chr(code)) for code in range(ord("!"), NEMO_OFFSET)):
        return [0] * count
    signs = list(map(chr, range(NEMO_OFFSET, min(NEMO_OFFSET + count, FIRST_SURROGATE))))
    ids = list(map(words.find, signs))
    with suppress(FormatError):  # a KenLM file need not hold its words
        # Signs that Unicode takes for equivalent stand for different pieces.
        ids = [id if words.spell(id) == sign else 0 for id, sign in zip(ids, signs, strict=True)]
    return ids + [0] * (count - len(ids))


def ids_of_pieces(words: Words, names: Sequence[str]) -> list[int]:
    """The model's id of each piece, or 0. It may know them by name, by number, or as NeMo does."""
    namings = [
        [0 if name in (START, END, UNKNOWN) else words.find(name) for name in names],
        [words.find(str(number)) for number in range(len(names))],
        _as_nemo_spells(words, len(names)),
    ]
    return max(namings, key=lambda ids: len(set(ids) - {0}))
