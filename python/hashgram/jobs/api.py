"""`score_files`, `filter_files` and `select_files`. docs/filtering.md walks through a job."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, cast

from hashgram.corpus.reading import CorpusLike
from hashgram.files.paths import STANDARD_STREAM, PathLike
from hashgram.files.storage import local_copy
from hashgram.jobs.job import Job
from hashgram.jobs.measures import Measure
from hashgram.jobs.models import models_of
from hashgram.jobs.report import FilterReport, Report
from hashgram.jobs.rules import Rules
from hashgram.jobs.running import Run
from hashgram.models.base import LanguageModel
from hashgram.runtime.checks import real_number
from hashgram.text.tokenizers import Tokenizer


def _bound(name: str, value: float | None, default: float, least: float = 0) -> float:
    return default if value is None else real_number(name, value, least)


def score_files(
    model: LanguageModel | PathLike,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike = STANDARD_STREAM,
    *,
    field: str | int | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    tokenizer: Any = None,
    lowercase: bool = False,
    normalize: str | None = "nfc",
    whole_documents: bool | None = None,
    carry_state: bool = False,
    by_line: bool = False,
    prefix: str = "",
    overwrite: bool = False,
    skip_bad: PathLike | None = None,
    report: PathLike | None = None,
    plot: PathLike | None = None,
    client: Any = None,
    spill: PathLike | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Report:
    """Score files of any size, keeping the rows' order.

    Plain text gives one log10 for each line. Records are written again with four more fields for
    the document in `field`: "log10", "tokens", "oovs" and "perplexity", each after `prefix`.

    Args:
        model: A model or its path. In a path such as "lm/{language}.hgm", the field in braces picks
            each record's model.
        inputs: Files, folders or glob patterns. Any path may be a URL that fsspec knows.
        output: A file, or a folder that gets one output for each input. A rerun into a folder
            skips the shards that are finished and current.
        field: The field that holds the text. Dots lead into nested objects.
        tokenizer, lowercase, normalize: As for `load`, if `model` is a path. The tokenizer's path
            may have the same field in braces.
        carry_state: Read each record, and each file of plain text, as running text. A model with
            a cache reads records so in any case.
        by_line: Also add "line_log10" and "line_tokens", with an entry for each line of the text.
        overwrite: Replace fields that have the added names, and files in an output folder that no
            earlier run wrote.
        skip_bad: Carry on after bad records, and write them to this file as JSON Lines.
        report: A file for the report: as text if its name ends in .txt, or else as JSON.
        plot: A picture file in which to draw the distribution of perplexities.
        client: A Dask client or scheduler address, to run on a cluster.
        spill: The folder for scores that wait for a single output. Workers must share it.

    Raises:
        ShardError: If some shards of a folder failed, once all the others are finished.
    """
    run = Run(locals())
    models = models_of(model, tokenizer, lowercase, normalize, whole_documents, encoding)
    measure = Measure(models, False, by_line, carry_state)
    job = Job(measure, None, run.given, adds_scores=True, prefix=prefix, overwrite=overwrite)
    return run.carry_out(job)


def filter_files(
    model: LanguageModel | PathLike,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike = STANDARD_STREAM,
    *,
    max_perplexity: float | None = None,
    min_perplexity: float | None = None,
    percentile: float | None = None,
    buckets: Sequence[float] | None = None,
    max_tokens: float | None = None,
    max_oov: float = 1.0,
    dropped: PathLike | None = None,
    field: str | int | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    tokenizer: Any = None,
    lowercase: bool = False,
    normalize: str | None = "nfc",
    whole_documents: bool | None = None,
    carry_state: bool = False,
    add_scores: bool = False,
    by_line: bool = False,
    prefix: str = "",
    overwrite: bool = False,
    skip_bad: PathLike | None = None,
    report: PathLike | None = None,
    plot: PathLike | None = None,
    client: Any = None,
    spill: PathLike | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> FilterReport:
    """Copy the rows that pass, unchanged and in order. A line of a text file is a row.

    Rows are scored as by `score_documents` with `cap_unknown=True`. The arguments that are not
    listed here are those of `score_files`.

    Args:
        max_perplexity: Keep the rows whose perplexity is at most this.
        min_perplexity: Drop the rows whose perplexity is below this, as that of boilerplate is.
        percentile: Keep this percentage of each model's non-empty rows, those of lowest perplexity,
            and any that tie with the last. The inputs are read twice, but scored once.
        buckets: The percentiles at which head/ and middle/ end, such as [30, 60]. The other rows
            go to tail/.
        max_tokens: Of the rows that pass, keep those of lowest perplexity up to so many tokens.
        max_oov: Drop the rows in which at least this share of the tokens is unknown. 1 drops none.
        dropped: A file or a folder, as `output` is, for the rows that do not pass.
        add_scores: Add the fields that `score_files` adds. `by_line` implies it.
    """
    run = Run(locals())
    least = _bound("min_perplexity", min_perplexity, -math.inf)
    most = _bound("max_perplexity", max_perplexity, math.inf)
    rules = Rules.checked(least, most, max_oov, percentile, buckets, max_tokens)
    models = models_of(model, tokenizer, lowercase, normalize, whole_documents, encoding)
    measure = Measure(models, True, by_line, carry_state)
    job = Job(
        measure,
        rules,
        run.given,
        adds_scores=add_scores or by_line,
        prefix=prefix,
        overwrite=overwrite,
    )
    return cast(FilterReport, run.carry_out(job))


def select_files(
    like: CorpusLike,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike = STANDARD_STREAM,
    *,
    max_difference: float | None = None,
    percentile: float | None = None,
    buckets: Sequence[float] | None = None,
    max_tokens: float | None = None,
    max_oov: float = 1.0,
    dropped: PathLike | None = None,
    order: int = 3,
    min_count: int = 2,
    tokenizer: Any = None,
    lowercase: bool = False,
    normalize: str | None = "nfc",
    whole_documents: bool | None = None,
    field: str | int | None = None,
    like_field: str | int | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    add_scores: bool = False,
    by_line: bool = False,
    prefix: str = "",
    overwrite: bool = False,
    skip_bad: PathLike | None = None,
    report: PathLike | None = None,
    plot: PathLike | None = None,
    client: Any = None,
    spill: PathLike | None = None,
    threads: int | None = None,
    progress: bool = False,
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
    run = Run(locals())
    from hashgram.jobs.moore_lewis import CrossEntropyDifference

    most = _bound("max_difference", max_difference, math.inf, -math.inf)
    rules = Rules.checked(-math.inf, most, max_oov, percentile, buckets, max_tokens)
    if max_difference is None and not rules.need_every_score:
        raise ValueError("say how much to keep: a percentile, buckets, a budget or a difference")
    measure = CrossEntropyDifference(
        like,
        like_field,
        run.listing,
        run.given,
        order=order,
        tokenizer=Tokenizer(
            local_copy(tokenizer) or "words",
            lowercase=lowercase,
            normalize=normalize,
            whole_documents=whole_documents,
        ),
        min_count=min_count,
        by_line=by_line,
        threads=run.resources.threads,
        progress=progress,
    )
    job = Job(
        measure,
        rules,
        run.given,
        adds_scores=add_scores or by_line,
        prefix=prefix,
        overwrite=overwrite,
    )
    return cast(FilterReport, run.carry_out(job))
