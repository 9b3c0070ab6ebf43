"""SentencePiece's models."""

import functools
import math
import random
import re
import struct
from collections.abc import Collection

from hashgram._core import FormatError, Subwords
from hashgram.runtime.extras import require
from hashgram.text.markers import SPACE, UNKNOWN, WHITESPACE_NAMES
from hashgram.text.settings import Settings
from hashgram.text.subwords.library import Library, Row, agrees

BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")
NORMAL, UNKNOWN_TYPE, USER_DEFINED = 1, 2, 4

# The `Arithmetic` of cpp/subword/unigram.hpp from 0.2.2 on, and before.
Arithmetic = tuple[bool, float, bool]
KNOWN_ARITHMETIC = [(False, -1e5, True), (True, -math.inf, False)]


def unigram_model_file(scores: dict[str, float], user_symbols: Collection[str] = ()) -> bytes:
    """A unigram model with these pieces."""
    records = []
    for piece, score in {UNKNOWN: 0, **scores, **dict.fromkeys(user_symbols, 0)}.items():
        kind = (
            UNKNOWN_TYPE if piece == UNKNOWN else USER_DEFINED if piece in user_symbols else NORMAL
        )
        text = piece.encode()
        fields = struct.pack(f"<BB{len(text)}sBfBB", 0x0A, len(text), text, 0x15, score, 0x18, kind)
        records.append(bytes([0x0A, len(fields)]) + fields)
    return b"".join(records)


@functools.cache
def installed_arithmetic() -> Arithmetic | None:
    """The arithmetic that reproduces the installed library on long texts of ties, if any does."""
    scores = {SPACE: -391.3, "a": -3.3171, "aa": -5.7193, "aaa": -8.1217}
    data = unigram_model_file(scores, ["b", "bb", "cccc"])
    model = require("sentencepiece", "sentencepiece").SentencePieceProcessor(model_proto=data)
    words = random.Random(0).choices(["a" * size for size in range(1, 9)], k=1000)
    texts = [" ".join(words), "bb ".join(words[:50]), "cccc bbb".join(words[:50])]
    rows = [model.encode(text) for text in texts]
    for arithmetic in KNOWN_ARITHMETIC:
        if agrees(Subwords.sentencepiece(data, lambda: arithmetic), texts, rows):  # noqa: B023
            return arithmetic
    return None


class SentencePiece(Library):
    def __init__(self, settings: Settings) -> None:
        library = require("sentencepiece", "sentencepiece")
        version = tuple(map(int, re.findall(r"\d+", library.__version__)[:3]))
        self.cost_per_byte = 128 if version >= (0, 2, 3) else 384  # measured on 0.2.3 and 0.2.0
        try:
            self._model = library.SentencePieceProcessor(model_proto=settings.data)
            self.subwords = Subwords.sentencepiece(settings.data, installed_arithmetic)
            self.unknown_piece = self._model.id_to_piece(self._model.unk_id())
        except (RuntimeError, OSError, ValueError) as error:
            raise FormatError(f"not a SentencePiece model ({error})") from None
        self._names = WHITESPACE_NAMES if settings.keeps_spaces else {}
        if not settings.keeps_spaces and "<0x0" in "".join(pieces := self.subwords.pieces()):
            self.subwords = Subwords(pieces)  # only `encode` drops whitespace pieces as 0.2.0 did

    def encode(self, texts: list[str], spells_unknown: bool = False) -> list[Row]:
        rows: list[Row] = self._model.encode(texts, num_threads=1)
        # Ids are quicker to get than pieces, but they lose the text of unknown characters.
        unknown = self._model.unk_id()
        for index, ids in enumerate(rows if spells_unknown else ()):
            if unknown in ids:
                pieces = self._model.encode(texts[index], out_type=str)
                rows[index] = [piece.translate(self._names) for piece in pieces]
        return rows

    def join(self, pieces: list[str]) -> str:
        parts = BYTE_PIECE.split("".join(pieces).replace(SPACE, " "))
        data = (bytes.fromhex(part) if i % 2 else part.encode() for i, part in enumerate(parts))
        return b"".join(data).decode(errors="replace").removeprefix(" ")
