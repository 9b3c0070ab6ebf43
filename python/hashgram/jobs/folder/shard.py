"""`process_shard`: all the work on one shard of a folder, on a thread or on a cluster's worker."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from hashgram.files.claims import ClaimedError, claiming
from hashgram.files.drafts import OutputDraft, drafting, hide_like
from hashgram.files.listing import Shard, fields_in_folders
from hashgram.files.paths import Write, display_name
from hashgram.files.reading import read_chunks
from hashgram.files.registry import JSONL, TEXT
from hashgram.files.storage import (
    FileReader,
    at,
    digest_of,
    place_of,
    require_shared,
    require_unchanged,
)
from hashgram.jobs.folder.clearing import StaleOutput, name_when_moved, settle
from hashgram.jobs.folder.manifest import REJECTS, SCORED, SCORES, WRITTEN, Manifest, load_manifest
from hashgram.jobs.folder.paths import CLAIMS, JOB, FolderPaths, stem_of
from hashgram.jobs.job import Job, fingerprint_of
from hashgram.jobs.passes import PassResult, Saving, Writer, Writing, run_pass
from hashgram.jobs.rules import Cutoffs, Judge
from hashgram.jobs.scores import ScoreFeed
from hashgram.records.formats import output_format, row_format
from hashgram.records.reading import open_rows

SMALL_BYTES = 1 << 16  # of outputs that are read again about as quickly as their versions are noted


class FolderPlan:
    """What the shards of a job have in common."""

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


class Assignment(NamedTuple):
    """What is to be done with a shard."""

    shard: Shard
    scored: Manifest | None  # if its scores are stored
    cutoffs: Cutoffs | None  # None if it is only to be scored
    needs_a_record: bool = False  # whether it must change nothing if it has no good record
    stale: Sequence[StaleOutput] = ()
    retired: Mapping[str, str] = {}  # where its earlier outputs have gone, by their keys


class ShardResult(NamedTuple):
    """Both manifests are None if the shard needed a record and had none."""

    scored: Manifest | None
    written: Manifest | None = None
    retired: int = 0
    first_error: str = ""


class _Notes:
    """Drafts of a shard's scores and bad records. Each is made when it is first written to."""

    def __init__(self, paths: FolderPaths, stem: str, stack: ExitStack) -> None:
        self._paths, self._stem, self._stack = paths, stem, stack
        self.drafts: dict[str, OutputDraft] = {}

    def writer(self, extension: str) -> Write:
        name = self._stem + extension

        def write(content: bytes | memoryview) -> None:
            if name not in self.drafts:
                self.drafts[name] = self._stack.enter_context(drafting(self._paths.note(name)))
            self.drafts[name].append(content)

        return write


def _describe(drafts: Mapping[str, OutputDraft]) -> dict[str, Any]:
    return {key: [os.path.getsize(each.path), digest_of(each.path)] for key, each in drafts.items()}


def _place_outputs(
    plan: FolderPlan, assignment: Assignment, manifest: Manifest, drafts: dict[str, OutputDraft]
) -> Manifest:
    paths, path = plan.paths, plan.paths.note(stem_of(assignment.shard.name) + WRITTEN)
    # The survey left no manifest here but the input's own, so any other is from a run beside us.
    if (other := load_manifest(path)) and other.digest != manifest.digest:
        raise ClaimedError
    if at(paths.path(JOB)).read().decode() != plan.job_note(assignment.cutoffs):
        raise ValueError("a different job has taken over the output folder")
    manifest.save(path)
    stale = {each.name: each.path for each in assignment.stale}
    earlier = [assignment.shard.entry.path, *stale.values(), *assignment.retired.values()]
    for key, draft in drafts.items():
        hide_like(draft.path, earlier)
        at(os.path.dirname(draft.target)).make_folder()
        draft.place(like=stale.get(name_when_moved(key), assignment.retired.get(key)))
    if sum(size for size, _ in manifest.files.values()) > SMALL_BYTES:
        for key, written in manifest.files.items():
            # A local file could change again within the clock's tick, unless one has passed.
            entry = at(paths.path(key)).look()
            if entry.version and (not entry.modified_ns or entry.modified_ns < entry.changed_ns):
                written.append(entry.version)
        manifest.save(path)
    return manifest


def _commit(
    plan: FolderPlan,
    assignment: Assignment,
    found: PassResult,
    digest: str,
    notes: _Notes,
    outputs: dict[str, OutputDraft],
) -> ShardResult:
    job, paths, shard, stem = plan.job, plan.paths, assignment.shard, stem_of(assignment.shard.name)
    identity = job.measure.models.identity
    scored = assignment.scored or Manifest(
        *(shard.name, "", "", digest),
        models={name: identity(name) for name in sorted(found.models)},
        options=job.scoring_fingerprint,
        files=_describe(notes.drafts),
        bad=found.bad,
        settings=plan.settings_of(shard),
        has_records=found.good > 0,
    )
    scored = scored._replace(place=place_of(shard.entry.path), version=shard.entry.version)
    written = None
    with claiming(paths.path(CLAIMS), stem, digest):
        if assignment.cutoffs is not None:
            written = scored._replace(
                options=plan.options,
                files=_describe(outputs),
                cutoffs=fingerprint_of(assignment.cutoffs),
                tally=json.dumps(found.tally, sort_keys=True, separators=(",", ":")),
                settings=plan.settings_of(shard, assignment.cutoffs),
            )
            _place_outputs(plan, assignment, written, outputs)
        for draft in notes.drafts.values():
            hide_like(draft.path, [shard.entry.path, *map(paths.path, paths.outputs(shard.name))])
            at(draft.target).remove()  # so that its permissions do not carry over
            draft.place(durable=False)
        if notes.drafts:
            scored.save(paths.note(stem + SCORED))
    return ShardResult(
        scored, written, settle(paths, list(assignment.stale), digest) if written else 0
    )


def process_shard(
    plan: FolderPlan,
    assignment: Assignment,
    threads: int = 0,
    meter: Callable[[int], object] = lambda size: None,
) -> ShardResult:
    """Score a shard unless its scores are stored, and write its rows if the cutoffs are known.

    Nothing changes until all of it has been read, and it can be run again after a kill.
    `meter` is told how many more of the file's bytes have been read. It may raise, to stop.
    """
    job, paths, (entry, name) = plan.job, plan.paths, assignment.shard
    require_shared(paths.path(CLAIMS))
    with ExitStack() as stack:
        file = stack.enter_context(FileReader(entry.path, meter, hashed=not assignment.scored))
        chunks = read_chunks(file)  # type: ignore[arg-type]
        found, blocks = open_rows(entry.path, job.given, whole=True, chunks=chunks)
        job.check_output(format := output_format(found or (JSONL if job.added else TEXT)))
        notes = _Notes(paths, stem_of(name), stack)
        scores: ScoreFeed | Saving = Saving(None, notes.writer(REJECTS))
        if assignment.scored:
            scores = ScoreFeed(job.measure.score_format, [paths.note(stem_of(name) + SCORES)])
        elif (
            job.rules is not None or assignment.cutoffs is None
        ):  # other rules can then use them too
            scores = Saving(save_scores := notes.writer(SCORES), notes.writer(REJECTS))
            save_scores(b"")
        outputs, writing = {}, None
        with ExitStack() as open_outputs:
            if assignment.cutoffs is not None:
                writers = []
                for bucket, key in zip(paths.folders, paths.outputs(name), strict=True):
                    at(os.path.dirname(path := paths.path(key))).make_folder()
                    outputs[key] = stack.enter_context(drafting(path))
                    write = row_format(format).writing(outputs[key], job.field)
                    writers.append(Writer(bucket, format, open_outputs.enter_context(write)))
                names = job.measure.models.names
                writing = Writing(
                    Judge(job.rules, assignment.cutoffs, names, plan.numbers[name]), writers
                )
            totals = run_pass(job, format, blocks, scores, writing, threads, lambda size: meter(0))
        if assignment.needs_a_record and not (
            assignment.scored.has_records if assignment.scored else totals.good
        ):
            return ShardResult(None, first_error=totals.first_error)
        digest = assignment.scored.digest if assignment.scored else file.digest()
        require_unchanged(entry)
        meter(0)
        try:
            return _commit(plan, assignment, totals, digest, notes, outputs)
        except ClaimedError:
            shown = display_name(paths.path(paths.outputs(name)[0]))
            raise ValueError(
                f"a run beside this one has made {shown} from another input; name a folder that "
                "holds both inputs, or another output folder"
            ) from None
