"""A network under training: its steps, the average of its weights, and all of that as tensors."""

import copy
import math
from typing import Any

import numpy as np
import torch

from hashgram.neural import streams
from hashgram.neural.hardware import gains_from_bfloat16, seed_generators
from hashgram.neural.networks import NetworkState, make_network
from hashgram.neural.passages import WINDOW, Passages, Ranks
from hashgram.neural.settings import NetworkSettings, TrainingSettings
from hashgram.neural.tensors import Tensors
from hashgram.neural.transformer import SPAN

WARM_UP_BATCHES = 20
LARGEST_GRADIENT = 1.0
AVERAGED_SHARE = 1 / 8  # of the batches so far, roughly

# After so many epochs and batches, these networks' learning rate falls as 1 / batches.
SLOWING = ("lstm", "transformer")
STEADY_EPOCHS = 3
STEADY_BATCHES = 400


class Learner:
    """What is validated and kept is a running average of the weights.

    Neither that nor the learning rate needs the end to be known, so training can stop, or resume,
    at any batch.
    """

    def __init__(
        self,
        shape: NetworkSettings,
        settings: TrainingSettings,
        words: int,
        ranks: Ranks,
        device: torch.device,
    ) -> None:
        self._attends = shape.architecture == "transformer"
        running_windows = SPAN // WINDOW if self._attends else 6
        self._windows = running_windows if settings.carry_state else 2
        self.passages = Passages(ranks, self._windows, settings.seed)
        steady = max(STEADY_EPOCHS * self.passages.epoch_batches, STEADY_BATCHES)
        self._steady_batches = steady if shape.architecture in SLOWING else math.inf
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

    def _parts(self, text: Ranks) -> list[Ranks]:
        """A batch, cut up for the optimiser's steps.

        Attention learns what to look for only if the gradient reaches all that it can see, so a
        Transformer takes a few whole passages at a time. The others take a window of every passage.
        """
        if self._attends:
            return np.array_split(text, self._windows, axis=1)
        return [text[window * WINDOW :][: WINDOW + 1] for window in range(self._windows)]

    def learn_batch(self) -> float:
        """Returns the mean loss, in nats."""
        # Dropout then depends on the batch's number alone, so a resumed run is the same run.
        number = self.batches + 1
        seed_generators(self._device, self._seed * 0x9E3779B97F4A7C15 + number)
        pace = min(1, number / WARM_UP_BATCHES, self._steady_batches / number)
        for group in self._optimizer.param_groups:
            group["lr"] = self.learning_rate * pace
        losses: list[float] = []
        state: NetworkState = None
        for part in self._parts(self.passages.batch(self.batches)):
            text = streams.as_tensor(part, self._network)
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16):
                hidden, state = self._network(text[:-1], None if self._attends else state)
                loss = -self._network.words.log_probabilities(
                    hidden.flatten(0, 1), text[1:].flatten()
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
