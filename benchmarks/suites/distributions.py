"""Whole distributions of the next token, against a copy of memory."""

import numpy as np

import corpora
import hashgram
import subwords
from measure import duration, race, share
from results import row, table

GPT2_SIZE = 50_257


def next_tokens(model, rounds=7):
    """Each round has new contexts, from held-out text."""
    tokenizer = subwords.huggingface(subwords.gpt2().tokenizer)[0]
    random, lines = np.random.default_rng(0), corpora.english().test_lines
    sentences = [
        tokenizer.encode(line).ids for line in random.choice(lines[:20_000], 4096).tolist()
    ]
    contexts = [ids[: random.integers(len(ids) + 1)] for ids in sentences]
    batches = iter(
        [contexts[start : start + 256] for start in range(0, len(contexts), 256)] * rounds
    )

    def predict(**options):
        return model.next_token_logprobs(
            next(batches), GPT2_SIZE, subwords.GPT2_END, threads=1, **options
        )

    result, target = predict(), predict()
    copy, *times = race(
        lambda: np.copyto(target, result), lambda: predict(out=result), predict, rounds=rounds
    )
    table(
        "`next_token_logprobs`, 256 contexts, GPT-2's vocabulary, one thread",
        "`np.copyto`",
        "hashgram",
        "times as long",
    )
    for label, time in zip(("into `out`", "into a new array"), times, strict=True):
        row(label, duration(copy), duration(time), share(copy, time))


def run(workspace):
    ids = hashgram.Tokens(subwords.gpt2_token_file(), dtype="uint16", separator=subwords.GPT2_END)
    next_tokens(hashgram.train(ids, 4))
