"""Checks on arguments."""

import math
import numbers
import operator
from collections.abc import Collection
from typing import Any


class DeviceError(ValueError):
    """A neural model cannot run on the device that was named."""


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = operator.index(value)
    if number < least or (most is not None and number > most):
        span = f"at least {least}" if most is None else f"from {least} to {most}"
        raise ValueError(f"{name} must be {span}, not {number}")
    return number


def real_number(
    name: str, value: Any, least: float, most: float = math.inf, *, above: bool = False
) -> float:
    """Check for a finite number from `least` to `most`. With `above`, `least` is excluded."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not (math.isfinite(number) and least <= number <= most) or (above and number == least):
        lower = f"above {least:g}" if above else f"at least {least:g}"
        upper = f"at most {most:g}" if math.isfinite(most) else "finite"
        raise ValueError(f"{name} must be {lower} and {upper}, not {number:g}")
    return number


def shares(name: str, values: Any) -> tuple[float, ...]:
    """Check that numbers are not negative and sum to about 1, and scale them to sum to 1."""
    checked = [real_number(f"each of the {name}", value, 0) for value in values]
    total = math.fsum(checked)
    if abs(total - 1) > 1e-5:
        raise ValueError(f"the {name} must sum to 1, but sum to {total:g}")
    return tuple(value / total for value in checked)


def one_of(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        known = ", ".join(str(choice) for choice in choices)
        raise ValueError(f"unknown {name} {value!r}; use one of {known}")
