"""The .hgm file: a header, sections of bytes and JSON metadata. See docs/file-format.md."""

import json
import os
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xxhash

from hashgram import _core
from hashgram._core import FormatError
from hashgram.runtime import system
from hashgram.runtime.files import PathLike, replacing

MAGIC = b"\x89HGM\r\n\x1a\n"
VERSION = 1
ALIGNMENT = 64
CHUNK_BYTES = 8 << 20

# Magic, version, file size, where the metadata starts, its checksum, and the content id.
HEADER = struct.Struct("<8sI4xQQQ8x16s")


@dataclass(frozen=True)
class Stored:
    """An object as a file holds it."""

    metadata: dict[str, Any]
    sections: Mapping[str, memoryview] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        sections = {name: bytes(content) for name, content in self.sections.items()}
        return _aligned_copy, (self.metadata, sections)

    def content_id(self) -> str:
        digest = xxhash.xxh3_128()
        _lay_out(self, HEADER.size, {}, lambda offset, content: digest.update(content))
        return digest.hexdigest()


def _aligned_copy(metadata: dict[str, Any], sections: dict[str, bytes]) -> Stored:
    return Stored(
        metadata, {name: memoryview(_core.Pages(data)) for name, data in sections.items()}
    )


def _lay_out(
    stored: Stored, offset: int, placed: dict[str, list[int]], put: Callable[[int, Any], object]
) -> bytes:
    """Pass all that follows `offset` to `put`, in order. Returns the metadata, which comes last."""
    for name, content in stored.sections.items():
        put(offset, padding := bytes(-offset % ALIGNMENT))
        offset += len(padding)
        placed[name] = [offset, len(content)]
        for start in range(0, len(content), CHUNK_BYTES):
            put(offset + start, content[start : start + CHUNK_BYTES])
        offset += len(content)
    metadata = json.dumps({**stored.metadata, "sections": placed}, sort_keys=True).encode()
    put(offset, metadata)
    return metadata


def _digest(path: PathLike) -> "xxhash.xxh3_128":
    """The hash of all after the header. Read, not mapped, so as to stay out of resident memory."""
    digest = xxhash.xxh3_128()
    buffer = memoryview(bytearray(256 << 10))
    with open(path, "rb", buffering=0) as file:
        file.seek(HEADER.size)
        while size := file.readinto(buffer):
            digest.update(buffer[:size])
    return digest


def _header(size: int, metadata: bytes, content_id: bytes) -> bytes:
    checksum = xxhash.xxh3_64_intdigest(metadata + content_id)
    return HEADER.pack(MAGIC, VERSION, size, size - len(metadata), checksum, content_id)


def complete(draft: Path, stored: Stored, table_bytes: int = 0) -> None:
    """Write `stored` into a file, after the table of `table_bytes` that it may already hold."""
    digest = _digest(draft)
    sink = _core.FileSink(os.fsencode(draft), 0)
    size = 0

    def put(offset: int, content: Any) -> None:
        nonlocal size
        sink.write(offset, content)
        digest.update(content)
        size = offset + len(content)

    placed = {"table": [HEADER.size, table_bytes]} if table_bytes else {}
    metadata = _lay_out(stored, HEADER.size + table_bytes, placed, put)
    sink.write(0, _header(size, metadata, digest.digest()))
    sink.flush()


def write(path: PathLike, stored: Stored) -> None:
    with replacing(path) as draft:
        complete(draft, stored)


def is_hgm(path: PathLike) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def map_file(path: PathLike) -> memoryview:
    with open(path, "rb") as file:
        return system.map_file(file)


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Name the file in errors about its content."""
    try:
        yield
    except FormatError as error:
        separator = ", " if str(error).startswith("line ") else ": "
        raise FormatError(f"{path}{separator}{error}") from None


def parse(content: memoryview) -> tuple[Stored, str]:
    """Check a file's header and metadata. Returns what it holds, with its content id."""
    if len(content) < HEADER.size:
        raise FormatError("the file is truncated: it ends inside its header")
    _, version, size, start, _, content_id = HEADER.unpack_from(content)
    if version > VERSION:
        raise FormatError(f"format version {version} is newer than this hashgram; upgrade it")
    if size != len(content):
        cause = "truncated" if size > len(content) else "damaged"
        raise FormatError(f"the file is {cause}: it has {len(content):,} bytes, not {size:,}")
    text = bytes(content[start:]) if size - start < CHUNK_BYTES else b""
    if content[: HEADER.size] != _header(size, text, content_id):
        raise FormatError("the file is damaged: its header or metadata fail their checksum")
    try:
        metadata = json.loads(text)
        sections = {
            name: content[offset : offset + length]
            for name, (offset, length) in metadata.pop("sections").items()
        }
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise FormatError("the file's metadata is damaged") from None
    return Stored(metadata, sections), content_id.hex()


def check_content(content: memoryview) -> None:
    """Check every byte of a parsed file against its content id."""
    digest = xxhash.xxh3_128()
    for start in range(HEADER.size, len(content), CHUNK_BYTES):
        digest.update(content[start : start + CHUNK_BYTES])
    if digest.digest() != HEADER.unpack_from(content)[-1]:
        raise FormatError("the file is damaged: its content fails its checksum")
