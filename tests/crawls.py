"""Small crawls for the tests of jobs, and slow, plain answers to compare the jobs with."""

import gzip
import json
import random
from pathlib import Path

from support import prose


def documents(count, seed=0):
    """Texts of one to three lines. Some are shuffled, so that the perplexities vary."""
    rng, texts = random.Random(seed), []
    for _ in range(count):
        lines = [line.split() for line in rng.sample(prose()[1], rng.randint(1, 3))]
        if rng.random() < 0.3:
            rng.shuffle(lines[0])
        texts.append("\n".join(map(" ".join, lines)))
    return texts


def encoded(records):
    lines = (each if isinstance(each, bytes) else json.dumps(each).encode() for each in records)
    return b"".join(line + b"\n" for line in lines)


def write_shard(path, records):
    """A record that is given as bytes is written as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    content = encoded(records)
    path.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)
    return path


def read_shard(path):
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return list(map(json.loads, content.splitlines()))


def make_crawl(folder, shards=4, rows=25):
    """Returns the records of each shard, by its name, in the order of the names."""
    texts, crawl = iter(documents(shards * rows)), {}
    for shard in range(shards):
        name = f"{2020 + shard // 2}/{shard}.jsonl{'.gz' * (shard % 2)}"
        crawl[name] = [
            {"id": shard * rows + row, "language": "en" if row % 3 else "xx", "text": next(texts)}
            for row in range(rows)
        ]
        write_shard(folder / name, crawl[name])
    return crawl


def files_in(folder, hidden=False):
    """The content of every file, by its relative path."""
    names = (path.relative_to(folder).as_posix() for path in Path(folder).rglob("*"))
    return {
        name: (folder / name).read_bytes()
        for name in sorted(names)
        if (folder / name).is_file() and (hidden or ".hashgram/" not in name)
    }


def ids_in(folder):
    return [record["id"] for name in files_in(folder) for record in read_shard(folder / name)]


def all_records(crawl):
    return [record for records in crawl.values() for record in records]


def tokens(record):
    return sum(len(line.split()) + 1 for line in record["text"].split("\n") if line.strip())


def perplexity(model, record):
    log10 = sum(model.score(line) for line in record["text"].split("\n") if line.strip())
    return 10 ** (-log10 / tokens(record))


def lowest(model, records, percentile):
    """The ids of a share of the records, with those that tie with the last."""
    values = [round(perplexity(model, record), 6) for record in records]
    cutoff = sorted(values)[round(len(values) * percentile / 100) - 1]
    return [record["id"] for record, value in zip(records, values, strict=True) if value <= cutoff]
