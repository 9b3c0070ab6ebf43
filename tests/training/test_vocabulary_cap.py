"""A capped vocabulary is the same whether or not all the corpus's words fit in memory."""

import collections
import random
import unicodedata

import distributed
import pytest

import hashgram
from hashgram import Vocabulary
from hashgram.runtime.memory import Budget
from support import write_lines

FEW_WORDS = 400_000  # bytes, which are enough to number about 2,000 words
STEMS = ["w", "a-long-word-", "\xe9t\xe9", "e\u0301te\u0301", "e\u0301t\xe9", "\ud55c"]


def nfc(text):
    return unicodedata.normalize("NFC", text)


@pytest.fixture(scope="module")
def lines():
    """Most words occur once, and some are spelled in three ways."""
    rng = random.Random(0)
    words = [f"{rng.choice(STEMS)}{int(40_000 ** rng.random())}" for _ in range(40_000)]
    return [" ".join(words[i : i + 8]) for i in range(0, len(words), 8)] + ["<unk> <s> w1 </s>"]


def with_little_memory(monkeypatch):
    monkeypatch.setattr(Budget, "spare", FEW_WORDS)
    monkeypatch.setattr(Budget, "thread_bytes", 1 << 28)  # so that the shards stay the same


@pytest.mark.parametrize(
    "limits",
    [
        {"most_frequent": 1},
        {"most_frequent": 900},
        {"min_count": 5},
        {"most_frequent": 300, "min_count": 2},
        {"words": ["w1", "\xe9t\xe92", "e\u0301te\u03013", "unseen", "e\u0301"]},
        {"words": [f"{stem}{n}" for stem in STEMS for n in range(99)], "most_frequent": 250},
    ],
)
def test_the_best_words_are_kept(lines, limits, monkeypatch):
    counts = collections.Counter(nfc(" ".join(lines[:-1]) + " w1").split())
    allowed = set(map(nfc, limits.get("words", counts)))
    ranked = sorted(allowed, key=lambda word: (-counts[word], word.encode()))
    kept = [word for word in ranked if counts[word] >= limits.get("min_count", 0)]

    whole = hashgram.train(lines, 2, vocabulary=Vocabulary(**limits))
    with_little_memory(monkeypatch)
    sifted = hashgram.train(lines, 2, vocabulary=Vocabulary(**limits))
    assert list(map(nfc, sifted.vocabulary))[3:] == kept[: limits.get("most_frequent")]
    assert sifted.content_id == whole.content_id


def test_saved_counts_and_a_cluster(lines, tmp_path, monkeypatch):
    path = write_lines(tmp_path / "corpus.txt", lines)
    whole, counts = hashgram.train(path, 2, vocabulary=900), hashgram.count(path, 2)
    with_little_memory(monkeypatch)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with (
        distributed.LocalCluster(
            n_workers=1, processes=False, protocol="tcp", **options
        ) as workers,
        distributed.Client(workers) as client,
    ):
        on_cluster = hashgram.train(path, 2, vocabulary=900, client=client, spill=tmp_path)
    for model in (on_cluster, counts.estimate(vocabulary=900)):
        assert list(map(nfc, model.vocabulary)) == list(map(nfc, whole.vocabulary))
        assert model.score_batch(lines).tolist() == whole.score_batch(lines).tolist()


@pytest.mark.parametrize(
    "vocabulary", [None, 5000, Vocabulary(min_count=1), [f"w{n}" for n in range(5000)]]
)
def test_words_that_are_kept_must_fit(lines, vocabulary, monkeypatch):
    with_little_memory(monkeypatch)
    monkeypatch.setattr(Budget, "enough_for", lambda budget, spare: f"{spare}")
    with pytest.raises(ValueError, match="too little memory for a vocabulary") as refusal:
        hashgram.train(lines, 2, vocabulary=vocabulary)
    monkeypatch.setattr(Budget, "spare", int(str(refusal.value).split()[-1]))
    assert len(hashgram.train(lines, 2, vocabulary=vocabulary).vocabulary) >= 5003


def test_a_line_with_more_words_than_a_reader_holds():
    words = [f"w{n % 300_000}" for n in range(320_000)]
    counts = hashgram.count([" ".join(words), "w0 w299999"], 2)
    assert counts.ngram_counts[0] == 300_003
    found = [counts[each] for each in ("w0", "w19999 w20000", "w299999", "<s> w0", "</s>")]
    assert found == [3, 1, 2, 2, 2]
