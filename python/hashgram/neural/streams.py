"""Sentences as the ranks that a network reads, and a network's scores for them."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from hashgram.neural.hardware import full_precision, using_threads
from hashgram.neural.networks import END_RANK, Network, NetworkState
from hashgram.runtime.lazy import Floats, Integers

BATCH_TOKENS = 2048
LEAST_SHARED_ROWS = 17


@dataclass(frozen=True)
class RankedText:
    """Sentence i has the words `ranks[offsets[i]:offsets[i + 1]]`, after the input `openers[i]`."""

    ranks: NDArray[np.int32]
    offsets: Integers
    openers: NDArray[np.int32]

    @classmethod
    def closed(cls, ranks: NDArray[np.int32]) -> "RankedText":
        """From a run of sentences, each with its end, which the last may lack."""
        offsets = np.r_[0, np.flatnonzero(ranks[:-1] == END_RANK) + 1, len(ranks)]
        return cls(ranks, offsets, np.full(len(offsets) - 1, END_RANK, np.int32))

    def inputs(self) -> NDArray[np.int32]:
        """What comes before each word."""
        before = np.roll(self.ranks, 1)
        filled = self.offsets[:-1] < self.offsets[1:]
        before[self.offsets[:-1][filled]] = self.openers[filled]
        return before


# A number for each of the words at some places, given the network's output before each.
Measure = Callable[[Network, RankedText, torch.Tensor, Integers], Floats]


def as_tensor(ranks: NDArray[np.integer], network: Network) -> torch.Tensor:
    return torch.tensor(ranks, dtype=torch.int64, device=network.device)


def _run(
    network: Network, inputs: NDArray[np.int32], state: NetworkState
) -> tuple[torch.Tensor, NetworkState]:
    # Threads meet after each step. With few rows that costs more than they save, and on a busy
    # machine a hundred times more.
    with using_threads(1) if inputs.shape[1] < LEAST_SHARED_ROWS else nullcontext():
        return network.forward(as_tensor(inputs, network), state)


def log10_of_words(
    network: Network, sentences: RankedText, hidden: torch.Tensor, at: Integers
) -> Floats:
    natural = network.words.log_probabilities(hidden, as_tensor(sentences.ranks[at], network))
    return np.asarray(natural.cpu().double().numpy() / np.log(10))


def masses_at(wanted: NDArray[np.bool_], weights: Floats) -> Measure:
    """Gives `weights` times the distribution over ranks, in the place of each wanted word."""

    def measure(network: Network, _: RankedText, hidden: torch.Tensor, at: Integers) -> Floats:
        masses, rows = np.zeros(len(at)), hidden[torch.from_numpy(wanted[at])]
        masses[wanted[at]] = network.words.masses(rows, rows.new_tensor(weights)).cpu().numpy()
        return masses

    return measure


def score_apart(
    network: Network, sentences: RankedText, measure: Measure = log10_of_words
) -> Floats:
    """The log10 probability of each word, given the words before it in its own sentence."""
    inputs, log10 = sentences.inputs(), np.empty(len(sentences.ranks))
    lengths = np.diff(sentences.offsets)
    waiting = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    with full_precision(network.device):
        while len(waiting):
            longest = lengths[waiting[0]]
            rows = waiting[: max(BATCH_TOKENS // longest, 16)]
            if longest * len(rows) > BATCH_TOKENS:  # padding to a long line would be costly
                rows = rows[lengths[rows] * 2 >= longest]
            waiting = waiting[len(rows) :]
            window, state = BATCH_TOKENS // len(rows), None
            for first in range(0, longest, window):
                steps = np.arange(first, min(first + window, longest))[:, None]
                at, real = sentences.offsets[rows] + steps, steps < lengths[rows]
                hidden, state = _run(network, inputs[at * real], state)
                hidden = hidden[torch.from_numpy(real)]
                log10[at[real]] = measure(network, sentences, hidden, at[real])
    return log10


def score_running(
    network: Network, sentences: RankedText, state: NetworkState, measure: Measure = log10_of_words
) -> tuple[Floats, NetworkState]:
    """The same, given all the sentences before it, and those that led to `state`."""
    inputs, log10 = sentences.inputs(), np.empty(len(sentences.ranks))
    with full_precision(network.device):
        for first in range(0, len(log10), BATCH_TOKENS):
            span = np.arange(first, min(first + BATCH_TOKENS, len(log10)))
            hidden, state = _run(network, inputs[span, None], state)
            log10[span] = measure(network, sentences, hidden[:, 0], span)
    return log10, state


def distribution_after(
    network: Network, inputs: NDArray[np.int32], state: NetworkState
) -> tuple[Floats, NetworkState]:
    """The probability of each rank, and the state after the inputs."""
    with full_precision(network.device):
        for first in range(0, len(inputs), BATCH_TOKENS):
            hidden, state = _run(network, inputs[first : first + BATCH_TOKENS, None], state)
        return np.asarray(network.words.log_distribution(hidden[-1, 0]).cpu().double().exp()), state
