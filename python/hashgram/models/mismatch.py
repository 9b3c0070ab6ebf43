"""Recognises a model that would be given other tokens than it was trained on."""

import math
import re

from hashgram._core import Batch, FormatError
from hashgram.models.base import LanguageModel
from hashgram.text.markers import END, START, UNKNOWN

SAMPLED_WORDS, SAMPLED_VOCABULARY = 2000, 500  # the second is read at every start
LEAST_MARKED_SHARE = 0.02  # a vocabulary of web text has a few marked words by chance
MOST_UNKNOWN_PER_MARKED = 20  # in a text that is in pieces, whatever its language

# How each family of subword tokenizers marks where words start or go on.
PIECE_MARKS = {
    "SentencePiece's pieces": re.compile(r"▁\w"),
    "byte-level pieces": re.compile(r"Ġ\w"),
    "WordPiece's pieces": re.compile(r"##\w"),
}
TOKEN_ID = re.compile(r"\d+$")


def check_match(model: LanguageModel, sample: Batch, name: str = "the model") -> bool:
    """Raise ValueError if scores of documents like `sample` would mean nothing.

    Returns False if the sample has no text to tell by. Tokens or ids suit any model.
    """
    texts = sample.strings(raw_only=True)
    if not any(map(str.strip, texts)):
        return False
    if model.tokenizer.data:
        _check_lines(model, name)
    elif model.tokenizer.kind != "characters":
        _check_pieces(model, texts, name)
    return True


def _check_lines(model: LanguageModel, name: str) -> None:
    if model.tokenizer.whole_documents:
        return
    for id in model.tokenizer.line_feed_ids:
        if id in model and _was_seen(model, id):
            raise ValueError(
                f"{name} was trained on whole documents, with their line feeds, but its text would "
                "be cut into lines; load it with whole_documents=True (--whole-documents)"
            )


def _was_seen(model: LanguageModel, id: int) -> bool:
    """A token that was only listed in the vocabulary tells nothing about what follows it."""
    once, twice = (model.score([id] * times, False, False) for times in (1, 2))
    return model.order == 1 or not math.isclose(twice, 2 * once, abs_tol=1e-4)


def _check_pieces(model: LanguageModel, texts: list[str], name: str) -> None:
    try:
        size = model._words.size
        known = set(map(model._words.spell, range(0, size, size // SAMPLED_VOCABULARY + 1)))
    except FormatError:  # a KenLM file need not hold its words
        return
    known -= {START, END, UNKNOWN}
    kinds = {
        kind: mark
        for kind, mark in PIECE_MARKS.items()
        if sum(1 for word in known if mark.match(word)) > LEAST_MARKED_SHARE * len(known)
    }
    if known and all(map(TOKEN_ID.match, known)):
        kinds["token ids"] = TOKEN_ID
    each = SAMPLED_WORDS // len(texts) + 1
    words = [word for text in texts for word in text.split(maxsplit=each)[:each]]
    for kind, mark in kinds.items():
        marked = sum(1 for word in words if mark.match(word) or word in "▁Ġ")
        most_unknown = marked if mark is TOKEN_ID else MOST_UNKNOWN_PER_MARKED * marked
        if sum(word not in model for word in words) > most_unknown:
            raise ValueError(
                f"{name} has {kind} for words, but the text does not; "
                "give the tokenizer that it was trained with, as tokenizer= (--tokenizer)"
            )
