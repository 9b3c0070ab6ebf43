"""Predicting with any model: one word's probability, the likeliest words, and sampling.

A `state` is the text that the context runs on from. `prob` uses it up.
"""

import math
from typing import NamedTuple

from hashgram import _core
from hashgram.models.interface import GrowingContext, ModelInterface, SplitText, State
from hashgram.models.rows import DistributionRows
from hashgram.runtime.checks import real_number, whole_number
from hashgram.runtime.lazy import np
from hashgram.text.batches import Sentence, one_sentence
from hashgram.text.markers import END, START


def is_one_word(text: str) -> bool:
    return text.encode().split() == [text.encode()]


def prob(model: ModelInterface, word: str | int, context: Sentence, state: State | None) -> float:
    if isinstance(word, str) and word != " " and not is_one_word(word):
        raise ValueError(f"expected one word, not {word!r}; use score() for more")
    before = model.tokenizer.split_context(context)
    if isinstance(context, str):
        tokens = model.tokenizer.split_word(word, at_start=before == [START])
    else:
        tokens = [model.tokenizer.as_token(word)]
    if not tokens:
        raise ValueError(f"the tokenizer leaves nothing of {word!r}")
    if tokens == [START]:
        return 0.0
    scores = model._score(SplitText(one_sentence([*before, *tokens]), False, False), state)
    predicted = scores.log10[len(before) - (before[:1] == [START]) :]
    return math.pow(10, predicted.sum()) if len(predicted) else 0.0


def next_words(
    model: ModelInterface, context: Sentence, k: int, state: State | None
) -> list[tuple[str, float]]:
    """Words with probability 0 are left out, and ties go to the lowest id."""
    k = min(whole_number("k", k, 0), model._words.size)
    probabilities = model._predict(model.tokenizer.split_context(context), state)
    least = np.partition(probabilities, -k)[-k] if k else np.inf
    ids = np.flatnonzero((probabilities >= least) & (probabilities > 0))
    best = ids[np.argsort(-probabilities[ids], kind="stable")[:k]].tolist()
    return [(model._words.spell(id), float(probabilities[id])) for id in best]


class Sampling(NamedTuple):
    """The options of `LanguageModel.generate`."""

    max_words: int = 50
    temperature: float = 1.0
    top_k: int | None = None
    top_p: float | None = None
    seed: int | None = None


def generate(
    model: ModelInterface, prompt: Sentence, sampling: Sampling, state: State | None
) -> str:
    max_words, temperature, top_k, top_p, seed = sampling
    temperature = real_number("temperature", temperature, 0)
    top_k = None if top_k is None else min(whole_number("top_k", top_k, 1), 1 << 32)
    top_p = None if top_p is None else real_number("top_p", top_p, 0, 1, above=True)
    random = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))

    rows = DistributionRows.by_word(model)
    words = [word for word in model.tokenizer.split_context(prompt, True) if word != START]
    end, row = model._words.find(END), np.empty((1, model._words.size), np.float32)
    ids = [0 if id == end else id for id in map(model._words.find, words)]
    context = GrowingContext([START, *map(model._words.spell, ids)])
    for _ in range(whole_number("max_words", max_words, 0)):
        if rows.are_written_by_core:
            rows.write(model, [ids], row, 1)
        else:
            rows.write_distribution(model._distribution(context, state), row[0])
        if (id := _core.draw(row, temperature, top_k, top_p, random.random())) is None or id == end:
            break
        ids.append(id)
        context.append(model._words.spell(id))
    return model.tokenizer.join(words + context[1 + len(words) :])
