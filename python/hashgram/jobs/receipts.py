"""Receipts, by which a rerun knows what an earlier run finished, and which files it wrote.

A shard has two notes in the output's hidden folder, with a receipt on each line. The last line
that is valid JSON counts, so one that a kill cut short does no harm.

    SCORED   is written once the shard's scores and bad records are stored.
    WRITTEN  starts with a claim to its outputs, before they are written, so that they are known to
             be the job's own. A second line follows once they are whole.
"""

import json
from contextlib import suppress
from typing import Any, NamedTuple

import xxhash

from hashgram.files import storage
from hashgram.files.storage import Entry

REVISION = 1  # rises when the same options come to mean other outputs, or the notes change form
SCORED, WRITTEN = ".scored", ".written"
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
    cutoffs: str = ""  # their recipe. A claim has none
    bad: int = 0
    tally: str = "{}"  # as JSON, which takes little memory

    def is_about(self, entry: Entry) -> bool:
        """Whether a file has the content that it had. One that was only touched or copied has."""
        if entry.version and entry.version == self.version:
            return True
        try:
            return storage.digest_of(entry) == self.digest
        except OSError:  # the work on the shard reports it
            return False


def save_receipts(path: str, *receipts: Receipt) -> None:
    with storage.writing_in_place(path) as file:
        file.write("".join(f"{json.dumps(receipt)}\n" for receipt in receipts).encode())


def load_receipt(path: str) -> Receipt | None:
    with suppress(FileNotFoundError), storage.Reader(path) as file:
        for line in reversed(file.read().split(b"\n")[:-1]):
            with suppress(ValueError, TypeError):
                return Receipt(*json.loads(line))
    return None


def fingerprint(path: str) -> list[Any]:
    entry = storage.look_at(path)
    return [entry.size, storage.digest_of(entry)]


def is_as_written(path: str, expected: list[Any], trusted_until_ns: int = 0) -> bool:
    """Whether a file has its fingerprint. It is not read if it last changed before that time."""
    if (entry := storage.look_for(path)) is None or entry.size != expected[0]:
        return False
    return 0 < entry.changed_ns < trusted_until_ns or storage.digest_of(entry) == expected[1]
