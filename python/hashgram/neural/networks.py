"""The four architectures. Each turns words, in columns of time steps, into what predicts the next.

The word that ends a sentence also stands before the first, so <s> is not among a network's words.
"""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from hashgram.neural import transformer
from hashgram.neural.settings import NetworkSettings
from hashgram.neural.softmax import TiedSoftmax

END_RANK = 0
NO_WORD = -1  # the input where there is no context

NetworkState = Any  # what a network keeps of the steps so far; None before the first


class Dropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        if not self.training or values.is_cuda:
            return super().forward(values)
        # PyTorch draws a number for each unit, which on a processor takes a tenth of each step.
        draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(1 << 63), None)
        quarters = draws.view(torch.int16)[: values.numel()].view(values.shape)
        kept = quarters >= int((self.p - 0.5) * (1 << 16))
        return values * kept.to(values.dtype).div_(1 - self.p)


class Network(nn.Module):
    def __init__(self, shape: NetworkSettings, words: int, dropout: float) -> None:
        super().__init__()
        self.words = TiedSoftmax(words, shape.embedding)
        self.dropout = Dropout(dropout)
        # Small vectors suit the softmax, but the layers expect inputs of about unit size.
        self._input_scale = 4.0

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def _embed(self, ranks: Tensor) -> Tensor:
        return self.dropout.forward(self.words.embed(ranks) * self._input_scale)

    def forward(self, ranks: Tensor, state: NetworkState) -> tuple[Tensor, NetworkState]:
        """`ranks` is steps by rows. The state that is returned is cut off from the gradient."""
        raise NotImplementedError


class FeedForward(Network):
    """Sees the last n - 1 words of its own sentence, as an n-gram model does."""

    def __init__(self, shape: NetworkSettings, words: int, dropout: float) -> None:
        super().__init__(shape, words, dropout)
        self._context = (shape.order or 0) - 1
        self.layers = nn.Sequential()
        width = self._context * shape.embedding
        for _ in range(shape.layers):
            self.layers.extend([nn.Linear(width, shape.hidden), nn.ReLU(), self.dropout])
            width = shape.hidden
        self.layers.append(nn.Linear(width, shape.embedding))

    def forward(self, ranks: Tensor, state: NetworkState) -> tuple[Tensor, NetworkState]:
        steps = len(ranks)
        if state is None:
            state = ranks.new_full((self._context - 1, ranks.shape[1]), NO_WORD)
        ranks = torch.cat([state, ranks])
        vectors = self._embed(ranks)
        visible = torch.ones_like(ranks[:steps], dtype=torch.bool)
        newest_first = []
        for first in reversed(range(self._context)):
            newest_first.append(vectors[first : first + steps] * visible[..., None])
            visible = visible & (ranks[first : first + steps] != END_RANK)
        return self.layers(torch.cat(newest_first, -1)), ranks[steps:]


def _cut_off(state: NetworkState) -> NetworkState:
    return tuple(map(_cut_off, state)) if isinstance(state, tuple) else state.detach().float()


class Recurrent(Network):
    def __init__(self, shape: NetworkSettings, words: int, dropout: float) -> None:
        super().__init__(shape, words, dropout)
        self.layers = (nn.LSTM if shape.architecture == "lstm" else nn.RNN)(
            shape.embedding, shape.hidden, shape.layers, dropout=dropout * (shape.layers > 1)
        )
        self.output = nn.Linear(shape.hidden, shape.embedding)

    def forward(self, ranks: Tensor, state: NetworkState) -> tuple[Tensor, NetworkState]:
        vectors = self._embed(ranks)
        # Asked for bfloat16, cuDNN's layers may use float16, in which gradients vanish.
        with torch.autocast("cuda", enabled=False) if ranks.is_cuda else nullcontext():
            hidden, state = self.layers(vectors, state)
        return self.output(self.dropout(hidden)), _cut_off(state)


class Transformer(Network):
    def __init__(self, shape: NetworkSettings, words: int, dropout: float) -> None:
        super().__init__(shape, words, dropout)
        width, inner_dropout = shape.embedding, Dropout(dropout / 2)
        self._input_scale = 12.0  # the layers add to the input, and would drown a smaller one
        self._heads = transformer.head_count(width)
        # Normalising a vector of zeros would multiply its gradient by hundreds.
        self.no_word = nn.Parameter(nn.init.uniform_(torch.empty(width), -1, 1))
        self.layers = nn.ModuleList(
            transformer.Layer(width, shape.hidden, inner_dropout) for _ in range(shape.layers)
        )
        self.norm = nn.LayerNorm(width)
        self.output = nn.Linear(width, width)

    def forward(self, ranks: Tensor, state: NetworkState) -> tuple[Tensor, NetworkState]:
        values = torch.where(ranks[..., None] == NO_WORD, self.no_word, self._embed(ranks))
        queries = min(len(ranks), transformer.SPAN)
        bias = transformer.distance_bias(self._heads, queries, ranks.device)
        memories = []
        for layer, before in zip(self.layers, state or [None] * len(self.layers), strict=True):
            values, memory = layer(values, bias, before)
            memories.append(memory)
        return self.output(self.dropout(self.norm(values))), tuple(memories)


NETWORKS = {"nnlm": FeedForward, "rnn": Recurrent, "lstm": Recurrent, "transformer": Transformer}


def make_network(shape: NetworkSettings, words: int, dropout: float = 0.0) -> Network:
    return NETWORKS[shape.architecture](shape, words, dropout)
