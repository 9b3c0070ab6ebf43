"""`Ledger`: which of an output folder's files are current, and clearing away those that are not."""

import os
from contextlib import suppress

from hashgram.formats.listing import Shard
from hashgram.jobs.layout import NOTES
from hashgram.jobs.receipts import (
    CLAIMED,
    REJECTS,
    SCORED,
    SCORES,
    WRITTEN,
    Receipt,
    is_as_written,
    load_receipt,
)
from hashgram.jobs.shard import Plan
from hashgram.runtime import storage
from hashgram.runtime.remote import is_remote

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

    def _is_intact(self, receipt: Receipt, kind: str) -> bool:
        note = self._notes[self._layout.stem(receipt.name) + kind]
        files = receipt.files.items()
        return all(is_as_written(self._layout.path(key), each, note) for key, each in files)

    def _earlier_outputs(self, stem: str) -> tuple[Receipt | None, dict[str, object]]:
        """A shard's receipt for its rows, or else its claim, and all the files that they name."""
        claim, written = self._load(stem + CLAIMED), self._load(stem + WRITTEN)
        return written or claim, {
            **(claim.files if claim else {}),
            **(written.files if written else {}),
        }

    def refuse_others_files(self, shard: Shard) -> None:
        """Refuse to replace a file that no run wrote."""
        layout, stem = self._layout, self._layout.stem(shard.name)
        present = [key for key in layout.outputs(shard.name) if storage.look_for(layout.path(key))]
        receipt, own = self._earlier_outputs(stem) if present else (None, {})
        if receipt is None and (stem + CLAIMED in self._notes or stem + WRITTEN in self._notes):
            return  # a power cut has emptied the receipt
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
            and self._is_intact(receipt, SCORED)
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
        if stem + CLAIMED not in self._notes and stem + WRITTEN not in self._notes:
            return None
        receipt, own = self._earlier_outputs(stem)
        if (
            receipt
            and scored
            and receipt.cutoffs  # a claim has none
            and cutoffs in (None, receipt.cutoffs)
            and receipt.recipe == self._plan.writing_recipe
            and (receipt.digest, receipt.models) == (scored.digest, scored.models)
            and self._is_intact(receipt, WRITTEN)
        ):
            self._forget(stem, CLAIMED)
            return receipt
        wanted = layout.outputs(shard.name)
        replaced = [key for key in wanted if key in own or receipt is None]
        for key in {*replaced, *self._still_own(stem, own)}:
            storage.remove(layout.path(key))
            if key not in wanted:
                self._remove_empty_folders(key)
        self._forget(stem, WRITTEN, CLAIMED)
        return None

    def _still_own(self, stem: str, files: dict[str, object]) -> list[str]:
        """Those of a shard's earlier outputs that are in the folder, as the job left them."""
        keys = []
        for key, expected in files.items():
            path = self._layout.path(key)
            if not self._layout.is_inside(key) or storage.resolved(path) in self._read:
                continue
            if isinstance(expected, list):
                keys += [key] * is_as_written(path, expected, self._notes[stem + WRITTEN])
            elif storage.look_for(path):
                keys.append(key)
        return keys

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
        stems = {
            key[: -len(kind)]
            for key in self._notes
            for kind in (CLAIMED, WRITTEN)
            if key.endswith(kind)
        }
        for stem in stems - {layout.stem(shard.name) for shard in shards}:
            receipt, own = self._earlier_outputs(stem)
            if receipt is None or self._is_current_elsewhere(receipt):
                continue
            for key in self._still_own(stem, own):
                storage.move(layout.path(key), layout.path(f"{RETIRED}/{key}"))
                self._remove_empty_folders(key)
                moved += 1
            self._forget(stem, WRITTEN, CLAIMED)
        return moved
