"""Records in, records out."""

import json

import pyarrow as pa
import sentencepiece

import corpora
import hashgram
from measure import heading, middle, process, program, race, seconds, speed
from results import Figure, row
from workspace import token_count


def write_records(path, lines, per_record, copies):
    texts = ("\n".join(lines[i : i + per_record]) for i in range(0, len(lines), per_record))
    content = "".join(json.dumps({"id": i, "text": text}) + "\n" for i, text in enumerate(texts))
    with open(path, "w", encoding="utf-8") as file:
        file.writelines([content] * copies)
    return path


def with_sentencepiece(workspace, corpus, records, lines):
    prefix = workspace.folder / "pieces"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(corpus.test_lines[::2]),
        model_prefix=prefix,
        vocab_size=8000,
        minloglevel=2,
    )
    path, _ = workspace.train(corpus.test, "pieces.hgm", "--tokenizer", f"{prefix}.model")
    pieces = sentencepiece.SentencePieceProcessor(model_file=f"{prefix}.model")
    rounds = [
        (
            seconds(lambda: pieces.encode(lines, num_threads=2)),
            process("hashgram", "score", path, records).seconds,
        )
        for _ in range(3)
    ]
    speed(
        "the same with SentencePiece, against its batch encoding alone",
        *(sorted(side)[1] for side in zip(*rounds, strict=True)),
    )


def run(workspace):
    corpus = corpora.english()
    peer, path, lines = workspace.peer(corpus, 5), workspace.own(corpus)[0], corpus.test_lines
    records = workspace.folder / "records.jsonl"
    heading("Documents, English, order 5", "peer")
    for per_record in (1, 20):
        write_records(records, lines, per_record, copies=7)
        loop = process("python", program("kenlm_records"), peer.binary, stdin=records)
        size = f"{per_record} lines" if per_record > 1 else "one line"
        label = f"`hashgram score` on JSON Lines, {size} a record, against a loop around KenLM"
        speed(label, loop.seconds, middle("hashgram", "score", path, records))
    with_sentencepiece(workspace, corpus, records, lines * 7)

    model, column = hashgram.load(path), pa.array(lines)
    times = race(
        lambda: model.score_batch(lines, threads=1),
        lambda: model.score_batch(column, threads=1),
        rounds=21,
    )
    speed("an Arrow column, against our own list of `str`", *times, token_count(lines))

    small = workspace.folder / "small.hgm"  # so that the model's pages do not count
    hashgram.train(lines[:1000], output=small)
    for copies, size in [(7, "100 MB"), (70, "1 GB")]:
        usage = process("hashgram", "score", small, write_records(records, lines, 20, copies))
        row(f"peak memory of `hashgram score` on {size}", "", Figure(usage.peak_mib, "MiB"))
    records.unlink()
