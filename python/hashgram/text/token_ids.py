"""`Tokens`: a flat run of token ids, as a corpus or a batch."""

import os
import warnings
from collections.abc import Iterator
from typing import Any

from hashgram import _core
from hashgram._core import Batch, FormatError
from hashgram.files.compression import compression_named_by
from hashgram.runtime.checks import whole_number
from hashgram.runtime.lazy import Array, np
from hashgram.text.lines import MAX_LINE_BYTES, LongLineError

BLOCK_IDS = 1 << 18
LARGEST_ID = (1 << 32) - 1
ID_BYTES = 4
LONGEST_SENTENCE = MAX_LINE_BYTES // ID_BYTES
NPY_SIGNATURE = b"\x93NUMPY"


class Tokens:
    """Token ids in a file, an array or a tensor. Use it as a corpus, or as a batch of sentences.

    Args:
        source: A flat file of integers such as "train.bin", a .npy file, an array or a tensor.
        dtype: The type of the integers in a flat file, such as "uint16".
        separator: The id that lies between sentences. It is not a token itself.

    Two separators in a row have an empty sentence between them. Without a separator, the ids are
    one sentence.
    """

    def __init__(self, source: Any, dtype: Any = None, separator: int | None = None) -> None:
        self.path = os.path.abspath(source) if isinstance(source, str | os.PathLike) else None
        self.name = os.fspath(source) if self.path else "the token ids"
        self.separator = (
            None if separator is None else whole_number("separator", separator, -(1 << 63))
        )
        self._dtype = None if dtype is None else np.dtype(dtype)
        if self.path is None:
            self._array = np.asarray(source.detach().cpu() if hasattr(source, "cpu") else source)
        ids = self._open()
        if ids.ndim != 1 or (ids.dtype.kind not in "iu" and ids.size):
            raise FormatError(
                f"{self.name}: expected a flat array of integers, "
                f"not {ids.dtype} of shape {ids.shape}"
            )
        if self._dtype is not None and self._dtype != ids.dtype:
            raise FormatError(f"{self.name}: it holds {ids.dtype}, not {self._dtype}")
        limits = np.iinfo(ids.dtype if ids.size else np.int64)
        if self.separator is not None and not limits.min <= self.separator <= limits.max:
            raise ValueError(f"the separator {separator} does not fit the type {ids.dtype}")
        self.size: int = ids.size

    def __repr__(self) -> str:
        return f"<hashgram.Tokens: {self.size:,} ids>"

    def _open(self) -> Array:
        """A file is mapped anew for each block, so that its pages do not add up in memory."""
        if self.path is None:
            return self._array
        with open(self.path, "rb") as file:
            is_npy = file.read(len(NPY_SIGNATURE)) == NPY_SIGNATURE
        if is_npy:
            try:
                return np.asarray(np.load(self.path, mmap_mode="r"))
            except ValueError as error:
                raise FormatError(f"{self.name}: not a whole array of ids ({error})") from None
        if compression_named_by(self.path) or self.path.endswith((".npy", ".npz", ".pt")):
            raise FormatError(f"{self.name}: expected a .npy file, or uncompressed raw integers")
        if self._dtype is None:
            raise ValueError(f'{self.name}: name the type of its ids, as in dtype="uint16"')
        if (size := os.path.getsize(self.path)) % self._dtype.itemsize:
            raise FormatError(
                f"{self.name}: its {size:,} bytes are not a whole number of {self._dtype} ids"
            )
        return np.memmap(self.path, self._dtype, "r") if size else np.zeros(0, self._dtype)

    def _batch(self, ids: Array, first: int) -> Batch:
        """`ids` are whole sentences, from position `first` on."""
        is_cut = np.zeros(len(ids), bool) if self.separator is None else ids == self.separator
        kept, cuts = ids[~is_cut], np.flatnonzero(is_cut)
        if kept.size and (int(kept.min()) < 0 or int(kept.max()) > LARGEST_ID):
            at = np.flatnonzero(~is_cut & (ids != ids.astype(np.uint32)))[0]
            raise FormatError(f"{self.name}, position {first + at}: {ids[at]} is not a token id")
        if self.separator is not None and first == 0 and not len(cuts):
            warnings.warn(
                f"{self.name}: the separator {self.separator} never occurs, so this is one "
                "sentence; check the separator and the type",
                stacklevel=2,
            )
        starts = np.array([] if first == 0 and is_cut[0] else [0], np.int64)
        end = np.array([] if is_cut[-1] else [len(kept)], np.int64)
        return _core.batch_of_ids(kept, np.concatenate([starts, cuts - np.arange(len(cuts)), end]))

    def _block_end(self, first: int, least: int) -> int:
        """Where a block ends: just after the first separator that gives it `least` ids."""
        stop = min(self.size, first + least + LONGEST_SENTENCE)
        for start in range(first + least, 0 if self.separator is None else stop, BLOCK_IDS):
            ids = self._open()[start : start + BLOCK_IDS]
            for part in (ids[: 1 << 12], ids):
                if len(found := np.flatnonzero(part == self.separator)):
                    return start + int(found[0]) + 1
        if stop < self.size:
            raise FormatError(
                f"{self.name}, position {first}: a sentence has over {LONGEST_SENTENCE:,} ids; "
                "check the separator and the type"
            )
        return self.size

    def _blocks(self, least: int) -> Iterator[tuple[int, int]]:
        first = 0
        while first < self.size:
            yield first, (first := self._block_end(first, least))

    def batches(
        self, least_ids: int = BLOCK_IDS, line_limit: int = MAX_LINE_BYTES
    ) -> Iterator[Batch]:
        """The sentences, in blocks of at least so many ids. An id is 4 bytes of its line."""
        most = line_limit // ID_BYTES
        for first, end in (blocks := self._blocks(least_ids)):
            if end - first - least_ids > most:
                longest = max([end - first, *(later - start for start, later in blocks)])
                cause = f"{self.name}, position {first}: a sentence has over {most:,} ids"
                raise LongLineError(cause, longest * ID_BYTES)
            yield self._batch(self._open()[first:end], first)

    def batch(self) -> Batch:
        return next(self.batches(self.size), Batch(()))
