"""What the commands that run jobs share: their options, and how their reports are shown."""

import re
from collections.abc import Callable
from typing import Any

import click

from hashgram.cli import options
from hashgram.jobs.report import Report, ShardError, plural
from hashgram.runtime.terminal import has_terminal, show

files = click.argument("files", nargs=-1)
any_writing = options.together(
    click.option(
        "-o",
        "--output",
        default="-",
        metavar="FILE|FOLDER/",
        help="A folder mirrors the inputs, and a rerun resumes it. By default, standard output.",
    ),
    click.option("--prefix", default="", help="Put this before the names of added fields."),
    click.option(
        "--overwrite",
        is_flag=True,
        help="Replace fields that have those names, and retire files that are in a folder's way.",
    ),
    click.option("--keep", metavar="id,url", help="Write only these fields, and the added ones."),
    options.skip_bad,
    click.option(
        "--report", metavar="FILE", help="Write the report as JSON, or as text to a .txt."
    ),
    click.option("--plot", metavar="FILE", help="Draw the distribution of the scores."),
    click.option("--task", metavar="7/100", help="Do shards 7, 107, ... only. Tasks count from 0."),
    click.option(
        "--score-only", is_flag=True, help="Store the scores in the folder, and write no rows yet."
    ),
)
writing = options.together(
    any_writing,
    click.option("--by-line", is_flag=True, help="Add line_log10 and line_tokens, two lists."),
)
dropping = options.together(
    click.option("--dropped", metavar="FILE|FOLDER/", help="Write the other rows here."),
    click.option("--add-scores", is_flag=True, help="Add the scores to each row."),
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
        help="Drop rows with this share of unknown words or more, such as 0.5.",
    ),
    click.option(
        "--cutoffs",
        metavar="REPORT",
        help="Cut where an earlier job's percentiles fell, in one pass.",
    ),
    dropping,
)
running = options.together(
    options.reading,
    options.token_ids,
    options.tokenizing,
    options.threads,
    options.scheduler,
    options.spill,
)


def _advice(report: Report, values: dict[str, Any]) -> str:
    errors = "\n".join(report.failures.values())
    if "the disk is full" in errors:
        return "the disk is full, so make room"
    if not values["skip_bad"] and re.search(r", (line|row|record) \d", errors):
        return "mend them, or give --skip-bad FILE for bad records"
    return "mend them"


def call_and_report(
    function: Callable[..., Report], first: Any, names: tuple[str, ...], values: dict[str, Any]
) -> Report:
    """If shards fail, the report is shown before the error."""
    progress = has_terminal() and bool(names)
    try:
        return function(first, options.paths(names), progress=progress, **values)
    except ShardError as error:
        show(report := error.report, err=True)
        if not report.failures:
            raise
        failed = f"{len(report.failures):,} of {plural(report.shards, 'shard')} failed"
        raise ValueError(
            f"{failed}; {_advice(report, values)}, and run this again to go on"
        ) from None
