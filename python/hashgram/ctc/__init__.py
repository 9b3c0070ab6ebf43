"""A beam search for CTC models, with pyctcdecode's interface. See docs/decoding.md."""

from hashgram.ctc.decoder import BeamSearchDecoderCTC, build_ctcdecoder
from hashgram.ctc.error_rate import CharacterErrors, WordErrors, character_errors, word_errors
from hashgram.ctc.results import OutputBeam, StatelessBeam, Word
from hashgram.ctc.stream import Stream
from hashgram.ctc.tuning import Tuning

__all__ = [
    "BeamSearchDecoderCTC",
    "CharacterErrors",
    "OutputBeam",
    "StatelessBeam",
    "Stream",
    "Tuning",
    "Word",
    "WordErrors",
    "build_ctcdecoder",
    "character_errors",
    "word_errors",
]
