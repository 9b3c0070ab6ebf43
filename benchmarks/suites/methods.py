"""The classic methods: against Kneser-Ney, NLTK and the plain Python reference."""

import functools
import statistics
import sys

import kenlm
from nltk import lm
from nltk.lm.preprocessing import padded_everygram_pipeline

import corpora
import hashgram
from measure import duration, heading, process, race, seconds, share, speed
from results import Figure, row, table
from workspace import token_count

sys.path.append(str(corpora.HERE.parent / "tests"))
from reference import Reference

METHODS = [
    "mle",
    "laplace",
    "add-k",
    "stupid-backoff",
    "katz",
    "interpolation",
    "witten-bell",
    "absolute-discounting",
]


def against_kneser_ney(corpus):
    columns = ["`train`", "share of Kneser-Ney's time", "the same for `score_batch`"]
    table("Every method, English, order 5", *columns)
    base = hashgram.train(corpus.train)

    def measure(name):
        built = []
        build = seconds(lambda: built.append(hashgram.train(corpus.train, 5, name)))
        calls = [
            functools.partial(m.score_batch, corpus.test_lines, threads=1) for m in (base, *built)
        ]
        base_scoring, scoring = race(*calls, rounds=5)
        return build, scoring / base_scoring

    # Kneser-Ney is built between the others, so that the machine's drift falls on both sides.
    results, base_builds = {}, []
    for index, name in enumerate(METHODS):
        if index % 3 == 1:
            base_builds.append(measure("kneser-ney")[0])
        results[name] = measure(name)
    results["kneser-ney"] = statistics.median(base_builds), 1
    for name, (build, scoring) in results.items():
        row(f"`{name}`", duration(build), share(results["kneser-ney"][0], build), share(1, scoring))


def against_python(corpus):
    heading("Penn Treebank, order 3", "peer")
    train, lines = corpus.train.read_text().splitlines(), corpus.test_lines
    peer = lm.Laplace(3)
    fit = seconds(lambda: peer.fit(*padded_everygram_pipeline(3, [line.split() for line in train])))
    speed("`train`, against NLTK", fit, race(lambda: hashgram.train(train, 3, "laplace"))[0])
    model = hashgram.train(train, 3, "laplace")

    def nltk_scores():
        for words in (["<s>", "<s>", *line.split(), "</s>"] for line in lines):
            sum(peer.logscore(words[i], words[i - 2 : i]) for i in range(2, len(words)))

    times = race(nltk_scores, lambda: model.score_batch(lines, threads=1), rounds=3)
    speed("Laplace scoring, against NLTK", *times, token_count(lines))
    model, reference = hashgram.train(train, 3), Reference(train, 3)
    times = race(
        lambda: list(map(reference.score, lines)),
        lambda: model.score_batch(lines, threads=1),
        rounds=3,
    )
    speed("Kneser-Ney scoring, against the reference", *times, token_count(lines))


def prediction(workspace, corpus):
    model, theirs = hashgram.load(workspace.own(corpus)[0]), workspace.peer(corpus, 5).model
    contexts = [line.split()[: 1 + i % 6] for i, line in enumerate(corpus.test_lines[::4000])]
    words = [word for word in model.vocabulary if word != "<s>"]
    indexing = seconds(model.next_words)

    def measure(context):
        state, after = kenlm.State(), kenlm.State()
        for word in context:
            theirs.BaseScore(state, word, state := kenlm.State())
        scores, best = [], []
        scanning = seconds(
            lambda: scores.extend([theirs.BaseScore(state, w, after) for w in words])
        )
        asking = seconds(lambda: best.extend(model.next_words(context, 10)))
        by_word, tenth = dict(zip(words, scores, strict=True)), sorted(scores)[-10]
        return scanning, asking, sum(by_word[word] >= tenth - 1e-5 for word in dict(best)) == 10

    scanning, asking, agreed = map(sum, zip(*map(measure, contexts), strict=True))
    heading("Prediction, English, order 5")
    speed(
        "`next_words(context, 10)`, against `BaseScore` for each word",
        scanning / len(contexts),
        asking / len(contexts),
    )
    counts = Figure(len(contexts), "count"), Figure(agreed, "count")
    row("contexts with the same ten words, ties aside", *counts)
    row("the first call, which builds the index", "", duration(indexing))


def treebank_figures(workspace):
    train, valid, test = (
        corpora.treebank_folder() / f"{part}.txt" for part in ("train", "valid", "test")
    )
    table("Penn Treebank, order 5", "hashgram")
    for label, text in [
        ("Kneser-Ney", None),
        ("with discounts tuned on the validation text", valid),
    ]:
        result = hashgram.train(train, tune_on=text).evaluate(test)
        label = f"{label}: perplexity over {result.tokens:,} tokens"
        row(label, Figure(round(result.perplexity, 2), "perplexity"))
    cut, trained = hashgram.train(train).restrict(order=2), hashgram.train(train, 2)
    for label, model in [("restricted to order 2", cut), ("trained at order 2", trained)]:
        row(f"{label}: perplexity", Figure(round(model.evaluate(test).perplexity, 2), "perplexity"))
    usage = process(
        "hashgram",
        "compare",
        "--train",
        train,
        "--test",
        test,
        "--plot",
        workspace.folder / "c.png",
    )
    row("`hashgram compare`, nine methods at orders 1 to 5", duration(usage.seconds))


def count_files(workspace, corpus):
    table("Count files, English (10%), order 5", "hashgram", "share of the time of `train`")
    text = corpora.derived(corpus, "English-tenth", str, every=10).train
    counts, model = hashgram.count(text), hashgram.train(text)
    path = workspace.folder / "all.counts"
    calls = {
        "`train`, from the text": lambda: hashgram.train(text),
        f"`save_text`, {sum(counts.ngram_counts):,} lines": lambda: counts.save_text(path),
        "`Counts.from_text`": lambda: hashgram.Counts.from_text(path),
        "`train`, from the count file": lambda: hashgram.train(path, input_format="counts"),
        "`restrict` to 20,000 words": lambda: model.restrict(model.vocabulary[:20_000]),
    }
    times = race(*calls.values(), rounds=1)
    path.unlink()
    for label, time in zip(calls, times, strict=True):
        row(label, duration(time), share(times[0], time))


def run(workspace):
    treebank_figures(workspace)
    against_python(corpora.treebank())
    prediction(workspace, corpora.english())
    against_kneser_ney(corpora.english())
    count_files(workspace, corpora.english())
