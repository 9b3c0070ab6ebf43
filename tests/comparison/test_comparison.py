"""Measures that do not depend on the tokens, and intervals against a source that is known."""

import json
import math

import numpy as np
import pandas
import pytest

import hashgram
from support import prose, run, write_lines

WORDS = np.array(list("abcdefgh"))
# The source keeps to a topic for about 20 sentences. Each sentence has eight of the topic's words.
TOPICS = np.random.default_rng(0).dirichlet(np.ones(len(WORDS)), 12)
LENGTH = 8


def sample(seed, sentences=1000, topics=TOPICS):
    """Its lines, and the number of each line's stretch of one topic."""
    rng = np.random.default_rng(seed)
    stretches = np.cumsum(rng.random(sentences) < 1 / 20)
    bounds = topics[rng.integers(len(topics), size=sentences + 1)[stretches]].cumsum(1)
    chosen = (rng.random((sentences, LENGTH, 1)) > bounds[:, None, :-1]).sum(2)
    return list(map(" ".join, WORDS[chosen].tolist())), stretches


def as_documents(lines, stretches):
    return ["\n".join(part) for part in np.split(lines, np.flatnonzero(np.diff(stretches)) + 1)]


def unigrams(counts):
    return hashgram.train([" ".join(np.repeat(WORDS, counts))], 1, "mle", boundaries=False)


@pytest.mark.parametrize("documents", [False, True])
def test_the_interval_holds_the_true_perplexity(documents):
    counts = 2 ** np.arange(len(WORDS))
    truth = math.exp(-TOPICS.mean(0) @ np.log(counts / counts.sum()))
    model, held = unigrams(counts), 0
    for seed in range(200):
        lines, stretches = sample(seed)
        text = as_documents(lines, stretches) if documents else lines
        low, high = hashgram.compare([model], text, intervals=True, threads=1).entries[0].interval
        held += low <= truth <= high
    assert 88 <= held / 2 <= 99


def test_the_paired_test_tells_chance_from_a_real_difference():
    counts = np.arange(1, len(WORDS) + 1)
    mirrored = np.concatenate([TOPICS, TOPICS[:, ::-1]])  # so the two models are equally good
    equal = [unigrams(counts), unigrams(counts[::-1])]
    found = [
        hashgram.compare(equal, sample(seed, topics=mirrored)[0], intervals=True, threads=1)
        for seed in range(100)
    ]
    assert 1 <= sum(min(e.p_value for e in result.entries) < 0.05 for result in found) <= 12

    # A tiny cost in every sentence is found, although the intervals are nearly the same.
    lines = sample(0)[0]
    plain, wasteful = (
        hashgram.train([" ".join(lines) + tail], 1, "mle", boundaries=False, vocabulary=list(WORDS))
        for tail in ("", " x" * 8)
    )
    result = hashgram.compare([wasteful, plain], lines, intervals=True)
    worse, best = result.entries
    assert (result.best, best.p_value) == (best, 1)
    assert worse.p_value < 0.001
    assert worse.interval == pytest.approx(best.interval, rel=0.01)
    assert result == hashgram.compare([wasteful, plain], lines, intervals=True, threads=1)


def test_intervals_where_there_can_be_none(corpus, held_out):
    counts = hashgram.count(corpus, 2)
    models = list(hashgram.estimate_all(counts, ["mle", "stupid-backoff", "katz", "katz"], [2]))
    mle, stupid, katz, twin = hashgram.compare(models, held_out, intervals=True).entries
    assert (mle.interval, mle.p_value, stupid.p_value) == (None, None, None)
    assert (twin.name, twin.interval, twin.p_value) == ("katz (2)", katz.interval, 1)
    short = hashgram.compare(models[2:], ["\n".join(held_out), None], intervals=True)
    assert short.entries[0].interval is None
    assert "at least 5 documents or lines" in str(short)
    assert hashgram.compare(models[2:], held_out).entries[0].interval is None


@pytest.mark.parametrize(
    "options",
    [{}, {"tokenizer": "characters", "whole_documents": True}, {"normalize": "ccnet"}],
)
def test_the_text_is_counted_as_it_was_given(options):
    model = hashgram.train(prose()[0][:50], 2, **options)
    result = model.evaluate([" The  cafe\u0301, 12\r\n\n학교 x", None, "<s> a b </s>", ["c", "d"]])
    assert (result.characters, result.words) == (16 + 5 + 4 + 4, 4 + 3 + 3 + 3)
    assert result.bits_per_character == pytest.approx(-result.log10 / math.log10(2) / 29)
    assert result.perplexity_per_word == pytest.approx(10 ** (-result.log10 / 13))
    of_ids = model.evaluate(["a", [1, 2]])
    assert math.isnan(of_ids.bits_per_character)
    assert math.isnan(of_ids.perplexity_per_word)


def test_the_measures_are_perplexity_where_the_tokens_are_those():
    lines = sample(1)[0]
    words = hashgram.train(lines, 2).evaluate(lines)
    letters = hashgram.train(lines, 2, tokenizer="characters").evaluate(lines)
    assert words.perplexity_per_word == pytest.approx(words.perplexity)
    assert 2**letters.bits_per_character == pytest.approx(letters.perplexity)


def test_models_with_different_tokenizers_are_ranked(tmp_path):
    lines, test = sample(1)[0], sample(2)[0]
    models = {
        "letters": hashgram.train(lines, 1, tokenizer="characters"),
        "words": hashgram.train(lines, 2),
        "few": hashgram.train(lines, 2, vocabulary=3),
        "lower": hashgram.train(lines, 2, lowercase=True),
        "open": hashgram.train(lines, 2, boundaries=False),
    }
    result = hashgram.compare(models, test, intervals=True)
    caveats = ["", "", "unknown words", "other normalizing", "other boundaries"]
    assert [entry.caveat for entry in result.entries] == caveats
    letters, words = result.entries[:2]
    assert letters.evaluation.perplexity < words.evaluation.perplexity
    assert (result.best.name, letters.p_value < 0.001) == ("words", True)
    low, high = words.bits_interval
    assert low < words.evaluation.bits_per_character < high
    assert f"{low:.4f} to {high:.4f}" in str(result)

    axes = result.plot().axes[0]
    assert axes.get_xlabel() == "bits per character"
    assert [label.get_text() for label in axes.get_yticklabels()][:2] == ["words", "letters"]
    assert axes.texts[1].get_text().endswith("(p < 0.001)")
    assert axes.collections[0].get_segments()[0][:, 0] == pytest.approx([low, high])

    for name, model in models.items():
        model.save(tmp_path / name)
    flags = ["--test", write_lines(tmp_path / "test", test), "--intervals", "--format", "json"]
    rows = json.loads(run("compare", *(tmp_path / name for name in models), *flags).stdout)
    frame = pandas.DataFrame(result)
    pandas.testing.assert_frame_equal(pandas.DataFrame(rows).iloc[:, 1:], frame.iloc[:, 1:])


def test_each_setting_of_a_method_has_a_name_and_a_line(corpus, held_out):
    methods = [hashgram.AddK(0.001), hashgram.AddK(0.1), "katz", "kneser-ney"]
    models = hashgram.estimate_all(hashgram.count(corpus, 3), methods)
    result = hashgram.compare(models, held_out, intervals=True)
    names = ["add-k, k=0.001", "add-k, k=0.1", "katz", "kneser-ney"]
    assert [entry.name for entry in result.entries] == np.repeat(names, 3).tolist()
    axes = result.plot().axes[-1]
    labels = [text.get_text().split("\n") for text in axes.get_legend().get_texts()]
    assert [name for name, _ in labels] == names
    assert labels[0][1] == "(p < 0.001 at order 2)"
    assert [result.best.name, f"(best at order {result.best.order})"] in labels
    assert len(axes.collections) == 12
