"""The classic methods: against Kneser-Ney, NLTK and the plain Python reference."""

import functools
import sys

import kenlm
from nltk import lm
from nltk.lm.preprocessing import padded_everygram_pipeline

import corpora
import hashgram
from hashgram.smoothing import METHODS
from measure import duration, heading, process, race, row, seconds, speed
from workspace import token_count

sys.path.append(str(corpora.HERE.parent / "tests"))
from reference import Reference


def against_kneser_ney(corpus):
    print("\n### Every method, English, order 5\n")
    print(
        "| | `train` | against Kneser-Ney | `score_batch` against Kneser-Ney |\n|---|---:|---:|---:|"
    )
    models, builds = {}, {}
    for name in ["kneser-ney", *METHODS]:  # the first build only warms up
        build = seconds(
            lambda name=name: models.update({name: hashgram.train(corpus.train, 5, name)})
        )
        scorers = [
            functools.partial(models[n].score_batch, corpus.test_lines, threads=1)
            for n in ("kneser-ney", name)
        ]
        base, own = race(*scorers)
        builds[name] = build, own / base
        models = {"kneser-ney": models["kneser-ney"]}
    for name, (build, scoring) in builds.items():
        row(
            f"`{name}`", duration(build), f"{build / builds['kneser-ney'][0]:.2f}", f"{scoring:.2f}"
        )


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
    scanning = asking = agreed = 0
    for context in contexts:
        state, after = kenlm.State(), kenlm.State()
        for word in context:
            theirs.BaseScore(state, word, state := kenlm.State())
        scores, best = [], []
        scanning += seconds(
            lambda: scores.extend([theirs.BaseScore(state, w, after) for w in words])
        )  # noqa: B023
        asking += seconds(lambda: best.extend(model.next_words(context, 10)))  # noqa: B023
        by_word = dict(zip(words, scores, strict=True))
        tenth = sorted(scores)[-10]
        agreed += all(by_word[word] >= tenth - 1e-5 for word, _ in best) and len(dict(best)) == 10
    heading("Prediction, English, order 5")
    speed(
        "`next_words(context, 10)`, against `BaseScore` for each word",
        scanning / len(contexts),
        asking / len(contexts),
    )
    row("contexts with the same ten words, ties aside", len(contexts), agreed)
    row("the first call, which builds the index", "", duration(indexing))


def treebank_figures(workspace):
    train, valid, test = (
        corpora.treebank_folder() / f"{part}.txt" for part in ("train", "valid", "test")
    )
    print("\n### Penn Treebank, order 5\n\n| | |\n|---|---:|")
    for label, text in [
        ("Kneser-Ney", None),
        ("with discounts tuned on the validation text", valid),
    ]:
        result = hashgram.train(train, tune_on=text).evaluate(test)
        print(f"| {label}: perplexity over {result.tokens:,} tokens | {result.perplexity:.2f} |")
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
    print(f"| `hashgram compare`, nine methods at orders 1 to 5 | {duration(usage.seconds)} |")


def run(workspace):
    treebank_figures(workspace)
    against_python(corpora.treebank())
    prediction(workspace, corpora.english())
    against_kneser_ney(corpora.english())
