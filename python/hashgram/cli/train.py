"""`train` and `count`."""

from typing import Any

import click

import hashgram
from hashgram.cli import options
from hashgram.smoothing import METHODS


@click.command()
@click.argument("corpus", nargs=-1, required=True)
@options.output
@click.option(
    "--smoothing",
    default="kneser-ney",
    show_default=True,
    metavar="NAME[:PARAMETERS]",
    help=f"{', '.join(METHODS)}. Parameters follow a colon: add-k:0.1.",
)
@click.option("--tune-on", metavar="FILE", help="Held-out text on which to learn the parameters.")
@click.option("--prune", metavar="COUNTS", help="For each order, the highest count to drop: 0,0,1.")
@options.building
def train(corpus: tuple[str, ...], smoothing: str, prune: str | None, **rest: Any) -> None:
    """Train a model on text or saved counts.

    The output's extension picks its format: .hgm, .arpa, .arpa.gz, or .bin for KenLM's.
    """
    hashgram.train(
        options.paths(corpus),
        smoothing=options.parse_smoothing(smoothing),
        prune=options.numbers(prune or "", int),
        **options.with_vocabulary(rest),
    )


@click.command()
@click.argument("corpus", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", help="Save the counts, for train or count to read.")
@click.option(
    "--top",
    type=click.IntRange(0),
    metavar="K",
    help="Print the K most common n-grams of each order.  [default: 10, without -o]",
)
@options.building
def count(corpus: tuple[str, ...], top: int | None, **rest: Any) -> None:
    """Count n-grams, or add up saved counts and new text."""
    counts = hashgram.count(options.paths(corpus), **options.with_vocabulary(rest))
    if top is None and rest["output"]:
        return
    for n in range(1, counts.order + 1):
        for ngram, occurrences in counts.most_common(n, 10 if top is None else top):
            click.echo(f"{occurrences}\t{ngram}")
