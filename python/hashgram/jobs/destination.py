"""`Destination`: where a job's rows go, and where its scores wait until they can be judged."""

import abc
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field

from hashgram.files.paths import PathLike
from hashgram.jobs.job import Job
from hashgram.jobs.report import Progress
from hashgram.jobs.request import Request
from hashgram.jobs.rules import Cutoffs
from hashgram.jobs.scores import Scores
from hashgram.jobs.tally import Tally


@dataclass
class Outcome:
    """What a run has done so far."""

    progress: Progress = field(default_factory=Progress)
    tally: Tally = field(default_factory=Tally)
    rejects: list[str] = field(default_factory=list)  # files of bad records, in order
    finished: list[str] = field(default_factory=list)  # the inputs that were read to their ends
    is_void: bool = False  # whether it failed without scoring a record, and so changed nothing


def no_record_error(first_error: str) -> ValueError:
    cause = (
        f"every record is bad; the first: {first_error}" if first_error else "the input is empty"
    )
    return ValueError(f"no record was scored, so nothing has changed: {cause}")


class Destination(abc.ABC):
    """Its constructor refuses the outputs that cannot work, and changes no file."""

    def __init__(self, job: Job, request: Request, stack: ExitStack) -> None:
        """`stack` is closed when the run ends."""
        self.job, self.request, self.stack, self.outcome = job, request, stack, Outcome()
        self.read: list[PathLike] = [*request.listing.paths, *job.measure.models.source_paths()]

    @abc.abstractmethod
    def score(self) -> bool:
        """Store the scores of the run's inputs. Returns whether all the job's scores are there."""

    @abc.abstractmethod
    def visit_scores(self, visit: Callable[[Iterable[Scores]], None]) -> None:
        """Call a function with the stored scores of each shard in turn."""

    @abc.abstractmethod
    def write(self, cutoffs: Cutoffs) -> None:
        """Write the rows. Those that have no stored scores are scored on the way."""
