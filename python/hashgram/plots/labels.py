"""Models' names in a picture: short enough to fit, and placed so that they cover nothing."""

import itertools
from collections.abc import Sequence
from typing import Any

from hashgram.runtime.tables import display_width
from hashgram.runtime.terminal import one_line
from hashgram.text.normalization import nfc

WIDEST_LABEL = 40  # in Latin letters

# Where a label may go, in points from its marker, nearest first.
PLACES = [(8, 0), (-8, 0)] + [
    (side * across, up * step)
    for step in range(6, 160, 6)
    for across, side, up in itertools.product((16, 40), (1, -1), (1, -1))
]


def short_labels(names: Sequence[str]) -> dict[str, str]:
    """A label for each name. A long one loses its middle, and is numbered if that is ambiguous."""

    def within(width: float, text: str) -> str:
        widths = itertools.accumulate(map(display_width, text))
        return text[: sum(1 for _ in itertools.takewhile(width.__ge__, widths))]

    labels: dict[str, str] = {}
    for name in dict.fromkeys(names):
        label = nfc(one_line(name))
        if display_width(label) > WIDEST_LABEL:
            ending = within(WIDEST_LABEL * 0.6, label[::-1])[::-1]
            label = f"{within(WIDEST_LABEL * 0.4, label)}…{ending}"
        labels[name] = f"{label} [{len(labels) + 1}]" if label in labels.values() else label
    return labels


def label_points(axes: Any, points: Sequence[tuple[str, float, float]]) -> None:
    """Write each (text, x, y) at the nearest free place. Call it when all else is drawn."""
    from matplotlib.transforms import Bbox

    axes.figure.draw_without_rendering()
    pixels, frame = axes.figure.dpi / 72, axes.get_window_extent()
    markers = (axes.transData.transform(xy) for line in axes.lines for xy in line.get_xydata())
    taken = [Bbox([xy, xy]).padded(4 * pixels) for xy in markers]
    for text, x, y in points:
        label = axes.annotate(text, (x, y), (0, 0), textcoords="offset points", color="0.1")
        label.set(ha="center", va="center", fontsize=9, in_layout=False)
        centred = label.get_window_extent().padded(pixels)
        best = None
        for across, up in PLACES:
            shift = across + ((across > 0) - (across < 0)) * centred.width / 2 / pixels
            box = centred.translated(shift * pixels, up * pixels)
            is_inside = frame.contains(*box.p0) and frame.contains(*box.p1)
            cost = box.count_overlaps(taken) + (0 if is_inside else len(taken))
            if best is None or cost < best[0]:
                best = cost, box, shift, (across, up)
            if not cost:
                break
        assert best is not None
        taken.append(best[1])
        label.set_position((best[2], best[3][1]))
        if best[3] not in PLACES[:2]:
            line = {"arrowstyle": "-", "color": "0.1", "lw": 0.6, "shrinkA": 1, "shrinkB": 4}
            axes.annotate("", (x, y), best[3], textcoords="offset points", arrowprops=line)
