"""Pictures of a comparison: perplexity against order, as a ranking, or against speed."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from hashgram.files.paths import PathLike
from hashgram.plots.canvas import drawing, plain_log_ticks
from hashgram.plots.labels import label_points, short_labels

GOOD_ENOUGH = 1.5  # the close-up reaches this many times the best perplexity of a middling method
FAR_OFF = 2.5  # a perplexity over this many times the median is left off the scale
LEGEND_ROWS = 30
MARKERS = "osD^vP*Xph<"  # one more than there are colours, so that pairs seldom repeat
COLOURS = (0, 1, 2, 3, 4, 5, 6, 9, 8, 7)


class Point(NamedTuple):
    name: str
    order: int | None
    perplexity: float
    comparable: bool
    speed: float


class Curve(NamedTuple):
    """The models that have one name."""

    label: str
    comparable: bool
    points: list[Point]  # those with a finite perplexity, by order
    infinite: list[Point]


def _curves(points: Sequence[Point]) -> list[Curve]:
    labels = short_labels([point.name for point in points])
    curves: dict[tuple[str, bool, bool], Curve] = {}
    for point in points:
        label = labels[point.name] + ("" if point.comparable else " (not comparable)")
        key = point.name, point.comparable, point.order is None
        curve = curves.setdefault(key, Curve(label, point.comparable, [], []))
        (curve.points if math.isfinite(point.perplexity) else curve.infinite).append(point)
    for curve in curves.values():
        for part in (curve.points, curve.infinite):
            part.sort(key=lambda point: point.order or 0)
    return list(curves.values())


def _figure(value: float) -> str:
    if not math.isfinite(value):
        return "infinite"
    return f"{value:,.1f}" if value < 1e9 else f"{value:.3g}"


def _orders(points: Iterable[Point]) -> str:
    """As in " at orders 2 to 5"."""
    orders = sorted({point.order for point in points if point.order})
    if len(orders) > 2 and len(orders) == orders[-1] - orders[0] + 1:
        return f" at orders {orders[0]} to {orders[-1]}"
    return f" at order{'s' * (len(orders) > 1)} {', '.join(map(str, orders))}" if orders else ""


def _style(index: int, curve: Curve) -> dict[str, Any]:
    hollow = {} if curve.comparable else {"linestyle": "--", "markerfacecolor": "white"}
    return {"color": f"C{COLOURS[index % 10]}", "marker": MARKERS[index % len(MARKERS)], **hollow}


def _padded(low: float, high: float, share: float = 0.05) -> tuple[float, float]:
    margin = max((high / low) ** share, 1.01)
    return low / margin, high * margin


def _close_up(curves: Sequence[Curve]) -> tuple[float, float] | None:
    """The range of the good models, if they would have under half of the whole picture."""
    every = [point.perplexity for curve in curves for point in curve.points]
    fair = [[p.perplexity for p in c.points] for c in curves if c.comparable and c.points]
    # It is the lines that get tangled, so a far better model without one must not push them out.
    bests = [min(values) for values in fair if len(values) > 1]
    ceiling = GOOD_ENOUGH * statistics.median_low(bests or [0])
    good = [value for values in fair for value in values if value <= ceiling]
    if sum(min(values) <= ceiling for values in fair) < 2:
        return None
    is_squeezed = math.log(max(good) / min(good)) < math.log(max(every) / min(every)) / 2
    return _padded(min(good), max(good)) if is_squeezed else None


def _merged(curves: Sequence[Curve]) -> list[Curve]:
    """Curves that would hide each other, as one with all their labels."""
    merged: dict[object, Curve] = {}
    for index, curve in enumerate(curves):
        shape = [(p.order, f"{p.perplexity:.5g}") for p in (*curve.points, *curve.infinite)]
        key = (curve.comparable, *shape) if curve.points else index
        label = f"{merged[key].label}\n= {curve.label}" if key in merged else curve.label
        merged[key] = curve._replace(label=label)
    return list(merged.values())


def _draw_lines(axes: Any, curves: Sequence[Curve]) -> list[Any]:
    """A model without an order is a level line."""
    lines = []
    for index, curve in enumerate(curves):
        orders, values = [p.order for p in curve.points], [p.perplexity for p in curve.points]
        if None in orders:
            level = {"linestyle": ":", "linewidth": 2} | _style(index, curve) | {"marker": ""}
            lines.append([axes.axhline(value, **level) for value in values][0])  # noqa: RUF015
        else:
            lines += axes.plot(orders, values, **_style(index, curve))
    every = {p.order for curve in curves for p in (*curve.points, *curve.infinite) if p.order}
    axes.set(xlabel="order", xticks=sorted(every)[:: len(every) // 12 + 1], yticks=[])
    axes.set_xlim(min(every) - 0.2, max(every) + 0.2)
    axes.grid(axis="y")
    if any(curve.points for curve in curves):
        axes.set_yscale("log")
        plain_log_ticks(axes.yaxis)
    return lines


def _draw_by_order(path: PathLike | None, curves: Sequence[Curve]) -> Any:
    close_up = _close_up(curves := _merged(curves))
    labels = [c.label + f"\n(infinite{_orders(c.infinite)})" * bool(c.infinite) for c in curves]
    columns = -(-len(labels) // LEGEND_ROWS)
    width = (8.5 if close_up else 6) + columns * (
        0.8 + 0.1 * max(len(c.label.split("\n")[0]) for c in curves)
    )
    height = max(5, 0.8 + 0.24 * sum(label.count("\n") + 1 for label in labels) / columns)
    with drawing(path, (width, height), labels) as figure:
        figure.suptitle("Perplexity by method and order (lower is better)")
        panels = figure.subplots(1, 2, width_ratios=(2, 3)) if close_up else [figure.subplots()]
        lines = [_draw_lines(axes, curves) for axes in panels][-1]
        panels[0].set_ylabel("perplexity")
        if close_up:
            panels[0].set_title("every model", fontsize="medium")
            panels[0].axhspan(*close_up, color="0.93", zorder=0)
            panels[1].set_title("the shaded part, enlarged", fontsize="medium")
            panels[1].set_ylim(close_up)
            plain_log_ticks(panels[1].yaxis)
            near = [
                p.order for c in curves for p in c.points if p.order and p.perplexity <= close_up[1]
            ]
            if near:
                panels[1].set_xlim(min(near) - 0.2, max(near) + 0.2)
        # The texts are set afterwards, since a legend passes over a label that starts with _.
        legend = panels[-1].legend(
            lines, ["-"] * len(lines), ncols=columns, loc="upper left", bbox_to_anchor=(1.02, 1)
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
    return figure


def _draw_ranking(path: PathLike | None, curves: Sequence[Curve]) -> Any:
    ranked = sorted(
        ((curve.label, point) for curve in curves for point in (*curve.points, *curve.infinite)),
        key=lambda item: (not item[1].comparable, item[1].perplexity),
    )
    labels = [label for label, _ in ranked]
    values = [point.perplexity for curve in curves for point in curve.points]
    # Bars start at 0, so one that is far longer than most is cut off.
    ceiling = FAR_OFF * statistics.median_low(values) if values else 1
    longest = max((value for value in values if value <= ceiling), default=1)
    size = 6 + 0.08 * max(map(len, labels)), 1.3 + 0.3 * len(ranked)
    with drawing(path, size, labels) as figure:
        figure.suptitle("Perplexity by model (lower is better)")
        axes = figure.add_subplot(xlabel="perplexity", xlim=(0, 1.3 * longest))
        for row, (_, point) in enumerate(ranked):
            length = min(point.perplexity, 1.1 * longest)
            colour = "C0" if point.comparable else "0.7"
            axes.barh(row, length, 0.7, color=colour)
            if is_cut := length < point.perplexity:
                axes.plot(length, row, ">", color=colour, markersize=15, markeredgecolor="white")
            beside = {"xytext": (12 if is_cut else 4, 0), "textcoords": "offset points"}
            axes.annotate(_figure(point.perplexity), (length, row), va="center", **beside)
        axes.set_yticks(range(len(labels)), labels, parse_math=False)
        axes.set_ylim(len(labels) - 0.4, -0.6)
        axes.grid(axis="x")
        axes.xaxis.set_visible(bool(values))
    return figure


def draw_comparison(path: PathLike | None, points: Sequence[Point]) -> Any:
    """Draw perplexity against order if any name has several orders, or else a ranking."""
    curves = _curves(points)
    has_orders = any(len({p.order for p in (*c.points, *c.infinite)}) > 1 for c in curves)
    return (_draw_by_order if has_orders else _draw_ranking)(path, curves)


def draw_against_speed(path: PathLike | None, points: Sequence[Point]) -> Any:
    """A point for each name, at its best order."""
    curves = _curves(points)
    best = [min(c.points or c.infinite, key=lambda point: point.perplexity) for c in curves]
    labels = [
        curve.label + _orders([point]) * (len(curve.points) + len(curve.infinite) > 1)
        for curve, point in zip(curves, best, strict=True)
    ]
    finite = [point.perplexity for point in best if math.isfinite(point.perplexity)]
    ceiling = FAR_OFF * statistics.median_low(finite) if finite else 0
    shown = [index for index, point in enumerate(best) if point.perplexity <= ceiling]
    others = [
        f"{labels[i]} ({_figure(best[i].perplexity)})" for i in range(len(best)) if i not in shown
    ]
    with drawing(path, (9, max(5.5, 0.22 * len(shown))), labels) as figure:
        axes = figure.add_subplot(title="Perplexity against scoring speed (lower right is better)")
        axes.set(xlabel="tokens scored a second", ylabel="perplexity", xscale="log", yscale="log")
        if others:
            note = f"Above the picture: {', '.join(others)}"
            figure.supxlabel(note, fontsize="small", color="0.3", wrap=True)
        marks = []
        for index in sorted(shown, key=lambda index: best[index].perplexity):
            point, style = best[index], _style(index, curves[index])
            axes.plot(point.speed, point.perplexity, **style | {"linestyle": "", "markersize": 7})
            label = f"{labels[index]}: {_figure(point.perplexity)}"
            marks.append((label, point.speed, point.perplexity))
        speeds = [m[1] for m in marks] or [p.speed for p in best]
        values = [m[2] for m in marks] or [1]
        axes.set_xlim(_padded(min(speeds) / 1.5, max(speeds) * 1.5, 0.2))
        axes.set_ylim(_padded(min(values), max(values), 0.1))
        axes.grid()
        plain_log_ticks(axes.xaxis)
        plain_log_ticks(axes.yaxis)
        if not marks:
            axes.set_yticks([])
        label_points(axes, marks)
    return figure
