"""A beam search for CTC models, with pyctcdecode's interface. See docs/decoding.md."""

from hashgram.ctc.decoder import BeamSearchDecoderCTC, build_ctcdecoder
from hashgram.ctc.error_rate import WordErrors, word_errors
from hashgram.ctc.results import OutputBeam, StatelessBeam
from hashgram.ctc.stream import Stream
from hashgram.ctc.tuning import Tuning

__all__ = [
    "BeamSearchDecoderCTC",
    "OutputBeam",
    "StatelessBeam",
    "Stream",
    "Tuning",
    "WordErrors",
    "build_ctcdecoder",
    "word_errors",
]
