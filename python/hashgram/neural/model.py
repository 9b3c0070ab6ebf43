"""A trained network as a language model."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from hashgram._core import Batch, FormatError
from hashgram.formats.hgm import MappedFile, Stored
from hashgram.formats.ngrams import Ngrams
from hashgram.models.base import LanguageModel
from hashgram.models.ngram import Model
from hashgram.models.results import TokenScores
from hashgram.neural import streams
from hashgram.neural.hardware import choose_device, using_threads
from hashgram.neural.history import History
from hashgram.neural.networks import END_RANK, Network, State, make_network
from hashgram.neural.settings import NetworkSettings
from hashgram.neural.tensors import Tensors, read_tensors, with_tensors
from hashgram.neural.word_ranks import WordRanks
from hashgram.runtime.lazy import Floats, Integers
from hashgram.text.batches import one_sentence
from hashgram.text.markers import UNKNOWN
from hashgram.text.tokenizers import Tokenizer


class NeuralModel(LanguageModel):
    """A neural language model. Get one from `hashgram.neural.train` or `hashgram.load`."""

    KIND = "neural"
    scores_on_calling_thread = True

    def __init__(
        self, shape: NetworkSettings, words: WordRanks, network: Network, history: History
    ) -> None:
        self._shape, self._words, self._history = shape, words, history
        self._network = network
        self._tokenizer = words.unigrams.tokenizer
        self.remembers = shape.order is None

    @classmethod
    def with_weights(
        cls,
        shape: NetworkSettings,
        words: WordRanks,
        weights: Tensors,
        history: History,
        device: torch.device,
    ) -> "NeuralModel":
        # The meta device allocates nothing, whatever size a file claims, and draws no numbers.
        with torch.device("meta"):
            network = make_network(shape, len(words))
        try:
            network.load_state_dict(weights, assign=True)
        except RuntimeError:
            raise FormatError("the weights do not fit the network's shape") from None
        network = network.to(device, torch.float32).eval().requires_grad_(False)
        return cls(shape, words, network, history)

    def to_parts(self) -> Stored:
        unigrams = self._words.unigrams.storage.to_stored()
        stored = Stored(
            {
                **unigrams.metadata,
                "shape": dataclasses.asdict(self._shape),
                "history": dataclasses.asdict(self._history),
            },
            unigrams.sections,
        )
        ids = torch.from_numpy(self._words.ids.astype(np.int32))
        return with_tensors(stored, "weights", {**self._network.state_dict(), "ids": ids})

    @classmethod
    def from_parts(cls, stored: Stored, tokenizer: Tokenizer, device: str | None) -> "NeuralModel":
        weights = read_tensors(stored, "weights")
        unigrams = Model(Ngrams.from_stored(stored), tokenizer)
        return cls.with_weights(
            NetworkSettings(**stored.metadata["shape"]),
            WordRanks(unigrams, weights.pop("ids").numpy().astype(np.uint32)),
            weights,
            History.from_metadata(stored.metadata["history"]),
            choose_device(device),
        )

    def mapped_files(self) -> list[MappedFile]:
        return self._words.unigrams.mapped_files()

    def with_history(self, history: History) -> "NeuralModel":
        return NeuralModel(self._shape, self._words, self._network, history)

    @property
    def has_other_forms(self) -> bool:
        return self._words.unigrams.has_other_forms

    def __repr__(self) -> str:
        return f"<hashgram.neural.NeuralModel: {self.architecture}, {self.parameters:,} parameters>"

    def describe(self) -> dict[str, Any]:
        return {
            **super().describe(),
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
    def longest_ngram(self) -> int:
        return 0

    @property
    def vocabulary(self) -> Sequence[str]:
        return self._words.unigrams.vocabulary

    @property
    def closes_sentences(self) -> bool:
        return True

    def word_id(self, word: str) -> int:
        return self._words.unigrams.word_id(word)

    def _token_scores(self, sentences: streams.Sentences, log10: Floats) -> TokenScores:
        ids = self._words.ids[sentences.ranks]
        return TokenScores(log10, np.zeros(len(ids), np.uint8), ids, sentences.offsets)

    def score_tokens(self, tokens: Batch, bos: bool, eos: bool, threads: int) -> TokenScores:
        sentences = self._words.read(tokens, bos, eos)
        with using_threads(threads):
            return self._token_scores(sentences, streams.score_apart(self._network, sentences))

    def score_passages(self, tokens: Batch, offsets: Integers, threads: int) -> TokenScores:
        if not self.remembers:
            return self.score_tokens(tokens, True, True, threads)
        # The end of a sentence opens the next, so a passage reads as one long sentence.
        sentences = self._words.read(tokens, True, True)
        openers = np.full(len(offsets) - 1, END_RANK, np.int32)
        passages = streams.Sentences(sentences.ranks, sentences.offsets[offsets], openers)
        with using_threads(threads):
            return self._token_scores(sentences, streams.score_apart(self._network, passages))

    def score_running(
        self, tokens: Batch, bos: bool, eos: bool, threads: int, state: State
    ) -> tuple[TokenScores, State]:
        if not self.remembers:
            return self.score_tokens(tokens, bos, eos, threads), None
        sentences = self._words.read(tokens, bos, eos)
        with using_threads(threads):
            log10, state = streams.score_running(self._network, sentences, state)
        return self._token_scores(sentences, log10), state

    def distribution_after(self, context: list[str]) -> Floats:
        return self.distribution_running(context, None)

    def distribution_running(self, context: list[str], state: State) -> Floats:
        # A word is put after the context, so that a </s> at its end does not close it.
        inputs = self._words.read(one_sentence([*context, UNKNOWN]), False, False).inputs()
        probabilities = np.zeros(len(self._words) + 1)
        with using_threads(1):
            probabilities[self._words.ids] = streams.distribution_after(
                self._network, inputs, state
            )
        return probabilities
