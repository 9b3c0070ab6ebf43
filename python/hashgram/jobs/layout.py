"""`Layout`: where each shard's outputs, and the job's notes about them, lie."""

import os
import re
from collections.abc import Iterable

import xxhash

from hashgram.files import storage
from hashgram.files.listing import Listing
from hashgram.files.paths import PathLike, display_name, is_standard_stream
from hashgram.jobs.job import Targets

NOTES = ".hashgram"
OUTSIDE = re.compile(
    r"^/|^[A-Za-z]:[/\\]|^\\\\|://|(?:^|/)\.\.(?:/|$)"
)  # absolute, remote or upwards


class Layout:
    """A file's key is its path inside the output folder or, if it lies elsewhere, its whole path.

    So the notes stay true when the output folder is moved.
    """

    def __init__(self, targets: Targets, buckets: list[str]) -> None:
        for folder in filter(None, (targets.output, targets.dropped)):
            if is_standard_stream(folder):
                raise ValueError("these rows need a folder, not standard output; name one with -o")
            if (entry := storage.look_for(storage.absolute(folder))) and not entry.is_folder:
                raise ValueError(f"{folder} is a file, but this job's output is a folder")
        self.root = storage.resolved(targets.output)
        # For each bucket's number, or None for the dropped rows, the key of its folder.
        self.folders: dict[int | None, str] = dict(enumerate(buckets))
        if targets.dropped is not None:
            inside = storage.name_within(dropped := storage.resolved(targets.dropped), self.root)
            self.folders[None] = dropped if inside is None else inside

    def outputs(self, name: str) -> list[str]:
        """The keys of a shard's outputs, in the order of `folders`."""
        return [storage.joined(folder, name) for folder in self.folders.values()]

    @staticmethod
    def stem(name: str) -> str:
        """The key of a shard's notes, without their extension."""
        return f"{NOTES}/{xxhash.xxh3_128_hexdigest(os.fsencode(name))}"

    @staticmethod
    def is_inside(key: str) -> bool:
        return not OUTSIDE.search(key)

    def path(self, key: str) -> str:
        return storage.joined(self.root, key) if self.is_inside(key) else key

    def check(self, listing: Listing, read: set[str], side_files: Iterable[PathLike]) -> None:
        """Refuse outputs that would be inputs, now or at the next run, or would be one another.

        `read` has the resolved paths of all the files that the job reads.
        """
        trees = [tree.resolved() for tree in listing.trees]
        owners = {storage.resolved(path): os.fspath(path) for path in side_files}
        for shard in listing.shards:
            entry, name = shard
            if shard.is_pipe:
                raise ValueError(
                    f"{display_name(entry.path)} is a pipe, so a folder cannot mirror it"
                )
            for path in map(self.path, self.outputs(name)):
                if path in owners:
                    raise ValueError(
                        f"{owners[path]} and {entry.path} would both be written to {path}; name a "
                        "folder that holds both inputs, and keep the outputs apart"
                    )
                owners[path] = entry.path
                if path in read:
                    raise ValueError(
                        f"{path} is both an input and an output; write to another folder"
                    )
                for tree in trees:
                    tree.refuse_output(path)
