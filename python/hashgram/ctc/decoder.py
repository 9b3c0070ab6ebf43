"""The decoder. Its arguments have pyctcdecode's names, order and meanings."""

import math
import numbers
import os
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from hashgram import _core
from hashgram.ctc.error_rate import WordErrors, word_errors
from hashgram.ctc.files import read_folder
from hashgram.ctc.hotwords import HotwordCompiler
from hashgram.ctc.labels import Alphabet, Labels
from hashgram.ctc.language import UNITS, guess_unit, make_core
from hashgram.ctc.logits import as_logits, as_logits_list
from hashgram.ctc.results import LMState, OutputBeam, StatelessBeam, output_beams, states_of
from hashgram.ctc.spelling import Spelling
from hashgram.ctc.stream import Stream
from hashgram.ctc.tuning import Tuning, search_weights
from hashgram.files.paths import PathLike
from hashgram.loading import load
from hashgram.models.base import LanguageModel
from hashgram.runtime.checks import one_of, real_number, whole_number
from hashgram.runtime.lazy import Array
from hashgram.runtime.threads import thread_count
from hashgram.text.tokenizers import Tokenizer

BEAM_WIDTH = 100
BEAM_PRUNE_LOGP = -10.0
TOKEN_MIN_LOGP = -5.0
HOTWORD_WEIGHT = 10.0
LARGEST_WEIGHT = 1e12  # so that no sum of scores can overflow
WIDEST_BEAM = 1 << 28


class _Weights(NamedTuple):
    alpha: float
    beta: float
    unk_score_offset: float
    lm_score_boundary: bool


def _weight(name: str, value: Any) -> float:
    return real_number(name, value, -LARGEST_WEIGHT, LARGEST_WEIGHT)


def _threshold(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if math.isnan(number := float(value)) or number > 0:
        raise ValueError(f"{name} is a log-probability, so it must be at most 0, not {number:g}")
    return number


def _open_model(source: Any) -> LanguageModel | None:
    if isinstance(source, str | bytes | os.PathLike):
        source = load(os.fsdecode(source))
    if source is not None and not isinstance(source, LanguageModel):
        raise TypeError(
            "the language model must be a path, an n-gram model or a mixture of them, "
            f"not a {type(source).__module__}.{type(source).__name__}"
        )
    return source


class BeamSearchDecoderCTC:
    """Turns a CTC model's output into text. Threads may share it.

    Args:
        labels: The acoustic model's labels by column, or a mapping from labels to columns.
        kenlm_model_path: An n-gram model or a mixture of them, its file in any format, or None.
        unigrams: Count only these words as known. By default, all the model's words are.
        alpha: The weight of the language model's log-probabilities.
        beta: A bonus for each word.
        unk_score_offset: This is added to the log10 probability of an unknown word.
        lm_score_boundary: Score the first word after <s>, and </s> after the last.
        unit: What the model's words are: "word", "character" or "piece". By default, its tokenizer
            and its vocabulary tell.
    """

    def __init__(
        self,
        labels: Labels,
        kenlm_model_path: PathLike | LanguageModel | None = None,
        unigrams: Iterable[str] | None = None,
        alpha: float = 0.5,
        beta: float = 1.5,
        unk_score_offset: float = -10.0,
        lm_score_boundary: bool = True,
        *,
        unit: str | None = None,
    ) -> None:
        one_of("unit", unit, UNITS)
        if isinstance(unigrams, str | bytes | os.PathLike):
            raise TypeError("unigrams must be a list of words, not one string or a path")
        self._unigrams: Collection[str] | None = None if unigrams is None else tuple(unigrams)
        self._weights = _Weights(0, 0, 0, True)
        self.reset_params(alpha, beta, unk_score_offset, lm_score_boundary)
        self._alphabet = Alphabet(labels)
        self._model = model = _open_model(kenlm_model_path)
        self._unit = None if model is None else unit or guess_unit(model, self._alphabet)
        spelling = Spelling(self._alphabet, Tokenizer() if model is None else model.tokenizer)
        self._core = make_core(self._alphabet, spelling, model, self._unit, self._unigrams)
        self._hotwords = HotwordCompiler(self._core, self._alphabet, spelling)

    @classmethod
    def load_from_dir(cls, filepath: PathLike) -> "BeamSearchDecoderCTC":
        """Open a folder that pyctcdecode or transformers' Wav2Vec2ProcessorWithLM saved."""
        return cls(**read_folder(filepath))

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self._alphabet.names, self._model, self._unigrams, *self._weights
        return _unpickle, (arguments, self._unit)

    def __repr__(self) -> str:
        model = f"a model of {self._unit}s, alpha {self.alpha:g}, beta {self.beta:g}"
        labels = f"{len(self._alphabet.labels):,} labels"
        return f"<hashgram.ctc decoder: {labels}, {model if self._unit else 'no language model'}>"

    @property
    def model(self) -> LanguageModel | None:
        return self._model

    @property
    def unit(self) -> str | None:
        """What the model's words are taken to be: "word", "character" or "piece"."""
        return self._unit

    @property
    def alpha(self) -> float:
        return self._weights.alpha

    @property
    def beta(self) -> float:
        return self._weights.beta

    def reset_params(
        self,
        alpha: float | None = None,
        beta: float | None = None,
        unk_score_offset: float | None = None,
        lm_score_boundary: bool | None = None,
    ) -> None:
        """Change the weights that are given. Streams that have begun keep the old ones."""
        given = {"alpha": alpha, "beta": beta, "unk_score_offset": unk_score_offset}
        changes: dict[str, Any] = {n: _weight(n, x) for n, x in given.items() if x is not None}
        if lm_score_boundary is not None:
            changes["lm_score_boundary"] = bool(lm_score_boundary)
        self._weights = self._weights._replace(**changes)

    def cleanup(self) -> None:
        """Do nothing. pyctcdecode needs this call to free a model, and this decoder does not."""

    def _settings(
        self,
        beam_width: int,
        beam_prune_logp: float,
        token_min_logp: float,
        prune_history: bool,
        hotwords: Iterable[str] | None,
        hotword_weight: float,
        lm_start_state: LMState = None,
        weights: _Weights | None = None,
    ) -> _core.CtcSettings:
        settings = _core.CtcSettings(
            *(weights or self._weights),
            min(whole_number("beam_width", beam_width, 1), WIDEST_BEAM),
            _threshold("beam_prune_logp", beam_prune_logp),
            _threshold("token_min_logp", token_min_logp),
            bool(prune_history),
            self._hotwords.compile(hotwords),
            _weight("hotword_weight", hotword_weight),
        )
        for state in states_of(lm_start_state):
            settings.start_from(state)
        return settings

    def decode(
        self,
        logits: Any,
        beam_width: int = BEAM_WIDTH,
        beam_prune_logp: float = BEAM_PRUNE_LOGP,
        token_min_logp: float = TOKEN_MIN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = HOTWORD_WEIGHT,
        lm_start_state: LMState = None,
    ) -> str:
        """The best text for one utterance.

        Args:
            logits: An array or a tensor with a row for each frame and a column for each label. It
                may hold logits, log-probabilities or probabilities.
            beam_width: Keep at most this many beams.
            beam_prune_logp: Drop a beam whose score is this far below the best.
            token_min_logp: Skip a label with a lower log-probability, unless it is a frame's best.
            hotwords: Words and phrases to favour. The language model need not know them.
            hotword_weight: What each of them adds to a text's score.
            lm_start_state: The state of an earlier beam, whose text this one continues.
        """
        pruning = beam_width, beam_prune_logp, token_min_logp, True
        settings = self._settings(*pruning, hotwords, hotword_weight, lm_start_state)
        text: str = self._core.decode([as_logits(logits, self._alphabet)], settings, False, 1)[0]
        return text

    def decode_beams(
        self,
        logits: Any,
        beam_width: int = BEAM_WIDTH,
        beam_prune_logp: float = BEAM_PRUNE_LOGP,
        token_min_logp: float = TOKEN_MIN_LOGP,
        prune_history: bool = False,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = HOTWORD_WEIGHT,
        lm_start_state: LMState = None,
    ) -> list[OutputBeam]:
        """The n-best list for one utterance, best first. See `decode` for the arguments.

        With `prune_history`, as in `decode`, only the best is kept of beams that agree in the words
        that the model can still see. That is faster, and gives a shorter list.
        """
        pruning = beam_width, beam_prune_logp, token_min_logp, prune_history
        settings = self._settings(*pruning, hotwords, hotword_weight, lm_start_state)
        arrays = [as_logits(logits, self._alphabet)]
        return output_beams(self._core.decode(arrays, settings, True, 1)[0])

    def _decode_all(
        self,
        pool: Any,
        logits_list: Any,
        settings: _core.CtcSettings,
        details: bool,
        threads: int | None,
    ) -> list[Any]:
        if pool is not None and not hasattr(pool, "map"):
            raise TypeError("the first argument is a pool, which is not used; pass None")
        arrays = as_logits_list(logits_list, self._alphabet)
        return self._core.decode(arrays, settings, details, thread_count(threads))

    def decode_batch(
        self,
        pool: Any,
        logits_list: Any,
        beam_width: int = BEAM_WIDTH,
        beam_prune_logp: float = BEAM_PRUNE_LOGP,
        token_min_logp: float = TOKEN_MIN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = HOTWORD_WEIGHT,
        *,
        threads: int | None = None,
    ) -> list[str]:
        """`decode` for each utterance, on all cores by default. `pool` is not used."""
        pruning = beam_width, beam_prune_logp, token_min_logp, True
        settings = self._settings(*pruning, hotwords, hotword_weight)
        return self._decode_all(pool, logits_list, settings, False, threads)

    def decode_beams_batch(
        self,
        pool: Any,
        logits_list: Any,
        beam_width: int = BEAM_WIDTH,
        beam_prune_logp: float = BEAM_PRUNE_LOGP,
        token_min_logp: float = TOKEN_MIN_LOGP,
        prune_history: bool = False,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = HOTWORD_WEIGHT,
        *,
        threads: int | None = None,
    ) -> list[list[StatelessBeam]]:
        """`decode_beams` for each utterance, without the states. `pool` is not used."""
        pruning = beam_width, beam_prune_logp, token_min_logp, prune_history
        settings = self._settings(*pruning, hotwords, hotword_weight)
        return [
            [StatelessBeam(text, *rest) for text, _, *rest in beams]
            for beams in self._decode_all(pool, logits_list, settings, True, threads)
        ]

    def stream(
        self,
        beam_width: int = BEAM_WIDTH,
        beam_prune_logp: float = BEAM_PRUNE_LOGP,
        token_min_logp: float = TOKEN_MIN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = HOTWORD_WEIGHT,
        lm_start_state: LMState = None,
        *,
        prune_history: bool = True,
    ) -> Stream:
        """Start an utterance whose frames will come in chunks. See `decode` for the arguments."""
        pruning = beam_width, beam_prune_logp, token_min_logp, prune_history
        settings = self._settings(*pruning, hotwords, hotword_weight, lm_start_state)
        return Stream(_core.CtcStream(self._core, settings), self._alphabet)

    def checked_logits(self, logits: Any) -> Array:
        """One utterance's logits as float32. Raises the error that decoding them would."""
        array = as_logits(logits, self._alphabet)
        _core.check_logits(array)
        return array

    def word_errors(self, references: Iterable[str], hypotheses: Iterable[str]) -> WordErrors:
        """Count word errors, with the references put in the labels' case if those have only one."""
        if isinstance(references, str):
            raise TypeError("expected a reference for each utterance, not one string")
        return word_errors(map(self._alphabet.in_own_case, references), hypotheses)

    def tune(
        self,
        logits_list: Any,
        references: Iterable[str],
        beam_width: int = BEAM_WIDTH,
        beam_prune_logp: float = BEAM_PRUNE_LOGP,
        token_min_logp: float = TOKEN_MIN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = HOTWORD_WEIGHT,
        *,
        threads: int | None = None,
    ) -> Tuning:
        """Set alpha and beta to the values that make the fewest word errors, and return them.

        It decodes the utterances about 60 times, with the settings that are given.
        """
        if self._model is None:
            raise ValueError("there is no language model, so alpha and beta have no effect")
        arrays = as_logits_list(logits_list, self._alphabet)
        truths = references if isinstance(references, str) else list(references)
        if not self.word_errors(truths, [""] * len(arrays)).words:
            raise ValueError("the references have no words to tune on")
        phrases = hotwords if hotwords is None or isinstance(hotwords, str) else list(hotwords)
        pruning = beam_width, beam_prune_logp, token_min_logp, True

        def count_errors(alpha: float, beta: float) -> WordErrors:
            weights = self._weights._replace(alpha=alpha, beta=beta)
            settings = self._settings(*pruning, phrases, hotword_weight, weights=weights)
            texts = self._core.decode(arrays, settings, False, thread_count(threads))
            return self.word_errors(truths, texts)

        found = search_weights(count_errors, (self.alpha, self.beta))
        self.reset_params(found.alpha, found.beta)
        return found


def _unpickle(arguments: tuple[Any, ...], unit: str | None) -> BeamSearchDecoderCTC:
    return BeamSearchDecoderCTC(*arguments, unit=unit)


build_ctcdecoder = BeamSearchDecoderCTC
