"""`score`, `perplexity` and `filter`."""

import json
import os
from collections.abc import Iterator
from typing import Any

import click

import hashgram
from hashgram.cli import jobs, options
from hashgram.corpus.reading import Corpus
from hashgram.files.listing import Listing
from hashgram.files.outputs import plan_output
from hashgram.files.paths import writing
from hashgram.files.registry import CSV, TEXT, Format, format_named_by
from hashgram.files.remote import is_remote
from hashgram.jobs.inputs import Inputs
from hashgram.jobs.job import for_each
from hashgram.jobs.models import field_in
from hashgram.models.storable import source_paths
from hashgram.records.reading import CorpusFormat
from hashgram.records.rows import Rows
from hashgram.runtime.terminal import has_terminal, show
from hashgram.runtime.threads import thread_count

_inputs = options.together(options.model, jobs.files)
_text = options.together(options.reading, options.tokenizing, options.threads)


def _model_for_job(path: str, values: dict[str, Any]) -> Any:
    """The loaded model, or else its path if a field picks it or if each worker must fetch it."""
    paths = path, values["tokenizer"]
    if any(is_remote(each) or field_in(each) for each in paths):
        return path
    return options.load_model(path, values)


def _inputs_for(
    flag: str, format: Format, model: Any, files: tuple[str, ...], values: dict[str, Any]
) -> Inputs:
    """The inputs of a listing that goes to one output, after checking that output."""
    for name in ("by_line", "prefix", "skip_bad", "report", "plot", "client"):
        if values[name]:
            other = "scheduler" if name == "client" else name.replace("_", "-")
            raise ValueError(f"--{flag} cannot go with --{other}")
    if values["output"].endswith(("/", os.sep)):
        raise ValueError(f"{values['output']}: --{flag} writes one file, not a folder")
    listing = Listing(options.paths(files))
    plan_output(values["output"], [format], inputs=[*listing.paths, *source_paths(model)])
    return Inputs(
        listing, CorpusFormat.checked(values["encoding"], values["field"], values["input_format"])
    )


def _explain(model: Any, files: tuple[str, ...], values: dict[str, Any]) -> None:
    if not isinstance(model, hashgram.Model):
        raise ValueError("only a single n-gram model can explain its scores")

    def explain(rows: Rows) -> bytes:
        return model._scorer.explain_as_text(model.tokenizer.split_batch(rows.sentences(True), 1))

    inputs = _inputs_for("explain", TEXT, model, files, values)
    with writing(values["output"]) as write:
        write(b"token\tlog10\tbackoff\tmatched\n")
        for_each(inputs.blocks(), explain, write, thread_count(values["threads"]))


def _surprisal(model: Any, files: tuple[str, ...], eos: bool, values: dict[str, Any]) -> None:
    from hashgram.models.evaluation import job_meter
    from hashgram.models.surprisal import write_surprisal

    if format_named_by(output := values["output"]) not in (None, CSV, TEXT):
        raise ValueError(f"{output}: --surprisal writes CSV, so name the output .csv")
    inputs = _inputs_for("surprisal", CSV, model, files, values)
    meter = job_meter(model, Corpus.of(options.paths(files)), lambda total: None)

    def blocks() -> Iterator[Rows]:
        for rows in inputs.blocks():
            meter(rows.nbytes)
            yield rows

    are_records, carry_state = inputs.format is not TEXT, values["carry_state"]
    with writing(output) as write:
        write_surprisal(model, blocks(), write, are_records, eos, carry_state, values["threads"])


@click.command()
@_inputs
@jobs.writing
@click.option("--explain", is_flag=True, help="Show each token's n-gram and backoff cost.")
@click.option("--surprisal", is_flag=True, help="Write each word's bits and place, as CSV.")
@click.option("--eos", is_flag=True, help="With --surprisal, add a row for each sentence's end.")
@options.carry_state
@jobs.running
def score(
    model: str,
    files: tuple[str, ...],
    explain: bool,
    surprisal: bool,
    eos: bool,
    **rest: Any,
) -> None:
    """Score each line or record.

    Plain text gives one log10 probability for each line. Records (JSON Lines, CSV, TSV or Parquet)
    are written again, with log10, tokens, oovs and perplexity added.

    FILES may be folders, glob patterns or URLs. In a MODEL such as 'lm/{language}.hgm', the field
    in braces picks each record's model.
    """
    if explain and surprisal:
        raise ValueError("give either --explain or --surprisal, not both")
    if (explain or surprisal) and field_in(model):
        raise ValueError(f"{model}: --explain and --surprisal take one model for all the records")
    if eos and not surprisal:
        raise ValueError("--eos goes with --surprisal; other scores always count a sentence's end")
    if explain:
        return _explain(options.load_model(model, rest), files, rest)
    if surprisal:
        return _surprisal(options.load_model(model, rest), files, eos, rest)
    report = jobs.run_job(hashgram.score_files, _model_for_job(model, rest), files, rest)
    if report.shards or report.bad:
        show(report, err=True)


@click.command()
@_inputs
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.keep_empty
@options.carry_state
@options.token_ids
@_text
@options.scheduler
def perplexity(
    model: str,
    files: tuple[str, ...],
    as_json: bool,
    **rest: Any,
) -> None:
    """Measure perplexity on a corpus."""
    loaded = options.load_model(model, rest)
    figures = loaded.evaluate(
        options.corpus(files, rest), progress=has_terminal(), **rest
    ).as_dict()
    if as_json:
        from hashgram.records.columns import plain_json

        show(json.dumps(plain_json(figures)))
        return
    figures["matches"] = " ".join(map(str, figures["matches"])) or "-"
    for name, value in figures.items():
        show(f"{name:<24}{value:.4f}" if isinstance(value, float) else f"{name:<24}{value}")


@click.command("filter")
@_inputs
@click.option("--max-perplexity", type=float, help="Keep rows at or below this.")
@click.option("--min-perplexity", type=float, help="Drop rows below this, such as boilerplate.")
@jobs.keeping
@jobs.writing
@options.carry_state
@jobs.running
def filter_rows(model: str, files: tuple[str, ...], **rest: Any) -> None:
    """Keep the lines or records that the model finds fluent.

    Rows are ranked by perplexity. MODEL and FILES are as for score, and percentiles are taken
    within each model.
    """
    show(jobs.run_job(hashgram.filter_files, _model_for_job(model, rest), files, rest), err=True)
