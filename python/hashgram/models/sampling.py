"""Choosing words from a distribution."""

from typing import TYPE_CHECKING

from hashgram import _core
from hashgram.runtime.checks import real_number, whole_number
from hashgram.runtime.lazy import Array, Floats, Integers, np

if TYPE_CHECKING:
    from hashgram.models.rows import Rows


def best_first(probabilities: Floats, k: int) -> Integers:
    """The ids of the `k` highest probabilities above 0. Ties go to the lowest id."""
    k = min(k, len(probabilities))
    least = np.partition(probabilities, -k)[-k] if k else np.inf
    ids = np.flatnonzero((probabilities >= least) & (probabilities > 0))
    return ids[np.argsort(-probabilities[ids], kind="stable")[:k]]


class Sampler:
    def __init__(
        self, temperature: float, top_k: int | None, top_p: float | None, seed: int | None
    ) -> None:
        self._temperature = real_number("temperature", temperature, 0)
        self._top_k = None if top_k is None else min(whole_number("top_k", top_k, 1), 1 << 32)
        self._top_p = None if top_p is None else real_number("top_p", top_p, 0, 1, above=True)
        self._random = np.random.default_rng(
            None if seed is None else whole_number("seed", seed, 0)
        )

    def _draw(self, row: Array) -> int | None:
        """An id, or None if no word has any probability."""
        return _core.draw(row, self._temperature, self._top_k, self._top_p, self._random.random())

    def continuation(self, rows: "Rows", context: list[int], end: int, most: int) -> list[int]:
        """Draw up to `most` word ids after a context, and stop before the id `end`."""
        ids, row = list(context), np.empty((1, rows.width), np.float32)
        for _ in range(most):
            rows.write([ids], row, 1)
            if (id := self._draw(row)) is None or id == end:
                break
            ids.append(id)
        return ids[len(context) :]
