"""SentencePiece's models."""

import functools
import math
import random
import re
import struct
from typing import Any

from hashgram import _core
from hashgram._core import Batch, FormatError
from hashgram.runtime.extras import require
from hashgram.runtime.lazy import cached_property
from hashgram.text.markers import SPACE, UNKNOWN, WHITESPACE, WHITESPACE_NAMES
from hashgram.text.settings import Settings
from hashgram.text.subwords.library import Row, SubwordModel

BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")
SPACE_INSIDE_A_PIECE = re.compile(f"[^\n{SPACE}]{SPACE}")
OWN_NORMALIZATION_RULES = b"\x0a\x0cuser_defined"  # the field of a model file that names them

# Each version's `Arithmetic`, as cpp/subword/unigram.hpp describes it: 0.2.0's, and 0.2.3's.
KNOWN_ARITHMETIC = [(True, -math.inf), (False, -1e5)]


def unigram_model_file(scores: dict[str, float]) -> bytes:
    """A unigram model with these pieces. The first is the unknown piece."""
    records = []
    for index, (piece, score) in enumerate(scores.items()):
        text, kind = piece.encode(), 1 if index else 2
        fields = struct.pack(f"<BB{len(text)}sBfBB", 0x0A, len(text), text, 0x15, score, 0x18, kind)
        records.append(bytes([0x0A, len(fields)]) + fields)
    return b"".join(records)


@functools.cache
def installed_arithmetic() -> tuple[bool, float] | None:
    """The arithmetic that reproduces the installed library on a long text of ties, if any does."""
    scores = {UNKNOWN: math.inf, SPACE: -391.3, "a": -3.3171, "aa": -5.7193, "aaa": -8.1217}
    library = require("sentencepiece", "sentencepiece")
    model = library.SentencePieceProcessor(model_proto=unigram_model_file(scores | {UNKNOWN: 0}))
    text = " ".join("a" * size for size in random.Random(0).choices(range(1, 9), k=1000))
    expected = model.encode(text, out_type=str)
    for arithmetic in KNOWN_ARITHMETIC:
        core = _core.SubwordSplitter(tuple(scores), list(scores.values()), arithmetic, 1 << 20)
        found = core.split(
            Batch((text,)), lambda words: (model.encode(words), []), lambda _: [[]], 1
        )
        if found.strings()[0].split() == expected:
            return arithmetic
    return None


class SentencePiece(SubwordModel):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        library = require("sentencepiece", "sentencepiece")
        version = tuple(map(int, re.findall(r"\d+", library.__version__)[:3]))
        self.cost_per_byte = 128 if version >= (0, 2, 3) else 384  # measured on 0.2.3 and 0.2.0
        try:
            self._model = library.SentencePieceProcessor(model_proto=settings.data)
            self._ids = list(range(self._model.get_piece_size()))
            self._own_spellings: list[str] = self._model.id_to_piece(self._ids)
        except (RuntimeError, OSError, ValueError) as error:
            raise FormatError(f"not a SentencePiece model ({error})") from None
        self.pieces = tuple(piece.translate(WHITESPACE_NAMES) for piece in self._own_spellings)
        self.unknown_piece = self.pieces[self._model.unk_id()]
        self._has_own_rules = OWN_NORMALIZATION_RULES in settings.data

    def encode(self, texts: list[str], threads: int) -> list[Row]:
        rows: list[Row] = self._model.encode(texts, num_threads=threads)
        # Ids are quicker to get than pieces, but they lose the text of unknown characters.
        unknown, names = self._model.unk_id(), WHITESPACE_NAMES if self.keeps_spaces else {}
        lossy = [index for index, ids in enumerate(rows) if unknown in ids]
        if lossy and self.spells_unknown:
            again = self._model.encode([texts[i] for i in lossy], out_type=str, num_threads=threads)
            for index, pieces in zip(lossy, again, strict=True):
                rows[index] = [
                    id if self.pieces[id] == piece else piece.translate(names)
                    for id, piece in zip(rows[index], pieces, strict=True)
                ]
        return rows

    def join(self, pieces: list[str]) -> str:
        parts = BYTE_PIECE.split("".join(pieces).replace(SPACE, " "))
        data = (bytes.fromhex(part) if i % 2 else part.encode() for i, part in enumerate(parts))
        return b"".join(data).decode(errors="replace").removeprefix(" ")

    def _normalized(self, text: str) -> str:
        return "".join(self._model.encode(text, out_type=str))

    @cached_property
    def _ignores_extra_spaces(self) -> bool:
        return self._normalized(" .  . ") == f"{SPACE}.{SPACE}."

    @cached_property
    def _ignores_all_whitespace(self) -> bool:
        return self._normalized(f"{WHITESPACE}.{SPACE * 2}{WHITESPACE}.") == f"{SPACE}.{SPACE}."

    @cached_property
    def _is_unigram(self) -> bool:
        try:
            return bool(self._model.nbest_encode("a", nbest_size=2))  # no other kind can do this
        except RuntimeError:
            return False

    @property
    def space_sign(self) -> str:
        return SPACE

    def splits_word_by_word(self) -> bool:
        # Version 0.2.0 drops a line's whitespace pieces if the line has an unknown character.
        drops_pieces = not self.keeps_spaces and list(self.pieces) != self._own_spellings
        return (
            SPACE in self.pieces  # or else a run of unknown characters could include a space
            and not SPACE_INSIDE_A_PIECE.search("\n".join(self.pieces))
            and not (self._has_own_rules or drops_pieces or any(self._model.is_unused(self._ids)))
        )

    def starts_like_any_word(self) -> bool:
        return self._ignores_all_whitespace

    def unigram_search(self) -> tuple[list[float] | None, tuple[bool, float] | None]:
        if not self._is_unigram:
            return None, None
        scores: list[float] = self._model.get_score(self._ids)
        # Only pieces that are not ordinary have a score of 0.
        for id, (score, piece) in enumerate(zip(scores, self._own_spellings, strict=True)):
            if score >= 0 or piece != self.pieces[id]:
                tests: list[Any] = [
                    self._model.is_control,
                    self._model.is_unknown,
                    self._model.is_byte,
                ]
                scores[id] = math.inf if any(test(id) for test in tests) else math.nan
        return scores, installed_arithmetic()

    def encode_words(self, words: list[str], are_first: list[bool]) -> list[Row | None]:
        if self._ignores_all_whitespace:
            return [*self.encode(words, 1)]
        rows: list[Row | None] = (
            [*self.encode(words, 1)]
            if self._ignores_extra_spaces
            else super().encode_words(words, are_first)
        )
        for index, word in enumerate(words):
            # An unknown piece that holds whitespace is spelled differently from its text.
            if SPACE in word or (not word.isprintable() and str in map(type, rows[index] or ())):
                rows[index] = None
        return rows
