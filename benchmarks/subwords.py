"""The tokenizers, texts and KenLM models of raw text, prepared once, and how a side is timed.

`python benchmarks/subwords.py` prepares them all ahead of a run.
"""

import functools
import gzip
import itertools
import json
import re
import shutil
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sentencepiece
import tokenizers
from huggingface_hub import hf_hub_download

import corpora
import hashgram
from measure import cached_in_memory, duration, one_core, program, python, ratio
from results import Figure, row

FOLDER = corpora.CACHE / "subwords"
PIECES = 32_000
SAMPLE_EVERY = 16  # SentencePiece learns from one line in so many
SCORED_WORDS = 10_000_000
DOCUMENT_LINES = 20
GPT2_END = 50_256
PUBLISHED = {
    "gpt2.json": ("openai-community/gpt2", "tokenizer.json"),
    "smollm2.json": ("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json"),
    "xlm-r.model": ("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"),
}


@dataclass(frozen=True)
class Subwords:
    tokenizer: Path
    split: Path  # the training text, already split by the tokenizer's own library
    probing: Path  # KenLM's file of its 5-gram model


def cached(name, write):
    """A file of the cache. If it is missing, `write` is called with a path to fill."""
    path = FOLDER / name
    if not path.exists():
        print(f"preparing {name}", file=sys.stderr, flush=True)
        FOLDER.mkdir(parents=True, exist_ok=True)
        write(draft := path.with_name(f"draft-{name}"))
        draft.rename(path)
    return path


def published(name):
    return cached(name, lambda path: shutil.copy(hf_hub_download(*PUBLISHED[name]), path))


def cached_text(name, lines):
    def write(path):
        with open(path, "w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)

    return cached(name, write)


def lines_of(path):
    with open(path, encoding="utf-8", newline="\n") as file:
        yield from (line[:-1] for line in file)


def batches(lines, size):
    lines = iter(lines)
    while batch := list(itertools.islice(lines, size)):
        yield batch


def sentencepiece_model(name, kind, text, pieces=PIECES, every=SAMPLE_EVERY):
    def write(path):
        with open(path, "wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=itertools.islice(lines_of(text), 0, None, every),
                model_writer=file,
                model_type=kind,
                vocab_size=pieces,
                hard_vocab_limit=False,
                num_threads=1,
                minloglevel=2,
            )

    return cached(f"{name}.model", write)


def with_probing_file(name, tokenizer, split_lines):
    """hashgram writes the same model as lmplz and build_binary do, and much sooner."""
    split = cached_text(f"{name}.train.txt", split_lines)
    probing = cached(f"{name}.bin", lambda path: hashgram.train(split, 5, output=path))
    return Subwords(tokenizer, split, probing)


def with_sentencepiece(name, kind, text):
    tokenizer = sentencepiece_model(name, kind, text)
    model = sentencepiece.SentencePieceProcessor(model_file=str(tokenizer))
    split = (" ".join(model.id_to_piece(model.encode(line))) for line in lines_of(text))
    return with_probing_file(name, tokenizer, split)


def unigram():
    return with_sentencepiece("unigram", "unigram", corpora.english().train)


def bpe():
    return with_sentencepiece("bpe", "bpe", corpora.english().train)


def huggingface(path):
    """The tokenizer in its fastest form, and its pieces by id."""
    tokenizer = tokenizers.Tokenizer.from_file(str(path)).compile()
    vocabulary = tokenizer.get_vocab()
    return tokenizer, sorted(vocabulary, key=vocabulary.get)


def gpt2():
    path = published("gpt2.json")

    def split_lines():
        tokenizer, pieces = huggingface(path)
        for batch in batches(lines_of(corpora.english().train), 10_000):
            for encoding in tokenizer.encode_batch(batch, add_special_tokens=False):
                yield " ".join([pieces[id] for id in encoding.ids])

    return with_probing_file("gpt2", path, split_lines())


def gpt2_token_file():
    """The tokens of `gpt2().split` as 16-bit ids, with GPT2_END after each sentence."""

    def write(path):
        ids = huggingface(gpt2().tokenizer)[0].get_vocab() | {"\n": GPT2_END}
        with open(path, "wb") as file:
            for batch in batches(lines_of(gpt2().split), 10_000):
                tokens = " ".join(f"{line} \n" for line in batch).split(" ")
                np.array([ids[token] for token in tokens], np.uint16).tofile(file)

    return cached("gpt2.tokens.bin", write)


def documents(lines):
    return ("\n".join(some) for some in batches(lines, DOCUMENT_LINES))


def gpt2_documents(part):
    """The English corpus as GPT-2's ids, in documents of 20 lines."""

    def write(path):
        tokenizer = huggingface(published("gpt2.json"))[0]
        lines = lines_of(getattr(corpora.english(), part))
        with open(path, "wb") as file:
            for batch in batches(documents(lines), 2000):
                encodings = tokenizer.encode_batch(batch, add_special_tokens=False)
                np.array([id for each in encodings for id in (*each.ids, GPT2_END)], "<u2").tofile(
                    file
                )

    return cached(f"gpt2.documents.{part}.bin", write)


def scored_text():
    """The held-out text, and then passages from all over the training text, up to SCORED_WORDS.

    No line comes twice. Repeating the held-out text would flatter a tokenizer that caches words.
    """

    def lines():
        corpus = corpora.english()
        yield from corpus.test_lines
        words = sum(len(line.split()) for line in corpus.test_lines)
        passages = list(batches(lines_of(corpus.train), 10 * DOCUMENT_LINES))
        for index in np.random.default_rng(0).permutation(len(passages)):
            if words >= SCORED_WORDS:
                break
            yield from passages[index]
            words += sum(len(line.split()) for line in passages[index])

    return cached_text("scored.txt", lines())


def punctuated(line):
    """A line of the corpus with its punctuation joined to the words again."""
    line = re.sub(r'" (.*?) "', r'"\1"', line)
    return re.sub(r" (?=[.,;:!?)\]])|(?<=[(\[]) ", "", line).replace(" - ", "-")


@functools.cache
def decorated(word):
    """One distinct word in ten gets a capital, and one in fifty an accent."""
    lot = zlib.crc32(word.encode()) % 50
    return word.capitalize() if lot < 5 else word.replace("e", "é", 1) if lot == 5 else word


def as_typed(line):
    """A line of the corpus as the web would have it: with capitals, accents and curly quotes."""
    line = re.sub(r'"(.*?)"', r"“\1”", punctuated(line)).replace("'", "’")
    line = " ".join(map(decorated, line.split(" ")))
    return line[:1].upper() + line[1:]


def raw_documents():
    """Gzipped JSON Lines with at least SCORED_WORDS words, counted between spaces."""

    def write(path):
        corpus, words = corpora.english(), 0
        documents = list(batches(lines_of(corpus.train), DOCUMENT_LINES))
        shuffled = (documents[i] for i in np.random.default_rng(0).permutation(len(documents)))
        held_out = batches(corpus.test_lines, DOCUMENT_LINES)
        with gzip.open(path, "wt", compresslevel=6, encoding="utf-8") as file:
            for id, lines in enumerate(itertools.chain(held_out, shuffled)):
                if words >= SCORED_WORDS:
                    break
                text = "\n".join(map(as_typed, lines))
                words += len(text.split())
                print(json.dumps({"id": id, "text": text}, ensure_ascii=False), file=file)

    return cached("documents.jsonl.gz", write)


def normalized():
    """A model like CCNet's: of the corpus as datatrove's normaliser would leave it, nearly."""
    lines = lines_of(corpora.english().train)
    lines = (re.sub(r"\d+([.,]\d+)?", "0", punctuated(line)) for line in lines)
    return with_sentencepiece("normalized", "unigram", cached_text("normalized.txt", lines))


def timed_scoring(workspace, side, model, text, *more):
    """A side's seconds without and with loading, and its scores."""
    result = workspace.folder / "scores.npz"
    with one_core():
        python(program("score_raw_text"), side, cached_in_memory(model), text, result, *more)
    with np.load(result) as saved:
        return saved["seconds"], saved["scores"]


def scoring_row(label, theirs, ours):
    """Each side is a list of `timed_scoring`'s results. KenLM adds up a sentence in float32."""
    their_times, our_times = (np.median([t for t, _ in side], axis=0) for side in (theirs, ours))
    expected, found = theirs[0][1], ours[0][1]
    gap = Figure(np.abs(found - expected).max(), "log10")
    times = duration(their_times[0]), duration(our_times[0])
    row(label, *times, *map(ratio, their_times, our_times), gap)
    if wrong := np.count_nonzero(~np.isclose(found, expected, rtol=1e-5, atol=1e-3)):
        sys.exit(f"{label}: {wrong:,} of {len(expected):,} scores differ from the peer's")


if __name__ == "__main__":
    for prepare in (
        scored_text,
        unigram,
        gpt2,
        bpe,
        raw_documents,
        normalized,
        gpt2_token_file,
    ):
        prepare()
