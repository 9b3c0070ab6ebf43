"""`FolderPlan`: what the shards of a job have in common, with its fingerprints."""

from collections.abc import Sequence
from typing import Any

from hashgram.files.listing import Shard, fields_in_folders
from hashgram.jobs.folder.paths import FolderPaths
from hashgram.jobs.job import Job, fingerprint_of
from hashgram.jobs.rules import Cutoffs


class FolderPlan:
    def __init__(self, job: Job, paths: FolderPaths, shards: Sequence[Shard]) -> None:
        self.job, self.paths, self.shards = job, paths, shards
        self.numbers = {shard.name: number for number, shard in enumerate(shards)}
        folders = list(paths.folders.values())
        self.options = fingerprint_of(
            job.scoring_fingerprint, job.rules, job.added, job.keep, folders
        )
        self.models = fingerprint_of(job.measure.models.stamp())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"shards": ()}  # a worker is told of one shard at a time

    def job_note(self, cutoffs: Cutoffs | None) -> str:
        """Without cutoffs, it is the start of the note."""
        return f"{self.options}-{self.models}-{fingerprint_of(cutoffs) if cutoffs else ''}"

    def settings_of(self, shard: Shard, cutoffs: Cutoffs | None = None) -> str:
        """The fingerprint of what applies to one shard's scores or, with `cutoffs`, its outputs."""
        used = [self.job.measure.models.field, *(self.job.keep or () if cutoffs else ())]
        given = fields_in_folders(shard.entry.path) if any(used) else {}
        fields = {name: value for name, value in given.items() if name in used}
        ties = cutoffs.ties_in(self.numbers[shard.name]) if cutoffs else {}
        return fingerprint_of(fields, ties) if fields or ties else ""
