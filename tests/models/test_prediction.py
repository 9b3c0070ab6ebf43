import collections

import numpy as np
import pytest

import hashgram
from support import METHODS

CONTEXTS = [
    "",
    "<s>",
    "<s> the",
    "of the",
    "is not a",
    "zzz",
    "the zzz",
    "a long way from the end of the",
]


@pytest.mark.parametrize("method", METHODS)
def test_next_words_are_the_best_of_all_words(corpus, method, tiny_shards):
    tiny_shards()
    model = hashgram.train(corpus, 4, method)
    words = [word for word in model.vocabulary if word != "<s>"]
    for context in CONTEXTS:
        scores = model.token_scores([[*context.split(), word] for word in words], False, False)
        exact = dict(zip(words, 10 ** scores.log10[scores.offsets[1:] - 1], strict=True))
        for k in (1, 10, 200, 10**9):
            best = model.next_words(context, k)
            expected = sorted(filter(None, exact.values()), reverse=True)[:k]
            np.testing.assert_allclose([p for _, p in best], expected, rtol=1e-6)
            np.testing.assert_allclose([exact[word] for word in dict(best)], expected, rtol=1e-6)


def test_generation_follows_the_distribution():
    model = hashgram.train(["a x"] * 6 + ["a y"] * 3 + ["a z", "a <unk>"], 2, "mle")

    def draws(**options):
        return collections.Counter(
            model.generate("a", seed=seed, **options) for seed in range(1000)
        )

    assert draws() == pytest.approx({"a x": 600, "a y": 300, "a z": 100}, abs=45)
    assert draws(temperature=0.5) == pytest.approx({"a x": 783, "a y": 196, "a z": 22}, abs=40)
    assert set(draws(top_k=2)) == set(draws(top_p=0.7)) == {"a x", "a y"}
    assert set(draws(temperature=0)) == set(draws(top_p=0.5)) == {"a x"}


def test_generation_is_seeded_and_bounded(model):
    assert model.generate(seed=3) == model.generate(seed=3) != model.generate(seed=4)
    assert len(model.generate("the", max_words=2, temperature=0).split()) == 3
    for wrong in ({"temperature": -1}, {"top_k": 0}, {"top_p": 0}, {"max_words": -1}):
        with pytest.raises(ValueError, match=next(iter(wrong))):
            model.generate(**wrong)
