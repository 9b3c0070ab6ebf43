"""Files, folders and glob patterns, as the list of the files that they stand for."""

import errno
import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hashgram.files import storage
from hashgram.files.paths import PathLike, can_be_reread, is_standard_stream
from hashgram.files.registry import format_named_by
from hashgram.files.storage import Entry

WILDCARD = r"[*?[]"
SIDE_FILE = (
    r"(?i)(readme|licen[cs]e)(\.(md|txt|rst))?|.*\.(crc|md5|sha\d+)|(md5|sha\d+)sums(\.txt)?"
)


class Shard(NamedTuple):
    entry: Entry
    name: str  # its path inside the folder that was named, which its outputs take too

    @property
    def is_pipe(self) -> bool:
        """A broken link is not: it has no version, and fails when it is read."""
        path = self.entry.path
        return is_standard_stream(path) or (bool(self.entry.version) and not can_be_reread(path))


def _is_data_folder(name: str) -> bool:
    return not name.startswith((".", "_"))


def _is_data(name: str) -> bool:
    """False for hidden files, and for what lies beside data, such as _SUCCESS or README.md."""
    *folders, last = name.split("/")
    return (
        all(map(_is_data_folder, folders))
        and (_is_data_folder(last) or (last.startswith("_") and bool(format_named_by(last))))
        and not re.fullmatch(SIDE_FILE, last)
    )


class Tree(NamedTuple):
    """A folder, or those of its files and subfolders that match a pattern."""

    folder: str
    pattern: str = ""

    @classmethod
    def of_pattern(cls, pattern: str) -> "Tree":
        pattern = pattern.replace(os.sep, "/").rstrip("/")
        start = re.split(WILDCARD, pattern)[0].rfind("/") + 1
        return cls(pattern[:start], pattern[start:])

    def _entries(self) -> Iterator[Entry]:
        for entry in storage.matching(*self) if self.pattern else [Entry(self.folder, 0, "", True)]:
            yield from storage.files_in(entry.path, _is_data_folder) if entry.is_folder else [entry]

    def shards(self) -> list[Shard]:
        start = len(storage.joined(self.folder, ""))
        entries = {entry.path[start:]: entry for entry in self._entries()}
        return [Shard(entries[name], name) for name in sorted(filter(_is_data, entries))]

    def resolved(self) -> "Tree":
        return self._replace(folder=storage.resolved(self.folder or "."))

    def refuse_output(self, path: str) -> None:
        """A rerun would read such an output as an input. It and the tree must be resolved."""
        if self._would_take(path):
            raise ValueError(
                f"{path} would lie inside the input {storage.joined(*self)}; write it elsewhere"
            )

    def _would_take(self, path: str) -> bool:
        if (name := storage.name_within(path, self.folder)) is None:
            return False
        steps, wanted = name.split("/"), self.pattern.split("/") if self.pattern else []
        if "**" in wanted:
            wanted, last = wanted[: wanted.index("**")], wanted[-1]
            if not any(fnmatch.fnmatch(step, last) for step in steps[len(wanted) :]):
                return False
        return len(steps) >= len(wanted) and all(map(fnmatch.fnmatch, steps, wanted))


class Listing:
    """The files of some inputs, in the order given, and by name inside each folder or pattern."""

    def __init__(self, inputs: PathLike | Iterable[PathLike]) -> None:
        self.shards: list[Shard] = []
        self.trees: list[Tree] = []
        for path in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
            self._add(os.fspath(path))
        if not self.shards:
            raise ValueError("there are no input files")

    @property
    def paths(self) -> list[str]:
        return [shard.entry.path for shard in self.shards]

    def _add(self, path: str) -> None:
        if is_standard_stream(path):
            entry: Entry | None = Entry(path)
        else:
            entry = (storage.look_for if re.search(WILDCARD, path) else storage.look_at)(path)
        if entry is not None and not entry.is_folder:
            self.shards.append(Shard(entry, os.path.basename(path)))
            return
        self.trees.append(tree := Tree(path) if entry else Tree.of_pattern(path))
        if not (found := tree.shards()):
            cause = "The folder holds no data files" if entry else "No file matches the pattern"
            raise FileNotFoundError(errno.ENOENT, cause, path)
        self.shards += found
