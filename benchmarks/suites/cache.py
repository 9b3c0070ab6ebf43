"""What `with_cache` gains, and what it costs."""

import re

import corpora
import hashgram
from measure import duration, process, race, seconds, share
from results import Figure, row, table
from workspace import token_count

DOCUMENT_LINES = 20


def documents_of(lines):
    starts = range(0, len(lines), DOCUMENT_LINES)
    return ["\n".join(lines[start : start + DOCUMENT_LINES]) for start in starts]


def perplexities(title, models, lines):
    manners = ["as running text", f"documents of {DOCUMENT_LINES} lines", "sentences apart"]
    table(f"Test perplexity with a cache, {title}", *manners)
    for label, model in models.items():
        figures = [
            model.evaluate(lines, carry_state=True),
            model.evaluate(documents_of(lines)),
            model.evaluate(lines),
        ]
        row(label, *(Figure(round(each.perplexity, 1), "perplexity") for each in figures))


def times(label, plain, cached, call, tokens):
    both = race(lambda: call(plain), lambda: call(cached), rounds=11)
    row(label, *(Figure(tokens / each, "tokens/s") for each in both), share(*both))


def scoring_times(name, cached, lines):
    documents, tokens = documents_of(lines), token_count(lines)
    calls = {
        "`score_documents`, one thread": lambda m: m.score_documents(documents, threads=1),
        "`score_documents`, two threads": lambda m: m.score_documents(documents, threads=2),
        "`evaluate` as running text": lambda m: m.evaluate(lines, carry_state=True, threads=1),
    }
    for label, call in calls.items():
        times(f"{name}: {label}", cached.model, cached, call, tokens)


def read_each(model, lines):
    reader = model.reader()
    for line in lines:
        reader.score(line)


def run(workspace):
    folder = corpora.treebank_folder()
    lines = (folder / "test.txt").read_text(encoding="utf-8").splitlines()
    path, _ = workspace.train(folder / "train.txt", "treebank.hgm")
    output = workspace.folder / "treebank-cached.hgm"
    tuning = process("hashgram", "cache", path, "--tune-on", folder / "valid.txt", "-o", output)
    plain, tuned = hashgram.load(path), hashgram.load(output)
    models = {
        "Kneser-Ney 5-gram": plain,
        "with the default weights": hashgram.with_cache(plain),
        "tuned on the validation text": tuned,
    }
    perplexities("Penn Treebank", models, lines)

    english = corpora.english()
    large = hashgram.load(workspace.train(english.train, "english-uncached.hgm")[0])
    table("Scoring with a cache, order 5", "plain", "with the cache", "times as long")
    scoring_times("Penn Treebank", tuned, lines)
    label = "Penn Treebank: `reader.score` on each sentence"
    times(label, plain, tuned, lambda model: read_each(model, lines), token_count(lines))
    scoring_times("English", hashgram.with_cache(large), english.test_lines[:40_000])

    table("Adding a cache", "time")
    row("`hashgram cache --tune-on`, Penn Treebank", duration(tuning.seconds))
    row("`with_cache`, English", duration(seconds(lambda: hashgram.with_cache(large))))


def run_on(workspace, corpus):
    def lines_of(path):
        """With <unk> as it was. Under another name, a cache would gain by predicting it."""
        text = re.sub(r"(?<!\S)RARE(?!\S)", "<unk>", path.read_text(encoding="utf-8"))
        return text.split("\n")[:-1]

    plain = hashgram.train(lines_of(corpus.train), 5)
    models = {"Kneser-Ney 5-gram": plain, "with the default weights": hashgram.with_cache(plain)}
    perplexities(corpus.name, models, lines_of(corpus.test))
