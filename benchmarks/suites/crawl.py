"""Jobs over folders of shards: a gigabyte beside datatrove, tiny shards, memory, and `select`."""

import collections
import itertools
import json
import random
import shutil
import string
import sys

import numpy as np
from xopen import xopen

import corpora
import hashgram
import release
import subwords
from measure import cached_in_memory, duration, process, program, ratio
from results import Figure, row, table

SHARDS, TEXT_BYTES = 200, 10**9
BUCKETS = {"head": 30, "middle": 60, "tail": 100}
TINY_SHARDS = 10_000


def write_shard(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with xopen(path, "wb", compresslevel=6 if path.suffix == ".gz" else None, threads=0) as file:
        file.write("".join(f"{json.dumps(r, ensure_ascii=False)}\n" for r in records).encode())


def read_records(folder):
    for path in sorted(folder.glob("*.jsonl*")):
        with xopen(path, "rb", threads=0) as file:
            yield from map(json.loads, file)


def made_up_word(rng):
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 10)))


def crawl():
    """Passages of the corpus as the web would have them, drawn at random.

    The corpus is a quarter of the size, so its lines recur. That would flatter a tokenizer that
    caches words, so one line in ten gains a word that has never been seen.
    """

    def write(folder):
        corpus, rng, ids = corpora.english(), random.Random(0), itertools.count()
        lines = itertools.chain(subwords.lines_of(corpus.train), corpus.test_lines)
        lines = list(map(subwords.as_typed, lines))

        def records():
            size = 0
            while size < TEXT_BYTES / SHARDS:
                start, id = rng.randrange(len(lines) - 40), next(ids)
                text = "\n".join(
                    f"{line} {made_up_word(rng)}" if rng.random() < 0.1 else line
                    for line in lines[start : start + rng.randint(2, 38)]
                )
                size += len(text.encode())
                yield {"id": str(id), "url": f"https://example.org/{start}", "text": text}

        for shard in range(SHARDS):
            write_shard(folder / f"{shard:04}.jsonl.gz", records())

    return subwords.cached("crawl", write)


def datatrove_scores(folder, shards):
    """Its seconds, and each document's perplexity by id."""
    files = subwords.normalized()
    folder.mkdir()
    model = cached_in_memory(files.probing)
    usage = process("python", program("datatrove_pipeline"), model, files.tokenizer, shards, folder)
    pairs = np.concatenate([np.loadtxt(path) for path in folder.glob("*.scores")])
    return usage.seconds, pairs[np.argsort(pairs[:, 0]), 1]


def command(*arguments, released=False):
    if released:
        return release.python("-m", "hashgram", *arguments)
    return process("hashgram", *arguments)


def fill_buckets(shards, out, released=False):
    files = subwords.normalized()
    flags = ["--tokenizer", files.tokenizer, "--normalize", "datatrove", "--buckets", "30,60"]
    model = cached_in_memory(files.probing)
    return command("filter", model, shards, "-o", out, *flags, released=released)


def misplaced(out, perplexities):
    """The documents in another bucket than by these scores, and those not near a cutoff."""
    found = np.full(len(perplexities), -1)
    for number, name in enumerate(BUCKETS):
        found[[int(record["id"]) for record in read_records(out / name)]] = number
    cutoffs = np.percentile(perplexities, list(BUCKETS.values())[:-1])
    differs = found != np.searchsorted(cutoffs, perplexities)
    is_near = np.abs(perplexities[:, None] - cutoffs).min(axis=1) <= 0.1 + 1e-9
    return np.count_nonzero(differs), np.count_nonzero((differs & ~is_near) | (found < 0))


def against_datatrove(workspace):
    shards, out = crawl(), workspace.folder / "buckets"
    for path in shards.iterdir():
        cached_in_memory(path)
    theirs, perplexities = datatrove_scores(workspace.folder / "datatrove", shards)
    ours, again = (fill_buckets(shards, out).seconds for _ in range(2))
    moved, wrong = misplaced(out, perplexities)
    shutil.rmtree(out)
    earlier = fill_buckets(shards, out, released=True).seconds
    shutil.rmtree(out)
    table(
        "200 gzipped shards, 1 GB of text, SentencePiece and KenLM's probing file, two cores",
        *("peer", "hashgram", "ratio"),
    )
    for peer, seconds in {"datatrove, only scoring": theirs, "version 0.3.0": earlier}.items():
        label = f"`filter --buckets 30,60`, against {peer}"
        row(label, duration(seconds), duration(ours), ratio(seconds, ours))
    row("the same again, with nothing left to do", "", duration(again))
    row("documents", "", Figure(len(perplexities), "count"))
    row("in another bucket than by datatrove's scores", "", Figure(moved, "count"))
    row("of those, more than 0.1 from a cutoff", "", Figure(wrong, "count"))
    if wrong:
        sys.exit(f"{wrong:,} documents are in the wrong bucket")


def small_model(workspace):
    """So that the model's pages do not count."""
    hashgram.train(corpora.english().test_lines[:5000], output=workspace.folder / "small.hgm")
    return workspace.folder / "small.hgm"


def tiny_shards(workspace):
    model, lines = small_model(workspace), itertools.cycle(corpora.english().test_lines)
    shards, out = workspace.folder / "tiny", workspace.folder / "tiny-out"
    for shard in range(TINY_SHARDS):
        write_shard(shards / f"{shard}.jsonl.gz", [{"text": next(lines)} for _ in range(3)])
    title = "10,000 gzipped shards of three records, two cores, each shard"
    table(title, "first run", "rerun", "version 0.3.0: first run", "rerun")
    for name, *flags in (["score"], ["filter", "--buckets", "30,60"]):
        runs = []
        for released in (False, True):
            arguments = name, model, shards, "-o", out, *flags
            runs += [command(*arguments, released=released) for _ in range(2)]
            shutil.rmtree(out)
        label = f"`{' '.join([name, *flags])}`"
        row(label, *(duration(usage.seconds / TINY_SHARDS) for usage in runs))
    shutil.rmtree(shards)


def memory(workspace):
    model, shards, out = (
        small_model(workspace),
        workspace.folder / "rows",
        workspace.folder / "kept",
    )
    words = " ".join(corpora.english().test_lines).split()[:1_000_000]
    content, peaks = "\n".join(words), collections.defaultdict(list)
    shards.mkdir()
    for millions in (5, 20):
        for shard in range(millions):
            (shards / f"{shard}.txt").write_text(content, encoding="utf-8")
        for flags in (["--buckets", "30,60"], ["--max-tokens", "5e6"]):
            usage = process("hashgram", "filter", model, shards, "-o", out, *flags)
            peaks[" ".join(flags)].append(usage.peak_mib)
            shutil.rmtree(out)
    table("Peak memory of `filter`", "5 M rows", "20 M rows", "bytes for each further row")
    for flags, (small, large) in peaks.items():
        growth = Figure((large - small) * 2**20 / 15e6, "mean")
        row(f"`{flags}`", Figure(small, "MiB"), Figure(large, "MiB"), growth)
    shutil.rmtree(shards)


def selection(workspace):
    """Newspaper text is wanted. The corpus is the other source, and both are in lower case."""
    rng, shards, out = random.Random(0), workspace.folder / "mix", workspace.folder / "picked"
    news = [line.replace("<unk>", "") for line in subwords.lines_of(corpora.treebank().train)]
    like, held_out = news[: len(news) // 2], news[len(news) // 2 :]
    words = " ".join(like).split()
    noises = {
        "made-up words": lambda: made_up_word(rng),
        "shuffled words": lambda: rng.choice(words),
    }
    texts = {
        "wanted": list(map("\n".join, subwords.batches(held_out, 10))),
        "other": list(map("\n".join, subwords.batches(corpora.english().test_lines, 10))),
        **{
            kind: [" ".join(word() for _ in range(200)) for _ in range(500)]
            for kind, word in noises.items()
        },
    }
    records = [{"kind": kind, "text": text} for kind, each in texts.items() for text in each]
    rng.shuffle(records)
    for shard in range(10):
        write_shard(shards / f"{shard}.jsonl", records[shard::10])
    (wanted := workspace.folder / "like.txt").write_text("\n".join(like), encoding="utf-8")
    table("`select`, with half of the Penn Treebank as `--like`: documents", *texts)
    row("in the mix", *(Figure(len(each), "count") for each in texts.values()))
    for flags in (["--percentile", "10"], ["--percentile", "13"]):
        process("hashgram", "select", "--like", wanted, shards, "-o", out, *flags)
        picked = collections.Counter(record["kind"] for record in read_records(out))
        row(f"picked by `{' '.join(flags)}`", *(Figure(picked[kind], "count") for kind in texts))


def run(workspace):
    for part in (against_datatrove, tiny_shards, memory, selection):
        part(workspace)
