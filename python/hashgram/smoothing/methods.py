"""Smoothing methods and their parameters. docs/smoothing.md has the formulas."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from hashgram.runtime.checks import real_number, shares

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


@dataclass(frozen=True)
class Smoothing:
    """A way to turn counts into probabilities."""

    name: ClassVar[str]
    normalised: ClassVar[bool] = True
    # Why no ARPA file could score as the model does, if none could.
    no_backoff_form: ClassVar[str | None] = None

    def _core_name(self) -> str:
        return self.name

    def _parameters(self, order: int) -> list[float]:
        """What the core's method takes."""
        return [float(value) for value in asdict(self).values()]

    def _resolved(self, parameters: list[float]) -> "Smoothing":
        """The same method, with the parameters that the core put in force."""
        return self

    def _describe(self) -> dict[str, Any]:
        return {"name": self.name, **asdict(self)}


@dataclass(frozen=True)
class MLE(Smoothing):
    """Count ratios. What was never seen has probability 0."""

    name = "mle"
    no_backoff_form = "it gives 0 after an unseen context, where an ARPA reader backs off"

    def _core_name(self) -> str:
        return "add-k"

    def _parameters(self, order: int) -> list[float]:
        return [0.0]


@dataclass(frozen=True)
class AddK(Smoothing):
    """Adds `k` to every count."""

    name = "add-k"
    no_backoff_form = "it gives unseen words equal shares, where an ARPA reader backs off"
    k: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", real_number("k", self.k, 0, 1e100))


@dataclass(frozen=True)
class Laplace(Smoothing):
    """Adds 1 to every count."""

    name = "laplace"
    no_backoff_form = AddK.no_backoff_form

    def _core_name(self) -> str:
        return "add-k"

    def _parameters(self, order: int) -> list[float]:
        return [1.0]


@dataclass(frozen=True)
class StupidBackoff(Smoothing):
    """Count ratios, times `alpha` for each word of context given up. Scores do not sum to 1."""

    name = "stupid-backoff"
    normalised = False
    no_backoff_form = "it charges for backing off from an unseen context, which ARPA cannot express"
    alpha: float = 0.4

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", real_number("alpha", self.alpha, 0, 1, above=True))


@dataclass(frozen=True)
class Katz(Smoothing):
    """Good-Turing discounts on counts up to 5, with backoff."""

    name = "katz"


@dataclass(frozen=True)
class Interpolation(Smoothing):
    """A weighted sum of every order's count ratio.

    `weights` start with the unigrams'; with one more than the order, they start with that of the
    uniform distribution. Without them, they are learned.
    """

    name = "interpolation"
    weights: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.weights is not None:
            object.__setattr__(self, "weights", shares("interpolation weights", self.weights))

    def _parameters(self, order: int) -> list[float]:
        weights = self.weights or [1 / (order + 1)] * (order + 1)
        if len(weights) not in (order, order + 1):
            raise ValueError(
                f"order {order} needs {order} interpolation weights, or {order + 1} with one for "
                f"the uniform distribution, not {len(weights)}"
            )
        return [0.0] * (order + 1 - len(weights)) + list(weights)


@dataclass(frozen=True)
class WittenBell(Smoothing):
    """Reserves a share for the lower order for each distinct word seen after a context."""

    name = "witten-bell"


@dataclass(frozen=True)
class AbsoluteDiscounting(Smoothing):
    """Takes `d` from every count, and gives it to the lower order."""

    name = "absolute-discounting"
    d: float = 0.75

    def __post_init__(self) -> None:
        object.__setattr__(self, "d", real_number("d", self.d, 0, 1))


def _discount_triple(discounts: Any) -> tuple[float, ...]:
    if not hasattr(discounts, "__len__") or len(discounts) != 3:
        raise ValueError(f"discounts come in threes, for counts of 1, 2 and more: {discounts!r}")
    return tuple(
        real_number(f"the discount for a count of {count}", discount, 0, count)
        for count, discount in enumerate(discounts, 1)
    )


@dataclass(frozen=True)
class KneserNey(Smoothing):
    """Interpolated modified Kneser-Ney.

    `discounts` are those for counts of 1, 2 and more: three for all orders, or three for each,
    unigrams first. Without them they follow from the counts, and an order whose counts are too
    few uses `fallback`.
    """

    name = "kneser-ney"
    discounts: Sequence[float] | Sequence[Sequence[float]] | None = None
    fallback: Sequence[float] = FALLBACK_DISCOUNTS

    def __post_init__(self) -> None:
        object.__setattr__(self, "fallback", _discount_triple(self.fallback))
        if self.discounts is None:
            return
        nested = hasattr(self.discounts, "__len__") and any(
            hasattr(item, "__len__") for item in self.discounts
        )
        checked = (
            tuple(map(_discount_triple, self.discounts))
            if nested
            else _discount_triple(self.discounts)
        )
        object.__setattr__(self, "discounts", checked)

    def _parameters(self, order: int) -> list[float]:
        triples: Any = self.discounts or []
        if triples and not isinstance(triples[0], tuple):
            triples = [triples] * order
        if triples and len(triples) != order:
            raise ValueError(f"order {order} needs {order} sets of discounts, not {len(triples)}")
        return [*self.fallback, *(discount for triple in triples for discount in triple)]

    def _resolved(self, parameters: list[float]) -> Smoothing:
        triples = [parameters[i : i + 3] for i in range(0, len(parameters), 3)]
        return KneserNey(triples, self.fallback)


METHODS: dict[str, type[Smoothing]] = {
    method.name: method
    for method in (
        MLE,
        Laplace,
        AddK,
        StupidBackoff,
        Katz,
        Interpolation,
        WittenBell,
        AbsoluteDiscounting,
        KneserNey,
    )
}


def as_smoothing(smoothing: str | Smoothing) -> Smoothing:
    if isinstance(smoothing, Smoothing):
        return smoothing
    if not isinstance(smoothing, str):
        raise TypeError(f"smoothing must be a name or an object like AddK(0.1), not {smoothing!r}")
    if smoothing not in METHODS:
        raise ValueError(f"unknown smoothing method {smoothing!r}; use one of {', '.join(METHODS)}")
    return METHODS[smoothing]()


def restore_smoothing(description: dict[str, Any]) -> Smoothing:
    parameters = dict(description)
    return METHODS[parameters.pop("name")](**parameters)
