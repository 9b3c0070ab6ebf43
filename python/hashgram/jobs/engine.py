"""The steps of every job: score, find the cutoffs, write the rows, and report."""

import json
from contextlib import ExitStack

from hashgram.files.paths import PathLike, writing
from hashgram.files.registry import TEXT, format_named_by
from hashgram.files.storage import at
from hashgram.jobs.destination import Destination, Outcome
from hashgram.jobs.job import Job
from hashgram.jobs.measure import Measure
from hashgram.jobs.report import Report, ShardError
from hashgram.jobs.reporting import make_report
from hashgram.jobs.request import Request
from hashgram.jobs.rules import NO_CUTOFFS, Cutoffs
from hashgram.jobs.single import SingleDestination
from hashgram.jobs.tally import histograms
from hashgram.records.columns import plain_json
from hashgram.records.rejects import write_rejects
from hashgram.runtime.lazy import np


def _destination(job: Job, request: Request, stack: ExitStack) -> Destination:
    request.refuse_inside_inputs(request.side_files)
    if not request.to_folder:
        return SingleDestination(job, request, stack)
    from hashgram.jobs.folder.destination import FolderDestination

    return FolderDestination(job, request, stack)


def _score_and_write(job: Job, request: Request, destination: Destination) -> Cutoffs | None:
    """Returns the cutoffs, or None if no rows were to be written."""
    cutoffs = job.known_cutoffs
    if (cutoffs is None or request.score_only) and not destination.score():
        return None
    if request.score_only:
        return None
    if cutoffs is None:
        from hashgram.jobs.ranking import find_cutoffs

        assert job.rules is not None
        cutoffs = find_cutoffs(job.rules, job.measure.models.names, destination.visit_scores)
    destination.write(cutoffs)
    return cutoffs


def _write_report(path: PathLike, report: Report) -> None:
    is_text = format_named_by(path) is TEXT
    text = str(report) if is_text else json.dumps(plain_json(report.as_dict()), indent=2)
    with writing(path) as write:
        write(f"{text}\n".encode(errors="backslashreplace"))


def _draw(path: PathLike, measure: Measure, outcome: Outcome, cutoffs: Cutoffs, title: str) -> None:
    """The buckets' ends are marked if there is one model, and so one set of them."""
    from hashgram.plots import draw_perplexities

    limits = list(cutoffs.limits.values())
    ends = measure.as_ratios(np.array(limits[0][1:] if len(limits) == 1 else []))
    marks = ends[(ends > 0) & np.isfinite(ends)].tolist()
    draw_perplexities(path, *histograms(outcome.tally), title, measure.ratio_title, marks)


def run(job: Job, request: Request) -> Report:
    with ExitStack() as stack:
        destination = _destination(job, request, stack)
        job.measure.models.verify_before(sum(each.entry.size for each in request.listing.shards))
        cutoffs, outcome = _score_and_write(job, request, destination), destination.outcome
        if request.rejects is not None and not outcome.is_void:
            write_rejects(request.rejects, outcome.rejects, outcome.finished)
    outcome.progress.withheld = cutoffs is None
    outcome.progress.passed_over = request.listing.passed_over
    is_saved = request.report is not None
    report = make_report(job, cutoffs or NO_CUTOFFS, outcome.tally, outcome.progress, is_saved)
    if request.report is not None and not (outcome.is_void and at(request.report).find()):
        _write_report(request.report, report)
    if request.plot is not None and cutoffs is not None and not outcome.is_void:
        _draw(request.plot, job.measure, outcome, cutoffs, report.summary())
    if report.failures or report.lacking:
        raise ShardError(report)
    return report
