"""Fits the default weights of `with_cache`, and writes them into the package.

The texts differ in domain, in their tokens and in the length of their documents. None of them is a
test text of the cache suite, and WikiText-2 is not among them.
They are the benchmarks' corpora, so run it as `PYTHONPATH=benchmarks python tools/fit_cache.py`.
"""

import dataclasses
import itertools

import numpy as np

import corpora
import hashgram
from hashgram.models import cache_weights
from hashgram.models.cache_weights import LIFETIMES, PARAMETERS, Design, TuningText

STEPS = 80
PRIOR = 4.0
WORD_CACHES = 8


def held_out(model, lines, lines_per_document):
    scores = model.token_scores(lines)
    offsets = np.r_[scores.offsets[:-1:lines_per_document], scores.offsets[-1]]
    classes = cache_weights.word_classes(model.distribution(), model._words.find("</s>"))
    return TuningText(scores, offsets, classes)


def as_from_a_network(text):
    """A network matches no n-grams, so it has weights of its own."""
    scores = dataclasses.replace(text.scores, ngram_length=0 * text.scores.ngram_length)
    return text._replace(scores=scores)


def texts():
    news = (corpora.treebank_folder() / "train.txt").read_text(encoding="utf-8").splitlines()
    seen, unseen = news[:-9000], news[-9000:]
    words = hashgram.train(seen, 5)
    yield held_out(words, unseen[:7000], 7000)
    yield held_out(words, unseen[7000:], 20)
    yield as_from_a_network(held_out(words, unseen[:2000], 2000))
    yield held_out(hashgram.train(seen, 6, tokenizer="characters"), unseen[:400], 40)
    english = corpora.english()
    with open(english.train, encoding="utf-8") as lines:
        manuals = hashgram.train(itertools.islice(lines, 0, None, 8), 4)
    documents = zip(*[iter(english.test_lines)] * 25, strict=False)
    sample = list(itertools.chain.from_iterable(itertools.islice(documents, 0, None, 40)))
    yield held_out(manuals, sample, 25)


def main():
    start, prior = np.zeros((len(PARAMETERS), len(LIFETIMES))), np.full(len(PARAMETERS), PRIOR)
    start[0], prior[0] = np.log(0.02), cache_weights.TRUST_PRIOR
    start[0, :WORD_CACHES] -= np.log(LIFETIMES[:WORD_CACHES])
    parameters = Design().fit(start, prior, list(texts()), STEPS)
    lines = [
        "# Written by tools/fit_cache.py. Each line is a parameter of cache_weights.py, with",
        "# the natural logarithm of its factor for each cache.",
        *(
            " ".join([name, *(f"{round(value, 2) + 0:g}" for value in values)])
            for name, values in zip(PARAMETERS, parameters, strict=True)
        ),
    ]
    cache_weights.DEFAULTS.write_text("\n".join([*lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    main()
