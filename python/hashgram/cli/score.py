"""`score`, `perplexity` and `filter`."""

import json
from typing import Any

import click

import hashgram
from hashgram.cli import options
from hashgram.documents.transfer import Inputs
from hashgram.formats.outputs import plan_output
from hashgram.formats.reading import CorpusFormat
from hashgram.formats.registry import TEXT
from hashgram.formats.rows import Rows
from hashgram.runtime.files import writing
from hashgram.runtime.terminal import has_terminal, show
from hashgram.runtime.threads import thread_count

_inputs = options.together(options.model, click.argument("files", nargs=-1))
_rows = options.together(
    click.option(
        "-o", "--output", default="-", metavar="FILE", help="By default, standard output."
    ),
    click.option("--prefix", default="", help="Put this before the names of added fields."),
    click.option("--overwrite", is_flag=True, help="Replace fields that have those names."),
)
_text = options.together(options.reading, options.tokenizing, options.threads)


def _explain(model: Any, paths: list[Any], values: dict[str, Any]) -> None:
    if not isinstance(model, hashgram.Model):
        raise ValueError("only a single n-gram model can explain its scores")

    def explain(rows: Rows) -> bytes:
        return model.scorer.explain_as_text(model.tokenizer.split_batch(rows.sentences(True), 1))

    plan_output(values["output"], [TEXT], inputs=[*paths, *model.source_paths()])
    inputs = Inputs(
        paths, CorpusFormat.checked(values["encoding"], values["field"], values["input_format"])
    )
    with writing(values["output"]) as write:
        write(b"token\tlog10\tbackoff\tmatched\n")
        inputs.for_each(model, explain, write, thread_count(values["threads"]), False)


@click.command()
@_inputs
@_rows
@click.option("--explain", is_flag=True, help="Show each token's n-gram and backoff cost.")
@_text
@options.scheduler
@options.spill
def score(
    model: str,
    files: tuple[str, ...],
    explain: bool,
    **rest: Any,
) -> None:
    """Score each line or record.

    Plain text gives one log10 probability for each line. Records (JSON Lines, CSV, TSV or Parquet)
    are written again, with log10, tokens, oovs and perplexity added.
    """
    loaded, inputs = options.load_model(model, rest), options.paths(files)
    if explain:
        _explain(loaded, inputs, rest)
    else:
        hashgram.score_files(loaded, inputs, progress=has_terminal() and bool(files), **rest)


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
        from hashgram.formats.jsonl import plain_json

        show(json.dumps(plain_json(figures)))
        return
    figures["matches"] = " ".join(map(str, figures["matches"])) or "-"
    for name, value in figures.items():
        show(f"{name:<24}{value:.4f}" if isinstance(value, float) else f"{name:<24}{value}")


@click.command("filter")
@_inputs
@click.option("--max-perplexity", type=float, help="Keep rows at or below this.")
@click.option("--percentile", type=float, help="Keep this percentage, lowest perplexity first.")
@click.option(
    "--max-oov",
    type=float,
    default=1.0,
    help="Drop rows with this share of unknown tokens or more, such as 0.5.",
)
@click.option("--plot", metavar="FILE", help="Draw the distribution of perplexities.")
@click.option("--add-scores", is_flag=True, help="Add the fields that score adds.")
@_rows
@_text
def filter_rows(model: str, files: tuple[str, ...], **rest: Any) -> None:
    """Keep the lines or records that the model finds fluent."""
    loaded = options.load_model(model, rest)
    show(
        hashgram.filter_files(loaded, options.paths(files), progress=has_terminal(), **rest),
        err=True,
    )
