"""Work that is put off until it is needed.

Importing numpy takes longer than loading a model and scoring a sentence, so the modules on that
path use the `np` of this module, which imports numpy at its first use.
"""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

__all__ = ["Array", "Floats", "Integers", "LazyModule", "cached_property", "np"]

Value = TypeVar("Value")


class LazyModule:
    """Stands for a module, and imports it when one of its names is first used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        setattr(self, attribute, value := getattr(importlib.import_module(self._name), attribute))
        return value


if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Array = NDArray[Any]
    Floats = NDArray[np.float64]
    Integers = NDArray[np.int64]
else:
    np = LazyModule("numpy")
    Array = Floats = Integers = Any


class cached_property(Generic[Value]):
    """Like functools.cached_property, but without the lock that it has before Python 3.12.

    A child that is forked while another thread holds that lock would wait for it forever.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: object = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value: Value = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value
