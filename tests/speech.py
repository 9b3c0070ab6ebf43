"""Made-up output of an acoustic model."""

import string

import numpy as np

LETTERS = ["", " ", *string.ascii_lowercase]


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
