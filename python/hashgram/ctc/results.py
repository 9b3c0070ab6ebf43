"""Decoded words, and the entries of an n-best list, which are tuples in pyctcdecode's order."""

from typing import Any, NamedTuple

from hashgram._core import State

# One state for a single model, a tuple of them for a mixture, and None without a model.
LMState = State | tuple[State, ...] | None
WordFrames = list[tuple[str, tuple[int, int]]]


class Word(NamedTuple):
    word: str
    start: int  # its first frame
    end: int  # the frame after its last
    confidence: float  # the probability that it is right


class OutputBeam(NamedTuple):
    """A text and its scores, which are natural logarithms."""

    text: str
    last_lm_state: LMState  # after the last word
    text_frames: WordFrames  # each word, with its first frame and the frame after its last
    logit_score: float  # the acoustic model's alone
    lm_score: float  # that, and all that the language model and the hotwords add


class StatelessBeam(NamedTuple):
    """An `OutputBeam` without its state."""

    text: str
    text_frames: WordFrames
    logit_score: float
    lm_score: float


def output_beams(beams: list[Any]) -> list[OutputBeam]:
    return [
        OutputBeam(text, states[0] if len(states) == 1 else tuple(states) or None, *rest)
        for text, states, *rest in beams
    ]


def states_of(state: LMState) -> tuple[State, ...]:
    states = () if state is None else state if isinstance(state, tuple) else (state,)
    if not all(isinstance(each, State) for each in states):
        raise TypeError("lm_start_state must be a state from decode_beams or hashgram.kenlm")
    return states
