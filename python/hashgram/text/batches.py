"""Whatever holds sentences, as a batch that the core can read."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hashgram._core import Batch

Sentence = str | Sequence[str] | Sequence[int] | np.ndarray[Any, Any]
Sentences = Iterable[Sentence | None]


def _is_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series | pandas.Index)


def is_column(value: object) -> bool:
    """Whether `value` is all in memory, and better taken whole than item by item."""
    arrow = hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")
    return arrow or isinstance(value, np.ndarray | Batch) or _is_pandas(value)


def as_batch(sentences: Any) -> Batch:
    if isinstance(sentences, list | tuple):
        return Batch(tuple(sentences))
    if isinstance(sentences, Batch):
        return sentences
    if isinstance(sentences, str | bytes | os.PathLike):
        raise TypeError(
            f"expected many sentences, not one {type(sentences).__name__}: "
            "put it in a list, or for a file use evaluate()"
        )
    if isinstance(sentences, Mapping) or hasattr(sentences, "columns"):
        raise TypeError(
            f'expected one column, not a {type(sentences).__name__}: pass table["text"]'
        )
    if _is_pandas(sentences):
        if getattr(sentences.dtype, "storage", None) != "pyarrow":
            return as_batch(sentences.to_numpy(dtype=object, na_value=None))
        sentences = sentences.array.__arrow_array__()
    if isinstance(sentences, np.ndarray):
        return Batch(tuple(sentences.tolist()))
    if is_column(sentences):
        return Batch.from_arrow(sentences)
    return Batch(tuple(sentences))


def one_sentence(sentence: Sentence) -> Batch:
    if sentence is None or isinstance(sentence, float):
        raise TypeError(f"a sentence is a str or a list of words, not {sentence!r}")
    return Batch((sentence,))


def words_of(batch: Batch) -> list[list[str]]:
    return [[word.decode() for word in text.encode().split()] for text in batch.strings()]
