"""Timing, and the table of results."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(sys.executable).parent


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def race(theirs, *ours, rounds=7):
    """Median seconds for each function. They take turns, so that noise falls on all alike."""
    times = [[seconds(function) for function in (theirs, *ours)] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_mib: float

    def __add__(self, other):
        return Usage(self.seconds + other.seconds, max(self.peak_mib, other.peak_mib))


def process(program, *arguments, stdin=os.devnull, stdout=os.devnull):
    """Run a whole program. GNU time reports its peak, since our own child would inherit ours."""
    os.sync()
    with (
        open(stdin, "rb") as source,
        open(stdout, "wb") as target,
        tempfile.NamedTemporaryFile("r") as peak,
    ):
        command = [
            "/usr/bin/time",
            "-f",
            "%M",
            "-o",
            peak.name,
            PROGRAMS / program,
            *map(str, arguments),
        ]
        start = time.perf_counter()
        done = subprocess.run(command, stdin=source, stdout=target, stderr=subprocess.PIPE)
        elapsed = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{program} failed: {done.stderr.decode(errors='replace')[-2000:]}")
        return Usage(elapsed, int(peak.read()) / 1024)


def cells(*values):
    print(f"| {' | '.join(map(str, values))} |", flush=True)


def table(title, *columns):
    print(
        f"\n### {title}\n\n| | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}", flush=True
    )


def heading(title, peer="KenLM"):
    table(title, peer, "hashgram", "ratio")


def row(label, theirs="", ours="", ratio=""):
    cells(label, theirs, ours, ratio)


def duration(value):
    scale, unit = next((s, u) for s, u in [(1, "s"), (1e-3, "ms"), (0, "µs")] if value >= s)
    return f"{float(f'{value / (scale or 1e-6):.3g}'):g} {unit}"


def ratio(theirs, ours):
    value = theirs / ours
    return f"{value:,.0f}x" if value >= 100 else f"{value:.1f}x" if value >= 2 else f"{value:.2f}x"


def speed(label, theirs, ours, tokens=None):
    """A row of two times, or of two rates if there are `tokens`."""

    def show(value):
        if tokens is None:
            return duration(value)
        return f"{tokens / value / 1e6:.3g} M tokens/s"

    row(label, show(theirs), show(ours), ratio(theirs, ours))


def size(label, theirs, ours, unit="MiB"):
    row(label, f"{theirs:,.0f} {unit}", f"{ours:,.0f} {unit}", f"{ours / theirs:.3f}")
