"""What all pictures share: the figure, its fonts and file, and logarithmic axes."""

import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hashgram.files.drafts import replacing
from hashgram.files.outputs import plan_output
from hashgram.files.paths import PathLike
from hashgram.files.registry import PICTURE
from hashgram.plots.fonts import families_for
from hashgram.runtime.extras import require

STYLE = {
    "text.parse_math": False,  # names are the user's text, so a $ in one must not start a formula
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "0.9",
    "legend.frameon": False,
}


@contextmanager
def drawing(
    path: PathLike | None, size: tuple[float, float] = (8.5, 5), names: Iterable[str] = ()
) -> Iterator[Any]:
    """Yield a figure, and then save it if there is a path. `names` are the user's text in it."""
    if path is not None:
        plan_output(path, [PICTURE])
    matplotlib = require("matplotlib", "plot")
    from hashgram.plots.figure import Figure

    families, missing = families_for("".join(names))
    if missing:
        warnings.warn(
            f"no installed font has {''.join(sorted(missing)[:8])}, so the picture shows boxes; "
            "install one, such as Noto Sans CJK or, for Korean, Nanum",
            stacklevel=5,
        )
    with matplotlib.rc_context(STYLE | {"font.family": families}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from")
        yield (figure := Figure(size, dpi=110, layout="constrained"))
        if path is not None:
            with replacing(path) as draft:
                figure.savefig(draft, format=Path(path).suffix.lower()[1:], dpi="figure")


def plain_log_ticks(axis: Any) -> None:
    """Label a logarithmic axis with ordinary numbers. Call it once the limits are set."""
    ticker = require("matplotlib.ticker", "plot")
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high) - math.log10(low)
    if decades < 0.7:
        axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_minor_locator(ticker.NullLocator())
    else:
        steps = (1, 2, 3, 5, 7) if decades < 1.2 else (1, 2, 5) if decades < 2.7 else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=steps))
    axis.set_major_formatter(ticker.FuncFormatter(_tick_label))
    axis.set_minor_formatter(ticker.NullFormatter())


def _tick_label(value: float, position: int) -> str:
    return f"{value / 1e6:.6g} million" if 1e6 <= value < 1e9 else f"{value:,.9g}"
