"""Paths, standard streams, and writing a stream of bytes safely."""

import errno
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

from hashgram import _core
from hashgram.files.compression import compressing, compression_named_by
from hashgram.files.drafts import OutputDraft, replacing
from hashgram.files.urls import censored, is_remote, without_secrets
from hashgram.runtime.system import drop_written_pages
from hashgram.runtime.terminal import escaped

PathLike = str | os.PathLike[str]
Write = Callable[[bytes | memoryview], object]

STANDARD_STREAM = "-"
WRITEBACK_BYTES = 16 << 20
MOST_LINKS = 40


def is_standard_stream(path: PathLike) -> bool:
    return os.fspath(path) == STANDARD_STREAM


def standard_stream(direction: str) -> BinaryIO:
    if (stream := sys.stdin if direction == "input" else sys.stdout) is None:
        raise OSError(errno.EBADF, "it is closed", f"standard {direction}")
    return stream.buffer


def display_name(path: PathLike) -> str:
    return "standard input" if is_standard_stream(path) else without_secrets(path)


def describe_error(error: BaseException) -> str:
    """An error as one message for a user, in which no URL shows its secrets."""
    text = str(error)
    if isinstance(error, OSError) and error.strerror:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = f"the disk is full ({error.strerror})" if is_full else error.strerror
        text = f"{error.filename}: {cause}" if error.filename else cause
    elif isinstance(error, MemoryError):
        text = "out of memory"
    elif not isinstance(error, OSError | ValueError | TypeError | ImportError) or not text:
        text = repr(error)
    return censored(text)


def is_ordinary_file(path: PathLike) -> bool:
    """Whether a path names a file that can be read more than once."""
    return not is_standard_stream(path) and os.path.isfile(path)


def can_be_reread(path: PathLike) -> bool:
    return is_remote(path) or is_ordinary_file(path)


def descriptor_named_by(path: PathLike) -> int | None:
    """The open file of this process that a path leads to, as /dev/stdout leads to number 1."""
    if is_standard_stream(path):
        return 1
    place = os.path.abspath(path)
    for _ in range(MOST_LINKS):
        folder, name = os.path.split(place)
        folder = os.path.realpath(folder)
        if name.isdigit() and re.fullmatch(rf"/dev/fd|/proc/{os.getpid()}(/task/\d+)?/fd", folder):
            return int(name)
        if not os.path.islink(place):
            break
        place = os.path.join(folder, os.readlink(place))
    return None


def is_stream(path: PathLike) -> bool:
    """Whether an output is written to as it is, rather than replaced: a pipe, say."""
    special = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    return special or descriptor_named_by(path) is not None


def _open_output(path: PathLike, stack: ExitStack) -> BinaryIO:
    if is_standard_stream(path):
        if not isinstance(stream := standard_stream("output"), io.RawIOBase):
            return stream
        # Under PYTHONUNBUFFERED, a write may take only some of its bytes. A buffer sends the rest.
        return stack.enter_context(open(stream.fileno(), "wb", closefd=False))
    if isinstance(path, OutputDraft) or not os.path.lexists(path):
        return stack.enter_context(open(stack.enter_context(replacing(path)), "wb"))
    if (descriptor := descriptor_named_by(path)) is not None:
        return stack.enter_context(open(descriptor, "wb", closefd=False))
    target = path if is_stream(path) else stack.enter_context(replacing(path))
    return stack.enter_context(open(target, "wb"))


@contextmanager
def writing(path: PathLike, *, cached: bool = True) -> Iterator[Write]:
    """Yield a function that writes bytes, compressed if the name says so. "-" is stdout.

    Unless it is `cached`, a large file passes through a few of the system's pages, which is quicker
    than filling new ones and leaves the cache to other files.
    """
    with ExitStack() as stack:
        file = _open_output(path, stack)
        if compression := compression_named_by(path):
            yield stack.enter_context(compressing(file, compression)).write
            return
        on_terminal, unsent = file.isatty(), 0

        def write(content: bytes | memoryview) -> None:
            nonlocal unsent
            if on_terminal:
                content = escaped(bytes(content).decode(errors="backslashreplace")).encode()
            unsent += file.write(content)
            file.flush()
            if unsent > WRITEBACK_BYTES and not is_standard_stream(path):
                _core.start_writeback(file.fileno())
                if not cached:
                    drop_written_pages(file.fileno())
                unsent = 0

        yield write
