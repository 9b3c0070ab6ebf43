"""`Tokenizer`. A model stores its tokenizer, so that scoring repeats what training did."""

import os
from typing import Any, ClassVar

import xxhash

from hashgram._core import Batch, FormatError
from hashgram.runtime.checks import one_of
from hashgram.runtime.lazy import cached_property
from hashgram.text.batches import Sentence, one_sentence, words_of
from hashgram.text.markers import SPACE, START, WHITESPACE
from hashgram.text.splitters import BUILT_IN, SUBWORD_KINDS, Splitter, make_splitter
from hashgram.text.streams import blaming

NORMALIZERS = ("nfc", None)

# With a subword tokenizer, version 0.2.0 dropped the space after a special word, and whitespace
# pieces beside an unknown character. Its models have revision 1, and their text is still split so.
SUBWORD_REVISION = 2


class Tokenizer:
    """How sentences given as `str` are split. Sentences given as lists are left as they are.

    Args:
        source: "whitespace", "characters", "words" (which splits off punctuation), a SentencePiece
            model or a Hugging Face tokenizer. The last two may be objects or files.
        lowercase: Lower-case the text before it is split.
        normalize: With "nfc", Unicode's equivalent spellings of a word are one word. With None,
            text is taken byte for byte.
    """

    NAMES: ClassVar = BUILT_IN

    def __init__(
        self, source: Any = "whitespace", *, lowercase: bool = False, normalize: str | None = "nfc"
    ) -> None:
        one_of("normalizer", normalize, NORMALIZERS)
        self.lowercase, self.normalize = bool(lowercase), normalize
        self.kind: str
        self.data: bytes  # a subword model
        self.files: tuple[str, ...] = ()  # where that was read from
        self.revision: int = SUBWORD_REVISION
        if isinstance(source, Tokenizer):
            self.kind, self.data, self.files = source.kind, source.data, source.files
            self.revision = source.revision
            self.lowercase |= source.lowercase
            self.normalize = source.normalize if normalize == "nfc" else normalize
            return
        self.kind, self.data, self.files = _identify(source)
        if self.kind in SUBWORD_KINDS:
            with blaming(*self.files or ["the tokenizer"]):
                self.split("")  # so that a bad file is refused now

    @classmethod
    def _restore(
        cls,
        kind: str,
        lowercase: bool,
        data: bytes,
        normalize: str | None = "nfc",
        revision: int = 1,
    ) -> "Tokenizer":
        one_of("tokenizer", kind, BUILT_IN + SUBWORD_KINDS)
        tokenizer = cls(lowercase=lowercase, normalize=normalize)
        tokenizer.kind, tokenizer.data, tokenizer.revision = kind, data, revision
        return tokenizer

    def to_metadata(self) -> dict[str, Any]:
        """What a .hgm file stores beside `data`. Usual values are left out."""
        checksum = xxhash.xxh3_64_hexdigest(self.data)
        metadata: dict[str, Any] = {
            "kind": self.kind,
            "lowercase": self.lowercase,
            "checksum": checksum,
        }
        if self.normalize != "nfc":
            metadata["normalize"] = self.normalize
        if self.data and self.revision > 1:
            metadata["revision"] = self.revision
        return metadata

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any], data: bytes) -> "Tokenizer":
        if xxhash.xxh3_64_hexdigest(data) != metadata["checksum"]:
            raise FormatError("the stored tokenizer is damaged")
        return cls._restore(data=data, **{k: v for k, v in metadata.items() if k != "checksum"})

    @property
    def _settings(self) -> tuple[str, bool, bytes, str | None]:
        return self.kind, self.lowercase, self.data, self.normalize

    def __reduce__(self) -> tuple[Any, ...]:
        return self._restore, (*self._settings, self.revision)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokenizer) and self._settings == other._settings

    def __hash__(self) -> int:
        return hash(self._settings)

    def __str__(self) -> str:
        import hashlib

        digest = f" {hashlib.sha256(self.data).hexdigest()[:8]}" if self.data else ""
        normalize = "" if self.normalize == "nfc" else f", normalize {str(self.normalize).lower()}"
        return f"{self.kind}{digest}{', lower case' if self.lowercase else ''}{normalize}"

    def __repr__(self) -> str:
        return f"<hashgram.Tokenizer: {self}>"

    @property
    def is_default(self) -> bool:
        """Whether text is only split at whitespace, as other toolkits do."""
        return self.kind == "whitespace" and not self.lowercase

    @cached_property
    def splitter(self) -> Splitter:
        return make_splitter(*self._settings, self.revision)

    def split(self, sentence: Sentence) -> list[str]:
        """The tokens of one sentence."""
        return words_of(self.split_batch(one_sentence(sentence), 1))[0]

    def join(self, tokens: list[str]) -> str:
        """Turn tokens into text again, as nearly as can be."""
        return self.splitter.join(tokens)

    def split_batch(self, batch: Batch, threads: int) -> Batch:
        return self.splitter.split(batch, threads)

    def split_context(self, context: Sentence) -> list[str]:
        """Like `split`, but a leading <s> is kept whole, and a character model sees every space."""
        if not isinstance(context, str):
            return self.split(context)
        typed = context.lstrip(WHITESPACE)
        start = [START] if typed.startswith(START) else []
        rest = typed.removeprefix(START).lstrip(WHITESPACE) if start else context
        if self.kind != "characters":
            return start + self.split(rest)
        return start + self.split(f"|{rest}|")[1:-1]

    def as_token(self, word: str | int) -> str:
        """One token as the model spells it, given how the user typed it."""
        if isinstance(word, str):
            return SPACE if word == " " else word.lower() if self.lowercase else word
        return self.split([word])[0]


def _identify(source: Any) -> tuple[str, bytes, tuple[str, ...]]:
    """A tokenizer's kind, its subword model if it has one, and the files that were read."""
    if isinstance(source, str) and source in BUILT_IN:
        return source, b"", ()
    if isinstance(source, str) and not os.path.exists(source) and not os.path.splitext(source)[1]:
        raise ValueError(
            f"unknown tokenizer {source!r}; use {', '.join(BUILT_IN)}, "
            "a SentencePiece .model file or a Hugging Face tokenizer.json"
        )
    if isinstance(source, str | os.PathLike):
        path = os.path.abspath(source)
        path = os.path.join(path, "tokenizer.json") if os.path.isdir(path) else path
        with open(path, "rb") as file:
            if not (data := file.read()):
                raise FormatError(f"{path}: the file is empty")
        return "huggingface" if path.endswith(".json") else "sentencepiece", data, (path,)
    if hasattr(source, "serialized_model_proto"):
        return "sentencepiece", source.serialized_model_proto(), ()
    if hasattr(backend := getattr(source, "backend_tokenizer", source), "to_str"):
        return "huggingface", backend.to_str().encode(), ()
    if type(source).__name__ == "CompiledTokenizer":
        raise TypeError("a compiled tokenizer cannot be stored; pass it as it was before compile()")
    raise TypeError(f"cannot use a {type(source).__name__} as a tokenizer: it could not be stored")
