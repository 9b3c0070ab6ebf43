"""Other orders and other corpora."""

import corpora
import hashgram
from measure import heading, race, seconds, speed
from workspace import token_count


def measure(workspace, corpus, order):
    peer, lines = workspace.peer(corpus, order), corpus.test_lines
    paths = [workspace.folder / f"{corpus.name}-{order}-{i}.hgm" for i in range(3)]
    builds = sorted(
        seconds(lambda path=path: hashgram.train(corpus.train, order, output=path))
        for path in paths
    )
    model, theirs = hashgram.load(paths[0]), peer.model
    times = race(
        lambda: [theirs.score(line) for line in lines], lambda: model.score_batch(lines, threads=1)
    )
    speed(f"{corpus.name}, order {order}: `score_batch`, 1 thread", *times, token_count(lines))
    speed(f"{corpus.name}, order {order}: `train` into a file", peer.build.seconds, builds[1])
    for path in (*paths, peer.arpa):
        path.unlink(missing_ok=True)


def run_on(workspace, corpus):
    heading(f"{corpus.name}, order 5")
    measure(workspace, corpus, 5)


def run(workspace):
    heading("The Penn Treebank, and other orders")
    measure(workspace, corpora.treebank(), 5)
    for order in (3, 6):
        measure(workspace, corpora.english(), order)
