"""Pictures, by matplotlib."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hashgram.formats.outputs import plan_output
from hashgram.formats.registry import PICTURE
from hashgram.runtime.drafts import replacing
from hashgram.runtime.extras import require
from hashgram.runtime.files import PathLike


@contextmanager
def _drawing(path: PathLike, title: str) -> Iterator[Any]:
    plan_output(path, [PICTURE])
    # Names are the user's text, so a $ in one must not start a formula.
    with require("matplotlib", "plot").rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = require("matplotlib.figure", "plot").Figure((8.5, 5), layout="constrained")
        axes = figure.add_subplot(title=title)
        axes.spines[["top", "right"]].set_visible(False)
        yield axes
        with replacing(path) as draft:
            figure.savefig(draft, format=Path(path).suffix.lower()[1:], dpi=110)


def _plain_log_ticks(axis: Any) -> None:
    ticker = require("matplotlib.ticker", "plot")
    low, high = axis.get_view_interval()
    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high / low < 2000 else (1,)))
    if high / low < 5:
        axis.set_major_locator(ticker.MaxNLocator(6))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def draw_perplexities(
    path: PathLike,
    edges: Any,
    counts: Any,
    kept: Any,
    title: str,
    label: str,
    marks: Sequence[float],
) -> None:
    """`marks` are the ends of buckets."""
    filled = np.flatnonzero(counts)
    first, last = (filled[0], filled[-1] + 1) if len(filled) else (0, len(counts))
    edges, counts, kept = edges[first : last + 1], counts[first:last], kept[first:last]
    with _drawing(path, title.replace("; ", "\n")) as axes:
        axes.stairs(counts, edges, fill=True, color="0.75", label="dropped")
        axes.stairs(kept, edges, fill=True, label="kept")
        for mark in marks:
            axes.axvline(mark, color="0.2", linestyle="--", linewidth=1)
        axes.set(xscale="log", xlabel=label, ylabel="rows")
        _plain_log_ticks(axes.xaxis)
        axes.legend(frameon=False)


def draw_comparison(
    path: PathLike, curves: Mapping[tuple[str, bool], Sequence[tuple[int | None, float]]]
) -> None:
    """Draw perplexity against order for each name, dashed if it is marked as not comparable.

    A model without an order is drawn as a level line.
    """
    with _drawing(path, "Perplexity by method and order (lower is better)") as axes:
        lines, labels = [], []
        for index, ((name, comparable), points) in enumerate(curves.items()):
            finite = [point for point in points if math.isfinite(point[1])]
            style = {"color": f"C{index}", "linestyle": "-" if comparable else "--"}
            if finite and finite[0][0] is None:
                lines.append(axes.axhline(finite[0][1], **style))
            else:
                lines += axes.plot(
                    [order for order, _ in finite],
                    [perplexity for _, perplexity in finite],
                    marker="osD^vP*Xph"[index % 10],
                    **style,
                )
            infinite = [str(order) for order, perplexity in points if not math.isfinite(perplexity)]
            note = f"\n(infinite at order {', '.join(infinite)})" if infinite else ""
            labels.append(f"{name}{'' if comparable else ' (not comparable)'}{note}")
        axes.set(xlabel="order", ylabel="perplexity")
        axes.set_xticks(
            sorted({order for points in curves.values() for order, _ in points if order})
        )
        if any(len(line.get_xdata()) for line in lines):
            axes.set_yscale("log")
            _plain_log_ticks(axes.yaxis)
        axes.grid(axis="y", color="0.9")
        axes.legend(lines, labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def draw_learning_curve(
    path: PathLike,
    epochs: Sequence[float],
    curves: Mapping[str, Sequence[float]],
    best: tuple[float, float],
) -> None:
    with _drawing(path, "Perplexity during training (lower is better)") as axes:
        for label, perplexities in curves.items():
            axes.plot(epochs, perplexities, marker=".", label=label)
        axes.plot(*best, "k*", markersize=12, label=f"kept: {best[1]:,.1f}")
        axes.set(xlabel="epoch", ylabel="perplexity", yscale="log")
        _plain_log_ticks(axes.yaxis)
        axes.grid(axis="y", color="0.9")
        axes.legend(frameon=False)
