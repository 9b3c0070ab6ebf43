"""Draws the README's chart from the tables of docs/performance.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"
# A bar's label, and the heading and row that its ratio comes from.
BARS = [
    ("text to saved model", "English, order 5", "text to saved model"),
    ("text to compact model", "Compact", "text to model file"),
    ("bulk scoring, two threads", "English, order 5", "`score_batch`, 2 threads"),
    ("bulk scoring, one thread", "English, order 5", "`score_batch`, 1 thread"),
    ("bulk scoring, compact, one thread", "Compact", "`score_batch`, 1 thread"),
    ("one sentence a call", "English, order 5", "`score(line)` in a loop"),
    ("one word a call", "In KenLM's place", "`hashgram.kenlm`: `BaseScore`, on a .hgm file"),
]


def ratio(page, heading, row):
    section = page[page.index(f"### {heading}") :]
    return float(re.search(rf"\| {re.escape(row)} \|.*\| ([\d.]+)x \|", section)[1])


if __name__ == "__main__":
    page = (DOCS / "performance.md").read_text(encoding="utf-8")
    ratios = {label: ratio(page, *source) for label, *source in reversed(BARS)}
    figure = Figure((7.5, 3), layout="constrained")
    axes = figure.add_subplot(title="Times as fast as KenLM (5-gram, 50 million English tokens)")
    axes.bar_label(axes.barh(list(ratios), list(ratios.values())), fmt="%.1fx", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xticks([1], ["KenLM"])
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(DOCS / "speed.png", dpi=110)
