"""`process_shard`: all the work on one shard of a folder, on a thread or on a cluster's worker."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from hashgram.files.claims import ClaimedError, claiming
from hashgram.files.drafts import OutputDraft, drafting, hide_like
from hashgram.files.listing import Shard
from hashgram.files.paths import Write
from hashgram.files.reading import read_chunks
from hashgram.files.registry import JSONL, TEXT, Format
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
from hashgram.jobs.folder.paths import CLAIMS, JOB, stem_of
from hashgram.jobs.folder.plan import FolderPlan
from hashgram.jobs.job import fingerprint_of
from hashgram.jobs.passes import PassResult, Saving, Writer, Writing, run_pass
from hashgram.jobs.rules import Cutoffs, Judge
from hashgram.jobs.scores import ScoreFeed
from hashgram.records.formats import output_format, row_format
from hashgram.records.reading import open_rows

SMALL_BYTES = 1 << 16  # of outputs that are read again about as quickly as their versions are noted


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


def _described(drafts: Mapping[str, OutputDraft]) -> dict[str, Any]:
    return {key: [os.path.getsize(each.path), digest_of(each.path)] for key, each in drafts.items()}


class _ShardFiles:
    """The drafts of one shard's outputs and notes. They vanish with `stack` unless committed."""

    def __init__(self, plan: FolderPlan, assignment: Assignment, stack: ExitStack) -> None:
        self._plan, self._paths, self._stack = plan, plan.paths, stack
        self._assignment, self._shard = assignment, assignment.shard
        self._stem = stem_of(self._shard.name)
        self._notes: dict[str, OutputDraft] = {}  # by name
        self._outputs: dict[str, OutputDraft] = {}  # by key

    def _note_writer(self, extension: str) -> Write:
        """The note is made when it is first written to."""
        name = self._stem + extension

        def write(content: bytes | memoryview) -> None:
            if name not in self._notes:
                self._notes[name] = self._stack.enter_context(drafting(self._paths.note(name)))
            self._notes[name].append(content)

        return write

    def scores(self) -> ScoreFeed | Saving:
        job, rejects = self._plan.job, self._note_writer(REJECTS)
        if self._assignment.scored:
            return ScoreFeed(job.measure.score_format, [self._paths.note(self._stem + SCORES)])
        if job.rules is None and self._assignment.cutoffs is not None:
            return Saving(None, rejects)  # the output has the scores, and no rule will want them
        (save := self._note_writer(SCORES))(b"")
        return Saving(save, rejects)

    @contextmanager
    def writing(self, format: Format) -> Iterator[Writing | None]:
        job, name, cutoffs = self._plan.job, self._shard.name, self._assignment.cutoffs
        if cutoffs is None:
            yield None
            return
        with ExitStack() as stack:
            writers = []
            for bucket, key in zip(self._paths.folders, self._paths.outputs(name), strict=True):
                at(os.path.dirname(path := self._paths.path(key))).make_folder()
                self._outputs[key] = draft = self._stack.enter_context(drafting(path))
                write = stack.enter_context(row_format(format).writing(draft, job.field))
                writers.append(Writer(bucket, format, write))
            judge = Judge(job.rules, cutoffs, job.measure.models.names, self._plan.numbers[name])
            yield Writing(judge, writers)

    def scored_manifest(self, totals: PassResult, digest: str) -> Manifest:
        job, (entry, name) = self._plan.job, self._shard
        return Manifest(
            name,
            place_of(entry.path),
            entry.version,
            digest,
            models={each: job.measure.models.identity(each) for each in sorted(totals.models)},
            options=job.scoring_fingerprint,
            files=_described(self._notes),
            bad=totals.bad,
            settings=self._plan.settings_of(self._shard),
            has_records=totals.good > 0,
        )

    def _written_manifest(self, scored: Manifest, totals: PassResult) -> Manifest:
        return scored._replace(
            place=place_of(self._shard.entry.path),
            version=self._shard.entry.version,
            options=self._plan.options,
            files=_described(self._outputs),
            cutoffs=fingerprint_of(self._assignment.cutoffs),
            tally=json.dumps(totals.tally, sort_keys=True, separators=(",", ":")),
            settings=self._plan.settings_of(self._shard, self._assignment.cutoffs),
        )

    def _refuse_rivals(self, digest: str) -> None:
        """The survey found only this input's manifests, so any other is from a run beside us."""
        for extension in (WRITTEN, SCORED) if self._assignment.scored else (WRITTEN,):
            other = load_manifest(self._paths.note(self._stem + extension))
            if other and other.digest != digest:
                raise ClaimedError
        job_note = at(self._paths.path(JOB)).read().decode()
        if job_note != self._plan.job_note(self._assignment.cutoffs):
            raise ValueError("a different job has taken over the output folder")

    def _place_outputs(self, manifest: Manifest) -> None:
        manifest.save(path := self._paths.note(self._stem + WRITTEN))
        stale = {each.name: each.path for each in self._assignment.stale}
        retired = self._assignment.retired
        for key, draft in self._outputs.items():
            hide_like(draft.path, [self._shard.entry.path, *stale.values(), *retired.values()])
            at(os.path.dirname(draft.target)).make_folder()
            draft.place(like=stale.get(name_when_moved(key), retired.get(key)))
        if sum(size for size, _ in manifest.files.values()) > SMALL_BYTES:
            for key, written in manifest.files.items():
                # A local file could change again within the clock's tick, unless one has passed.
                now = at(self._paths.path(key)).look()
                if now.version and (not now.modified_ns or now.modified_ns < now.changed_ns):
                    written.append(now.version)
            manifest.save(path)

    def _place_notes(self, manifest: Manifest) -> None:
        if rejects := self._notes.get(self._stem + REJECTS):
            outputs = map(self._paths.path, self._paths.outputs(self._shard.name))
            hide_like(rejects.path, [self._shard.entry.path, *outputs])
            at(rejects.target).remove()  # so that its permissions do not carry over
        for draft in self._notes.values():
            draft.place(durable=False)
        manifest.save(self._paths.note(self._stem + SCORED))

    def commit(self, scored: Manifest, totals: PassResult) -> ShardResult:
        written = self._written_manifest(scored, totals) if self._outputs else None
        try:
            with claiming(self._paths.path(CLAIMS), self._stem, scored.digest):
                if written:
                    self._refuse_rivals(scored.digest)
                    self._place_outputs(written)
                if self._notes:
                    self._place_notes(scored)
        except ClaimedError:
            raise ValueError(
                "a run beside this one has made outputs of the same name from another input; name "
                "a folder that holds both inputs, or another output folder"
            ) from None
        retired = settle(self._paths, self._assignment.stale, scored.digest) if written else 0
        return ShardResult(scored, written, retired)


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
    job, entry, scored = plan.job, assignment.shard.entry, assignment.scored
    require_shared(plan.paths.path(CLAIMS))
    with FileReader(entry.path, meter, hashed=not scored) as file, ExitStack() as stack:
        chunks = read_chunks(file)  # type: ignore[arg-type]
        found, blocks = open_rows(entry.path, job.given, whole=True, chunks=chunks)
        job.check_output(format := output_format(found or (JSONL if job.added else TEXT)))
        files = _ShardFiles(plan, assignment, stack)
        with files.writing(format) as writing:
            scores = files.scores()
            totals = run_pass(job, format, blocks, scores, writing, threads, lambda size: meter(0))
        scored = scored or files.scored_manifest(totals, file.digest())
        if assignment.needs_a_record and not scored.has_records:
            return ShardResult(None, first_error=totals.first_error)
        require_unchanged(entry)
        meter(0)
        return files.commit(scored, totals)
