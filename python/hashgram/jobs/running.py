"""From a job's arguments to its report: checks, the choice of output, and the closing files."""

import json
import os
from collections.abc import Mapping
from typing import Any

from hashgram.files import storage
from hashgram.files.compression import compression_named_by
from hashgram.files.listing import Listing
from hashgram.files.outputs import plan_output
from hashgram.files.paths import PathLike, is_standard_stream, is_stream, writing
from hashgram.files.registry import JSONL, PICTURE, TEXT, format_named_by
from hashgram.jobs.job import Job, Resources, Targets
from hashgram.jobs.measures import Measure
from hashgram.jobs.outcome import Outcome
from hashgram.jobs.report import Report, ShardError, make_report
from hashgram.jobs.single import SingleOutput
from hashgram.jobs.tally import histograms
from hashgram.records.columns import plain_json
from hashgram.records.reading import CorpusFormat
from hashgram.runtime.lazy import np
from hashgram.runtime.threads import thread_count


def _names_a_folder(path: PathLike, is_likely: bool) -> bool:
    """A name that leaves it open, such as "out", is a folder if that `is_likely`."""
    if (name := os.fspath(path)).endswith(("/", os.sep)):
        return True
    if is_stream(name):
        return False
    if (entry := storage.look_for(name)) is not None:
        return entry.is_folder
    return is_likely and not (format_named_by(name) or compression_named_by(name))


def _draw(path: PathLike, measure: Measure, outcome: Outcome, title: str) -> None:
    """The buckets' ends are marked if there is one model, and so one set of them."""
    from hashgram.plots import draw_perplexities

    limits = list(outcome.cutoffs.by_model.values())
    ends = measure.as_ratios(np.array(limits[0][1:] if len(limits) == 1 else []))
    marks = ends[(ends > 0) & np.isfinite(ends)].tolist()
    draw_perplexities(path, *histograms(outcome.tally), title, measure.ratio_title, marks)


class Run:
    """The files and resources of a job, from the arguments of a function in api.py, by name."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.targets = targets = Targets(*map(arguments.get, Targets._fields))  # type: ignore[arg-type]
        threads = thread_count(arguments["threads"])
        spare = (threads + 1) // 2 if arguments["threads"] is None else 0
        others = (arguments[name] for name in ("client", "spill", "progress"))
        self.resources = Resources(threads, spare, *others)
        reading = (arguments[name] for name in ("encoding", "field", "input_format"))
        self.given = CorpusFormat.checked(*reading)._replace(lenient=targets.skip_bad is not None)
        self.listing = Listing(arguments["inputs"])
        has_buckets = arguments.get("buckets") is not None
        self.to_folder = _names_a_folder(targets.output, has_buckets or bool(self.listing.trees))
        if has_buckets and not self.to_folder:
            raise ValueError(
                "each bucket is a folder, so name a folder as the output, such as out/"
            )
        if targets.dropped is not None and self.to_folder != _names_a_folder(
            targets.dropped, self.to_folder
        ):
            kind = "a folder" if self.to_folder else "a file"
            raise ValueError(
                f"{targets.dropped}: the kept rows go to {kind}, so the dropped rows must too"
            )

    def _plan_files(self, read: list[PathLike]) -> None:
        targets = self.targets
        single = [] if self.to_folder else list(filter(None, [targets.output, targets.dropped]))
        for name in [*single, *targets.side_files]:
            for tree in () if is_standard_stream(name) else self.listing.trees:
                tree.resolved().refuse_output(storage.resolved(name))
        planned: list[PathLike] = []
        for path, format in [
            (targets.skip_bad, JSONL),
            (targets.report, TEXT),
            (targets.plot, PICTURE),
        ]:
            if path is not None:
                plan_output(path, [format], inputs=read, outputs=planned)
                planned.append(path)

    def _outcome(self, job: Job, read: list[PathLike]) -> Outcome:
        arguments = job, self.listing, self.targets, self.resources, read
        if not self.to_folder:
            self._plan_files(read)
            return SingleOutput(*arguments).run()
        from hashgram.jobs.folder import FolderOutput

        output = FolderOutput(*arguments)
        root = storage.resolved(self.targets.output)
        for path in map(storage.resolved, self.targets.side_files):
            if storage.name_within(path, root):  # the folder may not exist yet
                storage.make_folder(os.path.dirname(path))
        self._plan_files(read)
        return output.run()

    def _write_report(self, path: PathLike, report: Report) -> None:
        with writing(path) as write:
            if format_named_by(path) is TEXT:
                write(f"{report}\n".encode(errors="backslashreplace"))
            else:
                write(f"{json.dumps(plain_json(report.as_dict()), indent=2)}\n".encode())

    def carry_out(self, job: Job) -> Report:
        outcome = self._outcome(job, [*self.listing.paths, *job.measure.models.source_paths()])
        report = make_report(job.measure, job.rules, outcome.cutoffs, outcome.tally)
        report.bad, report.shards, report.skipped = outcome.bad, outcome.shards, outcome.skipped
        report.failures, report.withheld = dict(outcome.failures), outcome.withheld
        if self.targets.report is not None:
            self._write_report(self.targets.report, report)
        if self.targets.plot is not None:
            _draw(self.targets.plot, job.measure, outcome, report.summary())
        if report.failures:
            raise ShardError(report)
        return report
