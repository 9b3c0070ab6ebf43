"""`cache`."""

from typing import Any

import click

import hashgram
from hashgram.cli import options
from hashgram.files.outputs import plan_output
from hashgram.files.registry import HGM


@click.command()
@options.model
@options.output
@click.option("--tune-on", metavar="FILE", help="Held-out text on which to learn the weights.")
@options.reading
@options.token_ids
@options.tokenizing
@options.threads
def cache(model: str, output: str, **tuning: Any) -> None:
    """Add a cache of the text so far to a model.

    The new model reads each document as running text. For a plain text file, give --carry-state
    to score or perplexity.
    """
    inputs = [model, *filter(None, [tuning["tune_on"], tuning["tokenizer"]])]
    plan_output(output, [HGM], what="a model with a cache", inputs=inputs)
    loaded = options.load_model(model, tuning)
    hashgram.with_cache(loaded, **options.tuning(tuning)).save(output)
