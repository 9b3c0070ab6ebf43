"""Whole distributions over the next token, by a tokenizer's ids."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hashgram import _core
from hashgram.models.interface import ModelInterface
from hashgram.models.pieces import NEMO_OFFSET, ids_of_pieces
from hashgram.models.rows import NO_WORD, DistributionRows
from hashgram.models.spare_memory import SpareMemory
from hashgram.runtime.checks import whole_number
from hashgram.runtime.lazy import Array
from hashgram.text.batches import is_instance_of
from hashgram.text.markers import END, START, UNKNOWN
from hashgram.text.tokenizers import Tokenizer

MOST_COLUMNS = 1 << 26
PIECE_MARKS = ("▁", "Ġ", "##")  # two for a word's start, and one for its continuation
SEQUENCES = (list, tuple, range)


def _token_names(tokenizer: Tokenizer, size: int | None) -> Sequence[str]:
    """The name of each id below `size`, and of any more that the tokenizer has."""
    if size is None and not tokenizer.data:
        raise ValueError("the model stores no subword tokenizer, so give the number of ids as size")
    pieces = tokenizer.splitter.pieces
    if not tokenizer.has_ids:
        return list(map(str, range(size or len(pieces))))
    return [*pieces, *[UNKNOWN] * ((size or 0) - len(pieces))]


def _are_whole_words(known: Sequence[str], strangers: int, pieces: Sequence[str]) -> bool:
    """Whether a model's words are not a tokenizer's, although those that are `known` look so.

    Short words are often pieces too. But a model of pieces has the marked ones as well.
    """
    marked = sum(word.startswith(PIECE_MARKS) for word in known)
    if strangers > 10 * marked and 50 * strangers > len(known):
        return True
    starters = {piece[1:] for piece in pieces if piece.startswith(PIECE_MARKS[:2])}
    whole = sum(len(word) > 1 and word.isalpha() and word in starters for word in known)
    return not marked and 2 * whole > len(known)


def _refuse_words_without_ids(model: ModelInterface, names: Sequence[str], ids: Array) -> None:
    """`ids` has the model's word for each token id."""
    words, columns = model._words, np.flatnonzero(ids).tolist()
    lacks_id = np.arange(words.size) < words.size - words.unseen
    lacks_id[[0, words.find(START), words.find(END)]] = lacks_id[ids] = False
    strangers = np.flatnonzero(lacks_id)
    try:
        examples = [words.spell(id) for id in strangers[:100].tolist()]
    except _core.FormatError:  # a KenLM file need not hold its words
        examples = ["?"] * len(strangers[:1])
    advice = "train it on ids or with a subword tokenizer, or use distribution()"

    by_name = all(words.find(names[column]) == ids[column] for column in columns)
    if by_name and model.tokenizer.has_ids:
        known = [names[column] for column in columns]
        if (known or examples) and _are_whole_words(known, len(strangers), names):
            raise ValueError(
                f"the model's words, such as {[*examples, *known][0]!r}, are whole words, "
                f"and not the pieces of its tokenizer; {advice}"
            )
        return
    if not by_name and model.tokenizer.kind == "characters":
        raise ValueError(f"the model's words are characters, and not token ids; {advice}")
    others = [word for word in examples if not word.isdecimal()]
    if others and 2 * len(strangers) > len(columns):
        raise ValueError(f"the model's words, such as {others[0]!r}, are not token ids; {advice}")
    numbers = [int(word) for word in examples if word.isdecimal() and word.isascii()]
    numbers += [ord(word) - NEMO_OFFSET for word in others if len(word) == 1 and not by_name]
    if max(numbers, default=0) >= len(ids):
        raise _too_few(len(ids), max(numbers))


def _too_few(size: int, id: int) -> ValueError:
    return ValueError(f"size is {size:,}, but the model knows the token with id {id:,}")


class Columns:
    """Which of a model's words each token id is, for one `size` and `eos_id`."""

    def __init__(self, model: ModelInterface, size: int | None, eos_id: int | None) -> None:
        names = _token_names(model.tokenizer, size)
        words = np.array(ids_of_pieces(model._words, names), np.uint32)
        _refuse_words_without_ids(model, names, words)
        self.size = size or len(names)
        if words[self.size :].any():
            raise _too_few(self.size, np.flatnonzero(words)[-1])
        names, words = names[: self.size], words[: self.size]
        starts, ends = ([i for i, name in enumerate(names) if name == m] for m in (START, END))
        if eos_id is None and ends:
            eos_id = ends[0]
        if eos_id is not None:
            eos_id = whole_number("eos_id", eos_id, 0, self.size - 1)
        words[starts + ends] = 0

        self._words: list[int] = words.tolist()
        # Only the ids that the model can see are read, however long a context is.
        order = model._traits.order
        self._tail = slice(None if order is None else -max(1, order - 1), None)
        # These ids begin a new sentence, unless the model has learned them as words.
        self._separators = {*starts, *ends}
        if eos_id is not None and not words[eos_id] and model._words.closes_sentences:
            self._separators.add(eos_id)
        words[starts + ends] = NO_WORD
        self._memory = SpareMemory()
        self._rows = DistributionRows(model, words, eos_id, index=True)

    def _context(self, context: Any, index: int) -> list[int]:
        if getattr(context, "ndim", None) == 1:
            context = context[self._tail].tolist()
        if not isinstance(context, SEQUENCES):
            raise TypeError(
                f"each context must be a list of ids, but "
                f"context {index} is {type(context).__name__}; "
                "put a single context in a list"
            )
        words = []
        for id in context[self._tail]:
            if type(id) is not int and (
                isinstance(id, bool) or not isinstance(id, numbers.Integral)
            ):
                raise TypeError(f"context {index} holds {id!r}, which is not a token id")
            if not 0 <= (id := int(id)) < self.size:
                raise ValueError(
                    f"context {index} holds the id {id}, but ids are from 0 to {self.size - 1}"
                )
            words.append(self._words[id])
            if id in self._separators:
                words.clear()
        return words

    def _output(self, out: Any, count: int) -> Array:
        if out is None:
            return self._memory.empty(count, self.size)
        array = out.numpy() if is_instance_of(out, "torch", "Tensor") else out
        if not isinstance(array, np.ndarray) or array.dtype != np.float32:
            raise TypeError("out must be an array of float32")
        if array.shape != (count, self.size):
            raise ValueError(f"out must have the shape {(count, self.size)}, not {array.shape}")
        if not (array.flags.c_contiguous and array.flags.writeable and array.flags.aligned):
            raise ValueError("out must be writable and contiguous, row by row")
        return array

    def logprobs(
        self, model: ModelInterface, contexts: Iterable[Any], out: Any, threads: int
    ) -> Array:
        if getattr(contexts, "ndim", None) == 2:  # one transfer, if it is on a GPU
            table: Any = contexts
            contexts = table[:, self._tail].tolist()
        words = [self._context(context, index) for index, context in enumerate(contexts)]
        array = self._output(out, len(words))
        self._rows.write(model, words, array, threads)
        return array if out is None else out


def columns_of(model: ModelInterface, size: int | None, eos_id: int | None) -> Columns:
    size = None if size is None else whole_number("size", size, 1, MOST_COLUMNS)
    eos_id = None if eos_id is None else whole_number("eos_id", eos_id, 0)
    if (columns := model._kept_rows.get((size, eos_id))) is None:
        if len(model._kept_rows) > 2:
            model._kept_rows.clear()
        columns = model._kept_rows[size, eos_id] = Columns(model, size, eos_id)
    return columns
