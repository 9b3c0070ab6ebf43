"""Neural language models, on PyTorch, behind the same calls as an n-gram model."""

from hashgram.runtime.extras import require

require("torch", "neural")
require("safetensors", "neural")

from hashgram.neural.history import History, Validation  # noqa: E402
from hashgram.neural.model import NeuralModel  # noqa: E402
from hashgram.neural.trainer import DivergenceError  # noqa: E402
from hashgram.neural.training import TrainingInterrupted, train  # noqa: E402

__all__ = [
    "DivergenceError",
    "History",
    "NeuralModel",
    "TrainingInterrupted",
    "Validation",
    "train",
]
