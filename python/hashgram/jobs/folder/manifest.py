"""Manifests, by which a run knows what earlier runs finished, and which files they wrote.

A shard has up to two, in the output's hidden folder. One lists its stored scores and bad records.
The other lists its outputs, and is saved before they are placed, so none is ever without an owner.
"""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from hashgram.files.drafts import write_note
from hashgram.files.location import FileInfo
from hashgram.files.storage import at, digest_of

SCORED, WRITTEN = ".scored", ".written"  # the manifests' extensions
SCORES, REJECTS = ".scores", ".rejects"


class Manifest(NamedTuple):
    """The `SCORED` one is about a shard's scores, and the `WRITTEN` one about its outputs.

    It is stored as a JSON list. Those of version 0.3.0 end before `settings`.
    """

    name: str  # the shard's
    place: str  # the input's
    version: str
    digest: str
    models: dict[str, str]  # the identity of each model that its rows asked for
    options: str  # the fingerprint of those that decide the scores, or the outputs
    # The size, the digest and perhaps the version of each note by name, or each output by key.
    files: dict[str, Any]
    cutoffs: str = ""  # their fingerprint, for outputs
    bad: int = 0
    tally: str = "{}"  # of the outputs, as JSON, which takes little memory
    settings: str = ""  # what `FolderPlan.settings_of` gives for this shard alone
    has_records: bool = True

    def save(self, path: str) -> None:
        write_note(path, f"{json.dumps(self)}\n".encode())


def load_manifest(path: str) -> Manifest | None:
    """The last whole line counts. After a power cut there may be none, which is `UNREADABLE`."""
    try:
        lines = at(path).read().split(b"\n")[:-1]
    except FileNotFoundError:
        return None
    for line in reversed(lines):
        with suppress(ValueError, TypeError):
            return Manifest(*json.loads(line))
    return UNREADABLE


UNREADABLE = Manifest("", "", "", "", {}, "", {})


def is_as_written(entry: FileInfo | None, written: list[Any] | None) -> bool:
    """Whether a file has the content that a manifest gives. It is read only if it was touched."""
    if entry is None or not written or entry.size != written[0]:
        return False
    with suppress(OSError):
        return entry.version in written[1:] or digest_of(entry.path) == written[1]
    return False
