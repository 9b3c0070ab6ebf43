"""The models of one suite's run, built by each side when they are first needed."""

import functools
import itertools
import re
from dataclasses import dataclass
from pathlib import Path

import kenlm

from measure import Usage, process


@dataclass(frozen=True)
class PeerModel:
    arpa: Path
    binary: Path
    lmplz: Usage
    build_binary: Usage

    @property
    def build(self):
        return self.lmplz + self.build_binary

    @functools.cached_property
    def model(self):
        return kenlm.Model(str(self.binary))


def ngram_counts(arpa):
    with open(arpa, encoding="utf-8") as file:
        return list(map(int, re.findall(r"ngram \d+=(\d+)", "".join(itertools.islice(file, 40)))))


def peer_perplexity(model, lines):
    return 10 ** (-sum(map(model.score, lines)) / token_count(lines))


def step_through(module, model, sentences):
    for words in sentences:
        model.BeginSentenceWrite(state := module.State())
        for word in words:
            model.BaseScore(state, word, state := module.State())


def token_count(lines):
    return sum(len(line.encode().split()) + 1 for line in lines)


class Workspace:
    def __init__(self, folder):
        self.folder = folder
        self.peer, self.own = functools.cache(self._peer), functools.cache(self._own)
        self.smallest = functools.cache(self._smallest)
        self.compact = functools.cache(self._compact)

    def lmplz(self, corpus, order, arpa, *flags, memory="4G"):
        arguments = [
            "-o",
            order,
            "-S",
            memory,
            "-T",
            f"{self.folder}/",
            "--discount_fallback",
            *flags,
        ]
        return process("lmplz", *arguments, stdin=corpus.train, stdout=arpa)

    def _peer(self, corpus, order):
        arpa, binary = (self.folder / f"{corpus.name}-{order}.{end}" for end in ("arpa", "bin"))
        return PeerModel(
            arpa, binary, self.lmplz(corpus, order, arpa), process("build_binary", arpa, binary)
        )

    def _smallest(self, corpus):
        peer = self.peer(corpus, 5)
        path = peer.binary.with_suffix(".trie")
        flags = ["-T", f"{self.folder}/", "-S", "4G", "-a", 22, "-q", 8, "-b", 8, "trie"]
        return PeerModel(
            peer.arpa, path, peer.lmplz, process("build_binary", *flags, peer.arpa, path)
        )

    def _compact(self, corpus):
        return self.train(corpus.train, f"{corpus.name}-compact.hgm", "--compact")

    def train(self, text, name, *flags):
        """One whole `hashgram train` process, into a file that does not yet exist."""
        (path := self.folder / name).unlink(missing_ok=True)
        return path, process("hashgram", "train", text, "-o", path, "--spill", self.folder, *flags)

    def _own(self, corpus):
        """The 5-gram model's file, and the middle one of three builds."""
        builds = [self.train(corpus.train, f"{corpus.name}.hgm") for _ in range(3)]
        return sorted(builds, key=lambda build: build[1].seconds)[1]
