"""One file, or standard output, as a job's destination. A file is replaced whole or not at all."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from hashgram.files.drafts import hide_like, let_others_read, shared_folder
from hashgram.files.outputs import plan_output
from hashgram.files.paths import PathLike, display_name, is_ordinary_file, is_stream
from hashgram.files.registry import JSONL, PARQUET, TEXT, TOKENS, Format
from hashgram.files.storage import at, require_shared, require_unchanged
from hashgram.jobs.destination import Destination, no_record_error
from hashgram.jobs.inputs import Inputs
from hashgram.jobs.job import Job
from hashgram.jobs.passes import DROPPED, PassResult, Saving, Writer, Writing, run_pass
from hashgram.jobs.request import Request
from hashgram.jobs.rules import Cutoffs, Judge
from hashgram.jobs.scores import ScoreFeed, Scores
from hashgram.records.formats import WRITABLE_FORMATS, output_format, row_format
from hashgram.records.reading import read_rows
from hashgram.records.rows import Rows
from hashgram.runtime.progress import progress_bar, running_total


class _Stored(NamedTuple):
    """The files that a pass has left in the temporary folder."""

    scores: str
    rejects: str
    totals: PassResult


def _pass_into(
    folder: str,
    job: Job,
    format: Format,
    blocks: Iterator[Rows],
    writing: Writing | None = None,
    threads: int = 0,
    meter: Callable[[int], object] = lambda size: None,
) -> _Stored:
    """Score rows, and keep their scores unless the rows are written too."""
    require_shared(folder)
    stem = os.path.join(folder, os.urandom(16).hex())
    with open(f"{stem}.scores", "wb") as scores, open(f"{stem}.rejects", "wb") as rejects:
        saving = Saving(None if writing else scores.write, rejects.write)
        totals = run_pass(job, format, blocks, saving, writing, threads, meter)
    for file in (scores, rejects):
        let_others_read(file.name)
    return _Stored(scores.name, rejects.name, totals)


class SingleDestination(Destination):
    def __init__(self, job: Job, request: Request, stack: ExitStack) -> None:
        super().__init__(job, request, stack)
        paths = {0: request.output, DROPPED: request.dropped}
        request.refuse_inside_inputs(filter(None, paths.values()))
        request.plan_side_files(self.read)
        self._inputs = Inputs(request.listing, job.given)
        usual = output_format(self._inputs.format)
        if self._inputs.format is TOKENS and job.rules is None and not job.measure.has_details:
            usual = TEXT  # a number for each sentence, without its ids
        usual = JSONL if usual is PARQUET or (usual is TEXT and job.keep is not None) else usual
        formats = [usual, *(each for each in WRITABLE_FORMATS if each is not TEXT)]
        self._outputs: dict[int, tuple[PathLike, Format]] = {}
        for bucket, path in paths.items():
            if path is not None:
                others = [*request.side_files, *(each for each, _ in self._outputs.values())]
                job.check_output(
                    format := plan_output(path, formats, inputs=self.read, outputs=others)
                )
                self._outputs[bucket] = path, format
        self._format = self._outputs[0][1]
        if request.dropped is not None and not request.overwrite:
            self._refuse_a_shard_for_dropped(request.dropped)
        self._stored: list[_Stored] = []

    def _refuse_a_shard_for_dropped(self, dropped: PathLike) -> None:
        """In `--dropped crawl/*.jsonl`, with the flag taken for a switch, the file is a shard.

        It looks like earlier dropped rows, except that its rows are not among the inputs' own.
        """
        ours, first = (at(path).absolute() for path in (dropped, self.request.listing.paths[0]))
        kinds = {(os.path.dirname(path), os.path.splitext(path)[1]) for path in (ours, first)}
        has_pipe = any(shard.is_pipe for shard in self._inputs.shards)  # it can be read only once
        # A pattern's first match sorts before the others, and shards often differ only in a number.
        is_likely = ours < first or re.sub(r"\d+", "0", ours) == re.sub(r"\d+", "0", first)
        # And an earlier run would have left its kept rows too.
        is_likely |= not is_stream(self.request.output) and not at(self.request.output).find()
        if len(kinds) > 1 or has_pipe or not is_likely or not is_ordinary_file(ours):
            return
        given = self.job.given._replace(lenient=True)
        texts = (text for rows in read_rows(ours, given) for text in rows.documents.strings())
        if (text := next(filter(str.strip, texts), None)) is not None and not any(
            text in rows.documents.strings()
            for rows in Inputs(self.request.listing, given).blocks()
        ):
            raise ValueError(
                f"{display_name(dropped)} lies among the inputs, and does not hold rows that were "
                "dropped from them; name another file, or ask to overwrite it"
            )

    @functools.cached_property
    def _folder(self) -> str:
        import tempfile

        parent = os.path.abspath(self.request.spill or tempfile.gettempdir())
        return self.stack.enter_context(shared_folder(parent))

    @contextmanager
    def _metering(self, label: str) -> Iterator[Callable[[int], object]]:
        with progress_bar(self.request.progress, label, self._inputs.text_bytes, "B") as report:
            yield running_total(report)

    def _blocks(self) -> Iterator[Rows]:
        return self._inputs.blocks(self.job.measure.models.verify_before)

    def _score_on_cluster(self) -> list[_Stored]:
        from hashgram.corpus.parts import FilePart, divide
        from hashgram.corpus.reading import Corpus
        from hashgram.runtime.cluster import Cluster, connected, worker_threads
        from hashgram.runtime.executors import map_in_order

        corpus = Corpus(self.job.given, self.request.listing.paths)
        score = functools.partial(_pass_into, self._folder, self.job, self._format)
        with connected(self.request.client) as cluster:
            # A part of a file does not know its first line, nor the text before it.
            if corpus.given.lenient or self.job.measure.runs_on or not corpus.is_shared:
                parts = [FilePart(at(path).absolute(), corpus.given) for path in corpus.files]
            else:
                parts = divide(corpus, worker_threads(cluster))
            read = functools.partial(FilePart.read, use=score, whole=True)
            return list(map_in_order(Cluster(cluster), read, parts))

    def _accept(self, totals: list[PassResult]) -> None:
        self.outcome.progress.bad = sum(each.bad for each in totals)
        self.outcome.finished = self.request.listing.paths
        if self.outcome.progress.bad and not any(each.good for each in totals):
            raise no_record_error(next(each.first_error for each in totals if each.bad))

    def _keep(self, stored: list[_Stored]) -> None:
        self._accept([each.totals for each in stored])
        self.outcome.rejects = [each.rejects for each in stored if each.totals.bad]
        for path in self.outcome.rejects:
            hide_like(path, self.request.listing.paths)

    def score(self) -> bool:
        if any(shard.is_pipe for shard in self._inputs.shards):
            need = "a percentile or a budget" if self.job.known_cutoffs is None else "a cluster"
            raise ValueError(f"{need} needs two passes, so it cannot read a pipe; name a file")
        if self.request.client is not None:
            self._stored = self._score_on_cluster()
        else:
            with self._metering("scoring") as meter:
                arguments = self._blocks(), None, self.request.threads, meter
                self._stored = [_pass_into(self._folder, self.job, self._format, *arguments)]
        self._keep(self._stored)
        return True

    def visit_scores(self, visit: Callable[[Iterable[Scores]], None]) -> None:
        read = self.job.measure.score_format.read
        visit(itertools.chain.from_iterable(read(each.scores) for each in self._stored))

    def _write_pass(self, writing: Writing, meter: Callable[[int], object]) -> PassResult:
        job, blocks, threads = self.job, self._blocks(), self.request.threads
        if self._stored:
            feed = ScoreFeed(job.measure.score_format, [each.scores for each in self._stored])
            totals = run_pass(job, self._format, blocks, feed, writing, threads, meter)
            for shard in self._inputs.shards:
                require_unchanged(shard.entry)
            return totals
        if not job.given.lenient:  # then nothing needs a temporary folder
            return run_pass(job, self._format, blocks, Saving(None, len), writing, threads, meter)
        stored = _pass_into(self._folder, job, self._format, blocks, writing, threads, meter)
        self._keep([stored])
        return stored.totals

    def write(self, cutoffs: Cutoffs) -> None:
        job = self.job
        if self.request.client is not None and not self._stored:  # workers score, and we write
            self.score()
        with ExitStack() as stack:
            writers = [
                Writer(
                    bucket, format, stack.enter_context(row_format(format).writing(path, job.field))
                )
                for bucket, (path, format) in self._outputs.items()
            ]
            judge = Judge(job.rules, cutoffs, job.measure.models.names)
            writing = Writing(judge, writers, needs_histogram=self.request.plot is not None)
            meter = stack.enter_context(self._metering("writing" if self._stored else "scoring"))
            self.outcome.tally = self._write_pass(writing, meter).tally
