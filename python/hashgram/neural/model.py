"""A trained network as a language model."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from hashgram._core import Batch, FormatError
from hashgram.formats.hgm import Stored
from hashgram.models.base import LanguageModel
from hashgram.models.ngram import Model
from hashgram.models.results import Floats, TokenScores
from hashgram.neural import streams
from hashgram.neural.hardware import choose_device, using_threads
from hashgram.neural.history import History
from hashgram.neural.networks import Network, State, make_network
from hashgram.neural.settings import Shape
from hashgram.neural.tensors import Tensors, read_tensors, with_tensors
from hashgram.neural.word_ranks import Lexicon
from hashgram.text.batches import one_sentence
from hashgram.text.tokenizers import UNKNOWN, Tokenizer


class NeuralModel(LanguageModel):
    """A neural language model. Get one from `hashgram.neural.train` or `hashgram.load`."""

    _KIND = "neural"
    _scores_on_calling_thread = True

    def __init__(self, shape: Shape, lexicon: Lexicon, network: Network, history: History) -> None:
        self._shape, self._lexicon, self._history = shape, lexicon, history
        self._network = network
        self._tokenizer = lexicon.unigrams.tokenizer

    @classmethod
    def _with_weights(
        cls,
        shape: Shape,
        lexicon: Lexicon,
        weights: Tensors,
        history: History,
        device: torch.device,
    ) -> "NeuralModel":
        # Not on a real device: a false shape in a file must not allocate, nor draw random numbers.
        with torch.device("meta"):
            network = make_network(shape, len(lexicon))
        try:
            network.load_state_dict(weights, assign=True)
        except RuntimeError:
            raise FormatError("the weights do not fit the network's shape") from None
        network = network.to(device, torch.float32).eval().requires_grad_(False)
        return cls(shape, lexicon, network, history)

    def _parts(self) -> Stored:
        stored = Stored(
            {
                "shape": dataclasses.asdict(self._shape),
                "history": dataclasses.asdict(self._history),
            },
            {"table": self._lexicon.unigrams._image},
        )
        ids = torch.from_numpy(self._lexicon.ids.astype(np.int32))
        return with_tensors(stored, "weights", {**self._network.state_dict(), "ids": ids})

    @classmethod
    def _from_parts(cls, stored: Stored, tokenizer: Tokenizer) -> "NeuralModel":
        weights = read_tensors(stored, "weights")
        unigrams = Model(stored.sections["table"], None, tokenizer)
        return cls._with_weights(
            Shape(**stored.metadata["shape"]),
            Lexicon(unigrams, weights.pop("ids").numpy().astype(np.uint32)),
            weights,
            History._restore(stored.metadata["history"]),
            choose_device(),
        )

    def __repr__(self) -> str:
        return f"<hashgram.neural.NeuralModel: {self.architecture}, {self.parameters:,} parameters>"

    def _describe(self) -> dict[str, Any]:
        return {
            **super()._describe(),
            "words": len(self.vocabulary),
            **dataclasses.asdict(self._shape),
            "parameters": self.parameters,
            "validation": {**vars(self._history.best), "carry_state": self._history.carry_state},
        }

    @property
    def architecture(self) -> str:
        return self._shape.architecture

    @property
    def parameters(self) -> int:
        """How many weights the network has."""
        return sum(weights.numel() for weights in self._network.parameters())

    @property
    def history(self) -> History:
        return self._history

    @property
    def order(self) -> int | None:
        return self._shape.order

    @property
    def _longest_ngram(self) -> int:
        return 0

    @property
    def vocabulary(self) -> Sequence[str]:
        return self._lexicon.unigrams.vocabulary

    @property
    def _closes_sentences(self) -> bool:
        return True

    def _word_id(self, word: str) -> int:
        return self._lexicon.unigrams._word_id(word)

    def _log10(self, sentences: streams.Sentences) -> Floats:
        return streams.score_apart(self._network, sentences)

    def _token_scores(self, tokens: Batch, bos: bool, eos: bool, threads: int) -> TokenScores:
        sentences = self._lexicon.read(tokens, bos, eos)
        with using_threads(threads):
            log10 = self._log10(sentences)
        ids = self._lexicon.ids[sentences.ranks]
        return TokenScores(log10, np.zeros(len(ids), np.uint8), ids, sentences.offsets)

    def _distribution(self, context: list[str]) -> Floats:
        # A word is put after the context, so that a </s> at its end does not close it.
        inputs = self._lexicon.read(one_sentence([*context, UNKNOWN]), False, False).inputs()
        probabilities = np.zeros(len(self._lexicon) + 1)
        with using_threads(1):
            probabilities[self._lexicon.ids] = streams.distribution_after(self._network, inputs)
        return probabilities

    def _for_running_text(self) -> LanguageModel:
        if self.order is not None:
            return self
        return _RunningModel(self._shape, self._lexicon, self._network, self._history)


class _RunningModel(NeuralModel):
    """Takes each batch as the sequel of the one before."""

    _state: State = None

    def _log10(self, sentences: streams.Sentences) -> Floats:
        log10, self._state = streams.score_running(self._network, sentences, self._state)
        return log10
