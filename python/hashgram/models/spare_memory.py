"""Large results whose memory is used again once the caller has dropped them.

The system zeroes new pages, and that takes as long as writing the rows themselves.
"""

import contextlib

import numpy as np

from hashgram.runtime.lazy import Array

LEAST_BYTES = 4 << 20  # the allocator itself reuses smaller blocks
MOST_BYTES = 128 << 20


class _Loan:
    """The base of a result and of all its views. When the last of them goes, the block is spare."""

    def __init__(self, block: Array, spares: list[Array]) -> None:
        self.__array_interface__ = block.__array_interface__
        self._block, self._spares = block, spares

    def __del__(self) -> None:
        self._spares[:] = [self._block]


class SpareMemory:
    """It keeps at most one block. Threads may share it."""

    def __init__(self) -> None:
        self._spares: list[Array] = []

    def empty(self, rows: int, columns: int) -> Array:
        """An uninitialised array of float32."""
        if not LEAST_BYTES <= 4 * rows * columns <= MOST_BYTES:
            return np.empty((rows, columns), np.float32)
        block = None
        with contextlib.suppress(IndexError):
            block = self._spares.pop()
        if block is None or block.shape != (rows, columns):
            block = np.empty((rows, columns), np.float32)
        return np.asarray(_Loan(block, self._spares))
