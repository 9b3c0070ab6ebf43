"""Files of token ids: raw, NumPy's, llm.c's, and Megatron's with their index."""

import io
import itertools
import os
import re
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hashgram._core import FormatError
from hashgram.files.reading import is_plain_file
from hashgram.files.storage import at, local_copy
from hashgram.runtime.lazy import Array, Integers, np

NPY_SIGNATURE = b"\x93NUMPY"
LLM_C_HEADER = struct.Struct("<4siI1012x")  # a signature, a version and the number of ids
LLM_C_TYPES = {struct.pack("<i", 20240520): "<u2", struct.pack("<i", 20240801): "<u4"}
INDEX_HEADER = struct.Struct("<9sQBQQ")  # signature, version, type, sequences and documents + 1
INDEX_SIGNATURE = b"MMIDIDX\0\0"
INDEX_TYPES = {1: "u1", 2: "i1", 3: "<i2", 4: "<i4", 5: "<i8", 8: "<u2"}
LONGEST_HEADER = LLM_C_HEADER.size
DOCUMENTS_AT_ONCE = 1 << 16
# What the tools write beside their token files.
SIDE_FILE = r"(?i).*\.(idx|index|metadata|csv|json|pkl|txt|ya?ml|py|log|model)(\.gz)?"


class Ids(NamedTuple):
    """A run of token ids, which is read as `arrays` is consumed."""

    name: str
    dtype: Any
    arrays: Iterator[Array]
    document_ends: Iterator[Integers] | None = None  # in rising order


def without_side_files(paths: Sequence[str]) -> list[str]:
    """If all are such files, they stay."""
    return [path for path in paths if not re.fullmatch(SIDE_FILE, path)] or list(paths)


def index_beside(name: str) -> str | None:
    """The path of the index that Megatron writes beside a .bin file."""
    if name.endswith(".bin") and at(index := name.removesuffix(".bin") + ".idx").find():
        return index
    return None


class _Index:
    """It has each sequence's length, then each one's first byte, then each document's first."""

    def __init__(self, name: str) -> None:
        self._name, self._path = name, local_copy(name)
        with open(self._path, "rb") as file:
            header = file.read(INDEX_HEADER.size).ljust(INDEX_HEADER.size, b"\0")
        signature, version, code, self._sequences, self._starts = INDEX_HEADER.unpack(header)
        if signature != INDEX_SIGNATURE or version != 1 or code not in INDEX_TYPES:
            raise FormatError(f"{name}: this is not an index of token ids in Megatron's mmap form")
        if os.path.getsize(self._path) < self._offset(2) + 8 * self._starts or not self._starts:
            raise FormatError(f"{name}: the index is cut short")
        self.dtype = np.dtype(INDEX_TYPES[code])
        self.size = int(self._ends(np.array([self._sequences]))[0])

    def _offset(self, column: int) -> int:
        return int(INDEX_HEADER.size + (0, 4, 12)[column] * self._sequences)

    def _column(self, column: int) -> Array:
        """It is mapped anew each time, so that its pages do not add up in memory."""
        size = self._starts if column == 2 else self._sequences
        return np.memmap(self._path, "<i8" if column else "<i4", "r", self._offset(column), size)

    def _ends(self, sequences: Integers) -> Integers:
        """The number of ids in so many sequences."""
        if not self._sequences:
            return sequences
        last = np.clip(sequences - 1, 0, self._sequences - 1)
        ends: Integers = self._column(1)[last] // self.dtype.itemsize + self._column(0)[last]
        return np.where(sequences > 0, ends, 0)

    def document_ends(self) -> Iterator[Integers]:
        for first in range(0, self._starts - 1, DOCUMENTS_AT_ONCE):
            bounds = self._ends(np.array(self._column(2)[first : first + DOCUMENTS_AT_ONCE + 1]))
            if (np.diff(bounds) < 0).any() or bounds[-1] > self.size:
                raise FormatError(f"{self._name}: the index is damaged")
            yield bounds[1:]


def _npy_header(start: bytes, name: str) -> tuple[Any, int, int]:
    file, npy = io.BytesIO(start), np.lib.format
    try:
        is_first_version = npy.read_magic(file) == (1, 0)
        read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read(file)
    except ValueError as error:
        raise FormatError(f"{name}: not a whole array of ids ({error})") from None
    require_flat_integers(name, dtype, shape)
    return dtype, file.tell(), shape[0]


def require_flat_integers(name: str, dtype: Any, shape: tuple[int, ...]) -> None:
    if len(shape) != 1 or (dtype.kind not in "iu" and shape[0]):
        raise FormatError(
            f"{name}: expected a flat array of integers, not {dtype} of shape {shape}"
        )


def require_type(name: str, held: Any, given: Any) -> None:
    if given is not None and np.dtype(given) != held:
        raise FormatError(f"{name}: it holds {held}, not {np.dtype(given)}")


def _refuse_wider_ids(name: str, start: bytes) -> None:
    """Ids of 32 bits, when they are read as 16, have a high half of nearly 0 between them."""
    low, high = np.frombuffer(start, "<u2", len(start) // 4 * 2).reshape(-1, 2).T
    if len(np.unique(low)) > 16 and high.max() < 4 and 2 * np.count_nonzero(high) < len(high):
        raise FormatError(f"{name}: most of every second id are 0, so it holds ids of 32 bits")


def _check_size(name: str, dtype: Any, nbytes: int, size: int | None) -> None:
    if size is not None and nbytes != size * dtype.itemsize:
        raise FormatError(
            f"{name}: not a whole array of ids: it should have {size:,}, but has "
            f"{nbytes // dtype.itemsize:,}; it is damaged, or has changed"
        )
    if nbytes % dtype.itemsize:
        raise FormatError(f"{name}: its {nbytes:,} bytes are not a whole number of {dtype} ids")


def _arrays(name: str, chunks: Iterator[bytes], dtype: Any, size: int | None) -> Iterator[Array]:
    rest, nbytes = b"", 0
    for chunk in chunks:
        nbytes += len(chunk)
        chunk = rest + chunk
        if len(ids := np.frombuffer(chunk, dtype, len(chunk) // dtype.itemsize)):
            yield ids
        rest = chunk[ids.nbytes :]
    _check_size(name, dtype, nbytes, size)


def open_ids(name: str, chunks: Iterator[bytes], dtype: Any) -> Ids:
    """`chunks` are the file's bytes. Its header or its index, if it has one, gives the type."""
    start = b""
    while len(start) < LONGEST_HEADER and (chunk := next(chunks, b"")):
        start += chunk
    header, size, ends = 0, None, None
    if index_name := index_beside(name):
        index = _Index(index_name)
        held, size, ends = index.dtype, index.size, index.document_ends()
    elif start.startswith(NPY_SIGNATURE):
        held, header, size = _npy_header(start, name)
    elif start[:4] in LLM_C_TYPES and len(start) >= LLM_C_HEADER.size:
        signature, _, size = LLM_C_HEADER.unpack_from(start)
        held, header = np.dtype(LLM_C_TYPES[signature]), LLM_C_HEADER.size
    elif start.startswith(INDEX_SIGNATURE):
        raise FormatError(f"{name}: this is Megatron's index; name the .bin file beside it")
    elif name.endswith((".npz", ".pt")):
        raise FormatError(f"{name}: expected a .npy file, or raw integers")
    elif dtype is None:
        raise ValueError(f'{name}: name the type of its ids, as in dtype="uint16" (--dtype)')
    elif (held := np.dtype(dtype)).itemsize == 2:
        _refuse_wider_ids(name, start)
    require_type(name, held, dtype)
    if is_plain_file(name):
        _check_size(name, held, nbytes := os.path.getsize(name) - header, size)
        size = nbytes // held.itemsize
    chunks = itertools.chain([start[header:]], chunks)
    return Ids(name, held, _arrays(name, chunks, held, size), ends)
