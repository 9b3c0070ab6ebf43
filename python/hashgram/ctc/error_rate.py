"""The word error rate."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hashgram.text.normalization import nfc


class WordErrors(NamedTuple):
    errors: int  # substitutions, insertions and deletions
    words: int  # in the references

    @property
    def rate(self) -> float:
        return self.errors / self.words if self.words else math.inf if self.errors else 0.0


def edit_distance(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    """Myers's bit-parallel algorithm (1999). One integer holds a column of the usual table."""
    places: dict[str, int] = {}
    for index, word in enumerate(reference):
        places[word] = places.get(word, 0) | 1 << index
    whole = (1 << len(reference)) - 1
    rises, falls = whole, 0  # where the column grows or shrinks by 1 from the row above
    for word in hypothesis:
        equal = places.get(word, 0) | falls
        unchanged = (((equal & rises) + rises) ^ rises) | equal
        grows = (falls | ~(unchanged | rises)) << 1 | 1
        shrinks = (rises & unchanged) << 1
        rises, falls = (shrinks | ~(unchanged | grows)) & whole, grows & unchanged & whole
    return len(hypothesis) + rises.bit_count() - falls.bit_count()


def word_errors(references: Iterable[str], hypotheses: Iterable[str]) -> WordErrors:
    """Count the errors in each hypothesis against its reference. Upper and lower case differ."""
    if isinstance(references, str) or isinstance(hypotheses, str):
        raise TypeError("expected a list of texts, not one string")
    truths, texts = ([nfc(text).split() for text in side] for side in (references, hypotheses))
    if len(truths) != len(texts):
        raise ValueError(f"there are {len(texts):,} utterances, but {len(truths):,} references")
    return WordErrors(sum(map(edit_distance, truths, texts)), sum(map(len, truths)))
