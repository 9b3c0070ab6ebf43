"""Choosing words from a distribution."""

from hashgram.runtime.checks import real_number, whole_number
from hashgram.runtime.lazy import Floats, Integers, np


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
        self._top_k = None if top_k is None else whole_number("top_k", top_k, 1)
        self._top_p = None if top_p is None else real_number("top_p", top_p, 0, 1, above=True)
        self._random = np.random.default_rng(
            None if seed is None else whole_number("seed", seed, 0)
        )

    def draw(self, probabilities: Floats) -> int | None:
        """An id, or None if no word has any probability."""
        highest = probabilities.max()
        if not 0 < highest < np.inf:
            return None
        if self._temperature == 0:
            return int(probabilities.argmax())
        ids = None
        if self._top_k is not None or self._top_p is not None:
            ids = best_first(probabilities, self._top_k or len(probabilities))
            probabilities = probabilities[ids]
        if self._temperature != 1:
            probabilities = (probabilities / highest) ** (1 / self._temperature)
        running = np.cumsum(probabilities)
        if self._top_p is not None:
            running = running[: np.searchsorted(running, self._top_p * running[-1]) + 1]
        drawn = int(np.searchsorted(running, self._random.random() * running[-1], side="right"))
        return drawn if ids is None else int(ids[drawn])
