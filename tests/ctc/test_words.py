"""`decode_words`, and the confidence of a word."""

import math

import numpy as np
import pytest

from hashgram.ctc import build_ctcdecoder
from reference import ctc as reference
from speech import LETTERS, certain, random_frames, spoken


def test_the_words_and_frames_are_those_of_the_best_beam(model, held_out):
    decoder = build_ctcdecoder(LETTERS, model)
    batch = [spoken(" ".join(held_out[i : i + 6]), noise=1.6, seed=i) for i in range(3)]
    for logits, words in zip(batch, decoder.decode_words_batch(None, batch), strict=True):
        assert words == decoder.decode_words(logits)
        best = decoder.decode_beams(logits, prune_history=True)[0]
        assert [(word, (start, end)) for word, start, end, _ in words] == best.text_frames


@pytest.mark.parametrize("seed", range(20))
def test_a_lone_word_has_the_manuals_confidence(seed):
    logits = random_frames(seed, 5, 4)
    logits[2, 2] += 8
    logits[1:-1, 1] -= 8
    logits -= np.logaddexp.reduce(logits, axis=1, keepdims=True)
    # One beam has no rival, which leaves the acoustic chance.
    (word,) = build_ctcdecoder(["", " ", "a", "b"]).decode_words(logits, 1)
    doubt = 1e-5 - reference.text_scores(logits.tolist(), [None, " ", "a", "b"])[word.word]
    assert word.confidence == pytest.approx(reference.confidence(doubt, math.inf), rel=1e-4)


def test_only_the_doubtful_word_is_doubted():
    decoder = build_ctcdecoder(LETTERS)
    letter = 0.6 * certain("the cat sat") + 0.4 * certain("the cot sat")
    expected = [1, reference.confidence(-math.log(0.6), math.log(1.5)), 1]
    assert [w.confidence for w in decoder.decode_words(letter)] == pytest.approx(expected, abs=1e-3)

    timing = certain("the cat sat")
    timing[1::2] = (timing[1::2] + timing[::2]) / 2  # each label may last a frame longer
    assert min(word.confidence for word in decoder.decode_words(timing)) > 0.999

    space = certain("a long way")
    space[2, :2] = 0.4, 0.6
    assert [word.confidence > 0.9 for word in decoder.decode_words(space)] == [False, False, True]


def test_one_word_as_long_as_the_input():
    labels = ["", *"我们是"]
    (word,) = build_ctcdecoder(labels).decode_words(certain("我们是" * 50_000, labels))
    assert len(word.word) == 150_000 and word.confidence > 0.999
