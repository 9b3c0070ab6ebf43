import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hashgram
from reference import Reference
from support import METHODS, prose, sentences, write_lines

WORDS = list("abcd")


def everything(counts):
    return {
        tuple(g.split()): c for n in range(counts.order) for g, c in counts.most_common(n + 1, None)
    }


@given(sentences(WORDS), st.integers(1, 5), st.booleans())
def test_counts_are_those_of_a_counter(lines, order, boundaries):
    counts = hashgram.count(lines, order, boundaries=boundaries)
    expected = Reference(lines, order, "mle", boundaries=boundaries).counts
    assert everything(counts) == expected
    assert counts.lookup([list(ngram) for ngram in expected]).tolist() == list(expected.values())


def test_lookups():
    counts = hashgram.count(["a b a b", "a <unk>"], 2)
    assert [
        counts["a b"],
        counts["b b"],
        counts["<s> a"],
        counts["<s>"],
        counts[["b", "</s>"]],
    ] == [2, 0, 2, 2, 1]
    assert [counts["a <unk>"], counts["a never"], counts.tokens] == [1, 0, 8]
    assert counts.most_common(1, 1) == [("a", 3)]
    assert counts.most_common(2, 2) == [("<s> a", 2), ("a b", 2)]
    for wrong in ("a b a", ""):
        with pytest.raises(ValueError, match="1 to 2 words"):
            counts[wrong]


@pytest.mark.parametrize("boundaries", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_saved_counts_give_the_model_that_the_text_gives(
    corpus, held_out, method, boundaries, tmp_path
):
    hashgram.count(corpus, 4, boundaries=boundaries).save(tmp_path / "c.hgm")
    counts = pickle.loads(pickle.dumps(hashgram.load(tmp_path / "c.hgm")))
    for order in (1, 3, 4):
        estimated, trained = (
            counts.estimate(method, order=order),
            hashgram.train(corpus, order, method, boundaries=boundaries),
        )
        assert estimated.ngram_counts == trained.ngram_counts
        np.testing.assert_allclose(
            estimated.score_batch(held_out), trained.score_batch(held_out), atol=1e-5
        )


@given(sentences(WORDS), sentences([*WORDS, "e"]), st.integers(1, 4), st.booleans())
def test_counts_add_up(first, second, order, boundaries):
    a, b, both = (
        hashgram.count(lines, order, boundaries=boundaries)
        for lines in (first, second, first + second)
    )
    assert everything(a + b) == everything(sum([a, b])) == everything(both)


def test_saved_counts_and_new_text_train_together(model, held_out, tmp_path, tiny_shards):
    tiny_shards()
    hashgram.count(prose()[0][:900], 5, output=tmp_path / "old.hgm")
    new = write_lines(tmp_path / "new.txt", prose()[0][900:])
    together = hashgram.train([tmp_path / "old.hgm", new], 4)
    np.testing.assert_allclose(
        together.score_batch(held_out), model.score_batch(held_out), atol=1e-5
    )


def test_counts_past_32_bits_do_not_wrap():
    counts = hashgram.count(["a b", "a b", "a c"], 2)
    for _ in range(33):
        counts += counts
    assert (counts["a b"], counts["a"], counts.tokens) == (2 << 33, 3 << 33, 9 << 33)
    assert counts.estimate("mle").prob("b", "a") == pytest.approx(2 / 3)
    assert counts.estimate("laplace").prob("a", "a") == pytest.approx(1 / ((3 << 33) + 5), rel=1e-5)


def test_counts_that_do_not_belong_together(model_file):
    plain = hashgram.count(["a b"], 2)
    with pytest.raises(ValueError, match="another tokenizer"):
        plain + hashgram.count(["a b"], 2, tokenizer="characters")
    with pytest.raises(ValueError, match="boundaries=False"):
        plain + hashgram.count(["a b"], 2, boundaries=False)
    with pytest.raises(ValueError, match="order 2 only"):
        plain.estimate(order=3)
    with pytest.raises(ValueError, match="holds a model"):
        hashgram.train(model_file)
