"""What `score`, `filter` and `select` share: their options, and how their reports are shown."""

from collections.abc import Callable
from typing import Any

import click

from hashgram.cli import options
from hashgram.jobs.report import Report, ShardError, plural
from hashgram.runtime.terminal import has_terminal, show

files = click.argument("files", nargs=-1)
writing = options.together(
    click.option(
        "-o",
        "--output",
        default="-",
        metavar="FILE|FOLDER/",
        help="A folder mirrors the inputs, and a rerun resumes it. By default, standard output.",
    ),
    click.option("--by-line", is_flag=True, help="Add line_log10 and line_tokens, two lists."),
    click.option("--prefix", default="", help="Put this before the names of added fields."),
    click.option(
        "--overwrite",
        is_flag=True,
        help="Replace fields that have those names, and other files in an output folder.",
    ),
    click.option("--skip-bad", metavar="FILE", help="Carry on after bad records; list them here."),
    click.option(
        "--report", metavar="FILE", help="Write the report as JSON, or as text to a .txt."
    ),
    click.option("--plot", metavar="FILE", help="Draw the distribution of the scores."),
)
keeping = options.together(
    click.option("--percentile", type=float, help="Keep this percentage, lowest first."),
    click.option(
        "--buckets",
        metavar="30,60",
        callback=lambda context, option, text: None if text is None else options.numbers(text),
        help="Divide the rows among head/, middle/ and tail/ at these percentiles.",
    ),
    click.option(
        "--max-tokens", type=float, metavar="N", help="Keep at most so many tokens, lowest first."
    ),
    click.option(
        "--max-oov",
        type=float,
        default=1.0,
        help="Drop rows with this share of unknown tokens or more, such as 0.5.",
    ),
    click.option("--dropped", metavar="FILE|FOLDER/", help="Write the other rows here."),
    click.option("--add-scores", is_flag=True, help="Add the scores to each row."),
)
running = options.together(
    options.reading, options.tokenizing, options.threads, options.scheduler, options.spill
)


def run_job(
    function: Callable[..., Report], first: Any, names: tuple[str, ...], values: dict[str, Any]
) -> Report:
    """If shards fail, the report is shown before the error."""
    progress = has_terminal() and bool(names)
    try:
        return function(first, options.paths(names), progress=progress, **values)
    except ShardError as error:
        show(report := error.report, err=True)
        failed = f"{len(report.failures):,} of {plural(report.shards, 'shard')} failed"
        advice = "" if values["skip_bad"] else ", or give --skip-bad FILE for bad records"
        raise ValueError(f"{failed}; mend them{advice}, and run this again to go on") from None
