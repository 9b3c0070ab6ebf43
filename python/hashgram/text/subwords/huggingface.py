"""Hugging Face's tokenizers."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from hashgram._core import FormatError
from hashgram.runtime.extras import require
from hashgram.text.markers import SPACE, WHITESPACE_NAMES
from hashgram.text.settings import Settings
from hashgram.text.subwords.library import Row, SubwordModel

Json = dict[str, Any]

BYTE_LEVEL_SPACE = "\u0120"
# Steps whose effect on a word does not depend on the words around it.
LOCAL_STEPS = "NFC NFD NFKC NFKD Lowercase StripAccents Nmt Precompiled Strip Prepend PrefixSpace"
# Steps that do the same, if another step splits at spaces.
LOCAL_AFTER_SPLITTING = ("Digits", "Punctuation")
DROPS_WHITESPACE = ("Whitespace", "WhitespaceSplit", "BertPreTokenizer")

# The alternatives in the patterns of GPT-2, GPT-4, Llama 3 and Qwen. In each, a match ends before
# a space that follows anything but whitespace.
WORD_PATTERNS = re.compile(
    "(?:(?:{})(?:\\||$))+".format(
        "|".join(
            re.escape(alternative)
            for alternative in [
                "'s|'t|'re|'ve|'m|'ll|'d",
                "(?i:'s|'t|'re|'ve|'m|'ll|'d)",
                r" ?\p{L}+",
                r"[^\r\n\p{L}\p{N}]?\p{L}+",
                r" ?\p{N}+",
                r"\p{N}{1,3}",
                r"\p{N}",
                r" ?[^\s\p{L}\p{N}]+",
                r" ?[^\s\p{L}\p{N}]+[\r\n]*",
                r"\s*[\r\n]+",
                r"\s+(?!\S)",
                r"\s+",
            ]
        )
    )
)


def _steps(step: Json | None) -> Iterator[Json]:
    if step is not None and step["type"] == "Sequence":
        for inner in next(value for value in step.values() if isinstance(value, list)):
            yield from _steps(inner)
    elif step is not None:
        yield step


def _pattern(step: Json) -> str:
    pattern = step["pattern"].get("String") or step["pattern"].get("Regex")
    return str(pattern["pattern"] if isinstance(pattern, dict) else pattern)


def _splits_at(space: str, step: Json) -> bool:
    """Whether a Split step always cuts before `space`, and looks no further."""
    behavior = step.get("behavior", "Isolated")
    if step.get("invert"):
        return False
    if "String" in step["pattern"]:
        return _pattern(step) == space and behavior in ("Isolated", "Removed", "MergedWithNext")
    pattern = _pattern(step)
    is_known = WORD_PATTERNS.fullmatch(pattern) is not None and pattern.endswith(r"|\s+")
    return space == " " and behavior == "Isolated" and is_known


def _may_cross_a_space(added_token: Json) -> bool:
    """Whether a token holds a space after other text, or matches only after certain characters."""
    content = unicodedata.normalize("NFKC", added_token["content"])
    return bool(added_token.get("single_word") or re.search(rf"[^\s{SPACE}][\s{SPACE}]", content))


def _follow_spaces(settings: Json) -> tuple[str, bool] | None:
    """What a space has become when it reaches the model, and whether the text is split there.

    Returns None if some step might make a word's pieces depend on its neighbours.
    """
    space, is_split, kinds = " ", False, set()
    for part in ("normalizer", "piece_normalizer", "pre_tokenizer"):
        for step in _steps(settings.get(part)):
            kinds.add(kind := step["type"])
            splits = part == "pre_tokenizer"
            if kind in DROPS_WHITESPACE and space == " ":
                is_split = True
            elif kind == "ByteLevel":
                is_split |= splits and space == " " and step.get("use_regex", True)
                space = BYTE_LEVEL_SPACE
            elif kind == "Metaspace" and space in (" ", step["replacement"]):
                is_split |= splits and step.get("split", True)
                space = step["replacement"]
            elif kind == "Split" and _splits_at(space, step):
                is_split = True
            elif kind == "Replace" and (_pattern(step), step["content"]) == (" ", SPACE):
                space = SPACE
            elif (
                kind == "Replace" and _pattern(step) == " {2,}" and step["content"] in (" ", SPACE)
            ):
                pass
            elif kind not in (*LOCAL_STEPS.split(), *LOCAL_AFTER_SPLITTING, "BertNormalizer"):
                return None
    if "BertNormalizer" in kinds and kinds.isdisjoint(DROPS_WHITESPACE):
        return None  # it adds spaces around Chinese characters
    if not is_split and not kinds.isdisjoint(LOCAL_AFTER_SPLITTING):
        return None
    return BYTE_LEVEL_SPACE if settings["model"].get("byte_level") else space, is_split


class HuggingFace(SubwordModel):
    cost_per_byte = 256

    def __init__(self, given: Settings) -> None:
        super().__init__(given)
        library = require("tokenizers", "tokenizers")
        try:
            settings: Json = {**json.loads(given.data), "padding": None, "truncation": None}
            if settings["model"].get("dropout"):  # it would split each text at random
                settings["model"]["dropout"] = None
            model = library.Tokenizer.from_str(json.dumps(settings))
            self._model = model.compile() if hasattr(model, "compile") else model  # from 1.0 on
        except Exception as error:  # the library raises nothing narrower
            raise FormatError(f"not a Hugging Face tokenizer ({error})") from None
        vocabulary = self._model.get_vocab()
        names = {id: piece.translate(WHITESPACE_NAMES) for piece, id in vocabulary.items()}
        self._ids = {name: id for id, name in names.items()}
        self.pieces = tuple(names.get(id, "") for id in range(max(names, default=0) + 1))
        unknown_id = settings["model"].get("unk_id")
        self.unknown_piece = settings["model"].get("unk_token") or names.get(unknown_id, "")
        self._has_merges = "merges" in settings["model"]
        settings["model"] |= {"vocab": None, "merges": None}
        self._settings = settings
        self._added = [token["content"] for token in settings.get("added_tokens") or ()]
        self._added_ids = {vocabulary.get(t) for t in self._added if t != self.unknown_piece}

    def encode(self, texts: list[str], threads: int) -> list[Row]:
        return [row.ids for row in self._model.encode_batch(texts, add_special_tokens=False)]

    def join(self, pieces: list[str]) -> str:
        return str(self._model.decode([self._ids[p] for p in pieces if p in self._ids]))

    @property
    def space_sign(self) -> str:
        followed = _follow_spaces(self._settings)
        return followed[0] if followed else " "

    def splits_word_by_word(self) -> bool:
        followed = _follow_spaces(self._settings)
        if followed is None or any(
            map(_may_cross_a_space, self._settings.get("added_tokens") or ())
        ):
            return False
        (space, is_split), model = followed, self._settings["model"]
        if is_split:
            return True
        # Merges that never cross a space split a sentence just as they split its words.
        sign = re.escape(space.translate(WHITESPACE_NAMES))
        sees_word_ends = ("end_of_word_suffix", "continuing_subword_prefix", "ignore_merges")
        return (
            self._has_merges
            and space in self._ids
            and not any(map(model.get, sees_word_ends))
            and not re.search(f"[^\n{sign}]{sign}", "\n".join(self.pieces))
        )

    def encode_words(self, words: list[str], are_first: list[bool]) -> list[Row | None]:
        # The library starts afresh after an added token, which changes how the next word is split.
        unknown = self.unknown_piece if self.unknown_piece in self._added else None
        return [
            row
            if row and self._added_ids.isdisjoint(row) and not (unknown and unknown in word)
            else None
            for word, row in zip(words, super().encode_words(words, are_first), strict=True)
        ]
