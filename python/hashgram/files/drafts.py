"""Files that appear whole under their name, or leave nothing behind.

Where the system allows, a draft has no name, so it vanishes however the process ends. A draft that
needs a name is locked while it is in use, and the next run removes any that is no longer locked.
"""

import errno
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hashgram.files.remote import is_remote, upload
from hashgram.runtime import system

FOLDER_LOCK = "lock"
CROWDED = 1000  # files in a folder

_hidden_in_crowded: dict[str, list[str]] = {}


def _is_abandoned(path: str) -> bool:
    try:
        descriptor = os.open(path, os.O_RDWR)
    except OSError:
        return False
    try:
        return system.try_to_lock(descriptor)
    finally:
        os.close(descriptor)


def _new_name(folder: str, prefix: str, suffix: str = "") -> str:
    return os.path.join(folder, f"{prefix}{os.urandom(6).hex()}{suffix}")


def _names_in(folder: str, hidden: bool) -> list[str]:
    """A crowded folder is searched for drafts only once, since a job may write thousands there."""
    if hidden and folder in _hidden_in_crowded:
        return _hidden_in_crowded[folder]
    if len(names := os.listdir(folder)) > CROWDED:
        _hidden_in_crowded[folder] = [name for name in names if name.startswith(".")]
    return names


def _earlier_names(folder: str, prefix: str, suffix: str = "") -> list[str]:
    pattern = re.compile(f"{re.escape(prefix)}[0-9a-f]{{12}}{suffix}")
    try:
        names = _names_in(folder, prefix.startswith("."))
        return [os.path.join(folder, name) for name in filter(pattern.fullmatch, names)]
    except OSError:
        return []


class Draft:
    """An empty file that can later take another's place. Write to `path`."""

    def __init__(self, folder: str, name: str, shared: bool) -> None:
        """A `shared` draft can be opened by other processes."""
        prefix = f".{name[:40]}."
        self._name = _new_name(folder, prefix, ".part")
        self._is_placed = False
        nameless = None if shared else system.open_nameless(folder)
        self._descriptor: int | None = nameless
        if nameless is not None:
            self.path = f"{system.OWN_DESCRIPTORS}/{nameless}"
            return
        for path in filter(_is_abandoned, _earlier_names(folder, prefix, r"\.part")):
            with suppress(OSError):
                os.unlink(path)
        self.path = self._name
        self._descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
        system.try_to_lock(self._descriptor)

    def hide_like(self, target: str) -> None:
        """Let no more people read the draft than may read `target`."""
        with suppress(OSError):
            os.chmod(self.path, os.stat(target).st_mode & 0o777 | 0o600)

    def replace(self, target: str) -> None:
        assert self._descriptor is not None
        if is_remote(target):
            upload(self.path, target)
            return
        os.fsync(self._descriptor)
        if self.path != self._name:
            if not os.path.lexists(target):
                with suppress(FileExistsError):
                    system.give_name(self._descriptor, target)
                    self._is_placed = True
                    return
            system.give_name(self._descriptor, self._name)
        with suppress(FileNotFoundError):
            system.copy_permissions(target, self._descriptor)
        if sys.platform == "win32":  # it cannot rename an open file
            self._close()
        os.replace(self._name, target)

    def _close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def __enter__(self) -> "Draft":
        return self

    def __exit__(self, *failure: object) -> None:
        try:
            self._close()
        finally:
            if not self._is_placed:
                with suppress(OSError):
                    os.unlink(self._name)


@contextmanager
def drafting(path: str | os.PathLike[str], shared: bool = False) -> Iterator[tuple[Draft, str]]:
    """Yield a draft for a file, and the path that it is to take. System errors name that file."""
    if is_remote(path):
        import tempfile

        with Draft(tempfile.gettempdir(), "hashgram", shared) as local:
            os.chmod(local.path, 0o600)
            yield local, os.fspath(path)
        return
    is_direct = os.path.isabs(path) and os.path.basename(path) and not os.path.islink(path)
    target = os.fspath(path) if is_direct else os.path.realpath(path)
    if os.path.isdir(target):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    draft = None
    try:
        with Draft(*os.path.split(target), shared) as draft:
            draft.hide_like(target)
            yield draft, target
    except OSError as error:
        if error.errno is not None and (draft is None or error.filename in (None, draft.path)):
            error.filename = os.fspath(path)
        raise


@contextmanager
def replacing(path: str | os.PathLike[str], shared: bool = False) -> Iterator[str]:
    """Yield the path of an empty file, which takes the name `path` if the block succeeds.

    A process that has the old file mapped keeps reading the old file.
    """
    with drafting(path, shared) as (draft, target):
        yield draft.path
        draft.replace(target)


def _remove_folder(folder: str) -> None:
    import shutil

    with suppress(OSError):  # renamed first, so that a late task cannot add to it
        os.rename(folder, f"{folder}-done")
        folder = f"{folder}-done"
    shutil.rmtree(folder, ignore_errors=True)


def _is_public_temporary(folder: str) -> bool:
    """Whether it is one such as /tmp, whose mode does not say whom its user trusts."""
    import tempfile

    return bool(os.stat(folder).st_mode & stat.S_IWOTH) and os.path.samefile(
        folder, tempfile.gettempdir()
    )


def _set_access(path: str, mode: int, group: int) -> None:
    """Where the group cannot be set, the file's own group gets no more than everyone does."""
    if sys.platform == "win32":  # there, a new file inherits its folder's access list
        return
    try:
        if os.stat(path).st_gid != group:
            os.chown(path, -1, group)
    except OSError:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    with suppress(OSError):  # some file systems have no modes
        os.chmod(path, mode)


def let_others_read(path: str) -> None:
    """Let all who may read a `shared_folder` read a file in it, whatever the umask is."""
    folder = os.stat(os.path.dirname(path))
    _set_access(path, 0o600 | folder.st_mode & 0o044, folder.st_gid)


@contextmanager
def letting_others_write(draft: str) -> Iterator[None]:
    """While the block runs, a draft can be written by all who could replace it in its folder."""
    before, folder = os.stat(draft), os.stat(parent := os.path.dirname(draft))
    writers, mode = folder.st_mode & 0o022, stat.S_IMODE(before.st_mode)
    is_guarded = folder.st_mode & stat.S_ISVTX and folder.st_uid != before.st_uid
    if not writers or is_guarded or _is_public_temporary(parent):
        yield
        return
    kept = mode if folder.st_gid == before.st_gid else mode & ~stat.S_IRWXG
    _set_access(draft, kept | writers, folder.st_gid)
    yield
    _set_access(draft, mode, before.st_gid)


@contextmanager
def shared_folder(parent: str) -> Iterator[str]:
    """A temporary folder that other processes can use. Close its files before the block ends.

    It is open to the same users as its parent, except in the system's public temporary folder.
    """
    for earlier in _earlier_names(parent, "hashgram-"):
        if _is_abandoned(os.path.join(earlier, FOLDER_LOCK)):
            _remove_folder(earlier)
    os.mkdir(folder := _new_name(parent, "hashgram-"), 0o700)
    try:
        if not _is_public_temporary(parent):
            status = os.stat(parent)
            _set_access(folder, stat.S_IMODE(status.st_mode) | stat.S_IRWXU, status.st_gid)
        with open(os.path.join(folder, FOLDER_LOCK), "wb") as lock:
            system.try_to_lock(lock.fileno())
            yield folder
    finally:
        _remove_folder(folder)
