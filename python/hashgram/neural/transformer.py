"""The layers of a Transformer whose attention slides over the text.

Each layer attends to the last SPAN places, and knows them by their distance alone. So a text of any
length takes linear time, and the result does not depend on where the text is cut into batches.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

SPAN = 128
LEAST_HEADS = 4
HEAD_WIDTH = 64  # in a network that is wide enough for more heads than that


class Memory(NamedTuple):
    """What a layer keeps of the steps so far. Each is steps by rows by units."""

    keys_and_values: Tensor
    attention_input: Tensor
    feed_forward_input: Tensor


def head_count(width: int) -> int:
    return max(LEAST_HEADS, width // HEAD_WIDTH)


def distance_bias(heads: int, queries: int, device: torch.device) -> Tensor:
    """Heads by queries by keys, where the last query and the last key are at the same place.

    Each head has its own penalty for each step of distance (ALiBi; Press et al., 2022).
    """
    places = torch.arange(queries + SPAN - 1, dtype=torch.float32, device=device)
    distances = places[-queries:, None] - places
    slopes = torch.logspace(-1, -8, heads, base=2, dtype=torch.float32, device=device)
    hidden = (distances < 0) | (distances >= SPAN)
    return (-slopes[:, None, None] * distances).masked_fill(hidden, -math.inf)


def _attend(queries: Tensor, keys_and_values: Tensor, bias: Tensor) -> Tensor:
    """The last keys are those of the queries' own places."""
    queries, keys, values = (
        torch.unflatten(part, -1, (len(bias), -1)).permute(1, 2, 0, 3)
        for part in (queries, *keys_and_values.chunk(2, -1))
    )
    parts, end = [], keys.shape[2] - queries.shape[2]
    for block in torch.split(queries, SPAN, 2):
        first, end = max(end - SPAN + 1, 0), end + block.shape[2]
        own_bias = bias[None, :, -block.shape[2] :, first - end :].to(block.dtype)
        parts.append(
            functional.scaled_dot_product_attention(
                block, keys[:, :, first:end], values[:, :, first:end], own_bias
            ).permute(2, 0, 1, 3)
        )
    return torch.cat(parts).flatten(2)


class ShiftedNorm(nn.Module):
    """Normalises, then blends each unit with its value a step before (token shift, as in RWKV).

    On a small corpus, attention is slow to learn that the last few words matter most.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.shares = nn.Parameter(nn.init.uniform_(torch.empty(width), 0, 0.7))

    def forward(self, values: Tensor, before: Tensor) -> tuple[Tensor, Tensor]:
        """Also returns the `before` of the next call."""
        values = self.norm(values)
        return values.lerp(torch.cat([before, values[:-1]]), self.shares), values[-1:]


class Layer(nn.Module):
    def __init__(self, width: int, hidden: int, dropout: nn.Dropout) -> None:
        super().__init__()
        heads = head_count(width)
        attended = math.ceil(width / heads) * heads
        self.attention_norm, self.feed_forward_norm = ShiftedNorm(width), ShiftedNorm(width)
        self.queries = nn.Linear(width, attended, bias=False)
        self.keys_and_values = nn.Linear(width, 2 * attended, bias=False)
        self.attention_output = nn.Linear(attended, width, bias=False)
        self.gates = nn.Linear(width, hidden, bias=False)
        self.units = nn.Linear(width, hidden, bias=False)
        self.feed_forward_output = nn.Linear(hidden, width, bias=False)
        self.dropout = dropout

    def forward(self, values: Tensor, bias: Tensor, memory: Memory | None) -> tuple[Tensor, Memory]:
        if memory is None:
            blank = torch.zeros_like(values[:1])
            nothing = blank.new_empty(0, values.shape[1], self.keys_and_values.out_features)
            memory = Memory(nothing, blank, blank)

        inputs, attention_input = self.attention_norm(values, memory.attention_input)
        new = self.keys_and_values(inputs)
        known = torch.cat([memory.keys_and_values.to(new.dtype), new])
        attended = _attend(self.queries(inputs), known, bias)
        values = values + self.dropout(self.attention_output(attended))

        inputs, feed_forward_input = self.feed_forward_norm(values, memory.feed_forward_input)
        units = functional.silu(self.gates(inputs)) * self.units(inputs)
        values = values + self.dropout(self.feed_forward_output(units))

        # Copies, since a slice would keep the whole batch alive.
        kept = known[1 - SPAN :], attention_input, feed_forward_input
        return values, Memory(*(part.detach().clone() for part in kept))
