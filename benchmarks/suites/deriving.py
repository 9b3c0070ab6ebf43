"""Making models of other models, and ARPA files, on two threads against the release."""

import filecmp
import statistics
import sys

import corpora
import release
from measure import heading, program, python, speed

ROUNDS = 3
CALLS = {
    "merge": "`merge` with a Katz trigram",
    "prune": "`prune(threshold=1e-7)`",
    "restrict": "`restrict` to 5,000 words",
}


def timed(run, answer, *arguments):
    run(program("derive"), *arguments, stdout=answer)
    seconds, content_id = answer.read_text().split()
    return float(seconds), content_id


def compare(workspace, corpus):
    heading(f"Deriving models, {corpus.name}, order 5", f"release {release.COMMIT}")
    model, _ = workspace.train(corpus.train, "model.hgm")
    other, _ = workspace.train(corpus.train, "katz.hgm", "--order", 3, "--smoothing", "katz")
    answer = workspace.folder / "answer.txt"
    for call, label in CALLS.items():
        sides = (release.python, python) * ROUNDS
        times, ids = zip(*(timed(run, answer, call, model, other) for run in sides), strict=True)
        if len(set(ids)) > 1:
            sys.exit(f"{label}: the model differs from the release's")
        speed(label, statistics.median(times[::2]), statistics.median(times[1::2]))

    old, builds = workspace.folder / "release.arpa", []
    for _ in range(ROUNDS):
        theirs = release.train(corpus.train, old)
        new, ours = workspace.train(corpus.train, "model.arpa")
        builds.append((theirs.seconds, ours.seconds))
    if not filecmp.cmp(old, new, shallow=False):
        sys.exit("the ARPA file differs from the release's")
    speed("text to ARPA file", *map(statistics.median, zip(*builds, strict=True)))


run_on = compare


def run(workspace):
    compare(workspace, corpora.derived(corpora.english(), "English (20%)", str, 5))
