"""Subword tokenizers: scoring Chinese beside the loop around KenLM, and `encode` on English.

Every timing is of a fresh process that meets its text once, so that no cache of words is warm.
"""

import itertools
import statistics

import corpora
import hashgram
import subwords
from measure import duration, one_core, program, python, ratio
from results import row, table
from subwords import scoring_row, timed_scoring

ROUNDS = 3
ENCODED_LINES = 400_000


def chinese_tokenizers():
    """Each label, with its tokenizer and the library that the loop uses."""
    text = corpora.chinese().train
    own = {
        kind: subwords.sentencepiece_model(f"chinese-{kind}", kind, text, 16_000, every=1)
        for kind in ("unigram", "bpe")
    }
    return {
        "SentencePiece, unigram": (own["unigram"], "sentencepiece"),
        "XLM-R's SentencePiece model": (subwords.published("xlm-r.model"), "sentencepiece"),
        "SentencePiece, BPE": (own["bpe"], "sentencepiece"),
        "GPT-2's tokenizer": (subwords.published("gpt2.json"), "huggingface"),
    }


def chinese(workspace):
    columns = "peer", "`score_batch`", "ratio", "ratio with loading", "largest gap in log10"
    table("Scoring raw text, Chinese, order 5, one thread", *columns)
    text, ours, theirs = (
        corpora.chinese().train,
        *(workspace.folder / n for n in ("m.hgm", "m.bin")),
    )
    for label, (tokenizer, loop) in chinese_tokenizers().items():
        model = hashgram.train(text, tokenizer=tokenizer, output=ours)
        model.with_tokenizer("whitespace").save_kenlm(theirs)
        rounds = [
            (
                timed_scoring(workspace, loop, theirs, text, tokenizer),
                timed_scoring(workspace, "hashgram", ours, text),
            )
            for _ in range(ROUNDS)
        ]
        scoring_row(label, *zip(*rounds, strict=True))


def encode(workspace):
    table("English text to ids, one thread", "`encode_batch`", "`encode`", "ratio")
    lines = itertools.islice(subwords.lines_of(corpora.english().train), ENCODED_LINES)
    text, model = subwords.cached_text("encoded.txt", lines), workspace.folder / "m.hgm"

    def timed(*arguments):
        with one_core():
            python(program("encode_lines"), *arguments, text, stdout=workspace.folder / "seconds")
        return float((workspace.folder / "seconds").read_text())

    for label, name in [("GPT-2's tokenizer", "gpt2.json"), ("SmolLM2's", "smollm2.json")]:
        hashgram.train(text, 1, tokenizer=(tokenizer := subwords.published(name)), output=model)
        rounds = [(timed("tokenizers", tokenizer), timed("hashgram", model)) for _ in range(ROUNDS)]
        theirs, ours = map(statistics.median, zip(*rounds, strict=True))
        row(label, duration(theirs), duration(ours), ratio(theirs, ours))


def run(workspace):
    chinese(workspace)
    encode(workspace)
