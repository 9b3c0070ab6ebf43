"""The order in which training reads a corpus.

An epoch is a shuffle of short passages, each read from an empty state. Most start where a sentence
does, and some in mid-sentence with no word before them. So one network learns all that it will be
asked: a sentence alone, a sentence after others, and a bare context.
"""

import numpy as np
from numpy.typing import NDArray

from hashgram.neural.networks import END_RANK, NO_WORD
from hashgram.runtime.lazy import Integers

Ranks = NDArray[np.int32]

WINDOW = 32  # the steps that a recurrent network's gradient goes back through
MOST_ROWS = 32
LEAST_ROWS = 4
STEPS_WANTED = 200  # in an epoch; a small corpus gets smaller batches
BARE_SHARE = 0.125

HELD_OUT_SHARE = 0.05
MOST_HELD_OUT = 50_000
LEAST_HELD_OUT = 10  # a corpus that cannot spare so many tokens is validated on itself
HELD_OUT_RUNS = 20
LEAST_RUN = 64


def hold_out(ranks: Ranks) -> tuple[Ranks, Ranks]:
    """The text to train on, and runs of sentences from all over it to validate on."""
    wanted = min(int(len(ranks) * HELD_OUT_SHARE), MOST_HELD_OUT)
    if wanted < LEAST_HELD_OUT:
        return ranks, ranks
    runs = min(wanted // LEAST_RUN + 1, HELD_OUT_RUNS)
    length, held = wanted // runs, np.zeros(len(ranks), bool)

    def sentence_start(place: int) -> int:
        """The next, unless it is far off."""
        ends = np.flatnonzero(ranks[place - 1 :][: max(length // 2, LEAST_RUN)] == END_RANK)
        return place + int(ends[0]) if len(ends) else place

    for run in range(runs):
        first = sentence_start((2 * run + 1) * len(ranks) // (2 * runs))
        held[first : sentence_start(first + length)] = True
    return (ranks[~held], ranks[held]) if held.any() else (ranks, ranks)


class Passages:
    """Batches are numbered through all epochs. Each depends on its number and the seed alone."""

    def __init__(self, ranks: Ranks, windows: int, seed: int) -> None:
        self._ranks, self._seed = ranks, seed
        self._length = windows * WINDOW
        self._rows = int(np.clip(len(ranks) // (WINDOW * STEPS_WANTED), LEAST_ROWS, MOST_ROWS))
        self.batch_tokens = self._rows * self._length
        self.epoch_batches = -(-len(ranks) // self.batch_tokens)
        self._shuffled: tuple[int, Integers, NDArray[np.bool_]] | None = None

    def _epoch(self, epoch: int) -> tuple[Integers, NDArray[np.bool_]]:
        if self._shuffled is None or self._shuffled[0] != epoch:
            random = np.random.default_rng([self._seed, epoch])
            count = self.epoch_batches * self._rows
            starts = random.integers(len(self._ranks)) + random.permutation(count) * self._length
            self._shuffled = epoch, starts, random.random(count) < BARE_SHARE
        return self._shuffled[1:]

    def batch(self, number: int) -> Ranks:
        """Some passages, steps by rows, each after the input that opens it."""
        epoch, index = divmod(number, self.epoch_batches)
        starts, bare = (part[index * self._rows :][: self._rows] for part in self._epoch(epoch))
        # The nearest end of a sentence, if there is one within half a passage.
        nearest_first = np.arange(self._length) // 2 ^ -(np.arange(self._length) & 1)
        ends = self._ranks.take(starts + nearest_first[:, None], mode="wrap") == END_RANK
        starts = starts + np.where(bare, 0, nearest_first[ends.argmax(0)])
        text = self._ranks.take(starts + np.arange(self._length + 1)[:, None], mode="wrap")
        text[0, text[0] != END_RANK] = NO_WORD
        return text
