"""Timing, and the usual rows of a table of results."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from results import Figure, row, table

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


def process(program, *arguments, stdin=os.devnull, stdout=os.devnull, env=None):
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
        done = subprocess.run(command, stdin=source, stdout=target, stderr=subprocess.PIPE, env=env)
        elapsed = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{program} failed: {done.stderr.decode(errors='replace')[-2000:]}")
        return Usage(elapsed, int(peak.read()) / 1024)


def heading(title, peer="KenLM"):
    table(title, peer, "hashgram", "ratio")


def duration(value):
    return Figure(value, "s")


def ratio(theirs, ours):
    """Of two times: how many times as fast ours is."""
    return Figure(theirs / ours, "x")


def share(theirs, ours):
    return Figure(ours / theirs, "share")


def speed(label, theirs, ours, tokens=None):
    """A row of two times, or of two rates if there are `tokens`."""

    def figure(value):
        return duration(value) if tokens is None else Figure(tokens / value, "tokens/s")

    row(label, figure(theirs), figure(ours), ratio(theirs, ours))


def size(label, theirs, ours):
    row(label, Figure(theirs, "MiB"), Figure(ours, "MiB"), share(theirs, ours))


def same_counts(theirs, ours):
    """A row for two lists of the number of n-grams of each order."""
    totals = (Figure(sum(counts), "count") for counts in (theirs, ours))
    row("n-grams", *totals, "equal" if theirs == ours else "DIFFERENT")
