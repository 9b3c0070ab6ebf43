"""Fitting the weights of a mixture, of models or of orders, to held-out text."""

import numpy as np

from hashgram._core import Batch
from hashgram.corpus.reading import Corpus, Reading, corpus_name
from hashgram.models.results import Floats
from hashgram.text.tokenizers import Tokenizer


def read_held_out(
    corpus: Corpus, reading: Reading, tokenizer: Tokenizer, keep_empty: bool
) -> Batch:
    """A tuning text's sentences, tokenized."""
    sentences = [
        text
        for block in reading.blocks(corpus)
        for text in tokenizer._apply(block.sentences(keep_empty), 1).strings()
    ]
    if not any(map(str.strip, sentences)):
        name = corpus_name(corpus).replace("the corpus", "the text")
        raise ValueError(f"{name} is empty: there is nothing to tune on")
    return Batch(tuple(sentences))


def fit_weights(probabilities: Floats, counts: Floats, usable: Floats | None = None) -> Floats:
    """The mixture weights that make tokens likeliest, by EM.

    `probabilities` has a row for each component and a column for each token, seen `counts` times.
    Where `usable` is 0 a component is dropped, and the other weights are rescaled.
    """
    possible = probabilities.sum(axis=0) > 0
    probabilities, counts = probabilities[:, possible], counts[possible]
    usable = np.ones_like(probabilities) if usable is None else usable[:, possible]
    weights = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(1000):
        claimed = probabilities @ (counts / (weights @ probabilities))
        offered = usable @ (counts / (weights @ usable))
        # A component that no token can use keeps its weight, and none falls to 0.
        ratio = np.divide(claimed, offered, out=np.ones_like(claimed), where=offered > 0)
        previous, weights = weights, np.maximum(weights * ratio, 1e-12)
        weights /= weights.sum()
        if np.abs(weights - previous).max() < 1e-6:
            break
    return weights
