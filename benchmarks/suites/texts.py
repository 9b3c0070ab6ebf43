"""Other kinds of text, other orders, other languages, and characters."""

import random

import corpora
import hashgram
from measure import duration, race, ratio, seconds
from results import row, table

KENLM_MAX_ORDER = 6  # in its default build; lmplz has no such limit


def scoring(peer, model, lines, split_lines=None):
    """KenLM's time for a loop, and how many times as fast our batch and our loop are."""
    theirs, *ours = race(
        lambda: [peer.score(line) for line in split_lines or lines],
        lambda: model.score_batch(lines, threads=1),
        lambda: [model.score(line) for line in lines],
        rounds=3,
    )
    return duration(theirs), *(ratio(theirs, time) for time in ours)


def kinds_of_text(workspace, corpus):
    table("Kinds of text, English, order 5, one thread", "KenLM", "`score_batch`", "`score`")
    peer, model = workspace.peer(corpus, 5).model, hashgram.load(workspace.own(corpus)[0])
    lines, rng = corpus.test_lines[:50_000], random.Random(0)
    words = " ".join(lines).split()
    with open(corpus.train, encoding="utf-8") as file:
        seen = [line for number, line in enumerate(file) if number % 60 == 0]
    for label, texts in {
        "held-out sentences": lines,
        "sentences that it was trained on": seen,
        "half of the words unknown": [
            " ".join(word + "qx" * (rng.random() < 0.5) for word in line.split()) for line in lines
        ],
        "queries of two words": [" ".join(words[i : i + 2]) for i in range(0, len(words), 2)],
        "documents of 5,000 words": [
            " ".join(words[i : i + 5000]) for i in range(0, len(words), 5000)
        ],
    }.items():
        row(label, *scoring(peer, model, texts))


def spelled_out(line):
    return " ".join(line.strip().replace(" ", "▁"))


def one_model(workspace, corpus, tokenizer, order):
    """For characters, KenLM is given text that is already split, and we split it ourselves."""
    split = corpus
    if tokenizer == "characters":
        split = corpora.derived(corpus, f"{corpus.name} characters", spelled_out)
    output = workspace.folder / "orders.hgm"
    build = seconds(lambda: hashgram.train(corpus.train, order, tokenizer=tokenizer, output=output))
    peer = workspace.peer(split, min(order, KENLM_MAX_ORDER))
    theirs = peer.build.seconds
    if order > KENLM_MAX_ORDER:
        theirs = workspace.lmplz(split, order, peer.arpa).seconds
    lines = corpus.test_lines[:30_000], split.test_lines[:30_000]
    unit = "characters" if tokenizer == "characters" else "words"
    figures = scoring(peer.model, hashgram.load(output), *lines)
    row(f"{unit}, order {order}", *figures, duration(theirs), ratio(theirs, build))
    output.unlink()
    peer.arpa.unlink(missing_ok=True)


def run_on(workspace, corpus):
    columns = ["KenLM scores in", "`score_batch`", "`score`", "KenLM builds in", "`train`"]
    table(f"Orders and tokens, {corpus.name}", *columns)
    for tokenizer in ("whitespace", "characters"):
        for order in (2, 3, 5, 8):
            one_model(workspace, corpus, tokenizer, order)


def run(workspace):
    english = corpora.english()
    kinds_of_text(workspace, english)
    run_on(workspace, corpora.derived(english, "English (5%)", str, 20))
