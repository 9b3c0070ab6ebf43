"""The compact layout, against KenLM's smallest."""

import functools

import kenlm
import numpy as np

import corpora
import hashgram
from measure import heading, race, size, speed
from results import Figure, row
from workspace import peer_perplexity, step_through, token_count


def run(workspace):
    corpus = corpora.english()
    lines, tokens = corpus.test_lines, token_count(corpus.test_lines)
    peer, (path, build) = workspace.smallest(corpus), workspace.compact(corpus)
    model, theirs, exact = hashgram.load(path), peer.model, hashgram.load(workspace.own(corpus)[0])

    heading("Compact, English, order 5", "KenLM's smallest")
    size("model file", peer.binary.stat().st_size / 2**20, path.stat().st_size / 2**20)
    in_place = hashgram.load(peer.binary)
    calls = {
        "`score_batch`, 1 thread": lambda: model.score_batch(lines, threads=1),
        "`score_batch`, 2 threads": lambda: model.score_batch(lines, threads=2),
        "`score(line)` in a loop": lambda: [model.score(line) for line in lines],
        "`score_batch` on KenLM's own file, 1 thread": lambda: in_place.score_batch(
            lines, threads=1
        ),
    }
    loop, *times = race(lambda: [theirs.score(line) for line in lines], *calls.values(), rounds=5)
    for label, time in zip(calls, times, strict=True):
        speed(label, loop, time, tokens)
    sentences = [[*line.split(), "</s>"] for line in lines[::4]]
    sides = [(kenlm, theirs), (hashgram.kenlm, hashgram.kenlm.Model(path))]
    times = race(*(functools.partial(step_through, *side, sentences) for side in sides), rounds=3)
    speed("`hashgram.kenlm`: `BaseScore`", *times, token_count(lines[::4]))
    speed("text to model file", peer.build.seconds, build.seconds)
    size("peak memory of the build", peer.build.peak_mib, build.peak_mib)

    truth = exact.evaluate(lines).perplexity
    figures = peer_perplexity(theirs, lines), model.evaluate(lines).perplexity
    row(
        "perplexity, against the exact model's", *(Figure(x / truth - 1, "change") for x in figures)
    )
    scores = exact.token_scores(lines).log10
    gaps = [np.abs(each.token_scores(lines).log10 - scores) for each in (in_place, model)]
    row("mean error in a token's log10", *(Figure(gap.mean(), "log10") for gap in gaps))
    row("largest error in a token's log10", *(Figure(gap.max(), "log10") for gap in gaps))
