"""The modules that read and write other toolkits' model files."""

from typing import Any

from hashgram.files.registry import ARPA, Format


def foreign_format(format: Format) -> Any:
    """A module with `read`, `write` and `refusal`. Opening a .hgm file imports neither."""
    from hashgram.formats import arpa, kenlm

    return arpa if format is ARPA else kenlm
