"""`score`, `perplexity` and `filter`."""

import json
from pathlib import Path
from typing import Any

import click

import hashgram
from hashgram.cli import options
from hashgram.corpus.reading import Block, Reading
from hashgram.formats.rows import plain_json
from hashgram.runtime.files import refuse_overwriting, writing
from hashgram.runtime.threads import in_order, thread_count

_inputs = options.together(options.model, click.argument("files", nargs=-1))
_rows = options.together(
    click.option(
        "-o", "--output", default="-", metavar="FILE", help="By default, standard output."
    ),
    click.option("--prefix", default="", help="Put this before the names of added fields."),
    click.option("--overwrite", is_flag=True, help="Replace fields that have those names."),
)
_text = options.together(options.reading, options.tokenizing, options.threads)


def _explain(
    model: Any, inputs: list[Path], reading: Reading, output: str, threads: int | None
) -> None:
    if not isinstance(model, hashgram.Model):
        raise ValueError("only a single n-gram model can explain its scores")

    def explain(block: Block) -> bytes:
        return model._typed.explain_as_text(model.tokenizer._apply(block.sentences(True), 1))

    refuse_overwriting(output, [*inputs, *model._files])
    with writing(output) as write:
        write(b"token\tlog10\tbackoff\tmatched\n")
        in_order(reading.blocks(inputs), explain, write, thread_count(threads))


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
    tokenizer: str | None,
    lowercase: bool,
    **rest: Any,
) -> None:
    """Score each line or record.

    Text gives one log10 probability for each line. JSON Lines and Parquet give each record again,
    with log10, tokens, oovs and perplexity.
    """
    loaded, inputs = options.load_model(model, tokenizer, lowercase), options.paths(files)
    if explain:
        _explain(
            loaded,
            inputs,
            Reading(rest["encoding"], rest["field"]),
            rest["output"],
            rest["threads"],
        )
    else:
        hashgram.score_files(loaded, inputs, progress=options.on_terminal() and bool(files), **rest)


@click.command()
@_inputs
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.keep_empty
@options.carry_state
@_text
@options.scheduler
def perplexity(
    model: str,
    files: tuple[str, ...],
    as_json: bool,
    tokenizer: str | None,
    lowercase: bool,
    **rest: Any,
) -> None:
    """Measure perplexity on a corpus."""
    loaded = options.load_model(model, tokenizer, lowercase)
    figures = loaded.evaluate(
        options.paths(files), progress=options.on_terminal(), **rest
    ).as_dict()
    if as_json:
        click.echo(json.dumps(plain_json(figures)))
        return
    figures["matches"] = " ".join(map(str, figures["matches"])) or "-"
    for name, value in figures.items():
        click.echo(f"{name:<24}{value:.4f}" if isinstance(value, float) else f"{name:<24}{value}")


@click.command("filter")
@_inputs
@click.option("--max-perplexity", type=float, help="Keep rows at or below this.")
@click.option("--percentile", type=float, help="Keep this percentage, lowest perplexity first.")
@click.option(
    "--max-oov",
    type=float,
    default=0.5,
    show_default=True,
    help="Drop rows with this share of unknown tokens or more; 1 drops none.",
)
@click.option("--plot", metavar="FILE", help="Draw the distribution of perplexities.")
@click.option("--add-scores", is_flag=True, help="Add the fields that score adds.")
@_rows
@_text
def filter_rows(
    model: str, files: tuple[str, ...], tokenizer: str | None, lowercase: bool, **rest: Any
) -> None:
    """Keep the lines or records that the model finds fluent."""
    loaded = options.load_model(model, tokenizer, lowercase)
    click.echo(
        hashgram.filter_files(loaded, options.paths(files), progress=options.on_terminal(), **rest),
        err=True,
    )
