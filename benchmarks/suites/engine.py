"""The headline: a 5-gram model of the English corpus."""

import contextlib
import mmap
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import kenlm
import numpy as np

import corpora
import hashgram
from measure import duration, heading, middle, process, program, race, same_counts, size, speed
from results import Figure, row, table
from workspace import ngram_counts, peer_perplexity, token_count


def memory_limit(path, model, lines, times):
    """How fast this machine fetches lines of the model's file that are not in its caches."""
    scores = model.token_scores(lines)
    length, before = scores.ngram_length, np.roll(scores.ngram_length, 1)
    before[scores.offsets[:-1]] = 1
    # An order is probed if both this token and the one before reached the order below it.
    probes = np.minimum(np.minimum(length, before), model.order - 1).mean()
    with open(path, "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with contextlib.suppress(OSError):
        mapped.madvise(mmap.MADV_HUGEPAGE)  # as hashgram does
    cells = np.frombuffer(mapped, np.uint64, path.stat().st_size // 8)
    cells[::512].sum()
    places = np.random.default_rng(0).integers(len(cells), size=(2, 4_000_000))
    fetched = np.ones(places.shape, np.uint64)

    def fetch(part):
        cells.take(places[part], out=fetched[part], mode="clip")

    columns = ["cache lines", "fetching alone", "scoring", "share of the time"]
    table("Against the memory system, English, order 5", *columns)
    for threads, time in enumerate(times, 1):
        with ThreadPoolExecutor(threads) as pool:
            (all_lines,) = race(lambda n=threads: list(pool.map(fetch, range(n))))
        line = all_lines / places[:threads].size
        floor, ours = line * probes, time / len(length)
        figures = Figure(probes, "mean"), duration(floor), duration(ours)
        label = f"a token on {threads} thread{'s' * (threads > 1)}"
        row(label, *figures, Figure(floor / ours, "share"))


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
    ours = middle("hashgram", "score", path, corpus.train)
    speed("`hashgram score` on the training text", query.seconds, ours)
    speed("text to saved model", peer.build.seconds, build.seconds)
    arpa, to_arpa = workspace.train(corpus.train, "ours.arpa")
    speed("text to ARPA file", peer.lmplz.seconds, to_arpa.seconds)
    size("model file", peer.binary.stat().st_size / 2**20, path.stat().st_size / 2**20)
    size("peak memory of the build", peer.build.peak_mib, build.peak_mib)
    first = subprocess.check_output([sys.executable, program("one_score"), "hashgram", path])
    row("`load` and one `score`", "", duration(float(first)))

    same_counts(ngram_counts(peer.arpa), model.ngram_counts)
    figures = peer_perplexity(theirs, lines), model.evaluate(lines).perplexity
    row("perplexity", *(Figure(figure, "perplexity") for figure in figures))
    reread = kenlm.Model(str(arpa))
    gap = np.abs(model.score_batch(lines) - [reread.score(line) for line in lines]).max()
    row("largest gap in a sentence's log10, KenLM reading our ARPA file", "", Figure(gap, "log10"))
    arpa.unlink()
    memory_limit(path, model, lines, times[:2])
