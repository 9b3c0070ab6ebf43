"""Looking at, listing, reading and removing files, whether they are local or remote."""

import errno
import io
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple

from hashgram.files.drafts import replacing
from hashgram.files.remote import is_remote, naming, reaching

CHUNK_BYTES = 1 << 20
REMOTE_BLOCK_BYTES = 8 << 20  # what one request fetches

# Where file systems keep something that changes whenever a file does, the surest first.
VERSION_KEYS = (
    *("ETag", "etag", "generation", "blob_id", "sha"),
    *("mtime", "LastModified", "last_modified", "Last-Modified", "modify", "created"),
)


class Entry(NamedTuple):
    """A file or a folder, as it was when it was looked at."""

    path: str
    size: int = 0
    version: str = ""  # changes whenever the content does; empty if there is no telling
    is_folder: bool = False
    # When a local file was last written, and when anything about it last changed.
    modified_ns: int = 0
    changed_ns: int = 0


def absolute(path: str | os.PathLike[str]) -> str:
    return os.fspath(path).rstrip("/") if is_remote(path) else os.path.abspath(path)


def resolved(path: str | os.PathLike[str]) -> str:
    """The one spelling of a path by which it can be compared with others."""
    if not is_remote(path):
        return os.path.realpath(path)
    with reaching(os.fspath(path)) as (system, inner):
        url = str(system.unstrip_protocol(inner)).rstrip("/")
    return os.path.realpath(inner) if url.startswith("file://") else url


def joined(folder: str, name: str) -> str:
    return f"{folder.rstrip('/')}/{name}" if folder else name


def name_within(path: str, folder: str) -> str | None:
    """A path's name relative to a folder, if it lies there. The folder's own name is ""."""
    path, start = path.replace(os.sep, "/"), joined(folder.replace(os.sep, "/"), "")
    return path[len(start) :] if f"{path}/".startswith(start) else None


def _remote_entry(url: str, details: dict[str, Any]) -> Entry:
    version = next((details[key] for key in VERSION_KEYS if details.get(key)), "")
    if hasattr(version, "timestamp"):  # a listing may give as a number what is else a date
        version = version.timestamp()
    size = details.get("size") or 0
    return Entry(url, size, version and f"{size} {version}", details["type"] == "directory")


def look_at(path: str) -> Entry:
    if is_remote(path):
        with reaching(path) as (system, inner):
            return _remote_entry(path, system.info(inner))
    status = os.stat(path)
    # A program can set a file's modification time, but not the time of its last change.
    version = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    times = status.st_mtime_ns, max(status.st_mtime_ns, status.st_ctime_ns)
    return Entry(path, status.st_size, version, stat.S_ISDIR(status.st_mode), *times)


def require_unchanged(entry: Entry) -> None:
    """Refuse a file that has been written to since it was looked at."""
    now = look_at(entry.path)
    # A new link or owner changes a local file's version too, and is no reason to stop.
    if (now.size, now.modified_ns or now.version) != (
        entry.size,
        entry.modified_ns or entry.version,
    ):
        raise OSError(errno.EIO, "It changed while the job was running", entry.path)


def look_for(path: str) -> Entry | None:
    try:
        return look_at(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _listed(path: str) -> Entry:
    """A broken link is listed too, so that it fails when it is read and is not passed over."""
    try:
        return look_at(path)
    except OSError:
        return Entry(path)


def _remote_listing(folder: str, root: str, found: dict[str, Any]) -> Iterator[Entry]:
    for path, details in sorted(found.items()):
        if (name := name_within(path, root)) and not path.endswith("/"):
            yield _remote_entry(joined(folder, name), details)


def files_in(folder: str, enters: Callable[[str], bool] = lambda name: True) -> list[Entry]:
    """The files at any depth, but only in those subfolders whose names `enters` accepts."""
    if is_remote(folder):
        with reaching(folder) as (system, root):
            found = list(_remote_listing(folder, root, system.find(root, detail=True)))
        start = len(joined(folder, ""))
        return [each for each in found if all(map(enters, each.path[start:].split("/")[:-1]))]

    def walk(folder: str, above: frozenset[str]) -> Iterator[Entry]:
        if (real := os.path.realpath(folder)) in above:
            raise OSError(errno.ELOOP, "It is a link to a folder that holds it", folder)
        for name in sorted(os.listdir(folder)):
            if not (entry := _listed(joined(folder, name))).is_folder:
                yield entry
            elif enters(name):
                yield from walk(entry.path, above | {real})

    return list(walk(folder, frozenset()))


def matching(folder: str, pattern: str) -> list[Entry]:
    """The files and folders that a glob pattern matches inside a folder."""
    if is_remote(folder):
        with reaching(folder) as (system, root):
            found = system.glob(joined(root, pattern), detail=True)
            return list(_remote_listing(folder, root, found))
    import glob

    names = sorted(glob.glob(pattern, root_dir=folder or None, recursive=True))
    return [_listed(joined(folder, name.replace(os.sep, "/").rstrip("/"))) for name in names]


def open_binary(path: str) -> BinaryIO:
    if not is_remote(path):
        return open(path, "rb", buffering=io.DEFAULT_BUFFER_SIZE)  # with no test for a terminal
    with reaching(path) as (system, inner):
        if "memory" in system.protocol:  # its readers would share one position
            return io.BytesIO(system.cat_file(inner))
        return system.open(inner, "rb", block_size=REMOTE_BLOCK_BYTES)  # type: ignore[no-any-return]


class Reader:
    """A file to read from start to end. `meter` is told the size of each read."""

    def __init__(self, path: str, meter: Callable[[int], object] | None = None) -> None:
        self.name, self._meter = path, meter
        self._file = open_binary(path)

    def read(self, size: int = -1) -> bytes:
        if is_remote(self.name):
            with naming(self.name):
                content = self._file.read(size)
        else:
            content = self._file.read(size)
        if self._meter is not None:
            self._meter(len(content))
        return content

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *failure: object) -> None:
        self._file.close()


def copy_into(path: str, write: Callable[[bytes], object]) -> None:
    with Reader(path) as file:
        while chunk := file.read(CHUNK_BYTES):
            write(chunk)


def digest_of(entry: Entry, meter: Callable[[int], object] | None = None) -> str:
    """A hash of a file's content. A remote file's version stands in, to spare a download."""
    if is_remote(entry.path) and entry.version:
        return entry.version
    import xxhash

    digest = xxhash.xxh3_128()
    with Reader(entry.path, meter) as file:
        while chunk := file.read(min(entry.size + 1, CHUNK_BYTES) if entry.size else CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def make_folder(path: str) -> None:
    """Remote folders are made as files are put into them."""
    if not is_remote(path) and not os.path.isdir(path):
        os.makedirs(path, exist_ok=True)


@contextmanager
def writing_in_place(path: str) -> Iterator[BinaryIO]:
    """Write a file cheaply, for a reader that can tell if it was cut short.

    What the file held stays until it is written over, so a note can safely be given a longer text.
    """
    if is_remote(path):
        with replacing(path) as draft, open(draft, "wb") as file:
            yield file
        return
    with open(
        path,
        "wb",
        io.DEFAULT_BUFFER_SIZE,
        opener=lambda name, flags: os.open(name, flags & ~os.O_TRUNC, 0o666),
    ) as file:
        yield file
        if file.tell() < os.fstat(file.fileno()).st_size:
            file.truncate()


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        if not is_remote(path):
            return os.unlink(path)
        with reaching(path) as (system, inner):
            system.rm_file(inner)


def move(source: str, target: str) -> None:
    if not is_remote(source):
        import shutil

        make_folder(os.path.dirname(target))
        shutil.move(source, target)
        return
    with reaching(source) as (system, inner), reaching(target) as (_, new):
        system.makedirs(new.rpartition("/")[0], exist_ok=True)
        system.cp_file(inner, new)
        system.rm_file(inner)


def local_copy(path: Any) -> Any:
    """For a URL, the path of a copy in the user's cache. Anything else is returned as it is.

    The copy keeps the file's name, and is fetched again whenever the file has changed.
    """
    if not is_remote(path):
        return path
    import xxhash

    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = os.path.join(cache, "hashgram", "remote", xxhash.xxh3_128_hexdigest(path.encode()))
    entry = look_at(path)
    version = xxhash.xxh3_64_hexdigest(entry.version.encode())
    copy = os.path.join(folder, f"{version}-{path.partition('?')[0].rpartition('/')[2]}")
    if entry.version and os.path.exists(copy):
        return copy
    make_folder(folder)
    for older in os.listdir(folder):
        if not older.startswith((".", version)):
            remove(os.path.join(folder, older))
    with replacing(copy) as draft, open(draft, "wb") as target:
        copy_into(path, target.write)
        require_unchanged(entry)
    return copy


def require_shared(path: str | os.PathLike[str]) -> None:
    """Called on a worker, this refuses a path that only the driver can see."""
    if not is_remote(path) and not os.path.exists(path):
        raise FileNotFoundError(
            2, "A worker cannot see it, so it is not on shared storage", str(path)
        )
