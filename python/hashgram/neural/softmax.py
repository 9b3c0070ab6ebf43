"""Word vectors that serve both as the input and as an adaptive softmax.

Words are numbered by rank, commonest first, and divided into bands. The first band's softmax also
has a gate for each other band, so scoring a token costs two bands at most (Grave et al., 2017).
PyTorch's own adaptive softmax cannot share its vectors with the input, which matters most on the
small corpora that a processor can train on.
"""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

FIRST_BAND = 600
GROWTH = 2.5
FULL_WIDTH_WORDS = 12_000  # each band after these is half as wide as the one before
LEAST_WIDTH = 32
MOST_LOGITS = 1 << 22  # at one time, in scoring


def band_edges(words: int) -> list[int]:
    edges, edge = [0], FIRST_BAND
    while edge * 1.5 < words:
        edges.append(edge)
        edge = int(edge * GROWTH)
    return [*edges, words]


class Band(nn.Module):
    def __init__(self, rows: int, width: int, full_width: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.empty(rows, width))
        self.bias = nn.Parameter(torch.zeros(rows))
        self.widening = nn.Parameter(torch.empty(width, full_width)) if width < full_width else None
        if self.vectors.is_meta:  # about to be loaded; a draw would import PyTorch's compiler
            return
        nn.init.normal_(self.vectors, std=0.05)
        if self.widening is not None:
            nn.init.orthogonal_(self.widening)

    def embed(self, rows: Tensor) -> Tensor:
        vectors = functional.embedding(rows, self.vectors, sparse=True)
        return vectors if self.widening is None else (vectors @ self.widening).float()

    def log_softmax(self, hidden: Tensor) -> Tensor:
        narrowed = hidden if self.widening is None else hidden @ self.widening.T
        return functional.linear(narrowed, self.vectors, self.bias).float().log_softmax(-1)

    def log_probabilities(self, hidden: Tensor, rows: Tensor) -> Tensor:
        step = MOST_LOGITS // len(self.bias) + 1
        if torch.is_grad_enabled() or len(rows) <= step:
            return -functional.nll_loss(self.log_softmax(hidden), rows, reduction="none")
        parts = (torch.split(column, step) for column in (hidden, rows))
        return torch.cat(list(map(self.log_probabilities, *parts)))


class TiedSoftmax(nn.Module):
    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        edges = band_edges(words)
        self._width = width
        self._spans = list(itertools.pairwise(edges))
        self._bands: list[Band] = []
        own_width = width
        for first, end in self._spans:
            if first >= FULL_WIDTH_WORDS:
                own_width = min(width, max(own_width // 2, LEAST_WIDTH))
            gates = len(self._spans) - 1 if first == 0 else 0
            self._bands.append(Band(end - first + gates, own_width, width))
        self.bands = nn.ModuleList(self._bands)

    def start_from(self, counts: Tensor) -> None:
        """Set the biases to the unigram distribution, which then need not be learned."""
        parts = [counts[first:end] + 0.5 for first, end in self._spans]
        parts[0] = torch.cat([parts[0], *(part.sum(0, keepdim=True) for part in parts[1:])])
        for band, part in zip(self._bands, parts, strict=True):
            band.bias.data.copy_(part.log() - part.log().mean())

    def _members(self, ranks: Tensor) -> list[Tensor]:
        return [((ranks >= first) & (ranks < end)).nonzero()[:, 0] for first, end in self._spans]

    def embed(self, ranks: Tensor) -> Tensor:
        """A rank that is in no band, such as -1, gives zeros."""
        flat = ranks.flatten()
        members = self._members(flat)
        vectors = [
            band.embed(flat[at] - first)
            for band, at, (first, _) in zip(self._bands, members, self._spans, strict=True)
        ]
        blank = torch.zeros(len(flat), self._width, dtype=torch.float32, device=flat.device)
        return blank.index_copy(0, torch.cat(members), torch.cat(vectors)).view(*ranks.shape, -1)

    def log_probabilities(self, hidden: Tensor, ranks: Tensor) -> Tensor:
        """The natural logarithm for one word after each row of `hidden`."""
        members = self._members(ranks)
        head_rows = ranks.clone()
        for gate, at in enumerate(members[1:], self._spans[0][1]):
            head_rows[at] = gate
        total = self._bands[0].log_probabilities(hidden, head_rows)
        # Even a band without members is run, so that its gradient is dense, as Adam needs.
        for band, at, (first, _) in zip(self._bands[1:], members[1:], self._spans[1:], strict=True):
            within = band.log_probabilities(hidden.index_select(0, at), ranks[at] - first)
            total = total.index_add(0, at, within)
        return total

    def log_distribution(self, hidden: Tensor) -> Tensor:
        head, *tails = (band.log_softmax(hidden) for band in self._bands)
        words = self._spans[0][1]
        return torch.cat([head[:words], *map(torch.add, tails, head[words:])])

    def masses(self, hidden: Tensor, weights: Tensor) -> Tensor:
        """`weights` times the distribution, for each row of `hidden`."""
        own = [weights[first:end] for first, end in self._spans]
        parts = []
        for rows in torch.split(hidden, MOST_LOGITS // len(weights) + 1):
            head = self._bands[0].log_softmax(rows).exp()
            total = head[:, : len(own[0])] @ own[0]
            for gate, band, part in zip(
                head.T[len(own[0]) :], self._bands[1:], own[1:], strict=True
            ):
                if part.any():
                    total += gate * (band.log_softmax(rows).exp() @ part)
            parts.append(total)
        return torch.cat(parts)
