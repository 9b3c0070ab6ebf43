"""Each call and command beside what a user of KenLM would run, on a small and a large model."""

import math
import os
import shutil

import kenlm

import corpora
import hashgram
from measure import duration, heading, middle, process, program, race, ratio, speed
from results import row, table


def every_word(peer, words, context):
    peer.BeginSentenceWrite(state := kenlm.State())
    for word in context.split()[1:]:
        peer.BaseScore(state, word, state := kenlm.State())
    after = kenlm.State()
    return [peer.BaseScore(state, word, after) for word in words]


def mixed(peers, lines):
    return [
        sum(
            math.log10((10 ** a[0] + 10 ** b[0]) / 2)
            for a, b in zip(*(peer.full_scores(line) for peer in peers), strict=True)
        )
        for line in lines
    ]


def in_python(peer, model, corpus):
    """For each row: KenLM's way and ours. All of ours run on one thread."""
    lines = corpus.test_lines[:40_000]
    words = [word for line in lines for word in line.split()]
    grams = [(" ".join(words[i : i + 4]), words[i + 4]) for i in range(0, 50_000, 5)]
    texts = ["\n".join(lines[i : i + 20]) for i in range(0, len(lines), 20)]
    encoded, mixture, one = model.encode(lines), hashgram.mix([model, model]), {"threads": 1}

    def loop():
        return [peer.score(line) for line in lines]

    def perplexities():
        return [peer.perplexity(line) for line in lines]

    def full_scores():
        return [list(peer.full_scores(line)) for line in lines]

    def predict():
        return every_word(peer, model.vocabulary, "<s> one of the")

    def read_and_score():
        with open(corpus.test, encoding="utf-8") as file:
            return sum(map(peer.score, file))

    return {
        "`score`": (loop, lambda: [model.score(line) for line in lines]),
        "`score_batch`": (loop, lambda: model.score_batch(lines, **one)),
        "`score_ids`": (loop, lambda: model.score_ids(*encoded, **one)),
        "`perplexity`": (perplexities, lambda: [model.perplexity(line) for line in lines]),
        "`perplexity_batch`": (perplexities, lambda: model.perplexity_batch(lines, **one)),
        "`token_scores`": (full_scores, lambda: model.token_scores(lines, **one)),
        "`score_documents`": (
            lambda: [sum(map(peer.score, text.split("\n"))) for text in texts],
            lambda: model.score_documents(texts, **one),
        ),
        "`evaluate`": (read_and_score, lambda: model.evaluate(corpus.test, **one)),
        "`word in model`": (
            lambda: [word in peer for word in words],
            lambda: [word in model for word in words],
        ),
        "`prob`": (
            lambda: [
                10 ** list(peer.full_scores(f"{context} {word}", False, False))[-1][0]
                for context, word in grams
            ],
            lambda: [model.prob(word, context) for context, word in grams],
        ),
        "`distribution`": (predict, lambda: model.distribution("<s> one of the")),
        "`generate`, one word": (predict, lambda: model.generate("one of the", max_words=1)),
        "a mixture's `score_batch`": (
            lambda: mixed([peer, peer], lines[:5000]),
            lambda: mixture.score_batch(lines[:5000], **one),
        ),
    }


def forget(path):
    """Drop a file from the system's cache."""
    with open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def commands(workspace, corpus):
    """For each row: KenLM's seconds and ours, in whole processes."""
    peer, smallest = workspace.peer(corpus, 5), workspace.smallest(corpus)
    path, out = workspace.own(corpus)[0], workspace.folder / "out"

    def query(model, detail="sentence", run=middle):
        return run("query", "-v", detail, model, stdin=corpus.test)

    def cold(original, run):
        # A copy, since pages that this process has mapped cannot be dropped.
        shutil.copy(original, out)
        os.sync()
        forget(out)
        return run(out).seconds

    def written(*arguments, output):
        seconds = process("hashgram", *arguments, output := out.with_suffix(output)).seconds
        output.unlink()
        return seconds

    on_probing, on_trie = query(peer.binary), query(smallest.binary)
    yield "`score`", on_probing, middle("hashgram", "score", path, corpus.test)
    yield (
        "`score`, the file not in the cache",
        cold(peer.binary, lambda copy: query(copy, run=process)),
        cold(path, lambda copy: process("hashgram", "score", copy, corpus.test)),
    )
    for label, theirs, model in [
        ("compact", on_trie, workspace.compact(corpus)[0]),
        ("KenLM's probing file", on_probing, peer.binary),
        ("KenLM's smallest", on_trie, smallest.binary),
    ]:
        yield f"`score`, {label}", theirs, middle("hashgram", "score", model, corpus.test)
    explain = ["hashgram", "score", path, corpus.test, "--explain"]
    yield (
        "`score --explain`",
        query(peer.binary, "word", process).seconds,
        process(*explain).seconds,
    )
    summary = query(peer.binary, "summary")
    yield "`perplexity`", summary, middle("hashgram", "perplexity", path, corpus.test)
    yield (
        "`filter`",
        middle("python", program("kenlm_filter"), peer.binary, stdin=corpus.test),
        middle("hashgram", "filter", path, corpus.test, "--max-perplexity", 100),
    )
    yield "`train`", peer.build.seconds, workspace.own(corpus)[1].seconds
    lmplz = ["lmplz", "-o", 5, "-S", "4G", "-T", f"{workspace.folder}/"]
    ours = process("hashgram", *lmplz, stdin=corpus.train, stdout=out)
    yield "`lmplz`", peer.lmplz.seconds, ours.seconds
    out.unlink()
    converted = written("convert", peer.arpa, output=".bin")
    yield "`convert`, ARPA to probing", peer.build_binary.seconds, converted
    converted = written("convert", "--compact", peer.arpa, output=".hgm")
    yield "`convert`, ARPA to compact", smallest.build_binary.seconds, converted


def compare(title, columns):
    """Each column is rows of a label and two times."""
    sides = [f"{size}: {side}" for size in ("Treebank", "English") for side in ("KenLM", "ratio")]
    table(title, *sides)
    for rows in zip(*map(list, columns), strict=True):
        figures = [(duration(theirs), ratio(theirs, ours)) for _, theirs, ours in rows]
        row(rows[0][0], *(cell for pair in figures for cell in pair))


def start_up(workspace, corpus):
    def whole(program, *arguments, **streams):
        return lambda: process(program, *arguments, **streams)

    heading("Start-up, Penn Treebank")
    peer, path = workspace.peer(corpus, 5), workspace.own(corpus)[0]
    model, lines, out = hashgram.load(path), corpus.test_lines[:10], workspace.folder / "ten.arpa"
    (ten := workspace.folder / "ten.txt").write_text("".join(f"{line}\n" for line in lines))
    for label, theirs, ours in [
        (
            "`import`",
            whole("python", "-c", "import kenlm"),
            whole("python", "-c", "import hashgram"),
        ),
        (
            "import, load and one score",
            whole("python", program("one_score"), "kenlm", peer.binary),
            whole("python", program("one_score"), "hashgram", path),
        ),
        (
            "`hashgram score` on ten lines",
            whole("query", peer.binary, stdin=ten),
            whole("hashgram", "score", path, ten),
        ),
        (
            "`hashgram train` on ten lines",
            whole("lmplz", "-o", 5, "-S", "100M", "--discount_fallback", stdin=ten, stdout=out),
            whole("hashgram", "train", ten, "-o", out),
        ),
    ]:
        speed(label, *race(theirs, ours, rounds=5))
    times = race(
        lambda: [peer.model.score(line) for line in lines],
        lambda: model.score_batch(lines),
        rounds=999,
    )
    speed("a batch of ten sentences", *times)
    row("`hashgram --help`", "", duration(*race(whole("hashgram", "--help"), rounds=5)))


def run(workspace):
    sizes = corpora.treebank(), corpora.english()

    def raced(corpus):
        model = hashgram.load(workspace.own(corpus)[0])
        for label, sides in in_python(workspace.peer(corpus, 5).model, model, corpus).items():
            yield label, *race(*sides, rounds=3)

    compare("Every call, order 5, one thread", map(raced, sizes))
    compare("Every command, order 5", (commands(workspace, corpus) for corpus in sizes))
    start_up(workspace, sizes[0])
