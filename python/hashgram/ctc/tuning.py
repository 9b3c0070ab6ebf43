"""The search for the weights that make the fewest word errors."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from hashgram.ctc.error_rate import WordErrors

GRID = list(itertools.product([0.0, 0.25, 0.5, 1.0, 1.5], [-1.5, 0.0, 1.5, 3.0, 4.5]))
STEPS = [(0.2, 1.0), (0.1, 0.5), (0.05, 0.25)]


class Tuning(NamedTuple):
    alpha: float
    beta: float
    word_error_rate: float
    previous_word_error_rate: float  # with the weights that the decoder had before


def search_weights(
    count_errors: Callable[[float, float], WordErrors], start: tuple[float, float]
) -> Tuning:
    """Try a coarse grid, and then walk downhill in ever smaller steps, perhaps beyond the grid."""
    errors = functools.cache(count_errors)

    def cost(point: tuple[float, float]) -> tuple[int, float]:
        # The count is flat in places. Of equal points, the nearest to the start is the safest.
        return errors(*point).errors, math.hypot(5 * (point[0] - start[0]), point[1] - start[1])

    best = min([start, *GRID], key=cost)
    for alpha_step, beta_step in STEPS:
        centre = None
        while best != centre:
            alpha, beta = centre = best
            around = [
                (max(0.0, round(alpha + i * alpha_step, 6)), round(beta + j * beta_step, 6))
                for i, j in itertools.product((-1, 0, 1), repeat=2)
            ]
            best = min([centre, *around], key=cost)
    return Tuning(*best, errors(*best).rate, errors(*start).rate)
