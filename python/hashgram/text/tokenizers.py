"""Raw text to tokens. A model stores its tokenizer, so scoring repeats what training did."""

import functools
import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from hashgram._core import Batch, FormatError, Splitter
from hashgram.runtime.extras import require
from hashgram.text.batches import Sentence, one_sentence, words_of
from hashgram.text.normalization import nfc_bytes

SPACE = "▁"
START = "<s>"
END = "</s>"
UNKNOWN = "<unk>"
WHITESPACE = " \t\n\v\f\r"

SPECIAL_WORD = re.compile(r"(?:^|\s+)(</?s>|<unk>)(?=\s|$)", re.ASCII)

_Split = Callable[[Batch, int], Batch]


class Tokenizer:
    """How sentences given as `str` are split. Those given as lists are left as they are.

    `source` is "whitespace", "characters", "words" (punctuation split off), a SentencePiece model
    or a Hugging Face tokenizer: either as the library's object or as the path of its file.
    """

    NAMES: ClassVar = ("whitespace", "characters", "words")

    def __init__(self, source: Any = "whitespace", *, lowercase: bool = False) -> None:
        if isinstance(source, Tokenizer):
            self.kind: str = source.kind
            self.data: bytes = source.data
            self.lowercase: bool = source.lowercase or lowercase
            self._files: tuple[Path, ...] = source._files
            return
        self.kind, self.data = _identify(source)
        self.lowercase = bool(lowercase)
        self._files = (
            (_file_of(source),) if self.data and isinstance(source, str | os.PathLike) else ()
        )
        self.split("")  # so that a bad file is refused now

    @classmethod
    def _restore(cls, kind: str, lowercase: bool, data: bytes) -> "Tokenizer":
        if kind not in _SPLITTERS:
            raise FormatError(f"unknown tokenizer {kind!r}")
        tokenizer = cls(lowercase=lowercase)
        tokenizer.kind, tokenizer.data = kind, data
        return tokenizer

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer._restore, (self.kind, self.lowercase, self.data)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokenizer) and self.__reduce__()[1] == other.__reduce__()[1]

    def __hash__(self) -> int:
        return hash((self.kind, self.lowercase, self.data))

    def __str__(self) -> str:
        digest = f" {hashlib.sha256(self.data).hexdigest()[:8]}" if self.data else ""
        return f"{self.kind}{digest}{', lower case' if self.lowercase else ''}"

    def __repr__(self) -> str:
        return f"<hashgram.Tokenizer: {self}>"

    @property
    def is_default(self) -> bool:
        return self.kind == "whitespace" and not self.lowercase

    def split(self, sentence: Sentence) -> list[str]:
        """The tokens of one sentence."""
        return words_of(self._apply(one_sentence(sentence), 1))[0]

    def join(self, tokens: list[str]) -> str:
        """Tokens as text again, as nearly as can be."""
        if self.kind in ("characters", "sentencepiece"):
            return "".join(tokens).replace(SPACE, " ").strip()
        if self.kind == "huggingface":
            model = _huggingface(self.data)
            ids = [id for id in map(model.token_to_id, tokens) if id is not None]
            return str(model.decode(ids)).strip()
        return " ".join(tokens)

    def _split_context(self, context: Sentence) -> list[str]:
        """As `split`, but a leading <s> is kept whole, and a trailing space counts."""
        if not isinstance(context, str):
            return self.split(context)
        typed = context.lstrip(WHITESPACE)
        start = [START] if typed.startswith(START) else []
        rest = typed.removeprefix(START).lstrip(WHITESPACE) if start else context
        if self.kind != "characters":
            return start + self.split(rest)
        return start + self.split(f"|{rest}|")[1:-1]

    def _word(self, word: str | int) -> str:
        """One token as the user may type it."""
        if isinstance(word, str):
            return SPACE if word == " " else word.lower() if self.lowercase else word
        return self.split([word])[0]

    def _for_one_sentence(self) -> Splitter | Callable[[str], str | bytes] | None:
        """The quickest way to do to a str what `_apply` does, or None for nothing."""
        if self.kind == "whitespace":
            return str.lower if self.lowercase else None
        if self.kind == "characters" and not self.lowercase:
            return _built_in(self.kind)
        return self._apply_to_one

    def _apply_to_one(self, sentence: str) -> bytes:
        sentence = sentence.lower() if self.lowercase else sentence
        if self.kind in self.NAMES:
            return _built_in(self.kind).one(sentence)
        return _SPLITTERS[self.kind](self.data)(Batch((sentence,)), 1).joined()

    def _apply(self, batch: Batch, threads: int) -> Batch:
        if self.lowercase:
            batch = batch.replaced([text.lower() for text in batch.strings(raw_only=True)], ())
        return _SPLITTERS[self.kind](self.data)(batch, threads)


def _file_of(source: str | os.PathLike[str]) -> Path:
    return (Path(source) / "tokenizer.json" if os.path.isdir(source) else Path(source)).absolute()


def _identify(source: Any) -> tuple[str, bytes]:
    if isinstance(source, str) and source in Tokenizer.NAMES:
        return source, b""
    if isinstance(source, str) and not os.path.exists(source) and not Path(source).suffix:
        raise ValueError(
            f"unknown tokenizer {source!r}; use {', '.join(Tokenizer.NAMES)}, "
            "a SentencePiece .model file or a Hugging Face tokenizer.json"
        )
    if isinstance(source, str | os.PathLike):
        path = _file_of(source)
        kind = "huggingface" if path.suffix == ".json" else "sentencepiece"
        try:
            _SPLITTERS[kind](data := path.read_bytes())
        except FormatError as error:
            raise FormatError(f"{path}: {error}") from None
        return kind, data
    if hasattr(source, "serialized_model_proto"):
        return "sentencepiece", source.serialized_model_proto()
    if hasattr(backend := getattr(source, "backend_tokenizer", source), "to_str"):
        return "huggingface", backend.to_str().encode()
    if type(source).__name__ == "CompiledTokenizer":
        raise TypeError("a compiled tokenizer cannot be stored; pass it as it was before compile()")
    raise TypeError(f"cannot use a {type(source).__name__} as a tokenizer: it could not be stored")


def _character_classes() -> bytes:
    """For each code point, a CharacterClass of cpp/text/tokenize.hpp."""
    symbol, letter, digit, mark, space = range(5)
    classes = {
        "L": letter,
        "N": letter,
        "M": mark,
        "Z": space,
        "Nd": digit,
        "Pc": letter,
        "Cf": mark,
    }
    categories = list(map(unicodedata.category, map(chr, range(0x20000))))
    by_category = {
        name: classes.get(name, classes.get(name[0], symbol)) for name in set(categories)
    }
    table = bytearray(map(by_category.__getitem__, categories))
    for byte in b"\t\n\v\f\r":
        table[byte] = space
    return bytes(table)


@functools.cache
def _built_in(kind: str) -> Splitter:
    return Splitter(_character_classes() if kind == "words" else b"", nfc_bytes)


def _subword_splitter(
    encode: Callable[[list[str], int], list[Any]], pieces: tuple[str, ...]
) -> _Split:
    """`encode` gives for each text the indices of its pieces, or its pieces as one string."""

    def with_special_words(text: str) -> str:
        parts = SPECIAL_WORD.split(text)
        rows = encode([part.strip() for part in parts[::2]], 1)
        parts[::2] = [
            row if isinstance(row, str) else " ".join(pieces[i] for i in row) for row in rows
        ]
        return " ".join(parts)

    def split(batch: Batch, threads: int) -> Batch:
        # A subword model would make tokens of a line's CR, and of NFD's marks.
        texts = [
            unicodedata.normalize("NFC", text.strip(WHITESPACE))
            for text in batch.strings(raw_only=True)
        ]
        rows = encode(texts, threads) if texts else []
        for index in [index for index, text in enumerate(texts) if "s>" in text or UNKNOWN in text]:
            rows[index] = with_special_words(texts[index])
        return batch.replaced(rows, pieces)

    return split


def _printable(pieces: list[str]) -> tuple[str, ...]:
    """Pieces that are safe to keep between spaces."""
    names = {ord(character): f"<0x{ord(character):02X}>" for character in "\t\n\v\f\r"}
    return tuple(piece.translate({**names, ord(" "): SPACE}) for piece in pieces)


@functools.lru_cache(maxsize=16)
def _sentencepiece_splitter(data: bytes) -> _Split:
    try:
        model = require("sentencepiece", "sentencepiece").SentencePieceProcessor(model_proto=data)
        pieces = _printable(model.id_to_piece(list(range(model.get_piece_size()))))
    except (RuntimeError, OSError, ValueError) as error:
        raise FormatError(f"not a SentencePiece model ({error})") from None
    unknown = model.unk_id()

    def encode(texts: list[str], threads: int) -> list[Any]:
        rows: list[Any] = model.encode(texts, num_threads=threads)
        # Ids are quicker to get than pieces, but lose the text of unknown characters.
        for index in [index for index, ids in enumerate(rows) if unknown in ids]:
            rows[index] = " ".join(model.encode(texts[index], out_type=str))
        return rows

    return _subword_splitter(encode, pieces)


@functools.lru_cache(maxsize=16)
def _huggingface(data: bytes) -> Any:
    library = require("tokenizers", "tokenizers")
    try:
        whole_texts = {**json.loads(data), "padding": None, "truncation": None}
        model = library.Tokenizer.from_str(json.dumps(whole_texts))
        return model.compile() if hasattr(model, "compile") else model  # from tokenizers 1.0 on
    except Exception as error:  # the library raises nothing narrower
        raise FormatError(f"not a Hugging Face tokenizer ({error})") from None


@functools.lru_cache(maxsize=16)
def _huggingface_splitter(data: bytes) -> _Split:
    model = _huggingface(data)
    names = {id: piece for piece, id in model.get_vocab().items()}
    pieces = _printable([names.get(id, UNKNOWN) for id in range(max(names, default=0) + 1)])

    def encode(texts: list[str], threads: int) -> list[Any]:
        return [encoding.ids for encoding in model.encode_batch(texts, add_special_tokens=False)]

    return _subword_splitter(encode, pieces)


_SPLITTERS: dict[str, Callable[[bytes], _Split]] = {
    "whitespace": lambda data: lambda batch, threads: batch,
    "characters": lambda data: lambda batch, threads: _built_in("characters").all(batch),
    "words": lambda data: lambda batch, threads: _built_in("words").all(batch),
    "sentencepiece": _sentencepiece_splitter,
    "huggingface": _huggingface_splitter,
}
