"""`Column`: one field of many rows, which is how rows pass from one format into another."""

import binascii
import itertools
import math
from contextlib import suppress
from typing import Any, Union

from hashgram._core import Batch
from hashgram.runtime.lazy import Array, Integers, np

MISSING: Any = object()  # the value of a field that a record lacks


class Lists:
    """Numbers or structures for each row. Row i has `values[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, values: Array, lengths: Array) -> None:
        self.values, self.lengths = values, lengths
        self.offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, chosen: Integers) -> "Lists":
        is_chosen = np.zeros(len(self), bool)
        is_chosen[chosen] = True
        return Lists(self.values[np.repeat(is_chosen, self.lengths)], self.lengths[chosen])

    def tolist(self) -> list[list[Any]]:
        values = self.values.tolist()
        if names := self.values.dtype.names:
            values = [dict(zip(names, each, strict=True)) for each in values]
        return [values[start:end] for start, end in itertools.pairwise(self.offsets.tolist())]


Column = Union[Batch, Array, Lists, list[Any]]  # noqa: UP007  (texts, numbers, or any values)
Columns = dict[str, "Array | Lists"]  # fields to add, each with a value for every chosen row


def take(column: Column, chosen: Integers) -> Column:
    """The values of some rows, which must be in rising order."""
    if len(chosen) == len(column):
        return column
    if isinstance(column, list):
        return [column[row] for row in chosen.tolist()]
    return column.select(chosen) if isinstance(column, Batch) else column.take(chosen)


def as_list(column: Column) -> list[Any]:
    if not isinstance(column, Batch):
        return column if isinstance(column, list) else column.tolist()
    values: list[Any] = column.strings()
    for row in column.nulls().tolist():
        values[row] = None
    return values


def packed(column: Column) -> Column:
    """A list as a batch or an array, if one can hold it."""
    if isinstance(column, list):
        types = set(map(type, column))
        with suppress(ValueError, OverflowError):  # half of a surrogate pair, or a huge integer
            if types - {type(None)} == {str}:
                return Batch(tuple(column))
            if types in ({int}, {float}, {bool}):
                return np.fromiter(column, np.int64 if int in types else types.pop(), len(column))
    return column


def plain_json(value: Any) -> Any:
    """The same value, with bytes in Base64, and null for the numbers that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: plain_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain_json, value))
    if isinstance(value, bytes):
        return binascii.b2a_base64(value, newline=False).decode()
    return None if isinstance(value, float) and not math.isfinite(value) else value
