"""What decides a network's form and its training, with defaults for each architecture."""

from dataclasses import dataclass
from typing import Any

from hashgram.runtime.checks import real_number, whole_number

MAX_WIDTH = 8192
MAX_LAYERS = 8
MAX_CONTEXT = 32


@dataclass(frozen=True)
class NetworkSettings:
    architecture: str
    embedding: int
    hidden: int
    layers: int
    order: int | None  # of an nnlm; the others have no bound

    def __post_init__(self) -> None:
        whole_number("embedding", self.embedding, 1, MAX_WIDTH)
        whole_number("hidden", self.hidden, 1, MAX_WIDTH)
        whole_number("layers", self.layers, 1, MAX_LAYERS)
        if self.architecture == "nnlm":
            whole_number("order", self.order, 2, MAX_CONTEXT)
        elif self.order is not None:
            raise ValueError(f"the {self.architecture} has no order; only the nnlm takes one")


@dataclass(frozen=True)
class TrainingSettings:
    learning_rate: float
    dropout: float
    weight_decay: float
    seed: int
    carry_state: bool

    def __post_init__(self) -> None:
        real_number("learning_rate", self.learning_rate, 0, 1e9, above=True)
        real_number("dropout", self.dropout, 0, 0.95)
        real_number("weight_decay", self.weight_decay, 0)
        whole_number("seed", self.seed, 0, (1 << 63) - 1)


# For about a million tokens and a few cores. docs/neural.md has what they reach.
DEFAULTS: dict[str, dict[str, Any]] = {
    "nnlm": {"embedding": 160, "hidden": 512, "order": 6, "learning_rate": 3e-3, "dropout": 0.2},
    "rnn": {"embedding": 200, "hidden": 320, "learning_rate": 2e-3, "dropout": 0.2},
    "lstm": {"embedding": 256, "hidden": 256, "learning_rate": 5e-3, "dropout": 0.25},
    "transformer": {
        "embedding": 192,
        "hidden": 384,
        "layers": 3,
        "learning_rate": 3e-3,
        "dropout": 0.2,
        "weight_decay": 0.2,
    },
}


def choose_settings(architecture: str, **given: Any) -> tuple[NetworkSettings, TrainingSettings]:
    """A setting that is None takes its default."""
    if architecture not in DEFAULTS:
        raise ValueError(f"unknown architecture {architecture!r}; use {', '.join(DEFAULTS)}")
    values = {"layers": 1, "order": None, "weight_decay": 0.1, "seed": 0, **DEFAULTS[architecture]}
    # Plain numbers, since they are stored as JSON.
    values |= {
        name: value.item() if hasattr(value, "item") else value
        for name, value in given.items()
        if value is not None
    }
    form = [values.pop(name) for name in ("embedding", "hidden", "layers", "order")]
    return NetworkSettings(architecture, *form), TrainingSettings(**values)
