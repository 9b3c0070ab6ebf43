"""Raw text: subword tokenizers, datatrove's normaliser, token files and start-up.

Every timing is of a fresh process that meets its text once, so that no cache of words is warm.
"""

import contextlib
import functools
import json
import os
import statistics
import sys

import numpy as np

import corpora
import hashgram
import release
import subwords
from measure import duration, process, ratio, share
from results import Figure, row, table

# Runs a side's `load()` and `score(model, lines)`, and saves the scores and the time of each step.
TIMED_SCORING = """
model_file, text_file, result_file, *more = sys.argv[1:]
with open(text_file, encoding="utf-8") as file:
    lines = file.read().split("\\n")[:-1]
start = time.perf_counter()
model = load()
loaded = time.perf_counter()
scores = score(model, lines)
end = time.perf_counter()
numpy.savez(result_file, scores=scores, seconds=[end - loaded, end - start])
"""
OURS = """
import sys, time, numpy, hashgram
def load():
    return hashgram.load(model_file)
def score(model, lines):
    return model.score_batch(lines, threads=1)
"""
SENTENCEPIECE_LOOP = """
import sys, time, numpy, kenlm
def load():
    import sentencepiece
    return kenlm.Model(model_file), sentencepiece.SentencePieceProcessor(model_file=more[0])
def score(models, lines):
    model, sp = models
    return [model.score(" ".join(sp.encode_as_pieces(line))) for line in lines]
"""
HUGGINGFACE_LOOP = """
import sys, time, numpy, kenlm
def load():
    import tokenizers
    tokenizer = tokenizers.Tokenizer.from_file(more[0]).compile()
    vocabulary = tokenizer.get_vocab()
    return kenlm.Model(model_file), tokenizer, sorted(vocabulary, key=vocabulary.get)
def score(models, lines):
    model, tokenizer, pieces = models
    encodings = tokenizer.encode_batch(lines, add_special_tokens=False)
    return [model.score(" ".join([pieces[id] for id in each.ids])) for each in encodings]
"""
# datatrove would download its two files, so it is handed ours. All else is its own code.
DATATROVE_LOOP = """
import gzip, json, sys, kenlm, sentencepiece
from datatrove.utils.perplexity import KenlmModel
model = KenlmModel("local", "en")
model._model = kenlm.Model(sys.argv[1])
model.tokenizer._model = sentencepiece.SentencePieceProcessor(model_file=sys.argv[2])
with gzip.open(sys.argv[3], "rt", encoding="utf-8") as file:
    for record in map(json.loads, file):
        record["perplexity"] = model.get_perplexity(record["text"])
        print(json.dumps(record))
"""
# The model stays in memory, so that the disk's noise does not hide a difference of a tenth.
TIMED_TRAINING = """
import json, sys, time, hashgram
start = time.perf_counter()
model = hashgram.train({}, threads=1)
print(json.dumps([time.perf_counter() - start, model.ngram_counts]))
"""
ONE_SCORE = "import sys, hashgram; hashgram.load(sys.argv[1]).score('a line')"


@contextlib.contextmanager
def one_core():
    """Processes started inside get one core, which holds their libraries to one thread's work."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def cached_in_memory(path):
    with open(path, "rb") as file:
        while file.read(1 << 24):
            pass
    return path


def python(*arguments, **streams):
    return process("python", *arguments, **streams)


def timed_scoring(workspace, side, model, text, *more, run=python):
    """A side's seconds without and with loading, and its scores."""
    result = workspace.folder / "scores.npz"
    with one_core():
        run("-c", side + TIMED_SCORING, cached_in_memory(model), text, result, *more)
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


def against_loop(label, prepare, loop, workspace):
    files, text, path = prepare(), subwords.scored_text(), workspace.folder / "subwords.hgm"
    hashgram.train(corpora.english().train, tokenizer=files.tokenizer, output=path)
    ours = [timed_scoring(workspace, OURS, path, text)]
    theirs = [timed_scoring(workspace, loop, files.probing, text, files.tokenizer)]
    ours += [timed_scoring(workspace, OURS, path, text) for _ in range(2)]
    path.unlink()
    scoring_row(label, theirs, ours)


def without_spaces(workspace):
    tokenizer, train, text = subwords.without_spaces()
    path, _ = workspace.train(train, "unspaced.hgm", "--tokenizer", tokenizer)
    release.train(train, old := workspace.folder / "unspaced-release.hgm", "--tokenizer", tokenizer)
    rounds = [
        (
            timed_scoring(workspace, OURS, old, text, run=release.python),
            timed_scoring(workspace, OURS, path, text),
        )
        for _ in range(2)
    ]
    scoring_row("text without spaces, against the release", *zip(*rounds, strict=True))


def perplexities(path):
    with open(path, encoding="utf-8") as file:
        return np.array([json.loads(line)["perplexity"] for line in file])


def datatrove(workspace):
    files, documents = subwords.normalized(), subwords.raw_documents()
    model, out = cached_in_memory(files.probing), workspace.folder / "scored.jsonl"
    flags = ["--tokenizer", files.tokenizer, "--normalize", "datatrove", "--threads", 1]
    with one_core():
        theirs = python("-c", DATATROVE_LOOP, model, files.tokenizer, documents, stdout=out).seconds
        expected = perplexities(out)
        ours = statistics.median(
            process("hashgram", "score", model, documents, *flags, stdout=out).seconds
            for _ in range(3)
        )
    gaps = np.abs(perplexities(out) - expected)
    wrong = np.count_nonzero(~(gaps <= 0.05 + 1e-4 * expected))  # datatrove rounds to a tenth
    label = "`hashgram score --normalize datatrove`"
    agreed = f"{len(expected) - wrong:,} of {len(expected):,}"
    row(label, duration(theirs), duration(ours), ratio(theirs, ours), agreed)
    if wrong:
        sys.exit(f"{label}: {wrong:,} perplexities differ from datatrove's")


def training_row(workspace, label, split, arguments, rounds):
    """`arguments` is Python source for the start of a call of `train`."""

    def timed(arguments):
        with one_core():
            python("-c", TIMED_TRAINING.format(arguments), stdout=workspace.folder / "trained")
        return json.loads((workspace.folder / "trained").read_text())

    runs = [timed(side) for _ in range(rounds) for side in (repr(str(split)), arguments)]
    baseline, ours = (statistics.median(time for time, _ in runs[side::2]) for side in (0, 1))
    row(label, duration(baseline), duration(ours), share(baseline, ours))
    if runs[0][1] != runs[1][1]:
        sys.exit(f"{label}: {runs[1][1]} n-grams, but {runs[0][1]} from the split text")


def train_with_sentencepiece(workspace):
    files, text = subwords.unigram(), cached_in_memory(corpora.english().train)
    arguments = f"{str(text)!r}, tokenizer={str(files.tokenizer)!r}"
    label = "`train` with SentencePiece, unigram"
    training_row(workspace, label, cached_in_memory(files.split), arguments, rounds=2)


def train_on_token_file(workspace):
    split, tokens = map(cached_in_memory, (subwords.gpt2().split, subwords.gpt2_token_file()))
    arguments = f"hashgram.Tokens({str(tokens)!r}, dtype='uint16', separator={subwords.GPT2_END})"
    training_row(workspace, "`train` on a file of GPT-2's ids", split, arguments, rounds=1)


def start_up(workspace):
    corpus, ten = corpora.english(), workspace.folder / "ten.txt"
    path, _ = workspace.train(corpus.train, "start-up.hgm")
    ten.write_text("".join(f"{line}\n" for line in corpus.test_lines[:10]), encoding="utf-8")
    commands = {
        "numpy": ("python", "-c", "import numpy"),
        "import, load and one `score`": ("python", "-c", ONE_SCORE, path),
        "`hashgram score` on ten lines": ("hashgram", "score", path, ten),
    }
    rounds = [[process(*command).seconds for command in commands.values()] for _ in range(16)]
    numpy, *ours = np.median(rounds[1:], axis=0)
    for label, time in zip(list(commands)[1:], ours, strict=True):
        row(label, duration(numpy), duration(time), share(numpy, time))
    path.unlink()


# Each table's title and columns, and the cases that fill it, by their names for --only.
TABLES = {
    (
        "Scoring raw text, English, order 5, one thread",
        *("peer", "`score_batch`", "ratio", "ratio with loading", "largest gap in log10"),
    ): {
        "unigram": functools.partial(
            against_loop, "SentencePiece, unigram", subwords.unigram, SENTENCEPIECE_LOOP
        ),
        "bpe": functools.partial(
            against_loop, "SentencePiece, BPE", subwords.bpe, SENTENCEPIECE_LOOP
        ),
        "gpt2": functools.partial(
            against_loop, "GPT-2's tokenizer", subwords.gpt2, HUGGINGFACE_LOOP
        ),
        "no-spaces": without_spaces,
    },
    (
        "Gzipped JSON Lines on KenLM's probing file, whole process, one thread",
        *("datatrove", "hashgram", "ratio", "perplexities that agree"),
    ): {"datatrove": datatrove},
    (
        "Training, English, order 5, one thread",
        *("on text already split", "as named", "share of the time"),
    ): {"train-subwords": train_with_sentencepiece, "train-tokens": train_on_token_file},
    (
        "Start-up beside numpy's, English, order 5",
        *("`import numpy`", "hashgram", "share of the time"),
    ): {"start-up": start_up},
}
CASES = [name for cases in TABLES.values() for name in cases]


def run(workspace):
    for head, cases in TABLES.items():
        if wanted := [case for name, case in cases.items() if workspace.wants(name)]:
            table(*head)
            for case in wanted:
                case(workspace)
