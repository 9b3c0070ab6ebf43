import itertools

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

import hashgram
from hashgram.neural import streams
from hashgram.neural.networks import END_RANK, make_network
from hashgram.neural.settings import NetworkSettings

WORDS = 50


@pytest.fixture(scope="module")
def network():
    """Its width is no multiple of its four heads."""
    torch.manual_seed(0)
    return make_network(NetworkSettings("transformer", 10, 12, 2, None), WORDS).eval()


def text(length):
    return np.random.default_rng(0).integers(1, WORDS, length, dtype=np.int32)


def plain_log10(network, ranks):
    """A word at a time and a head at a time, in float64, as docs/neural.md describes it."""
    weights = {name: value.double().numpy() for name, value in network.state_dict().items()}

    def linear(name, values):
        return values @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def norm(name, values):
        centred = values - values.mean(1, keepdims=True)
        unit = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5)
        return unit * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def shifted(name, values):
        now, shares = norm(f"{name}.norm", values), weights[f"{name}.shares"]
        return (1 - shares) * now + shares * np.vstack([0 * now[0], now[:-1]])

    vectors = weights["words.bands.0.vectors"]
    values = 12 * vectors[[END_RANK, *ranks[:-1]]]
    for layer in ("layers.0", "layers.1"):
        inputs = shifted(f"{layer}.attention_norm", values)
        queries = linear(f"{layer}.queries", inputs).reshape(-1, 4, 3)
        pairs = linear(f"{layer}.keys_and_values", inputs).reshape(-1, 2, 4, 3)
        attended = np.zeros_like(queries)
        for place, head in np.ndindex(len(ranks), 4):
            seen = np.arange(max(place - 127, 0), place + 1)
            penalties = 0.5 ** (1 + 7 * head / 3) * (place - seen)
            shares = np.exp(pairs[seen, 0, head] @ queries[place, head] / 3**0.5 - penalties)
            attended[place, head] = shares @ pairs[seen, 1, head] / shares.sum()
        values = values + linear(f"{layer}.attention_output", attended.reshape(-1, 12))
        inputs = shifted(f"{layer}.feed_forward_norm", values)
        gates = linear(f"{layer}.gates", inputs)
        units = gates / (1 + np.exp(-gates)) * linear(f"{layer}.units", inputs)
        values = values + linear(f"{layer}.feed_forward_output", units)
    odds = np.exp(linear("output", norm("norm", values)) @ vectors.T)
    return np.log10(odds[np.arange(len(ranks)), ranks] / odds.sum(1))


@pytest.mark.parametrize("cuts", [[], [1, 2, 3, 127, 128, 129], [128, 256], [5, 5, 390]])
def test_running_scores_are_the_plain_ones_wherever_the_text_is_cut(network, cuts):
    ranks, state, parts = text(400), None, []
    for first, end in itertools.pairwise([0, *cuts, len(ranks)]):
        opener = np.array([ranks[first - 1] if first else END_RANK], np.int32)
        piece = streams.RankedText(ranks[first:end], np.array([0, end - first]), opener)
        streams.score_running(network, piece, state)  # a state can be used again
        log10, state = streams.score_running(network, piece, state)
        parts.append(log10)
    np.testing.assert_allclose(np.concatenate(parts), plain_log10(network, ranks), atol=2e-6)


def test_sentences_of_many_lengths_are_scored_apart(network):
    sentences = [np.append(text(length), END_RANK) for length in (0, 700, 3, 500, 130, 400, 9)]
    log10 = streams.score_apart(network, streams.RankedText.closed(np.concatenate(sentences)))
    expected = [plain_log10(network, sentence) for sentence in sentences]
    np.testing.assert_allclose(log10, np.concatenate(expected), atol=2e-6)


class TensorSizes(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.sizes = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.sizes.append(result.numel())
        return result


@pytest.mark.parametrize("carry_state", [False, True])
def test_a_long_line_takes_bounded_memory_and_linear_work(carry_state):
    model = hashgram.neural.train(["a b"], "transformer", epochs=0.1, embedding=8, threads=1)

    def sizes(lines):
        with TensorSizes() as made:
            model.score_batch(lines, carry_state=carry_state, threads=1)
        return made.sizes

    short, long = sizes(["a b " * 2500]), sizes(["a b " * 10_000, *["a"] * 20])
    assert max(long) == max(short)
    assert sum(long) < 4.2 * sum(short)
