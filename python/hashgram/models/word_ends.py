"""The probability that a word ends, for tokens that mark only where a word starts.

To such a model, "cat" is as likely as all the words that begin with it, since its end is not known
until the next token. So the probability that the next token starts a word, or ends the sentence,
moves from that token to the one before (Pimentel and Meister, 2024).
"""

import weakref

import numpy as np

from hashgram.models.interface import ModelInterface, SplitText, State
from hashgram.models.results import TokenScores
from hashgram.runtime.lazy import Array, Floats
from hashgram.text.blanks import blank_signs
from hashgram.text.markers import END, START
from hashgram.text.tokenizers import Tokenizer

CONTINUATION = "##"  # WordPiece marks the pieces that do not start a word

_FOUND: weakref.WeakKeyDictionary[ModelInterface, Floats | None] = weakref.WeakKeyDictionary()


def _word_starts(tokenizer: Tokenizer) -> list[str] | list[int]:
    """The tokens that start a word. There are none if words mark their own ends, or nothing."""
    blanks, pieces = blank_signs(tokenizer), tokenizer.splitter.pieces
    if not blanks or tokenizer.split("a")[-1].endswith(blanks):
        return []
    if not pieces:
        return list(blanks)
    if any(blank in token for token in tokenizer.split("a a") for blank in blanks):
        return [id for id, piece in enumerate(pieces) if piece.startswith(blanks)]
    starts = [id for id, piece in enumerate(pieces) if piece and not piece.startswith(CONTINUATION)]
    return starts if any(piece.startswith(CONTINUATION) for piece in pieces) else []


def _enders(model: ModelInterface) -> Floats | None:
    """1 for each of the model's words that shows the word before it to have ended, else 0."""
    if model not in _FOUND:
        weights = None
        # The copy has the pieces, even if the model's own words are their ids.
        if starts := _word_starts(Tokenizer(model.tokenizer)):
            weights = np.zeros(model._words.size)
            weights[list(map(model._words.find, [*model.tokenizer.split(starts), END]))] = 1
            weights[[0, model._words.find(START)]] = 0
        _FOUND[model] = weights
    return _FOUND[model]


def score_with_word_ends(
    model: ModelInterface, text: SplitText, state: State | None, are_tokens: Array
) -> TokenScores:
    """Token scores whose sum over a word is its probability. Each sentence's total stays.

    Sentences that `are_tokens` have no words, and keep their scores.
    """
    if are_tokens.all() or (enders := _enders(model)) is None:
        return model._score(text, state)
    before = state and state.copy()
    scores = model._score(text, state)
    lengths, log10 = np.diff(scores.offsets), scores.log10
    # An unknown piece may start a word too. Inside a word, the move changes nothing.
    moves = ((enders[scores.ids] > 0) | scores.oov) & np.repeat(~are_tokens, lengths)
    moves[scores.offsets[:-1][lengths > 0]] = False
    places = np.flatnonzero(moves)
    with np.errstate(divide="ignore"):
        ends = np.log10(model._masses(text, before, places, enders))
    ends = np.maximum(np.minimum(ends, 0), log10[places])  # so that no word has negative bits
    log10[places] -= np.where(np.isfinite(ends), ends, 0)
    log10[places - 1] += ends
    return scores
