import numpy as np
import pytest

import hashgram
from reference import ArpaModel

CONTEXTS = ["", "<s>", "<s> the", "of the", "is not a", "zzz", "the result is"]


def assert_sums_to_one(model):
    for context in CONTEXTS:
        assert model.distribution(context).sum() == pytest.approx(1, abs=2e-5)


@pytest.mark.parametrize("method", ["katz", "interpolation", "kneser-ney"])
@pytest.mark.parametrize("prune", [[0, 0, 1], [1, 2]])
def test_count_pruning_keeps_frequent_ngrams_and_sums_to_one(corpus, method, prune):
    model, counts = hashgram.train(corpus, 4, method, prune=prune), hashgram.count(corpus, 4)
    for n, threshold in enumerate((prune + prune[-1:] * 3)[1:4], 2):
        assert model.ngram_counts[n - 1] == sum(
            c > threshold for _, c in counts.most_common(n, None)
        )
    assert_sums_to_one(model)


def test_entropy_pruning_meets_a_size_and_degrades_gently(model, corpus, held_out):
    by_count = hashgram.train(corpus, 4, prune=[0, 0, 1])
    size = sum(by_count.ngram_counts)
    perplexities = [model.evaluate(held_out).perplexity]
    for target in (size, size // 3, len(model.vocabulary)):
        pruned = model.prune(max_ngrams=target)
        assert sum(pruned.ngram_counts) == target
        assert_sums_to_one(pruned)
        perplexities.append(pruned.evaluate(held_out).perplexity)
    assert perplexities == sorted(perplexities)
    # The corpus comes with Python. The ratio is highest, at 1.04, on the text of Python 3.10.
    assert perplexities[1] < 1.05 * by_count.evaluate(held_out).perplexity


def test_a_threshold_of_zero_changes_nothing_even_in_an_imported_model(model, arpa_file, held_out):
    imported = hashgram.load(arpa_file)
    np.testing.assert_allclose(
        imported.prune(threshold=0).score_batch(held_out), model.score_batch(held_out), atol=2e-3
    )
    sizes = [sum(imported.prune(threshold=t).ngram_counts) for t in (0, 1e-6, 1e-5)]
    assert sum(model.ngram_counts) == sizes[0] > sizes[1] > sizes[2]


def test_the_threshold_is_the_relative_rise_in_perplexity(tmp_path):
    # After <s>, a has 0.9 where the unigrams give 0.5. Every other history backs off whole.
    log = np.log10
    entries = {
        ("<unk>",): (-99, 0),
        ("<s>",): (-99, log(0.2)),
        ("</s>",): (log(0.5), 0),
        ("a",): (log(0.5), 0),
        ("<s>", "a"): (log(0.9), 0),
    }
    (path := tmp_path / "m.arpa").write_text(ArpaModel(entries, 2).text())
    start_share = 1 / (1 + 0.9 * 2)
    rise = np.expm1(start_share * (0.9 * np.log(0.9 / 0.5) + 0.1 * np.log(0.1 / 0.5)))
    model = hashgram.load(path)
    assert model.prune(threshold=rise * 0.99).ngram_counts == [4, 1]
    assert model.prune(threshold=rise * 1.01).ngram_counts == [4, 0]


def test_bad_pruning(model):
    for options, message in [
        ({}, "needs a threshold"),
        ({"threshold": -1}, "at least 0"),
        ({"max_ngrams": 5}, "every unigram stays"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.prune(**options)
    for prune, message in [([1, 0], "must not decrease"), ([0] * 4, "too many"), ([-1], "from 0")]:
        with pytest.raises(ValueError, match=message):
            hashgram.train(["a b"], 3, prune=prune)
    with pytest.raises(ValueError, match="cannot be pruned"):
        hashgram.train(["a b"], 2, "laplace", prune=[0, 1])
