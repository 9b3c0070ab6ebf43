"""Receipts, by which a rerun knows what an earlier run finished, and which files it wrote.

A shard has up to three, in the output's hidden folder. None is ever changed: it is removed, and
written anew. One that was cut short by a kill is not valid JSON, and counts for nothing.

    SCORED   is written once the shard's scores and bad records are stored.
    CLAIMED  is written before its outputs are, so that they are known to be the job's own.
    WRITTEN  takes the claim's place once they are whole.
"""

import json
from typing import Any, NamedTuple

import xxhash

from hashgram.jobs.layout import Layout
from hashgram.runtime import storage
from hashgram.runtime.storage import Entry

REVISION = 1  # rises when the same options come to mean other outputs, or the notes change form
SCORED, CLAIMED, WRITTEN = ".scored", ".claimed", ".written"
SCORES, REJECTS = ".scores", ".rejects"


def recipe_of(*settings: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps([REVISION, settings], sort_keys=True).encode())


class Receipt(NamedTuple):
    name: str  # the shard's
    source: str  # its path
    version: str
    digest: str
    models: dict[str, str]  # the identity of each model that its rows asked for
    recipe: str  # of the options
    files: dict[str, Any]  # by key: the size and digest of each, or None in a claim
    cutoffs: str = ""  # their recipe
    bad: int = 0
    tally: str = "{}"  # as JSON, which takes little memory

    def save(self, layout: Layout, kind: str) -> None:
        storage.put_note(layout.path(layout.stem(self.name) + kind), json.dumps(self).encode())

    def is_about(self, entry: Entry) -> bool:
        """Whether a file has the content that it had. One that was only touched or copied has."""
        if entry.version and entry.version == self.version:
            return True
        try:
            return storage.digest_of(entry) == self.digest
        except OSError:  # the work on the shard reports it
            return False


def load_receipt(path: str) -> Receipt | None:
    try:
        with storage.Reader(path) as file:
            return Receipt(*json.loads(file.read()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def fingerprint(path: str) -> list[Any]:
    entry = storage.look_at(path)
    return [entry.size, storage.digest_of(entry)]


def is_as_written(path: str, expected: list[Any], note: Entry) -> bool:
    """Whether a file is as its receipt says. It is read only if it may have changed since then."""
    if (entry := storage.look_for(path)) is None or entry.size != expected[0]:
        return False
    return 0 < entry.changed_ns < note.modified_ns or storage.digest_of(entry) == expected[1]
