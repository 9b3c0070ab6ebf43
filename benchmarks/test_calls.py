"""The single calls, on a small model: `pytest benchmarks`."""

import pytest

import hashgram
from reference import Reference
from support import prose

TRAIN, TEST = prose()
CALLS = {
    "score": lambda model: model.score(TEST[1]),
    "perplexity": lambda model: model.perplexity(TEST[1]),
    "prob": lambda model: model.prob("value", "is the"),
    "next_words": lambda model: model.next_words("of the"),
    "distribution": lambda model: model.distribution("of the"),
    "generate": lambda model: model.generate(seed=0),
    "score_batch of ten": lambda model: model.score_batch(TEST[:10]),
    "score_batch": lambda model: model.score_batch(TEST),
    "token_scores": lambda model: model.token_scores(TEST),
    "encode": lambda model: model.encode(TEST),
    "evaluate": lambda model: model.evaluate(TEST),
    "load": lambda model: hashgram.load(model.path),
    "train on ten lines": lambda model: hashgram.train(TRAIN[:10]),
    "train": lambda model: hashgram.train(TRAIN),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return hashgram.train(TRAIN, output=tmp_path_factory.mktemp("model") / "m.hgm")


@pytest.mark.parametrize("name", CALLS)
def test_call(benchmark, model, name):
    assert benchmark(CALLS[name], model) is not None


def test_reference_score(benchmark, model):
    assert benchmark(Reference(TRAIN, 5).score, TEST[1]) == pytest.approx(model.score(TEST[1]))
