"""The ways to split raw text into tokens, behind one interface."""

import functools
import unicodedata
from collections.abc import Callable

from hashgram import _core
from hashgram._core import Batch
from hashgram.text.markers import SPACE, WHITESPACE
from hashgram.text.normalization import nfc, nfc_bytes

BUILT_IN = ("whitespace", "characters", "words")
SUBWORD_KINDS = ("sentencepiece", "huggingface")

# The quickest way to split one `str`, which the core's single calls use. None leaves it as it is.
SplitOne = _core.Splitter | Callable[[str], str | bytes] | None


class Splitter:
    """Leaves text as it is. The core splits every sentence at whitespace."""

    unknown_token = ""
    split_one: SplitOne = None

    def split(self, batch: Batch, threads: int) -> Batch:
        """Sentences that are already split are left as they are."""
        return batch

    def join(self, tokens: list[str]) -> str:
        return " ".join(tokens)


def _character_classes() -> bytes:
    """The CharacterClass, as in cpp/text/tokenize.hpp, of each code point."""
    symbol, letter, digit, mark, space = range(5)
    classes = {"L": letter, "N": letter, "M": mark, "Z": space}
    classes |= {"Nd": digit, "Pc": letter, "Cf": mark}
    categories = list(map(unicodedata.category, map(chr, range(0x20000))))
    by_category = {
        name: classes.get(name, classes.get(name[0], symbol)) for name in set(categories)
    }
    table = bytearray(map(by_category.__getitem__, categories))
    for byte in WHITESPACE.encode():
        table[byte] = space
    return bytes(table)


class _BuiltIn(Splitter):
    def __init__(self, kind: str, composes: bool) -> None:
        self._kind = kind
        classes = _character_classes() if kind == "words" else b""
        self.split_one = self._splitter = _core.Splitter(classes, nfc_bytes if composes else None)

    def split(self, batch: Batch, threads: int) -> Batch:
        return self._splitter.all(batch)

    def join(self, tokens: list[str]) -> str:
        if self._kind == "words":
            return super().join(tokens)
        return "".join(tokens).replace(SPACE, " ").strip()


class _Subwords(Splitter):
    def __init__(self, kind: str, data: bytes, composes: bool, revision: int) -> None:
        from hashgram.text.subwords import SUBWORD_MODELS

        self._model = SUBWORD_MODELS[kind](data, revision)
        self._normalize: Callable[[str], str] = nfc if composes else str
        self.unknown_token = self._model.unknown_piece
        self.split_one = lambda sentence: self.split(Batch((sentence,)), 1).joined()

    def split(self, batch: Batch, threads: int) -> Batch:
        # A subword model would make tokens of a line's CR, and of the marks of NFD.
        texts = [self._normalize(text.strip(WHITESPACE)) for text in batch.strings(raw_only=True)]
        return batch.replaced(self._model.split(texts, threads), self._model.pieces)

    def join(self, tokens: list[str]) -> str:
        return str(self._model.join(tokens))


class _LowerCasing(Splitter):
    def __init__(self, inner: Splitter) -> None:
        self._inner, self.unknown_token = inner, inner.unknown_token
        after = inner.split_one
        call = after.one if isinstance(after, _core.Splitter) else after
        self.split_one = str.lower if call is None else lambda sentence: call(sentence.lower())

    def split(self, batch: Batch, threads: int) -> Batch:
        lowered = batch.replaced([text.lower() for text in batch.strings(raw_only=True)], ())
        return self._inner.split(lowered, threads)

    def join(self, tokens: list[str]) -> str:
        return self._inner.join(tokens)


@functools.lru_cache(maxsize=16)
def make_splitter(
    kind: str, lowercase: bool, data: bytes, normalize: str | None, revision: int
) -> Splitter:
    if kind == "whitespace":
        splitter = Splitter()
    elif kind in BUILT_IN:
        splitter = _BuiltIn(kind, normalize == "nfc")
    else:
        splitter = _Subwords(kind, data, normalize == "nfc", revision)
    return _LowerCasing(splitter) if lowercase else splitter
