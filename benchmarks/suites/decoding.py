"""The CTC beam search against its peers and the release, and the quality of word confidence.

HASHGRAM_SPEECH names a folder with a CTC model's output: labels.json, emissions.npz with an array
for each utterance, and utterances.jsonl with the `id`, `text` and `hotwords` of each.
"""

import itertools
import json
import os
import re
import sys
from pathlib import Path

import ctc_beam_decoder
import numpy as np
import pyctcdecode
from rapidfuzz.distance import Levenshtein

import corpora
import release
from hashgram.ctc import build_ctcdecoder, word_errors
from measure import duration, race, ratio, share
from results import Figure, row, table

FRAMES_IN_AN_HOUR = 180_000
WIDE = {"beam_prune_logp": -20.0, "token_min_logp": -10.0}


def as_spoken(line):
    """A line as a speech model spells it."""
    joined = re.sub(r" ?' ?(s|t|d|m|ll|re|ve)\b", r"'\1", line).upper()
    return " ".join(re.findall(r"[A-Z]+(?:'[A-Z]+)?", joined))


def speech_model(workspace):
    text = corpora.derived(corpora.english(), "English as spoken", as_spoken).train
    return workspace.train(text, "speech.bin", "-n", 4, "--prune", "0,0,1", "--min-count", 5)[0]


def read_speech(folder):
    labels = json.loads((folder / "labels.json").read_text())
    with np.load(folder / "emissions.npz") as emissions, open(folder / "utterances.jsonl") as lines:
        records = [record for record in map(json.loads, lines) if record["id"] in emissions]
        batch = [emissions[record["id"]] for record in records]
    return labels, batch, records


def against_release(folder, path):
    with (
        release.serving(folder, path, server="decode") as old,
        release.serving(folder, path, server="decode", released=False) as new,
    ):
        errors = [Figure(side("count"), "count") for side in (old, new)]
        times = race(old, new, rounds=51)
    title = "CTC decoding, against version 0.3.0"
    table(title, "0.3.0", "hashgram", "ratio", "its word errors", "our word errors")
    row("`decode`", *map(duration, times), ratio(*times), *errors)


def lexicons_and_words(folder, path):
    labels, batch, records = read_speech(folder)
    plain, held = (build_ctcdecoder(labels, path, lexicon=each) for each in (None, True))
    # With the space's probability given to the blank, the lexicon must find the words.
    space, blank = labels.index("|"), labels.index("<pad>")
    joined = [logits.copy() for logits in batch]
    for logits in joined:
        logits[:, blank] = np.logaddexp(logits[:, blank], logits[:, space])
    joined = [np.delete(logits, space, axis=1) for logits in joined]
    unspaced = build_ctcdecoder([x for x in labels if x != "|"], path, lexicon=True)
    calls = {
        "`decode`": lambda: list(map(plain.decode, batch)),
        "with `lexicon=True`": lambda: list(map(held.decode, batch)),
        "with `lexicon=True`, and no label for a space": lambda: list(map(unspaced.decode, joined)),
        "`decode_words`": lambda: list(map(plain.decode_words, batch)),
    }
    times = race(*calls.values(), rounds=51)
    table("CTC decoding, lexicons and words", "hashgram", "times as long", "word errors")
    for (label, call), time in zip(calls.items(), times, strict=True):
        texts = [x if isinstance(x, str) else " ".join(word.word for word in x) for x in call()]
        errors = word_errors([record["text"] for record in records], texts).errors
        row(label, duration(time), share(times[0], time), Figure(errors, "count"))

    judged = []
    for record, words in zip(records, calls["`decode_words`"](), strict=True):
        edits = Levenshtein.editops([word.word for word in words], record["text"].split())
        wrong = {edit.src_pos for edit in edits if edit.tag != "insert"}
        judged += [(word.confidence, i not in wrong) for i, word in enumerate(words)]
    confidence, is_right = map(np.array, zip(*judged, strict=True))
    table("Word confidence", "words", "mean confidence", "share that is right")
    for low, high in itertools.pairwise([0, 0.35, 0.65, 0.9, 0.98, 1]):
        chosen = (confidence > low) & (confidence <= high)
        means = (Figure(float(x[chosen].mean()), "mean") for x in (confidence, is_right))
        row(f"{low:g} to {high:g}", Figure(int(chosen.sum()), "count"), *means)
    table("Word confidence, right words against wrong ones", "hashgram")
    area = (np.sign(confidence[is_right, None] - confidence[~is_right]).mean() + 1) / 2
    row("area under the ROC curve", Figure(float(area), "mean"))


def beam_search(folder, path, rounds=3):
    labels, batch, records = read_speech(folder)
    references = [record["text"] for record in records]

    ours = build_ctcdecoder(labels, path)
    plain_labels = [{"<pad>": "", "|": " "}.get(label, label) for label in labels]
    arguments = plain_labels, str(path), list(ours.model.vocabulary)
    fastest, original = (
        peer.build_ctcdecoder(*arguments) for peer in (ctc_beam_decoder, pyctcdecode)
    )

    def compare(label, peer, call, rounds=rounds):
        texts = {}

        def transcribe(decoder):
            texts[decoder] = [call(decoder, *pair) for pair in zip(batch, records, strict=True)]

        times = race(lambda: transcribe(peer), lambda: transcribe(ours), rounds=rounds)
        errors = (word_errors(references, texts[side]).errors for side in (peer, ours))
        row(label, *map(duration, times), ratio(*times), *(Figure(n, "count") for n in errors))

    def decode(hot=False, **settings):
        return lambda decoder, logits, record: decoder.decode(
            logits, hotwords=record["hotwords"] if hot else None, **settings
        )

    title = f"CTC decoding, {len(batch)} utterances, one thread"
    table(title, "ctc-beam-decoder", "hashgram", "ratio", "its word errors", "our word errors")
    compare("`decode`", fastest, decode())
    compare("with about 100 hotwords for each utterance", fastest, decode(hot=True))
    compare("with wide pruning (−20, −10)", fastest, decode(**WIDE))
    compare("with both", fastest, decode(hot=True, **WIDE))
    compare(
        "`decode_beams`", fastest, lambda decoder, logits, _: decoder.decode_beams(logits)[0][0]
    )
    compare("`decode`, against pyctcdecode instead", original, decode(), rounds=1)

    hour = np.resize(np.concatenate(batch), (FRAMES_IN_AN_HOUR, len(labels)))
    everyones = sorted({word for record in records for word in record["hotwords"]})

    def stream():
        running = ours.stream()
        for chunk in np.split(hour, len(hour) // 25):
            running.feed(chunk)

    frames = sum(map(len, batch))
    calls = {
        "short utterances": (frames, lambda: list(map(ours.decode, batch))),
        "an hour as one input": (len(hour), lambda: ours.decode(hour)),
        "an hour as a stream, 25 frames at a time": (len(hour), stream),
        f"short utterances, {len(everyones):,} hotwords": (
            frames,
            lambda: [ours.decode(logits, hotwords=everyones) for logits in batch],
        ),
        "`decode_batch`, 2 threads": (frames, lambda: ours.decode_batch(None, batch, threads=2)),
    }
    times = race(*(call for _, call in calls.values()))
    each = [time / count for time, (count, _) in zip(times, calls.values(), strict=True)]
    table("CTC decoding, time for each frame", "hashgram", "against short utterances")
    for label, time in zip(calls, each, strict=True):
        row(label, duration(time), share(each[0], time))


def run(workspace):
    if folder := os.environ.get("HASHGRAM_SPEECH"):
        path = speech_model(workspace)
        for part in (beam_search, against_release, lexicons_and_words):
            part(Path(folder), path)
    else:
        print("HASHGRAM_SPEECH is not set, so the beam search is left out", file=sys.stderr)
