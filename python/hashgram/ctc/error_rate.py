"""The word error rate."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from hashgram.text.normalization import nfc


class WordErrors(NamedTuple):
    errors: int  # substitutions, insertions and deletions
    words: int  # in the references

    @property
    def rate(self) -> float:
        return self.errors / self.words if self.words else math.inf if self.errors else 0.0


def word_errors(references: Iterable[str], hypotheses: Iterable[str]) -> WordErrors:
    """Count the errors in each hypothesis against its reference. Upper and lower case differ."""
    from rapidfuzz.distance import Levenshtein  # decoding alone need not wait for this import

    if isinstance(references, str) or isinstance(hypotheses, str):
        raise TypeError("expected a list of texts, not one string")
    truths, texts = ([nfc(text).split() for text in side] for side in (references, hypotheses))
    if len(truths) != len(texts):
        raise ValueError(f"there are {len(texts):,} utterances, but {len(truths):,} references")
    return WordErrors(sum(map(Levenshtein.distance, truths, texts)), sum(map(len, truths)))
