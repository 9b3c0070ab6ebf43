"""Options and argument types that commands share."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

import hashgram
from hashgram.smoothing.methods import METHODS, Smoothing, as_smoothing

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def numbers(text: str, kind: Callable[[str], Any] = float) -> list[Any]:
    try:
        return [kind(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise ValueError(f"expected numbers separated by commas, not {text!r}") from None


def parse_smoothing(text: str) -> Smoothing:
    """A method's name, then perhaps a colon and its parameters: "add-k:0.1"."""
    name, _, rest = text.partition(":")
    method, values = as_smoothing(name), numbers(rest)
    if not values:
        return method
    if isinstance(method, hashgram.Interpolation):
        return hashgram.Interpolation(values)
    if isinstance(method, hashgram.KneserNey):
        triples = [values[i : i + 3] for i in range(0, len(values), 3)]
        return hashgram.KneserNey(triples if len(triples) > 1 else values)
    if len(values) != (taken := len(vars(method))):
        raise ValueError(f"{name} takes {'one parameter' if taken else 'no parameters'}")
    return METHODS[name](*values)


def paths(names: Iterable[str]) -> list[Path]:
    """With no names, standard input."""
    return [Path(name) for name in names] or [Path("-")]


def on_terminal() -> bool:
    return bool(sys.stderr) and sys.stderr.isatty()


def load_model(path: str, tokenizer: str | None = None, lowercase: bool = False) -> Any:
    model = hashgram.load(path, tokenizer=tokenizer, lowercase=lowercase, progress=on_terminal())
    if isinstance(model, hashgram.Counts):
        raise ValueError(f"{path} holds counts; make a model of them with hashgram train")
    return model


model = click.argument("model")
output = click.option("-o", "--output", required=True, metavar="FILE", help="The file to write.")
compact = click.option(
    "--compact", is_flag=True, help="Write a .hgm file several times smaller, with rounded values."
)
threads = click.option("--threads", type=int, help="By default, all cores.")
scheduler = click.option(
    "--scheduler", "client", metavar="ADDRESS", help="Run on this Dask cluster."
)
spill = click.option(
    "--spill", metavar="FOLDER", help="For temporary files. On a cluster, workers must share it."
)
keep_empty = click.option("--keep-empty", is_flag=True, help="Count blank lines as sentences.")
carry_state = click.option(
    "--carry-state",
    is_flag=True,
    help="Take the text as running on: a recurrent model remembers earlier sentences.",
)
reading = together(
    click.option(
        "--field",
        metavar="NAME",
        help='The text\'s field in JSON Lines or Parquet.  [default: "text"]',
    ),
    click.option("--encoding", metavar="NAME", help="Of the text, if not UTF-8."),
)
tokenizing = together(
    click.option(
        "--tokenizer",
        metavar="NAME|FILE",
        help="whitespace, characters, words, a SentencePiece model or a tokenizer.json. "
        "A model that stores one needs none.",
    ),
    click.option("--lowercase", is_flag=True, help="Lower-case the text before it is split."),
)
counting = together(
    tokenizing,
    click.option("--vocabulary", "words", metavar="FILE", help="Know only the words in this file."),
    click.option(
        "--max-vocabulary", type=int, metavar="N", help="Know only the N most frequent words."
    ),
    click.option(
        "--min-count",
        type=int,
        default=0,
        metavar="N",
        help="Know only words seen N times or more.",
    ),
    click.option(
        "--boundaries/--no-boundaries", default=True, help="Put <s> and </s> around sentences."
    ),
    reading,
    threads,
)
building = together(
    click.option(
        "-n", "--order", type=int, default=5, show_default=True, help="The longest n-gram."
    ),
    counting,
    keep_empty,
    click.option("--memory", metavar="SIZE", help="A bound such as 2G. By default, what is free."),
    spill,
    scheduler,
)


def with_vocabulary(options: dict[str, Any]) -> dict[str, Any]:
    """The values of the `counting` options, as `train` and `count` take them."""
    limits = (options.pop(name) for name in ("words", "max_vocabulary", "min_count"))
    return {"vocabulary": hashgram.Vocabulary(*limits), **options, "progress": on_terminal()}
