"""Slow, plain versions of what the engine does, to check it against."""

from reference.arpa import ArpaModel
from reference.ngram import Reference

__all__ = ["ArpaModel", "Reference"]
