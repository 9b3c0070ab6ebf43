"""Memory budgets, pruning, and ten times the corpus."""

import corpora
import hashgram
from measure import duration, heading, same_counts, share, size, speed, with_peak_disk
from results import Figure, row, table
from workspace import ngram_counts


def budgets(workspace, corpus):
    heading("A budget of 512M, English, order 5")
    lmplz = workspace.lmplz(corpus, 5, arpa := workspace.folder / "budget.arpa", memory="512M")
    arpa.unlink()
    for name, theirs in [("ARPA", lmplz), (".hgm", lmplz + workspace.peer(corpus, 5).build_binary)]:
        path, usage = workspace.train(
            corpus.train, f"budget.{name.lower().strip('.')}", "--memory", "512M"
        )
        speed(f"text to {name} file", theirs.seconds, usage.seconds)
        size(f"peak memory for the {name} file", theirs.peak_mib, usage.peak_mib)
        path.unlink()


def growth(workspace, corpus):
    columns = ["n-grams", "budget", "peak memory", "time", "each token", "peak disk", "model"]
    table("Ten times the corpus, order 5", *columns)
    tokens = hashgram.count(corpus.train, 1).tokens
    for text, copies, memory in [
        (corpus.train, 1, "410M"),
        (corpora.enlarged(corpus, 10), 10, "4G"),
    ]:
        (path, usage), disk = with_peak_disk(
            workspace.folder,
            lambda t=text, m=memory: workspace.train(t, "grown.hgm", "--memory", m),
        )
        n = tokens * copies
        row(
            f"{n / 1e6:.0f} M tokens",
            Figure(sum(hashgram.load(path).ngram_counts) / 1e6, "million"),
            memory,
            Figure(usage.peak_mib, "MiB"),
            duration(usage.seconds),
            duration(usage.seconds / n),
            Figure(disk / n, "B/token"),
            Figure(path.stat().st_size / n, "B/token"),
        )
        path.unlink()


def pruning(workspace, corpus):
    heading("Pruning, English, order 5")
    lmplz = workspace.lmplz(corpus, 5, arpa := workspace.folder / "pruned.arpa", "--prune", 0, 0, 1)
    path, usage = workspace.train(corpus.train, "ours-pruned.arpa", "--prune", "0,0,1")
    counts = ngram_counts(path)
    speed("text to ARPA file, `--prune 0 0 1`", lmplz.seconds, usage.seconds)
    same_counts(ngram_counts(arpa), counts)
    by_entropy = hashgram.load(workspace.own(corpus)[0]).prune(max_ngrams=sum(counts))
    theirs = hashgram.load(arpa).evaluate(corpus.test).perplexity
    for label, model in [
        ("perplexity", hashgram.load(path)),
        ("perplexity, pruned to the same size by relative entropy", by_entropy),
    ]:
        ours = model.evaluate(corpus.test).perplexity
        row(label, Figure(theirs, "perplexity"), Figure(ours, "perplexity"), share(theirs, ours))


def run(workspace):
    for part in (budgets, pruning, growth):
        part(workspace, corpora.english())
