"""The training loop: rounds of batches, each ending in a validation and a checkpoint."""

import dataclasses
import math
import sys
import time
from collections.abc import Callable

import torch
import xxhash

from hashgram.files.paths import PathLike
from hashgram.files.reading import blaming
from hashgram.formats import hgm
from hashgram.models.results import perplexities
from hashgram.neural import streams
from hashgram.neural.history import History, Validation
from hashgram.neural.learner import Learner
from hashgram.neural.model import NeuralModel
from hashgram.neural.passages import Ranks
from hashgram.neural.settings import NetworkSettings, TrainingSettings
from hashgram.neural.tensors import Tensors, read_tensors, with_tensors
from hashgram.neural.word_ranks import WordRanks
from hashgram.runtime.progress import progress_bar

# A round of training is one epoch if that lies within these bounds.
LEAST_ROUND_BATCHES = 20
MOST_ROUND_TOKENS = 1_000_000

# So that a short run has a learning curve, the first round is also validated after a half, a
# quarter, an eighth and so on, and before this share of the time is spent.
LEAST_VALIDATED_TOKENS = 30_000
FIRST_VALIDATION_TIME = 1 / 3

# Training stalls when perplexity falls by less than LEAST_GAIN over STALL_BATCHES batches. One
# short round is not enough, since a network often rests before it finds a distant dependency.
LEAST_GAIN = 0.002
STALL_BATCHES = 150
PATIENCE = 3  # each stall halves the learning rate, and so many in a row end the training

# Training has diverged if a batch's loss, or a round's perplexity, is so many times a guess's.
DIVERGED_LOSS = 5
DIVERGED_PERPLEXITY = 3


class DivergenceError(ValueError):
    """The loss ran away. `model` is the best one before that, or None."""

    model: NeuralModel | None = None


def _fingerprint(
    shape: NetworkSettings, settings: TrainingSettings, words: WordRanks, texts: tuple[Ranks, Ranks]
) -> str:
    """A hash of all that decides the course of a training. Checkpoints store it, so it must not
    change with the names of classes, nor with optional metadata."""
    stored = words.unigrams.to_stored()
    stored.metadata.pop("words", None)
    stored.metadata["tokenizer"].pop("revision", None)
    described = [
        f"{label}({', '.join(f'{name}={value!r}' for name, value in vars(part).items())})"
        for label, part in [("Shape", shape), ("Regime", settings)]
    ]
    digest = xxhash.xxh3_64(f"({', '.join(described)}, {stored.first_content_id()!r})".encode())
    for text in texts:
        digest.update(text.data)
    return digest.hexdigest()


class Run:
    def __init__(
        self,
        shape: NetworkSettings,
        settings: TrainingSettings,
        words: WordRanks,
        texts: tuple[Ranks, Ranks],
        device: torch.device,
    ) -> None:
        """`texts` are those to train and to validate on."""
        self._shape, self._words, self._device = shape, words, device
        self._learner = Learner(shape, settings, len(words), texts[0], device)
        self._valid = streams.Sentences.closed(texts[1])
        self._history = History((), settings.carry_state)
        passages = self._learner.passages
        most = min(passages.epoch_batches, MOST_ROUND_TOKENS // passages.batch_tokens)
        self._round_batches = max(most, LEAST_ROUND_BATCHES)
        self._stall_rounds = math.ceil(STALL_BATCHES / self._round_batches)
        self._stalled = 0  # rounds in a row
        self._best: NeuralModel | None = None
        self._checkpoint_due = False
        self._closing = 0.0  # the seconds to allow for a validation and a checkpoint
        self.fingerprint = _fingerprint(shape, settings, words, texts)

    @property
    def model(self) -> NeuralModel | None:
        """The best model so far."""
        return self._best and self._best.with_history(self._history)

    def save(self, path: PathLike | None) -> None:
        """Write a checkpoint, if one is due: the best model, and what it takes to go on."""
        if path is None or not self._checkpoint_due or not (model := self.model):
            return
        stored = with_tensors(model.to_stored(), "training", self._learner.tensors())
        stored.metadata["run"] = {
            "fingerprint": self.fingerprint,
            "batches": self._learner.batches,
            "learning_rate": self._learner.learning_rate,
            "stalled": self._stalled,
        }
        hgm.write(path, stored)
        self._checkpoint_due = False

    def resume(self, path: PathLike) -> None:
        stored = hgm.read(path) if hgm.is_hgm(path) else hgm.Stored({}, {})
        with blaming(path):
            if "run" not in stored.metadata:
                raise ValueError(f"{path} exists and is not a checkpoint; name another file")
            if (run := stored.metadata["run"])["fingerprint"] != self.fingerprint:
                raise ValueError(
                    f"{path} is the checkpoint of a training with other text or settings; "
                    "name another file, or remove it"
                )
            self._learner.restore(read_tensors(stored, "training"))
            self._best = self._model_of(read_tensors(stored, "weights"))
        self._history, self._stalled = (
            History.from_metadata(stored.metadata["history"]),
            run["stalled"],
        )
        self._learner.batches, self._learner.learning_rate = run["batches"], run["learning_rate"]

    def _model_of(self, tensors: Tensors) -> NeuralModel:
        weights = {name: value.clone() for name, value in tensors.items() if name != "ids"}
        return NeuralModel.with_weights(
            self._shape, self._words, weights, self._history, self._device
        )

    def _diverged(self, symptom: str) -> DivergenceError:
        epochs = self._learner.batches / self._learner.passages.epoch_batches
        return DivergenceError(
            f"training diverged at epoch {epochs:.2f}, where {symptom}; "
            f"use a learning rate below {self._learner.learning_rate:g}"
        )

    def _learn(self, batches: int, deadline: float, report: Callable[[int], object]) -> float:
        """Learns at least one batch, and leaves time to validate. Returns their perplexity."""
        self._checkpoint_due = False
        losses: list[float] = []
        began = time.monotonic()
        # Until one is timed: scoring a token takes less than learning from one does.
        to_validate = len(self._valid.ranks) / self._learner.passages.batch_tokens + 1
        while len(losses) < batches:
            losses.append(self._learner.learn_batch())
            if not losses[-1] < DIVERGED_LOSS * (math.log(len(self._words)) + 1):
                raise self._diverged(f"the loss was {losses[-1]:.4g}")
            report(len(losses) * self._learner.passages.batch_tokens)
            now = time.monotonic()
            each = (now - began) / len(losses)
            if (
                now + each + (self._closing or min(each * to_validate, (deadline - began) / 2))
                >= deadline
            ):
                break
        perplexity = math.exp(sum(losses) / len(losses))
        if perplexity > DIVERGED_PERPLEXITY * len(self._words):
            raise self._diverged(f"the training perplexity was {perplexity:.3g}")
        return perplexity

    def _perplexity(self) -> float:
        if self._history.carry_state:
            log10 = streams.score_running(self._learner.average, self._valid, None)[0]
        else:
            log10 = streams.score_apart(self._learner.average, self._valid)
        return float(perplexities(log10.sum(), len(log10)))

    def _record(self, validation: Validation) -> None:
        if not math.isfinite(validation.perplexity):
            raise self._diverged(f"the validation perplexity was {validation.perplexity}")
        earlier = self._history.validations
        history = dataclasses.replace(self._history, validations=(*earlier, validation))
        improved = history.best is validation
        kept = self._model_of(self._learner.average.state_dict()) if improved else self._best
        self._best, self._history, self._checkpoint_due = kept, history, True
        # Only whole rounds steer the training, so its course does not depend on where it paused.
        if self._ends_a_round(validation):
            rounds = filter(self._ends_a_round, earlier)
            best = min((each.perplexity for each in rounds), default=math.inf)
            gained = validation.perplexity < best * (1 - LEAST_GAIN)
            self._stalled = 0 if gained else self._stalled + 1
            if self._stalled and self._stalled % self._stall_rounds == 0:
                self._learner.learning_rate /= 2

    def _ends_a_round(self, validation: Validation) -> bool:
        batches = round(validation.epochs * self._learner.passages.epoch_batches)
        return batches % self._round_batches == 0

    def _batches_until_validation(self) -> int:
        done = self._learner.batches
        least = LEAST_VALIDATED_TOKENS / self._learner.passages.batch_tokens
        due = (done // self._round_batches + 1) * self._round_batches
        while due // 2 > max(done, least) and done < self._round_batches:
            due //= 2
        return due - done

    def _has_time(self, deadline: float) -> bool:
        """Whether enough is left to learn something. A curve's second point is worth less time."""
        needed = self._closing * (2 if len(self._history.validations) > 1 else 1)
        return time.monotonic() + needed < deadline

    def train(
        self,
        started: float,
        minutes: float,
        epochs: float,
        checkpoint: PathLike | None,
        progress: bool,
    ) -> NeuralModel:
        """Stops `minutes` after `started`, at `epochs` in all, or when nothing more is gained."""
        learner, passages = self._learner, self._learner.passages
        earlier = self._history.validations[-1].minutes if self._best else 0
        deadline = started + 60 * minutes
        while not (model := self.model) or (
            self._stalled < PATIENCE * self._stall_rounds
            and learner.batches < epochs * passages.epoch_batches
            and self._has_time(deadline)
        ):
            left = epochs * passages.epoch_batches - learner.batches
            batches = math.ceil(min(self._batches_until_validation(), left))
            now = time.monotonic()
            until = deadline if model else now + (deadline - now) * FIRST_VALIDATION_TIME
            with progress_bar(progress, "training", batches * passages.batch_tokens) as report:
                training = self._learn(batches, until, report)
            learned = time.monotonic()
            perplexity = self._perplexity()
            spent = earlier + (time.monotonic() - started) / 60
            done = learner.batches / passages.epoch_batches
            self._record(Validation(done, spent, training, perplexity))
            self.save(checkpoint)
            if progress:
                print(self._history.validations[-1], file=sys.stderr)
            self._closing = 2 * (time.monotonic() - learned)
        return model
