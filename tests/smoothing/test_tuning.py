import numpy as np
import pytest

import hashgram
from hashgram import AbsoluteDiscounting, AddK, Interpolation, KneserNey
from support import zipf_lines


def perplexity(corpus, smoothing, text, order=3):
    return hashgram.train(corpus, order, smoothing).evaluate(text).perplexity


@pytest.mark.parametrize(
    ("method", "make", "name"),
    [("add-k", AddK, "k"), ("absolute-discounting", AbsoluteDiscounting, "d")],
)
def test_a_tuned_parameter_beats_its_neighbours(corpus, held_out, method, make, name):
    tuned = hashgram.train(corpus, 3, method, tune_on=held_out)
    best = getattr(tuned.smoothing, name)
    for factor in (0.93, 1.07):
        assert tuned.evaluate(held_out).perplexity < perplexity(
            corpus, make(best * factor), held_out
        )


def test_tuned_weights_beat_their_neighbours(corpus, held_out):
    tuned = hashgram.train(corpus, 3, "interpolation", tune_on=held_out)
    for index in range(4):
        for factor in (0.8, 1.25):
            weights = np.array(tuned.smoothing.weights)
            weights[index] *= factor
            moved = perplexity(corpus, Interpolation(weights / weights.sum()), held_out)
            assert tuned.evaluate(held_out).perplexity < moved


def test_deleted_interpolation_comes_near_weights_tuned_on_the_test_text():
    train, test = zipf_lines(5000), zipf_lines(500, seed=1)
    best = hashgram.train(train, 3, "interpolation", tune_on=test).evaluate(test).perplexity
    assert best <= perplexity(train, "interpolation", test) < best * 1.01


def test_tuned_discounts_are_better_and_are_the_ones_reported(corpus, held_out):
    tuned = hashgram.train(corpus, 3, tune_on=held_out)
    assert tuned.evaluate(held_out).perplexity < perplexity(corpus, "kneser-ney", held_out)
    assert (
        hashgram.train(corpus, 3, KneserNey(tuned.smoothing.discounts)).content_id
        == tuned.content_id
    )


@pytest.mark.parametrize("method", ["kneser-ney", "interpolation", "absolute-discounting"])
def test_a_text_without_unknown_words_does_not_starve_unk(corpus, held_out, method):
    untuned = hashgram.train(corpus, 3, method)
    known = [line for line in held_out if all(word in untuned for word in line.split())]
    tuned = hashgram.train(corpus, 3, method, tune_on=known)
    assert tuned.prob("<unk>", "of the") > untuned.prob("<unk>", "of the") / 5


def test_bad_tuning_texts(corpus):
    for empty in ([], ["", " "]):
        with pytest.raises(ValueError, match="nothing to tune on"):
            hashgram.train(corpus, tune_on=empty)
    with pytest.raises(ValueError, match="katz has nothing to tune"):
        hashgram.train(corpus, 3, "katz", tune_on=["a b"])


@pytest.mark.parametrize("boundaries", [True, False])
def test_learned_weights_do_not_depend_on_the_shards(corpus, boundaries, tiny_shards):
    whole = hashgram.train(corpus, 4, "interpolation", boundaries=boundaries).smoothing.weights
    tiny_shards()
    assert hashgram.train(
        corpus, 4, "interpolation", boundaries=boundaries
    ).smoothing.weights == pytest.approx(whole, abs=1e-9)
