"""A model indexes its frequent words and its longest n-grams once it has scored enough text.

That must never change a result.
"""

import random

import numpy as np
import pytest

import hashgram
from reference import Reference
from support import KOREAN, prose


def spelled_out(line):
    return " ".join(line.replace(" ", "_"))


@pytest.mark.parametrize("bos", [True, False])
@pytest.mark.parametrize(
    ("order", "method"),
    [(3, "kneser-ney"), (5, "witten-bell"), (9, "katz"), (4, "add-k"), (5, "stupid-backoff")],
)
def test_a_character_model_scores_the_same_when_warm(order, method, bos, instruction_set):
    # At order 9, the rarer of these characters have ids that do not fit into a key.
    rare = "".join(map(chr, range(0x4E00, 0x4E80)))
    train = list(map(spelled_out, [*prose()[0][:150], rare]))
    test = [*map(spelled_out, [*prose()[1][:40], "", "a", rare, *KOREAN]), *train[:40]]
    test.append(" ".join(train[:100]))  # longer than a run
    model = hashgram.train(train, order, method)
    cold = hashgram.train(train, order, method).token_scores(test, bos=bos)
    model.score_batch(train * 30, threads=3)
    warm = model.token_scores(test, bos=bos)
    np.testing.assert_array_equal(warm.log10, cold.log10)
    np.testing.assert_array_equal(warm.ngram_length, cold.ngram_length)
    if bos and method == "witten-bell":
        reference = Reference(train, order, method)
        expected = [score for line in test[:20] for score in reference.token_scores(line)]
        np.testing.assert_allclose(warm.log10[: len(expected)], expected, atol=1e-5)


@pytest.mark.parametrize("name", ["m.hgm", "m.bin"])
def test_words_are_told_apart_when_warm(name, tmp_path, instruction_set):
    rng = random.Random(0)
    letters = "abé여" + "\0" * (name == "m.hgm")
    words = sorted({"".join(rng.choices(letters, k=rng.randint(1, 16))) for _ in range(60_000)})
    hashgram.train([words[::2]], 2, "witten-bell", output=tmp_path / name)
    model = hashgram.load(tmp_path / name)
    ids = {word: id for id, word in enumerate(model.vocabulary)}
    assert set(words[::2]) <= set(ids)
    for _ in range(2):
        assert model.encode([words])[0].tolist() == [ids.get(word, 0) for word in words]


def test_any_number_of_words_is_looked_up_when_warm(instruction_set):
    """Words go through the index in groups of 8, and in runs of 2,048."""
    rng = random.Random(0)
    model = hashgram.train([[*"abcdef", "a-word-too-long-for-it"]], 2, "witten-bell")
    model.score_batch(["a b c d e f g h"] * 10_000)
    ids = {word: id for id, word in enumerate(model.vocabulary)}
    for count in [*range(1, 26), *range(2047, 2058)]:
        words = rng.choices([*"abcdefxyz" * 4, "a-word-too-long-for-it"], k=count)
        assert model.encode([" ".join(words)])[0].tolist() == [ids.get(word, 0) for word in words]
