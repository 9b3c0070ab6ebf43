"""Raw text: subword tokenizers, datatrove's normaliser, token files and start-up.

Every timing is of a fresh process that meets its text once, so that no cache of words is warm.
"""

import json
import statistics
import sys

import numpy as np

import corpora
import hashgram
import subwords
from measure import (
    cached_in_memory,
    duration,
    middle,
    one_core,
    process,
    program,
    python,
    ratio,
    share,
)
from results import row, table
from subwords import scoring_row, timed_scoring


def against_loop(label, prepare, loop, workspace):
    files, text, path = prepare(), subwords.scored_text(), workspace.folder / "subwords.hgm"
    hashgram.train(corpora.english().train, tokenizer=files.tokenizer, output=path)
    ours = [timed_scoring(workspace, "hashgram", path, text)]
    theirs = [timed_scoring(workspace, loop, files.probing, text, files.tokenizer)]
    ours += [timed_scoring(workspace, "hashgram", path, text) for _ in range(2)]
    path.unlink()
    scoring_row(label, theirs, ours)


def scoring(workspace):
    columns = "peer", "`score_batch`", "ratio", "ratio with loading", "largest gap in log10"
    table("Scoring raw text, English, order 5, one thread", *columns)
    against_loop("SentencePiece, unigram", subwords.unigram, "sentencepiece", workspace)
    against_loop("SentencePiece, BPE", subwords.bpe, "sentencepiece", workspace)
    against_loop("GPT-2's tokenizer", subwords.gpt2, "huggingface", workspace)


def perplexities(path):
    with open(path, encoding="utf-8") as file:
        return np.array([json.loads(line)["perplexity"] for line in file])


def datatrove(workspace):
    columns = "datatrove", "hashgram", "ratio", "perplexities that agree"
    table("Gzipped JSON Lines on KenLM's probing file, whole process, one thread", *columns)
    files, documents = subwords.normalized(), subwords.raw_documents()
    model, out = cached_in_memory(files.probing), workspace.folder / "scored.jsonl"
    flags = ["--tokenizer", files.tokenizer, "--normalize", "datatrove", "--threads", 1]
    loop = program("datatrove_loop")
    with one_core():
        theirs = python(loop, model, files.tokenizer, documents, stdout=out).seconds
        expected = perplexities(out)
        ours = middle("hashgram", "score", model, documents, *flags, stdout=out)
    gaps = np.abs(perplexities(out) - expected)
    wrong = np.count_nonzero(~(gaps <= 0.05 + 1e-4 * expected))  # datatrove rounds to a tenth
    label = "`hashgram score --normalize datatrove`"
    agreed = f"{len(expected) - wrong:,} of {len(expected):,}"
    row(label, duration(theirs), duration(ours), ratio(theirs, ours), agreed)
    if wrong:
        sys.exit(f"{label}: {wrong:,} perplexities differ from datatrove's")


def training_row(workspace, label, split, arguments, rounds):
    """`arguments` are those of programs/train_in_memory.py."""

    def timed(arguments):
        with one_core():
            python(program("train_in_memory"), *arguments, stdout=workspace.folder / "trained")
        return json.loads((workspace.folder / "trained").read_text())

    runs = [timed(side) for _ in range(rounds) for side in ([split], arguments)]
    baseline, ours = (statistics.median(time for time, _ in runs[side::2]) for side in (0, 1))
    row(label, duration(baseline), duration(ours), share(baseline, ours))
    if runs[0][1] != runs[1][1]:
        sys.exit(f"{label}: {runs[1][1]} n-grams, but {runs[0][1]} from the split text")


def train_with_sentencepiece(workspace):
    files, text = subwords.unigram(), cached_in_memory(corpora.english().train)
    arguments = text, "tokenizer", files.tokenizer
    label = "`train` with SentencePiece, unigram"
    training_row(workspace, label, cached_in_memory(files.split), arguments, rounds=2)


def train_on_token_file(workspace):
    split, tokens = map(cached_in_memory, (subwords.gpt2().split, subwords.gpt2_token_file()))
    arguments = tokens, "separator", subwords.GPT2_END
    training_row(workspace, "`train` on a file of GPT-2's ids", split, arguments, rounds=1)


def training(workspace):
    columns = "on text already split", "as named", "share of the time"
    table("Training, English, order 5, one thread", *columns)
    train_with_sentencepiece(workspace)
    train_on_token_file(workspace)


def start_up(workspace):
    columns = "`import numpy`", "hashgram", "share of the time"
    table("Start-up beside numpy's, English, order 5", *columns)
    corpus, ten = corpora.english(), workspace.folder / "ten.txt"
    path, _ = workspace.train(corpus.train, "start-up.hgm")
    ten.write_text("".join(f"{line}\n" for line in corpus.test_lines[:10]), encoding="utf-8")
    commands = {
        "numpy": ("python", "-c", "import numpy"),
        "import, load and one `score`": ("python", program("one_score"), "hashgram", path),
        "`hashgram score` on ten lines": ("hashgram", "score", path, ten),
    }
    rounds = [[process(*command).seconds for command in commands.values()] for _ in range(16)]
    numpy, *ours = np.median(rounds[1:], axis=0)
    for label, time in zip(list(commands)[1:], ours, strict=True):
        row(label, duration(numpy), duration(time), share(numpy, time))
    path.unlink()


def run(workspace):
    for part in (scoring, datatrove, training, start_up):
        part(workspace)
