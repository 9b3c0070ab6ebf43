"""The .hgm file: a header, sections of bytes, and JSON metadata. See docs/file-format.md."""

import json
import os
import struct
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import xxhash

from hashgram import _core
from hashgram._core import FormatError
from hashgram.runtime.drafts import replacing
from hashgram.runtime.files import PathLike, is_ordinary_file
from hashgram.runtime.system import map_file
from hashgram.text.streams import blaming

MAGIC = b"\x89HGM\r\n\x1a\n"
VERSION = 1
ALIGNMENT = 64
CHUNK_BYTES = 8 << 20
LARGEST_VERIFIED_ON_OPENING = 64 << 20  # which takes about ten milliseconds

# Magic, version, file size, where the metadata starts, its checksum, and the content id.
HEADER = struct.Struct("<8sI4xQQQ8x16s")


class MappedFile:
    """An open .hgm file, whose bytes can be checked once against its content id."""

    def __init__(self, path: PathLike) -> None:
        self.name, self.content = path, map_file(path)
        self.is_verified = False

    @property
    def content_id(self) -> str:
        return str(HEADER.unpack_from(self.content)[-1].hex())

    def verify(self) -> None:
        if self.is_verified:
            return
        digest = xxhash.xxh3_128()
        for start in range(HEADER.size, len(self.content), CHUNK_BYTES):
            digest.update(chunk := self.content[start : start + CHUNK_BYTES])
            if len(self.content) > CHUNK_BYTES:  # so that a build can keep to its memory budget
                _core.release_mapped_pages(chunk)
        if digest.hexdigest() != self.content_id:
            raise FormatError(f"{self.name}: the file is damaged: its content fails its checksum")
        self.is_verified = True


class Stored(NamedTuple):
    """An object in the form that a file holds it in."""

    metadata: dict[str, Any]
    sections: Mapping[str, memoryview]
    file: MappedFile | None = None  # the file in which the sections lie, if they lie in one

    def __reduce__(self) -> tuple[Any, ...]:
        sections = {name: bytes(content) for name, content in self.sections.items()}
        return aligned_copy, (self.metadata, sections)

    def content_id(self) -> str:
        digest = xxhash.xxh3_128()
        _lay_out(self, HEADER.size, {}, lambda offset, content: digest.update(content))
        return digest.hexdigest()


def aligned_copy(metadata: dict[str, Any], sections: dict[str, bytes]) -> Stored:
    return Stored(
        metadata, {name: memoryview(_core.Pages(data)) for name, data in sections.items()}
    )


def _lay_out(
    stored: Stored, offset: int, placed: dict[str, list[int]], put: Callable[[int, Any], object]
) -> bytes:
    """Pass the sections and then the metadata to `put`, from `offset` on. Returns the metadata."""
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


def _hash_after_header(path: str) -> "xxhash.xxh3_128":
    """The file is read, not mapped, so that it stays out of the process's resident memory."""
    digest = xxhash.xxh3_128()
    buffer = memoryview(bytearray(256 << 10))
    with open(path, "rb", buffering=0) as file:
        file.seek(HEADER.size)
        while size := file.readinto(buffer):
            digest.update(buffer[:size])
    return digest


def _header(version: int, size: int, metadata: bytes, content_id: bytes) -> bytes:
    checksum = xxhash.xxh3_64_intdigest(metadata + content_id)
    return HEADER.pack(MAGIC, version, size, size - len(metadata), checksum, content_id)


def complete(draft: str, stored: Stored, table_bytes: int = 0) -> None:
    """Write `stored` into a file, after the table of `table_bytes` that the file already holds."""
    digest = _hash_after_header(draft)
    sink = _core.FileSink(os.fsencode(draft), 0)
    size = 0

    def put(offset: int, content: Any) -> None:
        nonlocal size
        sink.write(offset, content)
        digest.update(content)
        size = offset + len(content)

    placed = {"table": [HEADER.size, table_bytes]} if table_bytes else {}
    metadata = _lay_out(stored, HEADER.size + table_bytes, placed, put)
    sink.write(0, _header(VERSION, size, metadata, digest.digest()))
    sink.close()


def write(path: PathLike, stored: Stored) -> None:
    with replacing(path) as draft:
        complete(draft, stored)


def is_hgm(path: PathLike) -> bool:
    if not is_ordinary_file(path):
        return False
    with open(path, "rb") as file:
        start = file.read(len(MAGIC))
    return bool(start) and MAGIC.startswith(start)


def _parse(file: MappedFile) -> Stored:
    content = file.content
    if len(content) < HEADER.size:
        raise FormatError("the file is truncated: it ends inside its header")
    _, version, size, start, _, content_id = HEADER.unpack_from(content)
    if version > VERSION:
        raise FormatError(f"format version {version} is newer than this hashgram; upgrade it")
    if size != len(content):
        cause = "truncated" if size > len(content) else "damaged"
        raise FormatError(f"the file is {cause}: it has {len(content):,} bytes, not {size:,}")
    text = bytes(content[start:]) if size - start < CHUNK_BYTES else b""
    if version == 0 or content[: HEADER.size] != _header(version, size, text, content_id):
        raise FormatError("the file is damaged: its header or metadata fail their checksum")
    try:
        metadata = json.loads(text)
        sections = {
            name: content[offset : offset + length]
            for name, (offset, length) in metadata.pop("sections").items()
        }
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise FormatError("the file's metadata is damaged") from None
    return Stored(metadata, sections, file)


def read(path: PathLike) -> Stored:
    """Map a file. Its header and metadata are checked, and so is all of it if it is small."""
    with blaming(path):
        stored = _parse(file := MappedFile(path))
    if len(file.content) <= LARGEST_VERIFIED_ON_OPENING:
        file.verify()
    return stored
