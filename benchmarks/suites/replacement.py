"""In KenLM's place: its files and its Python module."""

import functools
import sys

import kenlm
import numpy as np
import pyctcdecode

import corpora
import hashgram
from measure import heading, race, seconds, speed
from workspace import step_through, token_count


def decoding(module, path, vocabulary, lines):
    labels = ["", *" abcdefghijklmnopqrstuvwxyz"]
    random = np.random.default_rng(0)
    batch = []
    for line in lines:
        frames = [i for letter in line if letter in labels for i in (labels.index(letter), 0)]
        batch.append(
            random.normal(size=(len(frames), len(labels))) + 6 * np.eye(len(labels))[frames]
        )
    sys.modules["pyctcdecode.language_model"].kenlm = module
    language_model = pyctcdecode.LanguageModel(module.Model(str(path)), vocabulary)
    decoder = pyctcdecode.BeamSearchDecoderCTC(
        pyctcdecode.Alphabet.build_alphabet(labels), language_model
    )

    def decode():
        sys.modules["pyctcdecode.language_model"].kenlm = module
        return [decoder.decode(logits) for logits in batch]

    return decode


def run(workspace):
    corpus = corpora.english()
    peer, lines = workspace.peer(corpus, 5), corpus.test_lines
    theirs, own_file = peer.model, workspace.own(corpus)[0]
    heading("In KenLM's place, English, order 5")
    speed(
        "ARPA file to a queryable model",
        seconds(lambda: kenlm.Model(str(peer.arpa))),
        seconds(lambda: hashgram.load(peer.arpa)),
    )
    in_place = hashgram.load(peer.binary)
    times = race(
        lambda: [theirs.score(line) for line in lines],
        lambda: in_place.score_batch(lines, threads=1),
    )
    speed("`score_batch` on KenLM's probing file, 1 thread", *times, token_count(lines))

    lines = lines[::2]
    sentences = [[*line.split(), "</s>"] for line in lines]
    sides = [
        (kenlm, theirs),
        *((hashgram.kenlm, hashgram.kenlm.Model(path)) for path in (own_file, peer.binary)),
    ]
    calls = {
        "score": lambda module, model: [model.score(line) for line in lines],
        "full_scores": lambda module, model: [len(list(model.full_scores(line))) for line in lines],
        "BaseScore": lambda module, model: step_through(module, model, sentences),
    }
    for name, call in calls.items():
        base, *ours = race(*(functools.partial(call, *side) for side in sides), rounds=5)
        for kind, time in zip(("a .hgm", "the probing"), ours, strict=True):
            speed(f"`hashgram.kenlm`: `{name}`, on {kind} file", base, time, token_count(lines))

    words = in_place.vocabulary[:30_000]
    decoders = [
        decoding(module, peer.binary, words, lines[:2000:200]) for module in (kenlm, hashgram.kenlm)
    ]
    speed("pyctcdecode, on the probing file", *race(*decoders))
