"""`Tally`: counts of what became of rows. Those of blocks and of shards add up."""

from collections import Counter
from collections.abc import Sequence

from hashgram.jobs.rules import KEPT
from hashgram.runtime.lazy import Array, Floats, Integers, np

# The picture has BINS_PER_DECADE bars for each power of ten between these two.
FIRST_DECADE, LAST_DECADE, BINS_PER_DECADE = -4, 8, 40
BINS = (LAST_DECADE - FIRST_DECADE) * BINS_PER_DECADE

# A key is "UNIT VERDICT MODEL", "dropped BIN" or "kept BIN". A measure may add others.
UNITS = ("rows", "tokens", "oovs")
Tally = Counter[str]


def key(unit: str, verdict: int, model: str) -> str:
    return f"{unit} {verdict} {model}"


def tally_of(rows: Array, verdicts: Integers, ratios: Floats, models: Sequence[str]) -> Tally:
    tally, names = Tally(), ["", *models]  # a bad record has no model
    groups = verdicts * len(names) + rows["model"] + 1
    sums = [np.bincount(groups, weights) for weights in (None, rows["tokens"], rows["oovs"])]
    for group in np.flatnonzero(sums[0]).tolist():
        verdict, model = divmod(group, len(names))
        for unit, each in zip(UNITS, sums, strict=True):
            tally[key(unit, verdict, names[model])] = int(each[group])
    shown = ratios > 0
    places = (np.log10(ratios[shown]) - FIRST_DECADE) * BINS_PER_DECADE
    bins = np.minimum(np.maximum(places, 0), BINS - 1).astype(np.int64)
    counts = np.bincount(2 * bins + (verdicts[shown] >= KEPT))
    for index in np.flatnonzero(counts).tolist():
        tally[f"{'kept' if index % 2 else 'dropped'} {index // 2}"] = int(counts[index])
    return tally


def histograms(tally: Tally) -> tuple[Floats, Integers, Integers]:
    """The edges of the bins, how many rows each has, and how many of those were kept."""
    dropped, kept = (
        np.array([tally[f"{kind} {index}"] for index in range(BINS)])
        for kind in ("dropped", "kept")
    )
    return np.logspace(FIRST_DECADE, LAST_DECADE, BINS + 1), dropped + kept, kept
