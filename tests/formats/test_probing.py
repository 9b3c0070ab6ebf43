"""The search in KenLM's probing tables, which starts by comparing half of each key."""

import itertools

import numpy as np

import hashgram
from support import prose


def bigram_key(first, last):
    key = last * 8978948897894561157 ^ (first + 1) * 17894857484156487943
    return (key % 2**64).to_bytes(8, "little")


def test_half_of_a_key_is_no_match(tmp_path, instruction_set):
    corpus = prose()[0]
    model = hashgram.train(corpus, 2, output=tmp_path / "m.bin")
    pairs = sorted({pair for line in corpus[:60] for pair in itertools.pairwise(line.split())})
    content = bytearray((tmp_path / "m.bin").read_bytes())
    for pair in pairs[::2]:
        content[content.index(bigram_key(*model.encode([pair])[0].tolist())) + 7] ^= 1
    (tmp_path / "changed.bin").write_bytes(content)
    scores = hashgram.load(tmp_path / "changed.bin").token_scores(pairs, bos=False, eos=False)
    np.testing.assert_array_equal(scores.ngram_length[1::2], np.resize([1, 2], len(pairs)))
