"""Makes the tables of docs/performance.md, and the chart, from benchmarks/results.

The page marks each generated region with `<!-- results: NAME -->` and `<!-- end -->`, where NAME
is a suite or "summary". Everything outside the regions is written by hand.
"""

import argparse
import json
import re
import sys
from pathlib import Path

import results
from results import markdown_head, markdown_row, shown

DOCS = Path(__file__).parent.parent / "docs"
PAGE, CHART = DOCS / "performance.md", DOCS / "speed.png"
REGION = re.compile(r"(<!-- results: (\w+) -->\n).*?(<!-- end -->)", re.S)

# The suite and title of each table that the summary or the chart draws on.
ENGLISH = "engine", "English, order 5"
COMPACT = "compact", "Compact, English, order 5"
SUBWORDS = "raw_text", "Scoring raw text, English, order 5, one thread"
VERSIONS = "versions", "Scoring against the release, English"
DECODING = "decoding", "CTC decoding, 50 utterances, one thread"
MODULE = "replacement", "In KenLM's place, English, order 5"
TOKENS = "texts", "Orders and tokens, English (5%)"
START_UP = "calls", "Start-up, Penn Treebank"
BASE_SCORE = "`hashgram.kenlm`: `BaseScore`, on a .hgm file"

# For each line: its label, and the table, row and (unless it is "ratio") column of its figure.
BEST = [
    ("Training, from text to a model file", ENGLISH, "text to saved model"),
    ("Scoring a batch on one thread", VERSIONS, "order 5, 1 thread", "against KenLM"),
    ("Scoring a batch on two threads", VERSIONS, "order 5, 2 threads", "against KenLM"),
    ("Scoring one sentence a call", ENGLISH, "`score(line)` in a loop"),
    ("Scoring raw text with SentencePiece", SUBWORDS, "SentencePiece, unigram"),
    (
        "Scoring a batch on KenLM's own file",
        VERSIONS,
        "order 5, in KenLM's probing file",
        "against KenLM",
    ),
    ("CTC decoding, against ctc-beam-decoder", DECODING, "`decode`"),
    ("The model file", ENGLISH, "model file"),
    ("A compact model file, against KenLM's smallest format", COMPACT, "model file"),
]
WORST = [
    (
        "Scoring a batch with a small character bigram model",
        TOKENS,
        "characters, order 2",
        "`score_batch`",
    ),
    ("Scoring two words a call", VERSIONS, "order 5, `score` on two words", "against KenLM"),
    ("Scoring one word a call, by `BaseScore`", MODULE, BASE_SCORE),
    ("A whole command on ten lines, with a small model", START_UP, "`hashgram score` on ten lines"),
]
BARS = [
    ("training", ENGLISH, "text to saved model"),
    ("training a compact model", COMPACT, "text to model file"),
    ("scoring a batch, two threads", VERSIONS, "order 5, 2 threads", "against KenLM"),
    ("scoring a batch, one thread", VERSIONS, "order 5, 1 thread", "against KenLM"),
    ("one thread, with SentencePiece", SUBWORDS, "SentencePiece, unigram"),
    ("one thread, compact model", COMPACT, "`score_batch`, 1 thread"),
    ("scoring one sentence a call", ENGLISH, "`score(line)` in a loop"),
    ("scoring one word a call", MODULE, BASE_SCORE),
]


def chosen(data, lines):
    """The label, suite, row and figure of each line whose suite has been run."""
    for label, (suite, title), row, *column in lines:
        if suite in data:
            table = data[suite]["tables"][title]
            cells = dict(zip(table["columns"], table["rows"][row], strict=True))
            yield label, suite, cells, cells[column[0] if column else "ratio"]


def machine(run):
    return f"{run['processor']}, {run['cores']} cores, {run['memory_gib']} GiB"


def summary(data):
    """Where the suites ran on different machines, a number after each line says on which."""
    lines = [*chosen(data, BEST), *chosen(data, WORST)]
    machines = list(dict.fromkeys(machine(data[suite]) for _, suite, _, _ in lines))
    marks = {m: f"<sup>{i}</sup>" * (len(machines) > 1) for i, m in enumerate(machines, 1)}

    def rows(group):
        for label, suite, _, (value, unit) in chosen(data, group):
            if unit == "share":
                verdict = f"{abs(value - 1):.0%} {'smaller' if value < 1 else 'larger'}"
            elif value < 0.2:
                verdict = f"{1 / value:.0f}x as slow"
            else:
                verdict = f"{shown((value, unit))} as fast"
            yield markdown_row(label + marks[machine(data[suite])], [verdict])

    where = "; ".join(marks[name] + name for name in machines)
    table = [markdown_head(["hashgram against KenLM"]), *rows(BEST)]
    return "\n".join([*table, "| **Worst cases** | |", *rows(WORST), "", f"Measured on {where}."])


def tables(data, suite):
    parts = []
    for run in (run for name, run in data.items() if name.split(".")[0] == suite):
        for title, table in run["tables"].items():
            rows = (markdown_row(*row) for row in table["rows"].items())
            parts.append("\n".join([f"### {title}\n", markdown_head(table["columns"]), *rows]))
        parts.append(f"*Measured on {machine(run)}, on {run['date']}, at commit {run['commit']}.*")
    return "\n\n".join(parts) or f"`make bench SUITES={suite}` has not been run yet."


def page(data):
    def filled(match):
        start, name, end = match.groups()
        return f"{start}\n{summary(data) if name == 'summary' else tables(data, name)}\n\n{end}"

    return REGION.sub(filled, PAGE.read_text(encoding="utf-8"))


def bars(data):
    return {label: figure[0] for label, _, _, figure in chosen(data, BARS)}


def chart_is_current(data):
    """The chart carries its figures as text, because its pixels vary with matplotlib's version."""
    return CHART.exists() and json.dumps(bars(data)).encode() in CHART.read_bytes()


def draw(data):
    from matplotlib.figure import Figure

    ratios = bars(data)
    figure = Figure((7.5, 0.6 + 0.35 * len(ratios)), layout="constrained")
    figure.suptitle("Times as fast as KenLM (5-gram model of 50 million English tokens)")
    axes = figure.add_subplot()
    axes.bar_label(axes.barh(list(ratios), list(ratios.values())), fmt="%.1fx", padding=4)
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xticks([1], ["KenLM"])
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(CHART, dpi=110, metadata={"Description": json.dumps(ratios)})


def write():
    data = results.load()
    PAGE.write_text(page(data), encoding="utf-8")
    if not chart_is_current(data):
        draw(data)


def check():
    data = results.load()
    current = {PAGE: page(data) == PAGE.read_text(encoding="utf-8"), CHART: chart_is_current(data)}
    if stale := [f"docs/{path.name}" for path, good in current.items() if not good]:
        sys.exit(f"out of date: {', '.join(stale)}; run `python benchmarks/report.py`")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if out of date")
    (check if parser.parse_args().check else write)()
