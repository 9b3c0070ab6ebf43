"""Pictures of a comparison: a measure of fit against order, as a ranking, or against speed."""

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
    value: float  # its perplexity, or its bits per character
    comparable: bool
    speed: float
    interval: tuple[float, float] | None
    verdict: str  # of the test against the best, if there was one


class Curve(NamedTuple):
    """The models that have one name."""

    label: str
    comparable: bool
    points: list[Point]  # those with a finite value, by order
    infinite: list[Point]


def _curves(points: Sequence[Point]) -> list[Curve]:
    labels = short_labels([point.name for point in points])
    curves: dict[tuple[str, bool, bool], Curve] = {}
    for point in points:
        label = labels[point.name] + ("" if point.comparable else " (not comparable)")
        key = point.name, point.comparable, point.order is None
        curve = curves.setdefault(key, Curve(label, point.comparable, [], []))
        (curve.points if math.isfinite(point.value) else curve.infinite).append(point)
    for curve in curves.values():
        for part in (curve.points, curve.infinite):
            part.sort(key=lambda point: point.order or 0)
    return list(curves.values())


def _figure(value: float) -> str:
    if not math.isfinite(value):
        return "infinite"
    return f"{value:,.{3 if value < 10 else 1}f}" if value < 1e9 else f"{value:.3g}"


def _caption(point: Point) -> str:
    return _figure(point.value) + f" ({point.verdict})" * bool(point.verdict)


def _legend_text(curve: Curve) -> str:
    notes = [f"infinite{_orders(curve.infinite)}"] if curve.infinite else []
    if curve.points and (best := min(curve.points, key=lambda point: point.value)).verdict:
        notes.append(best.verdict + _orders([best]))
    return curve.label + "".join(f"\n({note})" for note in notes)


def _has_intervals(curves: Sequence[Curve]) -> bool:
    return any(point.interval for curve in curves for point in curve.points)


def _title(subject: str, better: str, curves: Sequence[Curve]) -> str:
    bars = ", with 95% intervals" * _has_intervals(curves)
    return f"{subject.capitalize()} ({better} is better){bars}"


def _draw_interval(axes: Any, point: Point, place: float, colour: str, along: str = "y") -> None:
    """`place` is on the other axis."""
    if point.interval:
        low, high = point.interval
        at = (place, point.value) if along == "y" else (point.value, place)
        errors = {f"{along}err": [[point.value - low], [high - point.value]]}
        axes.errorbar(*at, **errors, fmt="none", ecolor=colour, elinewidth=1, capsize=3)


def _ends(points: Iterable[Point]) -> list[float]:
    return [end for point in points for end in point.interval or [point.value]]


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
    every = [point.value for curve in curves for point in curve.points]
    fair = [[p.value for p in c.points] for c in curves if c.comparable and c.points]
    # It is the lines that get tangled, so a far better model without one must not push them out.
    bests = [min(values) for values in fair if len(values) > 1]
    ceiling = GOOD_ENOUGH * statistics.median_low(bests or [0])
    good = [value for values in fair for value in values if value <= ceiling]
    if sum(min(values) <= ceiling for values in fair) < 2:
        return None
    is_squeezed = math.log(max(good) / min(good)) < math.log(max(every) / min(every)) / 2
    good = _ends(p for c in curves if c.comparable for p in c.points if p.value <= ceiling)
    return _padded(min(good), max(good)) if is_squeezed else None


def _merged(curves: Sequence[Curve]) -> list[Curve]:
    """Curves that would hide each other, as one with all their labels."""
    merged: dict[object, Curve] = {}
    for index, curve in enumerate(curves):
        shape = [(p.order, f"{p.value:.5g}") for p in (*curve.points, *curve.infinite)]
        key = (curve.comparable, *shape) if curve.points else index
        label = f"{merged[key].label}\n= {curve.label}" if key in merged else curve.label
        merged[key] = curve._replace(label=label)
    return list(merged.values())


def _draw_lines(axes: Any, curves: Sequence[Curve]) -> list[Any]:
    """A model without an order is a level line."""
    lines = []
    for index, curve in enumerate(curves):
        orders, values = [p.order for p in curve.points], [p.value for p in curve.points]
        if None in orders:
            level = {"linestyle": ":", "linewidth": 2} | _style(index, curve) | {"marker": ""}
            lines.append([axes.axhline(value, **level) for value in values][0])  # noqa: RUF015
            for interval in filter(None, (point.interval for point in curve.points)):
                axes.axhspan(*interval, color=level["color"], alpha=0.1, linewidth=0)
            continue
        # Each curve stands a little aside, so that no interval hides another.
        aside = 0.3 * ((index + 0.5) / len(curves) - 0.5) * _has_intervals(curves)
        places = [(order or 0) + aside for order in orders]
        lines += axes.plot(places, values, **_style(index, curve))
        for point, place in zip(curve.points, places, strict=True):
            _draw_interval(axes, point, place, lines[-1].get_color())
    every = {p.order for curve in curves for p in (*curve.points, *curve.infinite) if p.order}
    axes.set(xlabel="order", xticks=sorted(every)[:: len(every) // 12 + 1], yticks=[])
    axes.set_xlim(min(every) - 0.2, max(every) + 0.2)
    axes.grid(axis="y")
    if any(curve.points for curve in curves):
        axes.set_yscale("log")
        plain_log_ticks(axes.yaxis)
    return lines


def _draw_by_order(path: PathLike | None, curves: Sequence[Curve], measure: str) -> Any:
    close_up = _close_up(curves := _merged(curves))
    labels = list(map(_legend_text, curves))
    columns = -(-len(labels) // LEGEND_ROWS)
    width = (8.5 if close_up else 6) + columns * (
        0.8 + 0.1 * max(len(line) for label in labels for line in label.split("\n"))
    )
    height = max(5, 0.8 + 0.24 * sum(label.count("\n") + 1 for label in labels) / columns)
    with drawing(path, (width, height), labels) as figure:
        figure.suptitle(_title(f"{measure} by method and order", "lower", curves))
        panels = figure.subplots(1, 2, width_ratios=(2, 3)) if close_up else [figure.subplots()]
        lines = [_draw_lines(axes, curves) for axes in panels][-1]
        panels[0].set_ylabel(measure)
        if close_up:
            panels[0].set_title("every model", fontsize="medium")
            panels[0].axhspan(*close_up, color="0.93", zorder=0)
            panels[1].set_title("the shaded part, enlarged", fontsize="medium")
            panels[1].set_ylim(close_up)
            plain_log_ticks(panels[1].yaxis)
            near = [p.order for c in curves for p in c.points if p.order and p.value <= close_up[1]]
            if near:
                panels[1].set_xlim(min(near) - 0.2, max(near) + 0.2)
        # The texts are set afterwards, since a legend passes over a label that starts with _.
        legend = panels[-1].legend(
            lines, ["-"] * len(lines), ncols=columns, loc="upper left", bbox_to_anchor=(1.02, 1)
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
    return figure


def _draw_ranking(path: PathLike | None, curves: Sequence[Curve], measure: str) -> Any:
    ranked = sorted(
        ((curve.label, point) for curve in curves for point in (*curve.points, *curve.infinite)),
        key=lambda item: (not item[1].comparable, item[1].value),
    )
    labels = [label for label, _ in ranked]
    values = [point.value for curve in curves for point in curve.points]
    # Bars start at 0, so one that is far longer than most is cut off.
    ceiling = FAR_OFF * statistics.median_low(values) if values else 1
    longest = max(_ends(point for _, point in ranked if point.value <= ceiling), default=1)
    size = 6 + 0.08 * max(map(len, labels)), 1.3 + 0.3 * len(ranked)
    with drawing(path, size, labels) as figure:
        figure.suptitle(_title(f"{measure} by model", "lower", curves))
        axes = figure.add_subplot(xlabel=measure, xlim=(0, 1.45 * longest))
        for row, (_, point) in enumerate(ranked):
            length = min(point.value, 1.1 * longest)
            colour = "C0" if point.comparable else "0.7"
            axes.barh(row, length, 0.7, color=colour)
            if is_cut := length < point.value:
                axes.plot(length, row, ">", color=colour, markersize=15, markeredgecolor="white")
            elif point.interval:
                _draw_interval(axes, point, row, "0.1", "x")
                length = point.interval[1]
            beside = {"xytext": (12 if is_cut else 4, 0), "textcoords": "offset points"}
            axes.annotate(_caption(point), (length, row), va="center", **beside)
        axes.set_yticks(range(len(labels)), labels, parse_math=False)
        axes.set_ylim(len(labels) - 0.4, -0.6)
        axes.grid(axis="x")
        axes.xaxis.set_visible(bool(values))
    return figure


def draw_comparison(path: PathLike | None, points: Sequence[Point], measure: str) -> Any:
    """Draw the measure against order if any name has several orders, or else a ranking."""
    curves = _curves(points)
    has_orders = any(len({p.order for p in (*c.points, *c.infinite)}) > 1 for c in curves)
    return (_draw_by_order if has_orders else _draw_ranking)(path, curves, measure)


def draw_against_speed(path: PathLike | None, points: Sequence[Point], measure: str) -> Any:
    """A point for each name, at its best order."""
    curves = _curves(points)
    best = [min(c.points or c.infinite, key=lambda point: point.value) for c in curves]
    labels = [
        curve.label + _orders([point]) * (len(curve.points) + len(curve.infinite) > 1)
        for curve, point in zip(curves, best, strict=True)
    ]
    finite = [point.value for point in best if math.isfinite(point.value)]
    ceiling = FAR_OFF * statistics.median_low(finite) if finite else 0
    shown = [index for index, point in enumerate(best) if point.value <= ceiling]
    others = [f"{labels[i]} ({_figure(best[i].value)})" for i in range(len(best)) if i not in shown]
    with drawing(path, (9, max(5.5, 0.22 * len(shown))), labels) as figure:
        axes = figure.add_subplot(
            title=_title(f"{measure} against scoring speed", "lower right", curves)
        )
        axes.set(xlabel="tokens scored a second", ylabel=measure, xscale="log", yscale="log")
        if others:
            note = f"Above the picture: {', '.join(others)}"
            figure.supxlabel(note, fontsize="small", color="0.3", wrap=True)
        marks = []
        for index in sorted(shown, key=lambda index: best[index].value):
            point, style = best[index], _style(index, curves[index])
            axes.plot(point.speed, point.value, **style | {"linestyle": "", "markersize": 7})
            _draw_interval(axes, point, point.speed, style["color"])
            label = f"{labels[index]}: {_caption(point)}"
            marks.append((label, point.speed, point.value))
        speeds = [m[1] for m in marks] or [p.speed for p in best]
        values = _ends(best[index] for index in shown) or [1]
        axes.set_xlim(_padded(min(speeds) / 1.5, max(speeds) * 1.5, 0.2))
        axes.set_ylim(_padded(min(values), max(values), 0.1))
        axes.grid()
        plain_log_ticks(axes.xaxis)
        plain_log_ticks(axes.yaxis)
        if not marks:
            axes.set_yticks([])
        label_points(axes, marks)
    return figure
