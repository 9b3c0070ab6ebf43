"""The .hgm file: a header, sections, their checksums, and metadata. See docs/file-format.md."""

import itertools
import json
import os
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import xxhash

from hashgram import _core
from hashgram._core import FormatError
from hashgram.files.drafts import replacing
from hashgram.files.paths import PathLike, is_ordinary_file
from hashgram.files.reading import blaming
from hashgram.formats.verified import FileVersion
from hashgram.runtime.memory import release
from hashgram.runtime.system import map_file

MAGIC = b"\x89HGM\r\n\x1a\n"
VERSION = 2
ALIGNMENT = 64
BLOCK_BYTES = _core.CHECKSUM_BLOCK
CHUNK_BYTES = 8 * BLOCK_BYTES
# A file up to this size is checked whenever it is opened, which takes about ten milliseconds.
LARGEST_VERIFIED_ON_OPENING = 64 << 20

# Magic, version, file size, where the metadata starts, its checksum, where the blocks' checksums
# start, and the content id.
HEADER = struct.Struct("<8sI4xQQQQ16s")


class Header(NamedTuple):
    version: int
    size: int
    metadata_start: int
    checksums_start: int  # 0 in version 1, which has none
    content_id: bytes

    @classmethod
    def read(cls, content: memoryview) -> "Header":
        _, version, size, metadata_start, _, *rest = HEADER.unpack_from(content)
        return cls(version, size, metadata_start, *rest)

    def is_consistent(self) -> bool:
        """Whether there is a checksum for each block, or none in version 1."""
        if self.version < 2:
            return self.version == 1 and self.checksums_start == 0
        blocks = -((HEADER.size - self.checksums_start) // BLOCK_BYTES)
        end = self.checksums_start + 8 * blocks
        return self.checksums_start >= HEADER.size and end == self.metadata_start <= self.size

    def pack(self, metadata: bytes) -> bytes:
        checksum = xxhash.xxh3_64_intdigest(metadata + self.content_id)
        return HEADER.pack(MAGIC, *self[:3], checksum, *self[3:])


class WrittenTable(NamedTuple):
    """A table that a build has put into a file, with the checksums that its writers gave."""

    size: int
    checksums: Sequence[int]


class MappedFile:
    """An open .hgm file, whose bytes can be checked against its content id."""

    def __init__(self, path: PathLike) -> None:
        self._version = FileVersion.of(path)
        self.name, self.content = path, map_file(path)
        self.is_verified = False

    @property
    def content_id(self) -> str:
        return Header.read(self.content).content_id.hex()

    def _chunks(self, start: int, end: int) -> Iterator[tuple[int, memoryview]]:
        for offset in range(start, end, CHUNK_BYTES):
            yield offset, (chunk := self.content[offset : min(offset + CHUNK_BYTES, end)])
            if len(self.content) > CHUNK_BYTES:  # so that a build can keep to its memory budget
                _core.release_mapped_pages(chunk)

    def _damage(self, where: str = "") -> FormatError:
        self._version.forget()
        return FormatError(
            f"{self.name}: the file is damaged: its content fails its checksum{where}"
        )

    def verify(self, check: Callable[[int, int], object] | None = None) -> None:
        """Check every byte, whatever the record of checks says. A second call does nothing.

        `check(start, end)` may see to it that `verify_blocks` is called for those bytes.
        """
        if self.is_verified:
            return
        is_recordable = len(self.content) > LARGEST_VERIFIED_ON_OPENING and self._version.settle()
        header, digest = Header.read(self.content), xxhash.xxh3_128()
        for _, chunk in self._chunks(header.checksums_start or HEADER.size, header.size):
            digest.update(chunk)
        if digest.digest() != header.content_id:
            raise self._damage()
        if check is None:
            self.verify_blocks(HEADER.size, header.size)
        else:
            check(HEADER.size, header.checksums_start)
        self.is_verified = True
        if is_recordable:
            self._version.record(self.name, self.content_id)

    def verify_on_opening(self) -> None:
        if len(self.content) <= LARGEST_VERIFIED_ON_OPENING:
            self.verify()
        elif not self._version.is_recorded(self.content_id):
            self.verify()
            self.is_verified = False  # a large file stays on its disk, which can fail later

    def verify_blocks(self, first: int, size: int) -> None:
        """Compare `size` bytes, from the start of a block, with their checksums."""
        header = Header.read(self.content)
        end = min(first + size, header.checksums_start)
        listed = header.checksums_start + (first - HEADER.size) // BLOCK_BYTES * 8
        expected = struct.iter_unpack(
            "<Q", self.content[listed : header.metadata_start if end else 0]
        )
        for offset, chunk in self._chunks(first, end):
            for block, checksum in enumerate(_core.block_checksums(offset - HEADER.size, chunk)):
                if (checksum,) != next(expected):
                    start = offset + block * BLOCK_BYTES
                    last = min(start + BLOCK_BYTES, end) - 1
                    raise self._damage(f" in bytes {start:,} to {last:,}")


class Stored(NamedTuple):
    """An object in the form that a file holds it in."""

    metadata: dict[str, Any]
    sections: Mapping[str, memoryview]
    file: MappedFile | None = None  # the file in which the sections lie, if they lie in one

    def __reduce__(self) -> tuple[Any, ...]:
        sections = {name: bytes(content) for name, content in self.sections.items()}
        return aligned_copy, (self.metadata, sections)

    def content_id(self) -> str:
        return Header.read(
            memoryview(_lay_out(self, lambda offset, content: None))
        ).content_id.hex()

    def first_content_id(self) -> str:
        """The content id that it had in version 1, for fingerprints that must never change."""
        body, placed = bytearray(), {}
        for name, content in self.sections.items():
            body += bytes(-len(body) % ALIGNMENT)
            placed[name] = [HEADER.size + len(body), len(content)]
            body += content
        return xxhash.xxh3_128_hexdigest(body + _metadata(self, placed))


def _metadata(stored: Stored, placed: dict[str, list[int]]) -> bytes:
    return json.dumps({**stored.metadata, "sections": placed}, sort_keys=True).encode()


def aligned_copy(metadata: dict[str, Any], sections: dict[str, bytes]) -> Stored:
    return Stored(
        metadata, {name: memoryview(_core.Pages(data)) for name, data in sections.items()}
    )


def _lay_out(
    stored: Stored,
    put: Callable[[int, Any], object],
    table: WrittenTable | None = None,
    more: Iterable[tuple[str, memoryview]] = (),
) -> bytes:
    """Pass all that follows the header, or the table, to `put`. Returns the header."""
    offset = HEADER.size + (table.size if table else 0)
    placed = {"table": [HEADER.size, table.size]} if table else {}
    checksums = dict(enumerate(table.checksums if table else ()))
    for name, content in itertools.chain(stored.sections.items(), more):
        placed[name], chunk = [offset, len(content)], content
        for start in range(0, len(content), CHUNK_BYTES):
            put(offset + start, chunk := content[start : start + CHUNK_BYTES])
            position = offset + start - HEADER.size
            parts = _core.block_checksums(position, chunk)
            for block, part in enumerate(parts, position // BLOCK_BYTES):
                checksums[block] = (checksums.get(block, 0) + part) % 2**64
            if len(content) > CHUNK_BYTES:
                release(chunk)
        offset += len(content)
        put(offset, padding := bytes(-offset % ALIGNMENT))
        offset += len(padding)
        del content, chunk  # the next section may need their memory
    metadata = _metadata(stored, placed)
    put(offset, end := struct.pack(f"<{len(checksums)}Q", *checksums.values()) + metadata)
    size = offset + len(end)
    header = Header(VERSION, size, size - len(metadata), offset, xxhash.xxh3_128_digest(end))
    return header.pack(metadata)


def complete(
    draft: str,
    stored: Stored,
    table: WrittenTable | None = None,
    more: Iterable[tuple[str, memoryview]] = (),
) -> None:
    """Write `stored` into a file, after the table that the file may already hold.

    `more` gives further sections by name, which are made and written one at a time.
    """
    sink = _core.FileSink(os.fsencode(draft), 0)
    sink.write(0, _lay_out(stored, sink.write, table, more))
    sink.close()


@contextmanager
def writing(path: PathLike, shared: bool = False) -> Iterator[str]:
    """`replacing` for a .hgm file, which then counts as checked.

    A `shared` one does not, since storage may lose what other machines write to it.
    """
    with replacing(path, shared) as draft:
        yield draft
        written = FileVersion.of(draft)
        with open(draft, "rb") as file:
            content_id = Header.read(memoryview(file.read(HEADER.size))).content_id.hex()
    if not shared and written.size > LARGEST_VERIFIED_ON_OPENING and written.settle():
        with suppress(OSError):  # it was uploaded, or is gone already
            # Only this one time changes when a draft gets its name.
            named = written._replace(changed_ns=FileVersion.of(path).changed_ns)
            named.record(path, content_id)


def write(path: PathLike, stored: Stored) -> None:
    with writing(path) as draft:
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
    header = Header.read(content)
    version, size, start = header[:3]
    if version > VERSION:
        raise FormatError(f"format version {version} is newer than this hashgram; upgrade it")
    if size != len(content):
        cause = "truncated" if size > len(content) else "damaged"
        raise FormatError(f"the file is {cause}: it has {len(content):,} bytes, not {size:,}")
    text = bytes(content[start:]) if size - start < CHUNK_BYTES else b""
    if not header.is_consistent() or content[: HEADER.size] != header.pack(text):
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


def read(path: PathLike, verify: bool = True) -> Stored:
    """Map a file. Without `verify`, only its header and metadata are checked."""
    with blaming(path):
        stored = _parse(file := MappedFile(path))
    if verify:
        file.verify_on_opening()
    return stored
