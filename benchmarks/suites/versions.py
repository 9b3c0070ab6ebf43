"""Against the released version, which is a steadier measure than KenLM, and against both at once.

To spare the minutes that lmplz takes, KenLM opens a probing file that hashgram has written.
The parts `building` and `reading_arpa` are run by name, as checks, and save nothing.
"""

import functools
import math
import statistics
import sys

import kenlm

import corpora
import hashgram
import release
from measure import duration, heading, process, race, ratio, size, speed
from results import row, table

RELEASE = f"release {release.COMMIT}"
COLUMNS = [RELEASE, "hashgram", "against the release", "against KenLM"]
TWO_WORDS = "order 5, `score` on two words"
LOOP = 0  # in place of a number of threads


def released_model(workspace, corpus, order, tokenizer="whitespace"):
    path = workspace.folder / f"released-{corpus.name}-{order}-{tokenizer}.hgm"
    if not path.exists():
        release.train(corpus.train, path, "--order", order, "--tokenizer", tokenizer)
    return path


def converted(model, suffix, *flags):
    if not (path := model.with_suffix(suffix)).exists():
        process("hashgram", "convert", model, path, *flags)
    return path


def text_file(workspace, name, lines):
    path = workspace.folder / f"{name}.txt"
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def two_words(workspace, corpus):
    words = " ".join(corpus.test_lines[:25_000]).split()
    return text_file(
        workspace, "two", (" ".join(words[i : i + 2]) for i in range(0, len(words), 2))
    )


def scoring(label, path, text, threads=1, *, peer=None, rounds=7):
    """One row. Both versions open `path`, and KenLM opens `peer`."""
    lines = text.read_text(encoding="utf-8").split("\n")[:-1]
    with (
        release.serving(path, text) as released,
        release.serving(path, text, released=False) as current,
    ):
        if (totals := released(threads)) != current(threads):
            sys.exit(f"{label}: the scores differ from the release's")
        sides = [functools.partial(score, threads) for score in (released, current)]
        if peer:
            model = kenlm.Model(str(peer))
            if not math.isclose(totals, sum(map(model.score, lines)), rel_tol=1e-5):
                sys.exit(f"{label}: the scores differ from KenLM's")
            sides.append(lambda: [model.score(line) for line in lines])
        before, now, *theirs = race(*sides, rounds=rounds)
    ratios = (ratio(time, now) for time in (before, *theirs))
    row(label, duration(before), duration(now), *ratios)


def run(workspace):
    corpus = corpora.english()
    table("Scoring against the release, English", *COLUMNS)
    old = released_model(workspace, corpus, 5)
    peer = converted(old, ".bin")
    scoring("order 5, 1 thread", old, corpus.test, peer=peer)
    scoring("order 5, 2 threads", old, corpus.test, 2, peer=peer, rounds=5)
    scoring("order 5, in KenLM's probing file", peer, corpus.test, peer=peer, rounds=5)
    scoring("order 5, compact", converted(old, ".compact.hgm", "--compact"), corpus.test, rounds=5)
    scoring(TWO_WORDS, old, two_words(workspace, corpus), LOOP, peer=peer)
    scoring("order 3", released_model(workspace, corpus, 3), corpus.test)

    small, lines = corpora.derived(corpus, "English (5%)", str, 20), corpus.test_lines[:30_000]
    old = released_model(workspace, small, 5, "characters")
    scoring("characters, order 5, 5% of the corpus", old, text_file(workspace, "lines", lines))


def building(workspace):
    corpus, old = corpora.english(), workspace.folder / "release.hgm"
    heading("Building against the release, English, order 5", RELEASE)
    builds = []
    for _ in range(3):
        theirs = release.train(corpus.train, old)
        path, ours = workspace.train(corpus.train, "current.hgm")
        builds.append((theirs.seconds, ours.seconds))
    speed("text to saved model", *map(statistics.median, zip(*builds, strict=True)))
    size("model file", old.stat().st_size / 2**20, path.stat().st_size / 2**20)
    old.unlink()
    path.unlink()


def reading_arpa(workspace):
    small = corpora.derived(corpora.english(), "English (5%)", str, 20)
    arpa = converted(released_model(workspace, small, 5), ".arpa")
    table("Reading ARPA against the release, English (5%)", *COLUMNS)
    with release.serving(arpa) as released:
        before, now, theirs = race(
            released, lambda: hashgram.load(arpa), lambda: kenlm.Model(str(arpa)), rounds=3
        )
    ratios = ratio(before, now), ratio(theirs, now)
    row("ARPA file to a queryable model", duration(before), duration(now), *ratios)


def run_on(workspace, corpus):
    table(f"Scoring against the release, {corpus.name}", *COLUMNS)
    old = released_model(workspace, corpus, 5)
    peer = converted(old, ".bin")
    scoring("order 5, 1 thread", old, corpus.test, peer=peer, rounds=41)
    scoring("order 5, compact", converted(old, ".compact.hgm", "--compact"), corpus.test, rounds=11)
    scoring(TWO_WORDS, old, two_words(workspace, corpus), LOOP, peer=peer)
