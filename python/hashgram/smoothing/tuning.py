"""`HeldOut`: the counts of held-out tokens, on which a method can try its parameters."""

from hashgram import _core
from hashgram.runtime.lazy import Floats, np
from hashgram.smoothing.search import fit_weights, maximise

LEAST_DISCOUNT = 0.01


class HeldOut:
    """A text with no unknown words would drive the probability of <unk> to nothing.

    Good-Turing predicts an unknown-word rate r. If the text's rate is below r/4, pseudo-counts of
    <unk> raise it to r/2.
    """

    def __init__(self, builder: _core.Builder, weights: Floats, left_out: bool) -> None:
        """With `left_out`, the tokens are the corpus's own, and each is taken out of its counts."""
        self._tokens = _core.HeldOut(builder, len(weights), left_out)
        self._statistics = builder.statistics()
        self.order = len(self._statistics.counts_of_counts)
        least = max(builder.singleton_share / 2, 0.5 / weights.sum())
        observed = weights[self._tokens.counts(1) == 0].sum() / weights.sum()
        # Pseudo-counts are a second copy of the tokens, each with an unseen word in its place.
        self._copies = (False,) if observed >= least / 2 else (False, True)
        self._counts = np.concatenate([weights, weights * (least - observed)][: len(self._copies)])

    def _probabilities(self, method: str, parameters: list[float]) -> Floats:
        arguments = method, parameters, self._statistics
        return np.concatenate(
            [self._tokens.probabilities(*arguments, each) for each in self._copies]
        )

    def log_likelihood(self, method: str, parameters: list[float]) -> float:
        return float(self._counts @ np.log(self._probabilities(method, parameters)))

    def best_interpolation_weights(self) -> list[float]:
        """The weight of the uniform distribution, and then that of each order."""
        tokens = len(self._counts) // len(self._copies)
        ratios = np.zeros((self.order + 1, len(self._copies), tokens))
        usable = np.ones_like(ratios)
        ratios[0] = 1 / self._statistics.predictable_words
        for order in range(1, self.order + 1):
            totals = self._tokens.totals(order)
            ratios[order, 0] = self._tokens.counts(order) / np.maximum(totals, 1)
            usable[order] = totals > 0
        shape = self.order + 1, len(self._counts)
        weights = fit_weights(ratios.reshape(shape), self._counts, usable.reshape(shape))
        return list(weights.tolist())

    def best_discounts(self, method: str, parameters: list[float]) -> list[float]:
        """Three discounts for each order, for a method that takes them after three fallbacks.

        They are tuned one at a time. Probabilities are linear in each, so two trials suffice.
        """
        start = self._statistics.parameters(method, parameters)
        discounts = np.array(start)

        def trial(index: int, discount: float) -> Floats:
            discounts[index] = discount
            return self._probabilities(method, [*parameters[:3], *discounts.tolist()])

        def tune_one(index: int, current: Floats) -> Floats:
            before, most = discounts[index], index % 3 + 1
            other = LEAST_DISCOUNT if before > most / 2 else most
            slope = (trial(index, other) - current) / (other - before)
            moved = slope != 0
            base, rise, weights = current[moved], slope[moved], self._counts[moved]

            def gain(discount: float) -> float:
                # A little pull towards the corpus's own estimate keeps a tiny text from extremes.
                pull = 5 * (discount - start[index]) ** 2
                return float(weights @ np.log(base + (discount - before) * rise) - pull)

            discounts[index] = maximise(gain, LEAST_DISCOUNT, most, 14) if moved.any() else before
            return np.asarray(current + (discounts[index] - before) * slope)

        current = trial(0, discounts[0])
        for _ in range(3):
            for index in reversed(range(len(discounts))):
                current = tune_one(index, current)
        return list(discounts.tolist())
