"""Pictures, by matplotlib. Each function returns its figure, and saves it if it is given a path."""

from hashgram.plots.comparison import Point, draw_against_speed, draw_comparison
from hashgram.plots.jobs import draw_learning_curve, draw_perplexities

__all__ = [
    "Point",
    "draw_against_speed",
    "draw_comparison",
    "draw_learning_curve",
    "draw_perplexities",
]
