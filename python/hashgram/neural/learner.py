"""A network under training: its steps, the average of its weights, and all of that as tensors."""

import copy
import math
from typing import Any

import numpy as np
import torch

from hashgram.neural import streams
from hashgram.neural.hardware import gains_from_bfloat16, seed_generators
from hashgram.neural.networks import State, make_network
from hashgram.neural.passages import Passages, Ranks
from hashgram.neural.settings import NetworkSettings, TrainingSettings
from hashgram.neural.tensors import Tensors

WARM_UP_BATCHES = 20
LARGEST_GRADIENT = 1.0
AVERAGED_SHARE = 1 / 8  # of the batches so far, roughly


class Learner:
    """What is validated and kept is a running average of the weights.

    That gains as much as lowering the learning rate at the end does, but needs no end to be known:
    training can stop, or resume, at any batch.
    """

    def __init__(
        self,
        shape: NetworkSettings,
        settings: TrainingSettings,
        words: int,
        ranks: Ranks,
        device: torch.device,
    ) -> None:
        self.passages = Passages(ranks, 6 if settings.carry_state else 2, settings.seed)
        self.batches = 0
        self.learning_rate = settings.learning_rate
        self._seed, self._device = settings.seed, device
        self._bfloat16 = gains_from_bfloat16(device)

        seed_generators(device, settings.seed)
        self._network = make_network(shape, words, settings.dropout).float()
        self._network.words.start_from(torch.from_numpy(np.bincount(ranks, minlength=words)))
        self.average = copy.deepcopy(self._network).to(device).eval().requires_grad_(False)
        self._weights = list(self._network.to(device).parameters())
        groups: list[dict[str, Any]] = [
            {"params": [weights for weights in self._weights if weights.ndim > 1]},
            {"params": [bias for bias in self._weights if bias.ndim == 1], "weight_decay": 0},
        ]
        self._optimizer = torch.optim.AdamW(
            groups,
            betas=(0.9, 0.99),
            weight_decay=settings.weight_decay,
            fused=True,
        )

    def learn_batch(self) -> float:
        """Returns the mean loss, in nats."""
        # Dropout then depends on the batch's number alone, so a resumed run is the same run.
        seed_generators(self._device, self._seed * 0x9E3779B97F4A7C15 + self.batches + 1)
        for group in self._optimizer.param_groups:
            group["lr"] = self.learning_rate * min(1, (self.batches + 1) / WARM_UP_BATCHES)
        losses: list[float] = []
        state: State = None
        for inputs, targets in self.passages.batch(self.batches):
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16):
                hidden, state = self._network(streams.as_tensor(inputs, self._network), state)
                loss = -self._network.words.log_probabilities(
                    hidden.flatten(0, 1), streams.as_tensor(targets, self._network).flatten()
                ).mean()
            losses.append(loss.item())
            self._optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(self._weights, LARGEST_GRADIENT)
            self._optimizer.step()
        self.batches += 1
        share = min(1, 1 / (AVERAGED_SHARE * self.batches))
        for average, weights in zip(self.average.parameters(), self._weights, strict=True):
            average.lerp_(weights.detach(), share)
        return math.fsum(losses) / len(losses) if all(map(math.isfinite, losses)) else math.nan

    def tensors(self) -> Tensors:
        moments = self._optimizer.state_dict()["state"]
        return {
            **self._network.state_dict(prefix="network/"),
            **self.average.state_dict(prefix="average/"),
            **{f"{i}/{name}": value for i, own in moments.items() for name, value in own.items()},
        }

    def restore(self, tensors: Tensors) -> None:
        groups: dict[str, dict[str, torch.Tensor]] = {}
        for key, value in tensors.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = value
        self._network.load_state_dict(groups.pop("network"))
        self.average.load_state_dict(groups.pop("average"))
        moments = {int(index): own for index, own in groups.items()}
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": moments})
