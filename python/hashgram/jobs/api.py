"""The kinds of job, such as `score_files`. docs/filtering.md walks through one."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, cast

from hashgram.files.paths import STANDARD_STREAM, PathLike
from hashgram.files.storage import local_copy
from hashgram.jobs import engine
from hashgram.jobs.job import Job
from hashgram.jobs.measure import Measure
from hashgram.jobs.models import models_of
from hashgram.jobs.perplexity import Perplexity
from hashgram.jobs.report import FilterReport, Report
from hashgram.jobs.reporting import earlier_cutoffs
from hashgram.jobs.request import BUCKETS_ARE_FOLDERS, JobOptions, Request, folder_error
from hashgram.jobs.rules import Rules
from hashgram.models.base import LanguageModel
from hashgram.runtime.checks import real_number, whole_number
from hashgram.text.token_ids import Tokens
from hashgram.text.tokenizers import Tokenizer

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from hashgram.corpus.reading import CorpusLike
    from hashgram.index.corpus_index import CorpusIndex
    from hashgram.jobs.overlap import OverlapReport


def _bound(name: str, value: float | None, default: float, least: float = 0) -> float:
    return default if value is None else real_number(name, value, least)


def run_job(
    request: Request,
    measure: Measure,
    rules: Rules | None = None,
    adds_scores: bool = True,
    earlier_report: PathLike | Report | None = None,
) -> Report:
    """All that a kind of job brings is its measure and its rules."""
    earlier = None
    if rules is not None and earlier_report is not None:
        rules, earlier = earlier_cutoffs(earlier_report, measure, rules)
        if rules.buckets and not request.to_folder:
            raise folder_error(BUCKETS_ARE_FOLDERS)
    job = Job(
        measure,
        rules,
        request.given,
        cutoffs=earlier,
        adds_scores=adds_scores,
        prefix=request.prefix,
        keep=request.keep,
        overwrite=request.overwrite,
    )
    return engine.run(job, request)


def score_files(
    model: LanguageModel | PathLike,
    inputs: PathLike | Iterable[PathLike] | Tokens,
    output: PathLike = STANDARD_STREAM,
    *,
    by_line: bool = False,
    carry_state: bool = False,
    verify: bool = True,
    **options: Unpack[JobOptions],
) -> Report:
    """Score files of any size, keeping the rows' order.

    Plain text gives one log10 for each line, as `score_batch` does. Records are written again with
    four more fields for the document in `field`: "log10", "tokens", "oovs" and "perplexity". Those
    are what `filter_files` judges by, and what `score_documents` gives with `cap_unknown=True`.

    Args:
        model: A model or its path. In a path such as "lm/{language}.hgm", the field in braces picks
            each record's model.
        inputs: Files, folders or glob patterns. Any path may be a URL that fsspec knows.
        output: A file, or a folder that gets one output for each input. A rerun into a folder
            skips the shards that are finished and current.
        by_line: Also add "line_log10" and "line_tokens", with an entry for each line of the text.
        carry_state: Read each record, and each file of plain text, as running text. A model with
            a cache reads records so in any case.
        field: The field that holds the text. Dots lead into nested objects.
        encoding, input_format: As for `train`.
        dtype, separator: For files of token ids, as for `Tokens`, which may itself be the inputs.
        tokenizer, lowercase, normalize, whole_documents, verify: As for `load`, if `model` is a
            path. The tokenizer's path may have the same field in braces.
        prefix: It is put before the names of the added fields.
        keep: The names of the only fields to write besides the added ones, such as ["id", "url"].
        overwrite: Replace fields that have the added names, and retire any file in an output
            folder that is in the way.
        skip_bad: Carry on after bad records, and write them to this file as JSON Lines.
        report: A file for the report: as text if its name ends in .txt, or else as JSON.
        plot: A picture file in which to draw the distribution of perplexities.
        task: Do one share of the shards. "7/100" or (7, 100) is shards 7, 107 and so on.
        score_only: Store the scores in the output folder, and write no rows yet.
        client: A Dask client or scheduler address, to run on a cluster.
        spill: The folder for scores that wait for a single output. Workers must share it.
        threads, progress: How many cores to use, and whether to draw a progress bar.

    Raises:
        ShardError: If some shards of a folder failed, once all the others are finished.
    """
    request = Request(inputs, output, options)
    models = models_of(model, request.tokenizing, request.given.encoding, verify)
    return run_job(request, Perplexity(models, by_line, carry_state))


def filter_files(
    model: LanguageModel | PathLike,
    inputs: PathLike | Iterable[PathLike] | Tokens,
    output: PathLike = STANDARD_STREAM,
    *,
    max_perplexity: float | None = None,
    min_perplexity: float | None = None,
    percentile: float | None = None,
    buckets: Sequence[float] | None = None,
    max_tokens: float | None = None,
    max_oov: float = 1.0,
    cutoffs: PathLike | FilterReport | None = None,
    dropped: PathLike | None = None,
    add_scores: bool = False,
    by_line: bool = False,
    carry_state: bool = False,
    verify: bool = True,
    **options: Unpack[JobOptions],
) -> FilterReport:
    """Copy the rows that pass, unchanged and in order. A line of a text file is a row.

    The arguments that are not listed here are those of `score_files`.

    Args:
        max_perplexity: Keep the rows whose perplexity is at most this.
        min_perplexity: Drop the rows whose perplexity is below this, as that of boilerplate is.
        percentile: Keep this percentage of each model's non-empty rows, those of lowest perplexity,
            and any that tie with the last. The inputs are read twice, but scored once.
        buckets: The percentiles at which head/ and middle/ end, such as [30, 60]. The other rows
            go to tail/.
        max_tokens: Of the rows that pass, keep those of lowest perplexity up to so many tokens.
            Each model keeps the same share of its tokens.
        max_oov: Drop the rows in which at least this share of the words is unknown. 1 drops none.
        cutoffs: An earlier job's report, or its JSON file. The perplexities at which that job's
            percentiles fell are used, so the inputs are read once.
        dropped: A file or a folder, as `output` is, for the rows that do not pass.
        add_scores: Add the fields that `score_files` adds. `by_line` implies it.
    """
    least = _bound("min_perplexity", min_perplexity, -math.inf)
    most = _bound("max_perplexity", max_perplexity, math.inf)
    rules = Rules.checked(least, most, max_oov, percentile, buckets, max_tokens)
    request = Request(inputs, output, options, dropped=dropped, has_buckets=bool(rules.buckets))
    models = models_of(model, request.tokenizing, request.given.encoding, verify)
    measure = Perplexity(models, by_line, carry_state)
    return cast(FilterReport, run_job(request, measure, rules, add_scores or by_line, cutoffs))


def select_files(
    like: CorpusLike,
    inputs: PathLike | Iterable[PathLike] | Tokens,
    output: PathLike = STANDARD_STREAM,
    *,
    max_difference: float | None = None,
    percentile: float | None = None,
    buckets: Sequence[float] | None = None,
    max_tokens: float | None = None,
    max_oov: float = 1.0,
    cutoffs: PathLike | FilterReport | None = None,
    dropped: PathLike | None = None,
    order: int = 3,
    min_count: int = 2,
    like_field: str | int | None = None,
    add_scores: bool = False,
    by_line: bool = False,
    **options: Unpack[JobOptions],
) -> FilterReport:
    """Copy the rows that are most like a text, by Moore and Lewis's cross-entropy difference.

    That is a row's bits a token under a model of `like`, less those under a model of a sample of
    the inputs. The other arguments are those of `filter_files`, with it in perplexity's place.

    Args:
        like: The wanted text, in any form that `train` takes. It is held in memory.
        max_difference: Keep the rows whose difference is at most this. Some rule must be given.
        order: The order of the models.
        min_count: Their vocabulary is the words that `like` has at least so often.
        tokenizer: By default "words", which splits off punctuation.
        like_field: The field of `like` that holds the text, if it is not `field`.
        add_scores: Add "cross_entropy_difference", and the scores under the model of `like`.
    """
    from hashgram.jobs.moore_lewis import CrossEntropyDifference

    most = _bound("max_difference", max_difference, math.inf, -math.inf)
    rules = Rules.checked(-math.inf, most, max_oov, percentile, buckets, max_tokens)
    if max_difference is None and cutoffs is None and not rules.need_cutoffs:
        raise ValueError("say how much to keep: a percentile, buckets, a budget or a difference")
    request = Request(inputs, output, options, dropped=dropped, has_buckets=bool(rules.buckets))
    tokenizing = dict(request.tokenizing)
    tokenizer = Tokenizer(local_copy(tokenizing.pop("tokenizer", "words")), **tokenizing)
    measure = CrossEntropyDifference(
        like, like_field, request, tokenizer, order=order, min_count=min_count, by_line=by_line
    )
    return cast(FilterReport, run_job(request, measure, rules, add_scores or by_line, cutoffs))


def overlap_files(
    reference: CorpusIndex | CorpusLike,
    inputs: PathLike | Iterable[PathLike] | Tokens,
    output: PathLike = STANDARD_STREAM,
    *,
    max_overlap: float | None = None,
    min_length: int = 13,
    with_field: str | int | None = None,
    spans: bool = False,
    dropped: PathLike | None = None,
    add_scores: bool = False,
    verify: bool = True,
    **options: Unpack[JobOptions],
) -> OverlapReport:
    """Find the runs of tokens that rows share with a reference, such as a benchmark.

    Plain text gives one share for each line. Records get the fields "overlap" and "longest_match",
    which are the `share` and `longest` of `CorpusIndex.overlap`. The arguments that are not listed
    here are those of `filter_files`.

    Args:
        reference: An index, its path, or a corpus to index in memory. The words of such a corpus
            are lower-cased runs of letters and digits, unless a tokenizer is given.
        max_overlap: Copy only the rows with at most this share. 0 keeps those that share no run.
        min_length: The fewest tokens of a run that counts.
        with_field: The field of `reference` that holds the text, if it is not `field`.
        spans: Also add "spans", a list of each row's shared runs. It implies `add_scores`.
    """
    from hashgram.jobs.overlap import SharedTokens, reference_of

    min_length = whole_number("min_length", min_length, 1, sys.maxsize)
    rules = (
        None if max_overlap is None else Rules(most=real_number("max_overlap", max_overlap, 0, 1))
    )
    if rules is None and dropped is not None:
        raise ValueError("no row is dropped unless a highest overlap is given")
    request = Request(inputs, output, options, dropped=dropped)
    measure = SharedTokens(
        reference_of(reference, with_field, request, verify), min_length, bool(spans)
    )
    adds_scores = bool(rules is None or add_scores or spans)
    return cast("OverlapReport", run_job(request, measure, rules, adds_scores))
