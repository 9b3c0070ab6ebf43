"""Output that either appears whole or leaves the old file as it was."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from hashgram import _core
from hashgram.runtime import system

PathLike = str | os.PathLike[str]
Write = Callable[[bytes | memoryview], object]

STANDARD_STREAM = "-"
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
WRITEBACK_BYTES = 16 << 20


def extension(path: PathLike) -> str:
    """The extension that tells a file's format: ".arpa" for "en.arpa.gz"."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSIONS else name.suffix


def is_compressed(path: PathLike) -> bool:
    return Path(path).suffix.lower() in COMPRESSIONS


def standard_stream(direction: str) -> BinaryIO:
    if (stream := sys.stdin if direction == "input" else sys.stdout) is None:
        raise OSError(errno.EBADF, "it is closed", f"standard {direction}")
    return stream.buffer


def refuse_overwriting(output: PathLike, inputs: Iterable[PathLike]) -> None:
    try:
        target = os.fstat(1) if output == STANDARD_STREAM else os.stat(output)
    except OSError:
        return
    if not stat.S_ISREG(target.st_mode):
        return
    for path in inputs:
        if not os.path.exists(path) and os.fspath(path) != STANDARD_STREAM:
            continue
        piped = os.fspath(path) == STANDARD_STREAM
        status = os.fstat(standard_stream("input").fileno()) if piped else os.stat(path)
        if os.path.samestat(status, target):
            raise ValueError(f"{path} is both an input and the output; write to another file")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield an empty file that takes the name `path` if the block succeeds.

    A process that has the old file mapped keeps reading the old file.
    """
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    if path == STANDARD_STREAM or (target.exists() and not target.is_file()):
        raise ValueError(f"{path}: this format can only be written to an ordinary file")
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.part")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
            draft.chmod(draft.stat().st_mode | 0o600)
        yield draft
        system.sync(draft)
        draft.replace(target)
    except OSError as error:
        if error.errno is not None and error.filename in (None, draft, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing(path: PathLike) -> Iterator[Write]:
    """Yield a function that writes bytes, compressed if the extension says so. "-" is stdout."""
    with ExitStack() as stack:
        if path == STANDARD_STREAM:
            file = standard_stream("output")
        elif os.path.exists(path) and not os.path.isfile(path):
            file = stack.enter_context(open(path, "wb"))
        else:
            file = stack.enter_context(open(stack.enter_context(replacing(path)), "wb"))
        if is_compressed(path):
            format = Path(path).suffix.lower()[1:]
            yield stack.enter_context(xopen(file, "wb", format=format, threads=0)).write
            return
        unsent = 0

        def write(content: bytes | memoryview) -> None:
            nonlocal unsent
            unsent += file.write(content)
            file.flush()
            if unsent > WRITEBACK_BYTES and path != STANDARD_STREAM:
                _core.start_writeback(file.fileno())
                unsent = 0

        yield write


def check_writable(path: PathLike, stream: bool = True) -> None:
    """Raise now what writing to `path` would raise after long work. `stream` allows a pipe."""
    if stream and (path == STANDARD_STREAM or (os.path.exists(path) and not os.path.isdir(path))):
        return
    with suppress(_Abandoned), replacing(path):
        raise _Abandoned


class _Abandoned(Exception):
    pass
