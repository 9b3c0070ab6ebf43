"""Pictures of how a job went: the scores that a filter saw, and a network's learning curve."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hashgram.files.paths import PathLike
from hashgram.plots.canvas import drawing, plain_log_ticks


def draw_perplexities(
    path: PathLike | None,
    edges: Any,
    counts: Any,
    kept: Any,
    title: str,
    label: str,
    marks: Sequence[float],
) -> Any:
    """`marks` are the ends of buckets."""
    if counts[-1]:  # the last bin has no upper end, and has the infinite scores too
        label += f" (not shown: {counts[-1]:,} above {edges[-2]:.0e})"
    filled = np.flatnonzero(counts[:-1])
    first, last = (filled[0], filled[-1] + 1) if len(filled) else (0, len(counts) - 1)
    edges, counts, kept = edges[first : last + 1], counts[first:last], kept[first:last]
    with drawing(path) as figure:
        axes = figure.add_subplot(xscale="log", xlabel=label, ylabel="rows")
        axes.set_title(title.replace("; ", "\n"), wrap=True)
        if any_dropped := (counts > kept).any():
            axes.stairs(counts, edges, fill=True, color="0.75", label="dropped")
        axes.stairs(kept, edges, fill=True, color="C0", label="kept")
        for index, mark in enumerate(marks):
            name = None if index else "end of a bucket"
            axes.axvline(mark, color="0.2", linestyle="--", linewidth=1, label=name)
        axes.set_ylim(0, 1.05 * max(counts.max(), 1))
        axes.yaxis.get_major_locator().set_params(integer=True)
        axes.yaxis.set_major_formatter("{x:,.0f}")
        plain_log_ticks(axes.xaxis)
        if not len(filled):
            axes.set_xticks([])
        if any_dropped or marks:
            axes.legend()
    return figure


def draw_learning_curve(
    path: PathLike | None,
    epochs: Sequence[float],
    curves: Mapping[str, Sequence[float]],
    best: tuple[float, float],
) -> Any:
    with drawing(path) as figure:
        axes = figure.add_subplot(title="Perplexity during training (lower is better)")
        for label, perplexities in curves.items():
            axes.plot(epochs, perplexities, marker=".", label=label)
        axes.plot(*best, "k*", markersize=12, label=f"kept: {best[1]:,.1f}")
        axes.set(
            xlabel="epoch", ylabel="perplexity", yscale="log", xlim=(0, 1.04 * max(epochs) or 1)
        )
        plain_log_ticks(axes.yaxis)
        axes.grid(axis="y")
        axes.legend()
    return figure
