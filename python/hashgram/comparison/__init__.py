"""Models side by side on one text."""

from hashgram.comparison.api import EVERY_METHOD, NamedModel, compare, estimate_all
from hashgram.comparison.results import Comparison, Entry

__all__ = ["EVERY_METHOD", "Comparison", "Entry", "NamedModel", "compare", "estimate_all"]
