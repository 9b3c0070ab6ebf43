"""Each method against the plain reference, values worked on paper, and NLTK."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hashgram
from hashgram import AbsoluteDiscounting, AddK, Interpolation, KneserNey, StupidBackoff
from reference import Reference
from support import BACKOFF_METHODS, METHODS, prose, sentences

WORDS = ["a", "b", "c", "d", "e", "<unk>"]
SAM = ["i am sam", "sam i am", "i do not like green eggs and ham"]


def pair(lines, order, method, **options):
    """Our model and the reference, with parameters that are not the defaults."""
    weights = np.arange(1, order + 2) / sum(range(order + 2))
    smoothing, parameter = {
        "add-k": (AddK(0.3), 0.3),
        "stupid-backoff": (StupidBackoff(0.25), 0.25),
        "absolute-discounting": (AbsoluteDiscounting(0.6), 0.6),
        "interpolation": (Interpolation(weights), weights),
    }.get(method, (method, None))
    ours = hashgram.train([line.split() for line in lines], order, smoothing, **options)
    return ours, Reference(lines, order, method, parameter, **options)


def assert_same_scores(ours, reference, lines):
    expected = [score for line in lines for score in reference.token_scores(line)]
    np.testing.assert_allclose(ours.token_scores(lines).log10, expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("method", METHODS)
@given(sentences(WORDS), sentences([*WORDS, "new"]), st.integers(1, 6), st.booleans())
def test_random_corpora_agree_with_the_reference(
    instruction_set, method, train, test, order, boundaries
):
    assert_same_scores(*pair(train, order, method, boundaries=boundaries), train + test)


@pytest.mark.parametrize("method", METHODS)
def test_real_text_in_many_shards_agrees_with_the_reference(method, tiny_shards):
    tiny_shards()
    assert_same_scores(*pair(prose()[0], 4, method), prose()[1][:40] + prose()[0][:10])


@pytest.mark.parametrize("method", [m for m in METHODS if m not in ("mle", "stupid-backoff")])
@given(sentences(WORDS), st.integers(1, 6), st.booleans())
def test_probabilities_sum_to_one(method, train, order, boundaries):
    model = hashgram.train([line.split() for line in train], order, method, boundaries=boundaries)
    for context in ["", "<s>", train[0], f"<s> {train[0]}", "new new", "e d c b a", "a </s>"]:
        probabilities = [model.prob(word, context) for word in model.vocabulary]
        assert math.fsum(probabilities) == pytest.approx(1, abs=1e-5)
        np.testing.assert_allclose(model.distribution(context), probabilities, rtol=1e-5)


@pytest.mark.parametrize("method", ["stupid-backoff", "katz", "witten-bell", "kneser-ney"])
@given(sentences(WORDS), st.lists(st.integers(0, 2), min_size=1, max_size=4))
def test_count_pruning_agrees_with_the_reference(method, train, thresholds):
    prune = [0, *sorted(thresholds)]
    assert_same_scores(*pair(train, len(prune), method, prune=prune), [*train, "e d new a b"])


def test_values_worked_on_paper():
    def prob(smoothing, word, context):
        return hashgram.train(SAM, 2, smoothing).prob(word, context)

    # "i" is followed by am, am, do. There are 17 tokens, 11 distinct; with <unk>, V = 12.
    assert prob("mle", "i", "<s>") == pytest.approx(2 / 3)
    assert prob("mle", "ham", "i") == 0
    assert prob("laplace", "am", "i") == pytest.approx(3 / 15)
    assert prob("laplace", "am", "never-seen") == pytest.approx(1 / 12)
    assert prob("stupid-backoff", "ham", "i") == pytest.approx(0.4 / 17)
    assert prob(Interpolation([0.25, 0.75]), "am", "i") == pytest.approx(0.25 * 2 / 17 + 0.5)
    assert prob("witten-bell", "am", "i") == pytest.approx((2 + 2 * (2 + 11 / 12) / 28) / 5)
    # "am" follows one distinct word, of 15 distinct bigrams.
    unigram = (1 - 0.5) / 15 + 0.5 * 11 / 15 / 12
    assert prob(KneserNey((0.5, 0.5, 0.5)), "am", "i") == pytest.approx(1.5 / 3 + unigram / 3)


def test_nltk_agrees_where_its_conventions_do():
    from nltk import lm

    train = [line.split() for line in prose()[0][:300]]
    padded = [["<s>", *words, "</s>"] for words in train]
    ngrams = [
        [tuple(s[i - n : i + 1]) for i in range(1, len(s)) for n in range(min(i + 1, 3))]
        for s in padded
    ]
    tried = [(s[i], s[i - 2 : i]) for s in padded[:40] for i in range(2, len(s))]
    tried += [("the", context) for _, context in tried]
    for method, peer in [
        ("mle", lm.MLE(3)),
        ("laplace", lm.Laplace(3)),
        ("witten-bell", lm.WittenBellInterpolated(3)),
    ]:
        peer.fit(ngrams, [word for sentence in padded for word in sentence])
        model = hashgram.train(train, 3, method)
        for word, context in tried:
            expected = peer.score(word, context)
            if method == "laplace":  # NLTK's V counts <s>
                total = peer.counts[context].N()
                expected *= (total + len(peer.vocab)) / (total + len(peer.vocab) - 1)
            if method == "witten-bell":  # NLTK's unigrams are not smoothed
                shares = [
                    len(c) / (len(c) + c.N())
                    for c in (peer.counts[context], peer.counts[context[1:]])
                ]
                expected += math.prod(shares) * (model.prob(word) - peer.score(word))
            assert model.prob(word, context) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("order", [1, 2, 20, 32])
@pytest.mark.parametrize("lines", [["a"], ["a b c"] * 50, [" ".join("abcab" * 12)]])
def test_degenerate_corpora_train(order, lines):
    assert_same_scores(*pair(lines, order, "kneser-ney"), [lines[0], "c b a z"])


def test_zero_probability_is_infinite_perplexity_and_never_nan():
    model = hashgram.train(SAM, 2, "mle")
    assert model.score("i like sam") == -math.inf
    assert model.perplexity("i like sam") == math.inf
    result = model.evaluate(["i like sam", "i am sam"])
    assert (result.perplexity, result.perplexity_without_oov, result.zeros) == (
        math.inf,
        math.inf,
        2,
    )


@pytest.mark.parametrize("method", METHODS)
def test_every_method_survives_its_files_or_says_why_not(method, corpus, held_out, tmp_path):
    model = hashgram.train(corpus, 3, method)
    model.save(tmp_path / "m.hgm")
    loaded = hashgram.load(tmp_path / "m.hgm")
    assert loaded.smoothing == model.smoothing
    np.testing.assert_array_equal(loaded.score_batch(held_out), model.score_batch(held_out))
    if method in BACKOFF_METHODS:
        model.save_arpa(tmp_path / "m.arpa")
        exported = hashgram.load(tmp_path / "m.arpa")
        np.testing.assert_array_equal(exported.score_batch(held_out), model.score_batch(held_out))
    else:
        with pytest.raises(ValueError, match="no backoff form"):
            model.save_arpa(tmp_path / "m.arpa")
        assert not (tmp_path / "m.arpa").exists()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: AddK(-1), "k must be at least 0"),
        (lambda: AddK(math.nan), "k must be"),
        (lambda: Interpolation([0.5, 0.6]), "sum to 1"),
        (lambda: Interpolation([1.5, -0.5]), "at least 0"),
        (lambda: Interpolation([1.0]), "needs 3 interpolation weights"),
        (lambda: KneserNey((0.5, 3, 1)), "at most 2"),
        (lambda: KneserNey([(0.5, 1, 1)] * 2), "needs 3 sets"),
        (lambda: "kneserney", "use one of mle, laplace.*kneser-ney"),
    ],
)
def test_bad_parameters(make, message):
    with pytest.raises(ValueError, match=message):
        hashgram.train(SAM, 3, make())
