"""Conversions and compact models within a memory budget."""

import filecmp

import numpy as np

import corpora
import hashgram
from measure import duration, process, share, with_peak_disk
from results import Figure, row, table


def same_scores(first, second, lines):
    ours, theirs = (hashgram.load(path).token_scores(lines).log10 for path in (first, second))
    return np.array_equal(ours, theirs)


def conversions(workspace, corpus):
    columns = [
        "time",
        "peak memory",
        "time under 512M",
        "peak under 512M",
        "ratio of times",
        "results",
    ]
    table("Conversions without a budget and under 512M, English, order 5", *columns)

    def compare(label, name, *command):
        """Returns the file that was made without a budget."""
        paths = [workspace.folder / f"{side}-{name}" for side in ("free", "bound")]
        free, bound = (
            process("hashgram", *command, "-o", path, "--spill", workspace.folder, *flags)
            for path, flags in zip(paths, [(), ("--memory", "512M")], strict=True)
        )
        verdict = "same file"
        if not filecmp.cmp(*paths, shallow=False):
            verdict = "same scores" if same_scores(*paths, corpus.test_lines) else "DIFFERENT"
        figures = [(duration(each.seconds), Figure(each.peak_mib, "MiB")) for each in (free, bound)]
        row(label, *figures[0], *figures[1], share(free.seconds, bound.seconds), verdict)
        paths[1].unlink()
        return paths[0]

    compact = compare("text to a compact model", "compact.hgm", "train", corpus.train, "--compact")
    model, _ = workspace.train(corpus.train, "table.hgm")
    arpa = compare("`.hgm` to sorted ARPA", "sorted.arpa", "convert", model, "--sort")
    compare("ARPA to `.hgm`", "imported.hgm", "convert", arpa).unlink()
    compare("a compact model to a table", "expanded.hgm", "convert", compact).unlink()
    for path in (compact, model, arpa):
        path.unlink()


def billion(workspace, corpus):
    columns = ["n-grams", "peak memory", "time", "each token", "against a tenth", "peak disk"]
    table("A compact model under 4G, order 5, `--prune 0,0,1`", *columns, "model")
    tokens, tenth = hashgram.count(corpus.train, 1).tokens, None
    for copies in (2, 20):
        text, n = corpora.enlarged(corpus, copies), tokens * copies
        flags = ["--prune", "0,0,1", "--compact", "--memory", "4G"]
        (path, usage), disk = with_peak_disk(
            workspace.folder, lambda t=text, f=flags: workspace.train(t, "grown.hgm", *f)
        )
        tenth = tenth or usage.seconds / n
        row(
            f"{n / 1e6:,.0f} M tokens",
            Figure(sum(hashgram.load(path).ngram_counts) / 1e6, "million"),
            Figure(usage.peak_mib, "MiB"),
            duration(usage.seconds),
            duration(usage.seconds / n),
            share(tenth, usage.seconds / n),
            Figure(disk / n, "B/token"),
            Figure(path.stat().st_size / 2**20, "MiB"),
        )
        path.unlink()


def run(workspace):
    for part in (conversions, billion):
        part(workspace, corpora.english())
