"""Made-up output of an acoustic model."""

import math
import string

import numpy as np

LETTERS = ["", " ", *string.ascii_lowercase]
EXACT = {"beam_width": 10**6, "beam_prune_logp": -math.inf, "token_min_logp": -math.inf}


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def spoken(text, labels=LETTERS, noise=0.0, seed=0):
    """Log-probabilities in which each character has a frame, and is followed by a blank."""
    columns = [
        labels.index(c) for character in text if character in labels for c in (character, "")
    ]
    logits = noise * np.random.default_rng(seed).normal(size=(len(columns), len(labels)))
    logits[np.arange(len(columns)), columns] += np.where(columns, 7, 12)
    return log_softmax(logits).astype(np.float32)


def certain(names, labels=LETTERS):
    """Probabilities in which each label is certain for a frame, and is followed by a blank."""
    return np.eye(len(labels))[[labels.index(c) for name in names for c in (name, "")]]


def random_frames(seed, frames, width):
    return log_softmax(2 * np.random.default_rng(seed).normal(size=(frames, width)))
