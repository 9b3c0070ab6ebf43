"""Hugging Face's tokenizers."""

import functools
import json
import unicodedata
from collections.abc import Iterator
from typing import Any

from hashgram._core import FormatError, Subwords
from hashgram.runtime.extras import require
from hashgram.runtime.lazy import cached_property
from hashgram.text.markers import WHITESPACE, WHITESPACE_NAMES
from hashgram.text.settings import Settings
from hashgram.text.subwords.library import Library, Row

Json = dict[str, Any]

DIGITS = "each digit apart"
GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
GPT4 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# The cuts that make each `Expression` of cpp/subword/word_pattern.hpp.
EXPRESSIONS = [[GPT2], [DIGITS, GPT2], [GPT4], [GPT4.replace("{1,3}", "")]]
OLDEST_LIBRARYS_UNICODE = 14


def _steps(step: Json | None) -> Iterator[Json]:
    if step is not None and step["type"] == "Sequence":
        for inner in next(value for value in step.values() if isinstance(value, list)):
            yield from _steps(inner)
    elif step is not None:
        yield step


def _cut_made_by(step: Json) -> Any:
    """The expression whose matches a step sets apart, or else the step itself."""
    if step["type"] == "ByteLevel":
        return GPT2 if step.get("use_regex", True) else None
    if step["type"] == "Digits" and step.get("individual_digits"):
        return DIGITS
    if (
        step["type"] != "Split"
        or step.get("invert")
        or step.get("behavior") not in (None, "Isolated")
    ):
        return step
    pattern = step["pattern"].get("Regex", step)
    return pattern.get("pattern") if pattern is not step and isinstance(pattern, dict) else pattern


@functools.cache
def _pattern_classes() -> bytes:
    """The PatternClass, as in cpp/subword/word_pattern.hpp, of each code point.

    A character is doubtful if Python's Unicode tables or the library's may be too old to have it.
    """
    symbol, letter, number, space, doubtful = range(5)
    classes = {"L": letter, "N": number, "Z": space, "Cn": doubtful}
    characters = "".join(map(chr, range(0x20000)))
    categories = list(map(unicodedata.category, characters))
    if int(unicodedata.unidata_version.split(".")[0]) > OLDEST_LIBRARYS_UNICODE:
        old = map(unicodedata.ucd_3_2_0.category, characters)
        pairs = zip(categories, old, strict=True)
        categories = ["Cn" if was == "Cn" and now[0] in "LN" else now for now, was in pairs]
    by_name = {name: classes.get(name, classes.get(name[0], symbol)) for name in set(categories)}
    table = bytearray(map(by_name.__getitem__, categories))
    for character in f"{WHITESPACE}\x85":
        table[ord(character)] = space
    table[ord("\N{LATIN SMALL LETTER LONG S}")] = doubtful  # it matches (?i:s)
    return bytes(table)


def _byte_level(spec: Json, pieces: list[str]) -> Subwords | None:
    """The core's model of a tokenizer, if it is byte-level BPE with a known way to cut words."""
    model, steps = spec["model"], list(_steps(spec.get("pre_tokenizer")))
    cuts = [cut for cut in map(_cut_made_by, steps) if cut is not None]
    normalizers = [step["type"] for step in _steps(spec.get("normalizer"))]
    adds_space = any(step.get("add_prefix_space") for step in steps)
    if (
        cuts not in EXPRESSIONS
        or not (steps[-1]["type"] == "ByteLevel" or model.get("byte_level"))
        or (adds_space and len(steps) > 1)
        or normalizers not in ([], ["NFC"])
        or spec.get("piece_normalizer")
        or "merges" not in model
        or any(map(model.get, ("continuing_subword_prefix", "end_of_word_suffix")))
    ):
        return None
    added = [token["content"] for token in spec.get("added_tokens") or ()]
    return Subwords.byte_level(
        pieces,
        merges=[merge if isinstance(merge, str) else " ".join(merge) for merge in model["merges"]],
        added_tokens=[*added, *(unicodedata.normalize("NFC", token) for token in added)],
        expression=EXPRESSIONS.index(cuts),
        classes=_pattern_classes(),
        add_prefix_space=adds_space,
        ignore_merges=bool(model.get("ignore_merges")),
        needs_nfc=bool(normalizers),
    )


class HuggingFace(Library):
    cost_per_byte = 256

    def __init__(self, settings: Settings) -> None:
        library = require("tokenizers", "tokenizers")
        try:
            spec: Json = {**json.loads(settings.data), "padding": None, "truncation": None}
            if spec["model"].get("dropout"):  # it would split each text at random
                spec["model"]["dropout"] = None
            model = library.Tokenizer.from_str(json.dumps(spec))
            self._model = model.compile() if hasattr(model, "compile") else model  # from 1.0 on
        except Exception as error:  # the library raises nothing narrower
            raise FormatError(f"not a Hugging Face tokenizer ({error})") from None
        names = {id: piece for piece, id in self._model.get_vocab().items()}
        pieces = [names.get(id, "") for id in range(max(names, default=0) + 1)]
        self.subwords = _byte_level(spec, pieces) or Subwords(pieces)
        unknown = spec["model"].get("unk_token") or names.get(spec["model"].get("unk_id"), "")
        self.unknown_piece = unknown.translate(WHITESPACE_NAMES)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {piece: id for id, piece in enumerate(self.subwords.pieces())}

    def encode(self, texts: list[str], spells_unknown: bool = False) -> list[Row]:
        return [row.ids for row in self._model.encode_batch(texts, add_special_tokens=False)]

    def join(self, pieces: list[str]) -> str:
        return str(self._model.decode([self._ids[p] for p in pieces if p in self._ids]))
