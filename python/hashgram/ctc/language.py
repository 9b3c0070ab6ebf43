"""How a language model is applied to the labels: at the end of each word, or at each token."""

import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from hashgram import _core
from hashgram._core import FormatError
from hashgram.ctc.labels import UNKNOWN_SIGN, Alphabet, Label
from hashgram.ctc.spelling import Spelling
from hashgram.models.base import LanguageModel
from hashgram.models.mixture import ngram_parts
from hashgram.models.ngram import Model
from hashgram.runtime.lazy import Array
from hashgram.text.markers import END, SPACE, START, UNKNOWN
from hashgram.text.normalization import nfc

UNITS = ("word", "character", "piece", None)
MARKERS = (START, END, UNKNOWN)
SPACE_SIGNS = (SPACE, "|", "<space>", "<SPACE>", "<sp>", "<spc>", "_")
LEAST_SPELLED_SHARE = 0.1
SAMPLED_WORDS = 2000
NEMO_OFFSET = 100  # NeMo's models of pieces write the piece with id i as chr(100 + i)

# A label's tokens inside a word, at the start of a word, and at the start of the sentence.
LabelTokens = tuple[list[int], list[int], list[int]]
NO_TOKENS: LabelTokens = [], [], []


def _size(model: LanguageModel) -> int:
    return model._scorer.size if isinstance(model, Model) else len(model.vocabulary)


def _word_count(model: LanguageModel) -> int:
    return _size(model) - 1 - bool(model._words.find(START)) - bool(model._words.find(END))


def _sample(model: LanguageModel) -> list[str]:
    """Some of the model's words, or none if its file holds only their hashes."""
    size = _size(model)
    try:
        words = [model._words.spell(id) for id in range(1, size, 1 + size // SAMPLED_WORDS)]
    except FormatError:
        return []
    return [word for word in words if word not in MARKERS]


def _share(words: list[str], test: Callable[[str], bool]) -> float:
    return sum(map(test, words)) / max(1, len(words))


def _piece_ids(model: LanguageModel, alphabet: Alphabet) -> list[int]:
    """The model's id of each label. It may know pieces by name, by number, or as NeMo does."""
    columns = range(len(alphabet.labels))
    lowers = model.tokenizer.lowercase or model.tokenizer.whole_documents
    namings = [
        [label.name.lower() if lowers else label.name for label in alphabet.labels],
        [str(column) for column in columns],
        [chr(NEMO_OFFSET + column) if NEMO_OFFSET + column < 0xD800 else "" for column in columns],
    ]
    found = [
        [0 if name in MARKERS else model._words.find(name) for name in names] for names in namings
    ]
    return max(found, key=lambda ids: len(set(ids)))


def guess_unit(model: LanguageModel, alphabet: Alphabet) -> str:
    """Whether the model's words are words, characters or pieces."""
    if model.tokenizer.kind == "characters":
        return "character"
    words = _sample(model)
    if (
        model.tokenizer.data
        or _share(words, lambda w: w[1:] != "" and w.startswith((SPACE, "##"))) > 0.1
    ):
        return "piece"
    has_sign = any(map(model._words.find, SPACE_SIGNS))
    of_characters = _share(words, lambda word: len(word) == 1 or word in SPACE_SIGNS) >= 0.9
    if alphabet.has_pieces and (of_characters or _share(words, str.isdigit) >= 0.9):
        ids = set(_piece_ids(model, alphabet)) - {0}
        # A model of small letters has many of NeMo's signs too, but not the letters a to c.
        if len(ids) >= 0.9 * _word_count(model) and not any(map(model._words.find, "abc")):
            return "piece"
    # A few words that are all single letters may be just that.
    if of_characters and (has_sign or not alphabet.has_spaces or len(words) > 20):
        return "character"
    return "word"


def _check_coverage(model: LanguageModel, alphabet: Alphabet, spelled: int, total: int) -> None:
    if spelled >= LEAST_SPELLED_SHARE * total:
        return
    words = ", ".join(map(repr, _sample(model)[:3]))
    texts = ", ".join(
        [repr(x.text) for x in alphabet.labels if x.text not in ("", UNKNOWN_SIGN)][:3]
    )
    raise ValueError(
        f"the labels can spell only {spelled:,} of the language model's {total:,} words. "
        f"The labels include {texts}{f', and the words {words}' if words else ''}. "
        "If one is in upper case and the other in lower case, change the labels' case, "
        "or load the model with lowercase=True"
    )


def _space_token(model: LanguageModel, alphabet: Alphabet, spelling: Spelling) -> list[int]:
    """The word that stands for a space in a model of characters, if it has one."""
    texts = {spelling.of_text(label.text) for label in alphabet.labels}
    if model.tokenizer.kind == "characters" and model._words.find(SPACE):
        return [model._words.find(SPACE)]
    ids = [id for sign in SPACE_SIGNS if sign not in texts and (id := model._words.find(sign))]
    if not ids:
        others = [word for word in _sample(model) if word not in texts and not word.isalnum()]
        return [model._words.find(others[0])] if len(others) == 1 else []
    return [max(ids, key=model.distribution().__getitem__)]


def _character_tokens(
    model: LanguageModel, alphabet: Alphabet, spelling: Spelling
) -> list[LabelTokens]:
    space = _space_token(model, alphabet, spelling)

    def tokens(label: Label) -> LabelTokens:
        text = spelling.as_trained(label.text)
        # A phoneme or a tag may be one token, though it has several characters.
        whole = 0 if alphabet.has_pieces or not text else model._words.find(text)
        ids = [whole] if whole else [model._words.find(character) for character in nfc(text)]
        return ids, space + ids, ids

    found = list(map(tokens, alphabet.labels))
    # A model of raw text knows many more characters than the labels, so the labels are counted.
    letters = {
        character: bool(id)
        for label, (ids, _, _) in zip(alphabet.labels, found, strict=True)
        for character, id in zip(nfc(label.text), ids, strict=False)
    }
    _check_coverage(model, alphabet, sum(letters.values()), min(len(letters), _word_count(model)))
    return found


def _piece_tokens(model: LanguageModel, alphabet: Alphabet) -> list[LabelTokens]:
    ids = _piece_ids(model, alphabet)
    shared, total = len(set(ids) - {0}), _word_count(model)
    if model.tokenizer.data and not alphabet.has_pieces:
        raise ValueError(
            "the language model is one of subword pieces, but the labels are characters; "
            "use a model of words or of characters"
        )
    if shared < 0.8 * total:
        message = (
            f"the labels can spell only {shared:,} of the language model's {total:,} pieces; "
            "train it with the acoustic model's tokenizer, or use a model of words"
        )
        if shared < LEAST_SPELLED_SHARE * total or not alphabet.has_pieces:
            raise ValueError(message)
        warnings.warn(message, stacklevel=5)
    space = [
        id for id, x in zip(ids, alphabet.labels, strict=True) if id and x.opens and not x.text
    ]

    def tokens(label: Label, id: int) -> LabelTokens:
        initial = [id] if label.opens else [*space[:1], id]
        return [id], initial, initial if alphabet.has_pieces else [id]

    return list(map(tokens, alphabet.labels, ids))


def _lexicon(
    model: LanguageModel, spelling: Spelling, unigrams: Collection[str] | None
) -> tuple[bytes, Array, Array]:
    """The words on lines of their own, their ids, and which of them count as known."""
    listed = (
        None if unigrams is None else np.array([model._words.find(w) for w in unigrams], np.uint32)
    )
    if listed is not None and not listed.any():
        raise ValueError("the language model knows none of the unigrams; leave them out")
    try:
        if isinstance(model, Model):
            lines = model._scorer.joined_words()
        else:
            lines = "\n".join(model.vocabulary).encode()
    except FormatError:
        if unigrams is None or listed is None:
            raise ValueError(
                "this KenLM file holds only hashes of its words; pass the words as unigrams"
            ) from None
        lines = spelling.of_words("\n".join(w.replace("\n", " ") for w in unigrams)).encode()
        return lines, listed, np.zeros(0, np.uint8)

    if spelling.changes_words or model._words.has_other_forms:
        words = lines.decode(errors="replace").split("\n")
        if model._words.has_other_forms:  # of equivalent words, only one is found by their NFC
            words = [
                word if word.isascii() or model._words.find(nfc(word)) == id else ""
                for id, word in enumerate(words)
            ]
        lines = spelling.of_words("\n".join(words)).encode()
    flags = np.zeros(0 if listed is None else _size(model), np.uint8)
    if listed is not None:
        flags[listed] = 1
    return lines, np.arange(_size(model), dtype=np.uint32), flags


def make_core(
    alphabet: Alphabet,
    spelling: Spelling,
    model: LanguageModel | None,
    unit: str | None,
    unigrams: Collection[str] | None,
) -> _core.CtcDecoder:
    tokens, words, end = [NO_TOKENS] * len(alphabet.labels), None, None
    parts: list[Any] = []
    if model is not None:
        parts = [(part._storage.scorer, ids, weights) for part, ids, weights in ngram_parts(model)]
        end = model._words.find(END) if model._words.closes_sentences else None
        if unit == "word":
            words = _lexicon(model, spelling, unigrams)
        elif unit == "character":
            tokens = _character_tokens(model, alphabet, spelling)
        else:
            tokens = _piece_tokens(model, alphabet)

    labels = [
        (
            label.text,
            spelling.of_text(label.text),
            " " * label.opens + spelling.of_phrase(label.text) + " " * label.stands_alone,
            label.opens,
            label.stands_alone,
            own_tokens,
        )
        for label, own_tokens in zip(alphabet.labels, tokens, strict=True)
    ]
    core = _core.CtcDecoder(labels, alphabet.blank, unit == "piece", tuple(parts), words, end)
    if model is not None and words is not None:
        total = min(_word_count(model), len(words[1]))
        _check_coverage(model, alphabet, core.spelled_words, total)
    return core
