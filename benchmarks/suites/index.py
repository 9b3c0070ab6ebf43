"""The corpus index, against infini-gram, tokengrams and fast-gram."""

import functools
import json
import os
import subprocess
import sys

import numpy as np

import corpora
import hashgram
import subwords
from measure import duration, heading, process, program, race, seconds, share, size, speed
from results import Figure, row, table

PEERS = ["infini-gram==2.6.0", "tokengrams==0.3.3", "fast-gram==0.1.0", "transformers"]
QUESTIONS = 10_000
END = subwords.GPT2_END


def as_tokens(source):
    return hashgram.Tokens(source, "uint16", END)


def peer_figures(workspace):
    """The peers pin other versions of our packages, so they have an environment of their own."""
    python = corpora.CACHE / "index-peers" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEERS], check=True)
    command = [
        python,
        program("index_peers"),
        subwords.gpt2_documents("train"),
        subwords.gpt2_documents("test"),
    ]
    environment = {**os.environ, "TMPDIR": str(workspace.folder)}
    done = subprocess.run(command, check=True, capture_output=True, env=environment)
    return json.loads(done.stdout.splitlines()[-1])


def build_seconds(source, path, rounds=3):
    def build():
        path.unlink(missing_ok=True)
        os.sync()
        return seconds(lambda: hashgram.build_index(as_tokens(source), output=path, threads=2))

    return float(np.median([build() for _ in range(rounds)]))


def windows(tokens, length, count):
    """The same queries as the peers get."""
    starts = np.random.default_rng(length).integers(0, len(tokens) - length, count)
    return [run for s in starts if END not in (run := tokens[s : s + length].tolist())]


def peers(workspace):
    train, test = (np.fromfile(subwords.gpt2_documents(part), "<u2") for part in ("train", "test"))
    usual = build_seconds(subwords.gpt2_documents("train"), path := workspace.folder / "index.hgm")
    theirs, index = peer_figures(workspace), hashgram.load(path)
    heading("The index of 57 million of GPT-2's ids", "the best peer")
    speed("build, 2 threads", min(theirs["tokengrams build"], theirs["infini-gram build"]), usual)
    size("file", theirs["infini-gram bytes"] / 2**20, path.stat().st_size / 2**20)

    model = hashgram.train(as_tokens(subwords.gpt2_documents("train")), 5)
    mixed, phrases, texts = (
        hashgram.with_index(model, index),
        windows(train, 5, 50_000),
        windows(test, 128, 1000),
    )
    calls = [
        ("`lookup` of a 5-gram, from lists", "count", index.lookup, phrases, len(phrases)),
        (
            "`lookup` of a 5-gram, from an array",
            "count",
            index.lookup,
            np.array(phrases),
            len(phrases),
        ),
        ("`matches`, for each token", "match", index.matches, texts, 128 * len(texts)),
        ("`with_index`, for each token", "probability", mixed.score_batch, texts, 129 * len(texts)),
    ]
    times = race(*(functools.partial(call, given, threads=1) for _, _, call, given, _ in calls))
    for (label, name, _, _, count), time in zip(calls, times, strict=True):
        speed(label, theirs[name], time / count)

    held_out = as_tokens(test).batch()
    tuning, scored = (held_out.select(np.arange(first, len(held_out), 4)) for first in (3, 1))
    plain = model.evaluate(scored).perplexity
    table("Held-out perplexity", "Kneser-Ney 5-gram", "with its index", "ratio")
    for label, each in (
        ("default", mixed),
        ("tuned", hashgram.with_index(model, index, tune_on=tuning)),
    ):
        own = each.evaluate(scored).perplexity
        row(
            f"{label} weights",
            Figure(plain, "perplexity"),
            Figure(own, "perplexity"),
            share(plain, own),
        )

    table(
        "Building an index of as many repeated tokens", "usual text", "repeated", "ratio of times"
    )
    ends = np.flatnonzero(train == END)
    text = train[: ends[len(ends) // 100] + 1]
    for label, ids in {
        "100 copies of the same documents": np.tile(text, 100),
        "100 copies of a text, as one document": np.append(np.tile(text[text != END], 100), END),
        "one token": np.append(np.ones_like(train), END),
    }.items():
        time = build_seconds(ids.astype("<u2"), path, 1) * len(train) / len(ids)
        row(label, duration(usual), duration(time), share(usual, time))


def overlap(workspace):
    """The questions are held-out lines, of which the crawl has one in twenty."""
    corpus, folder = corpora.english(), workspace.folder
    lines = corpus.test_lines
    questions = [" ".join(lines[at : at + 3]) for at in range(0, 3 * QUESTIONS, 3)]
    crawl = subwords.cached_text(
        "contaminated.jsonl",
        (
            json.dumps({"text": text})
            for text in subwords.documents([*questions[::20], *subwords.lines_of(corpus.train)])
        ),
    )
    (reference := folder / "questions.txt").write_text("\n".join(questions), encoding="utf-8")
    model = workspace.train(corpus.train, "words.hgm")[0]
    table("A crawl of 250 MB, with 10,000 questions", "`score`", "`overlap`", "ratio of times")
    for label, flags in (("adding the fields", []), ("`--max-overlap 0`", ["--max-overlap", 0])):
        commands = [("score", model), ("overlap", "--with", reference, *flags)]
        runs = [[process("hashgram", *each, crawl).seconds for each in commands] for _ in range(3)]
        scoring, own = np.median(runs, axis=0).tolist()
        row(label, duration(scoring), duration(own), share(scoring, own))


def run(workspace):
    peers(workspace)
    overlap(workspace)
