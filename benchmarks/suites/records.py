"""`hashgram score` on short records, as CSV and from one into another."""

import csv
import functools
import itertools
import json
import statistics

import pyarrow as pa
import pyarrow.parquet as pq

import corpora
import hashgram
import release
from measure import heading, python, speed

LINES = 465_000  # about ten million words
TITLES = {"jsonl": "JSON Lines", "csv": "CSV", "parquet": "Parquet"}
CASES = [("csv", "csv"), ("jsonl", "csv"), ("jsonl", "parquet"), ("parquet", "jsonl")]
ROUNDS = 3


def write_records(folder, lines):
    records = [{"id": index, "text": line} for index, line in enumerate(lines)]
    with open(folder / "in.jsonl", "w", encoding="utf-8") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in records)
    with open(folder / "in.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("id", "text"), *enumerate(lines)])
    pq.write_table(pa.Table.from_pylist(records), folder / "in.parquet")


def score(side, model, source, output):
    output.unlink(missing_ok=True)
    return side("-m", "hashgram", "score", model, source, "-o", output, "--threads", 1).seconds


def run(workspace):
    folder, corpus = workspace.folder, corpora.english()
    with open(corpus.train, encoding="utf-8") as file:
        lines = [line.rstrip("\n") for line in itertools.islice(file, LINES)]
    write_records(folder, lines)
    hashgram.train(lines, output=(model := folder / "model.hgm"))
    heading("`hashgram score` on a line to a record, English, order 5, one thread", "release")
    for source, output in CASES:
        files = model, folder / f"in.{source}", folder / f"out.{output}"
        sides = [functools.partial(score, side, *files) for side in (release.python, python)]
        rounds = [[side() for side in sides] for _ in range(ROUNDS)]
        label = f"{TITLES[source]} into {TITLES[output]}"
        speed(label, *map(statistics.median, zip(*rounds, strict=True)))
