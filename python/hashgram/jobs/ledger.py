"""`Ledger`: which of an output folder's files are current, and clearing away those that are not."""

import os
from collections.abc import Container, Iterator
from contextlib import suppress

from hashgram.files import storage
from hashgram.files.listing import Shard
from hashgram.files.remote import is_remote
from hashgram.files.storage import Entry
from hashgram.jobs.layout import NOTES
from hashgram.jobs.receipts import (
    REJECTS,
    SCORED,
    SCORES,
    WRITTEN,
    Receipt,
    is_as_written,
    load_receipt,
)
from hashgram.jobs.shard import Plan

RETIRED = f"{NOTES}/retired"


class Ledger:
    """The notes that earlier runs left. Each shard's are looked at by one thread at a time."""

    def __init__(self, plan: Plan, read: set[str]) -> None:
        """No file in `read`, those that the job reads, is removed."""
        self._plan, self._layout, self._read = plan, plan.layout, read
        folder = self._layout.path(NOTES)
        entries = storage.files_in(folder, lambda name: False) if storage.look_for(folder) else []
        self._notes = {f"{NOTES}/{os.path.basename(entry.path)}": entry for entry in entries}

    def _load(self, key: str) -> Receipt | None:
        return load_receipt(self._notes[key].path) if key in self._notes else None

    def _forget(self, stem: str, *kinds: str) -> None:
        for kind in kinds:
            if note := self._notes.pop(stem + kind, None):
                storage.remove(note.path)

    def _has_current_models(self, receipt: Receipt) -> bool:
        identity = self._plan.job.measure.models.identity
        return all(identity(name) == used for name, used in receipt.models.items())

    def _is_intact(self, receipt: Receipt, trusted_until_ns: int = 0) -> bool:
        paths = ((self._layout.path(key), each) for key, each in receipt.files.items())
        return all(is_as_written(path, each, trusted_until_ns) for path, each in paths)

    def refuse_others_files(self, shard: Shard) -> None:
        """Refuse to replace a file that no run wrote."""
        layout, stem = self._layout, self._layout.stem(shard.name)
        present = [key for key in layout.outputs(shard.name) if storage.look_for(layout.path(key))]
        own: Container[str] = ()
        if present and stem + WRITTEN in self._notes:
            receipt = self._load(stem + WRITTEN)
            own = receipt.files if receipt else present  # a power cut may have emptied the note
        for path in (layout.path(key) for key in present if key not in own):
            if storage.resolved(path) in self._read:
                raise ValueError(f"{path} is both an input and an output; write to another folder")
            if not self._plan.job.overwrite:
                raise ValueError(
                    f"{path} exists, and is not from an earlier run of this job; "
                    "name another folder, or ask to overwrite it"
                )

    def current_scores(self, shard: Shard) -> Receipt | None:
        """The receipt for a shard's scores, if they are current. If not, they are removed."""
        if (
            (receipt := self._load(self._layout.stem(shard.name) + SCORED))
            and receipt.recipe == self._plan.scoring_recipe
            and (self._plan.job.given.lenient or not receipt.bad)
            and receipt.is_about(shard.entry)
            and self._has_current_models(receipt)
            and self._is_intact(receipt)
        ):
            return receipt
        self.forget_scores(shard)
        return None

    def forget_scores(self, shard: Shard) -> None:
        self._forget(self._layout.stem(shard.name), SCORED, SCORES, REJECTS)

    def current_outputs(
        self, shard: Shard, scored: Receipt | None, cutoffs: str | None
    ) -> Receipt | None:
        """The receipt for a shard's outputs, if they are current. If not, they are removed.

        `cutoffs` is their recipe, or None if they are not known.
        """
        layout, stem = self._layout, self._layout.stem(shard.name)
        if (note := self._notes.get(stem + WRITTEN)) is None:
            return None
        if (
            (receipt := self._load(stem + WRITTEN))
            and scored
            and receipt.cutoffs
            and cutoffs in (None, receipt.cutoffs)
            and receipt.recipe == self._plan.writing_recipe
            and (receipt.digest, receipt.models) == (scored.digest, scored.models)
            and self._is_intact(receipt, note.modified_ns)
        ):
            return receipt
        wanted = layout.outputs(shard.name)
        for key in wanted:  # `refuse_others_files` has let them be replaced
            storage.remove(layout.path(key))
        for key in self._still_own(receipt, note) if receipt else ():
            storage.remove(layout.path(key))
            self._remove_empty_folders(key)
        self._forget(stem, WRITTEN)
        return None

    def _still_own(self, receipt: Receipt, note: Entry) -> Iterator[str]:
        """Those of a shard's earlier outputs that are in the folder, as the job left them."""
        for key, expected in receipt.files.items():
            if (
                self._layout.is_inside(key)
                and storage.look_for(path := self._layout.path(key))
                and storage.resolved(path) not in self._read
                and (expected is None or is_as_written(path, expected, note.modified_ns))
            ):
                yield key

    def _remove_empty_folders(self, key: str) -> None:
        with suppress(OSError):
            while not is_remote(self._layout.root) and (key := os.path.dirname(key)):
                os.rmdir(self._layout.path(key))

    def _is_current_elsewhere(self, receipt: Receipt) -> bool:
        """Whether a run with these options, but on other inputs, would leave such outputs."""
        return (
            not self._plan.job.needs_every_score
            and receipt.recipe == self._plan.writing_recipe
            and (source := storage.look_for(receipt.source)) is not None
            and receipt.is_about(source)
            and self._has_current_models(receipt)
        )

    def retire_others(self, shards: list[Shard]) -> int:
        """Move aside the stale outputs of files that are not among the inputs, and count them.

        They are not removed, since their inputs may be gone.
        """
        layout, moved = self._layout, 0
        stems = {key.removesuffix(WRITTEN) for key in self._notes if key.endswith(WRITTEN)}
        for stem in stems - {layout.stem(shard.name) for shard in shards}:
            receipt = self._load(stem + WRITTEN)
            if receipt is None or self._is_current_elsewhere(receipt):
                continue
            for key in self._still_own(receipt, self._notes[stem + WRITTEN]):
                storage.move(layout.path(key), layout.path(f"{RETIRED}/{key}"))
                self._remove_empty_folders(key)
                moved += 1
            self._forget(stem, WRITTEN)
        return moved
