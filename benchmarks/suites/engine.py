"""The headline: a 5-gram model of the English corpus."""

import subprocess
import sys

import kenlm
import numpy as np

import corpora
import hashgram
from measure import duration, heading, process, race, row, size, speed
from workspace import ngram_counts, peer_perplexity, token_count

FIRST_SCORE = """
import sys, time, hashgram
start = time.perf_counter()
hashgram.load(sys.argv[1]).score("the first sentence")
print(time.perf_counter() - start)
"""


def run(workspace):
    corpus = corpora.english()
    lines, tokens = corpus.test_lines, token_count(corpus.test_lines)
    peer, (path, build) = workspace.peer(corpus, 5), workspace.own(corpus)
    model, theirs = hashgram.load(path), peer.model

    heading("English, order 5")
    loop, *times = race(
        lambda: [theirs.score(line) for line in lines],
        lambda: model.score_batch(lines, threads=1),
        lambda: model.score_batch(lines, threads=2),
        lambda: [model.score(line) for line in lines],
        rounds=11,
    )
    labels = ["`score_batch`, 1 thread", "`score_batch`, 2 threads", "`score(line)` in a loop"]
    for label, time in zip(labels, times, strict=True):
        speed(label, loop, time, tokens)
    query = process("query", "-v", "sentence", peer.binary, stdin=corpus.train)
    ours = sorted(process("hashgram", "score", path, corpus.train).seconds for _ in range(3))[1]
    speed("`hashgram score` on the training text", query.seconds, ours)
    speed("text to saved model", peer.build.seconds, build.seconds)
    arpa, to_arpa = workspace.train(corpus.train, "ours.arpa")
    speed("text to ARPA file", peer.lmplz.seconds, to_arpa.seconds)
    size("model file", peer.binary.stat().st_size / 2**20, path.stat().st_size / 2**20)
    size("peak memory of the build", peer.build.peak_mib, build.peak_mib)
    first = subprocess.check_output([sys.executable, "-c", FIRST_SCORE, path])
    row("`load` and one `score`", "", duration(float(first)))

    same = "equal" if ngram_counts(peer.arpa) == model.ngram_counts else "DIFFERENT"
    row("n-grams", f"{sum(ngram_counts(peer.arpa)):,}", f"{sum(model.ngram_counts):,}", same)
    row(
        "perplexity",
        f"{peer_perplexity(theirs, lines):.5f}",
        f"{model.evaluate(lines).perplexity:.5f}",
    )
    reread = kenlm.Model(str(arpa))
    gap = np.abs(model.score_batch(lines) - [reread.score(line) for line in lines]).max()
    row("largest gap in a sentence's log10, KenLM reading our ARPA file", "", f"{gap:.1g}")
    arpa.unlink()
