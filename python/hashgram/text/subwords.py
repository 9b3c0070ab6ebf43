"""Subword tokenizers. SentencePiece and Hugging Face's tokenizers decide how text is split."""

import abc
import json
import re
from typing import Any

from hashgram._core import FormatError
from hashgram.runtime.extras import require
from hashgram.text.markers import SPACE, START, UNKNOWN, WHITESPACE

SPECIAL_WORD = re.compile(r"(?:^|\s+)(</?s>|<unk>)(?=\s|$)", re.ASCII)
BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")
WHITESPACE_NAMES = {ord(c): f"<0x{ord(c):02X}>" for c in WHITESPACE} | {ord(" "): SPACE}


class SubwordModel(abc.ABC):
    """A library's tokenizer. Its pieces are spelled without whitespace, so that they are words."""

    pieces: tuple[str, ...]  # by id
    unknown_piece = ""  # the piece that stands for any unknown text, if there is one

    def __init__(self, revision: int) -> None:
        self._revision = revision

    @abc.abstractmethod
    def _encode(self, texts: list[str], threads: int) -> list[Any]:
        """For each text, a list of ids, or else its pieces as one string."""

    @abc.abstractmethod
    def join(self, pieces: list[str]) -> str: ...

    def _spelled(self, text: str) -> list[str]:
        row = self._encode([text], 1)[0]
        if isinstance(row, str):
            return [piece.decode() for piece in row.encode().split()]
        return [self.pieces[id] for id in row]

    def split_inside_sentence(self, text: str) -> list[str]:
        """The pieces of a text that starts with whitespace, as they are after another word."""
        word, both = self._spelled("a"), self._spelled(f"a{text}")
        return both[len(word) :] if both[: len(word)] == word else self._spelled(text.strip())

    def _with_special_words(self, text: str) -> str:
        parts = SPECIAL_WORD.split(text)
        for index in range(0, len(parts), 2):
            at_start = index == 0 or parts[:index] == ["", START]
            if at_start or self._revision < 2 or not parts[index]:
                parts[index] = " ".join(self._spelled(parts[index].strip()))
            else:
                parts[index] = " ".join(self.split_inside_sentence(parts[index]))
        return " ".join(parts)

    def split(self, texts: list[str], threads: int) -> list[Any]:
        """For each text, a list of ids, or else its pieces as one string."""
        rows = self._encode(texts, threads) if texts else []
        for index in [index for index, text in enumerate(texts) if "s>" in text or UNKNOWN in text]:
            rows[index] = self._with_special_words(texts[index])
        return rows


class SentencePiece(SubwordModel):
    def __init__(self, data: bytes, revision: int) -> None:
        super().__init__(revision)
        library = require("sentencepiece", "sentencepiece")
        try:
            self._model = library.SentencePieceProcessor(model_proto=data)
            pieces = self._model.id_to_piece(list(range(self._model.get_piece_size())))
        except (RuntimeError, OSError, ValueError) as error:
            raise FormatError(f"not a SentencePiece model ({error})") from None
        self.pieces = tuple(piece.translate(WHITESPACE_NAMES) for piece in pieces)

    def _encode(self, texts: list[str], threads: int) -> list[Any]:
        rows: list[Any] = self._model.encode(texts, num_threads=threads)
        # Ids are quicker to get than pieces, but they lose the text of unknown characters.
        unknown, names = self._model.unk_id(), WHITESPACE_NAMES if self._revision > 1 else {}
        for index in [index for index, ids in enumerate(rows) if unknown in ids]:
            pieces = self._model.encode(texts[index], out_type=str)
            rows[index] = " ".join(piece.translate(names) for piece in pieces)
        return rows

    def join(self, pieces: list[str]) -> str:
        parts = BYTE_PIECE.split("".join(pieces).replace(SPACE, " "))
        data = (bytes.fromhex(part) if i % 2 else part.encode() for i, part in enumerate(parts))
        return b"".join(data).decode(errors="replace").strip()


class HuggingFace(SubwordModel):
    def __init__(self, data: bytes, revision: int) -> None:
        super().__init__(revision)
        library = require("tokenizers", "tokenizers")
        try:
            settings: dict[str, Any] = {**json.loads(data), "padding": None, "truncation": None}
            if settings["model"].get("dropout"):  # it would split each text at random
                settings["model"]["dropout"] = None
            model = library.Tokenizer.from_str(json.dumps(settings))
            self._model = model.compile() if hasattr(model, "compile") else model  # from 1.0 on
        except Exception as error:  # the library raises nothing narrower
            raise FormatError(f"not a Hugging Face tokenizer ({error})") from None
        self._ids = {
            piece.translate(WHITESPACE_NAMES): id for piece, id in self._model.get_vocab().items()
        }
        names = {
            id: piece.translate(WHITESPACE_NAMES) for piece, id in self._model.get_vocab().items()
        }
        self.pieces = tuple(names.get(id, UNKNOWN) for id in range(max(names, default=0) + 1))
        unknown_id = settings["model"].get("unk_id")
        self.unknown_piece = settings["model"].get("unk_token") or names.get(unknown_id, "")

    def _encode(self, texts: list[str], threads: int) -> list[Any]:
        return [row.ids for row in self._model.encode_batch(texts, add_special_tokens=False)]

    def join(self, pieces: list[str]) -> str:
        return str(self._model.decode([self._ids[p] for p in pieces if p in self._ids])).strip()


SUBWORD_MODELS: dict[str, Any] = {"sentencepiece": SentencePiece, "huggingface": HuggingFace}
