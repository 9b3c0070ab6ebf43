"""Subword tokens must be the library's own, although it is asked about each word only once."""

import itertools
import random
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
import sentencepiece

from hashgram import Tokenizer
from hashgram._core import Batch
from hashgram.text.subwords import splitter
from hashgram.text.subwords.sentencepiece import installed_arithmetic, unigram_model_file
from subword_cases import CASES, ODD, SPELLED, make, odd_texts, trained
from support import peak_memory_growth, prose


def ours(tokenizer, texts, threads=1):
    split = tokenizer.split_batch(Batch(tuple(texts)), threads).strings()
    return [[piece.decode() for piece in text.encode().split()] for text in split]


def theirs(split, texts):
    prepared = (unicodedata.normalize("NFC", text.strip(" \t\n\v\f\r")) for text in texts)
    return [[piece.translate(SPELLED) for piece in split(text)] for text in prepared]


@pytest.mark.parametrize("name", CASES)
def test_tokens_are_the_librarys(name, tmp_path):
    tokenizer, split = make(name, tmp_path)
    lines = prose()[0][:600]
    texts = [*odd_texts(4000), *lines, "\n".join(lines[:200]), " ".join(lines)]
    assert ours(tokenizer, texts) == theirs(split, texts)
    assert tokenizer.splitter.uses_cache == CASES[name][1]


@pytest.mark.parametrize("name", ["unigram", "unigram, identity", "gpt-2", "llama"])
@pytest.mark.parametrize(
    "options", [{}, {"lowercase": True}, {"normalize": "ccnet"}, {"normalize": "datatrove"}]
)
def test_special_words_and_normalizers_are_the_same_behind_the_cache(name, options, tmp_path):
    tokenizer = make(name, tmp_path, **options)[0]
    texts = odd_texts(2500, [*ODD, *["<s>", "</s>", "<unk>", "<UNK>", "\u2014", "\uff0e"] * 3])
    plain = splitter.SubwordSplitter(tokenizer.settings)
    plain.uses_cache = False
    batch = Batch(tuple(texts))
    assert tokenizer.split_batch(batch, 1).strings() == plain.split(batch, 1).strings()


def tied_documents():
    """A unigram model with pieces such as "e" and "ee", and texts of long runs of those letters."""
    generator = random.Random(2)
    scores = {
        letter * size: -4 - size - generator.random() for letter in "elo" for size in (1, 2, 3)
    }
    data = unigram_model_file({"<unk>": 0, "▁": -3.1, "▁x": -5.3, "▁the": -2.7, **scores})
    model = sentencepiece.SentencePieceProcessor(model_proto=data)
    runs = [f"{start}{letter * size}" for start in "xe" for letter in "elo" for size in range(9)]
    words = [*runs, *["the"] * 50, "x☃e"]
    return model, [" ".join(generator.choices(words, k=n)) for n in [30] * 300 + [900, 30000]]


def test_ties_are_decided_as_the_library_rounds_them():
    model, texts = tied_documents()
    expected = theirs(model.encode_as_pieces, texts)
    alone = [list(itertools.chain(*model.encode(text.split(), out_type=str))) for text in texts]
    assert alone != expected  # or else these texts would have no ties
    assert ours(Tokenizer(model), texts) == expected
    assert installed_arithmetic() is not None


def test_ties_go_to_a_library_whose_arithmetic_is_not_known(monkeypatch):
    monkeypatch.setattr("hashgram.text.subwords.sentencepiece.installed_arithmetic", lambda: None)
    model, texts = tied_documents()
    (tokenizer := Tokenizer(model)).splitter.forget()
    assert ours(tokenizer, texts) == theirs(model.encode_as_pieces, texts)
    tokenizer.splitter.forget()


def test_threads_and_a_full_cache_change_nothing(monkeypatch):
    monkeypatch.setattr(splitter, "CACHE_BYTES", 50_000)
    (tokenizer := Tokenizer(trained())).splitter.forget()
    texts = [*prose()[0], *odd_texts(3000)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda threads: ours(tokenizer, texts, threads), [1, 2, 4]))
    assert results == [theirs(trained().encode_as_pieces, texts)] * 3
    tokenizer.splitter.forget()


def test_the_library_is_asked_once_for_each_word(monkeypatch):
    tokenizer, asked = Tokenizer(trained(model_type="bpe")), []
    ours(tokenizer, ["one two"] * 1000)
    encode = sentencepiece.SentencePieceProcessor.encode
    monkeypatch.setattr(
        sentencepiece.SentencePieceProcessor,
        "encode",
        lambda model, texts, **options: asked.extend(texts) or encode(model, texts, **options),
    )
    ours(tokenizer, ["one two twone two twone", "one twone"])
    assert asked == [" twone"]


def test_split_and_null_sentences_keep_their_places():
    tokenizer = Tokenizer(trained())
    assert ours(tokenizer, ["the", None, ["x", "y"], "", "the"]) == [
        ["▁the"],
        [],
        ["x", "y"],
        [],
        ["▁the"],
    ]


def test_memory_is_bounded_however_many_words_pass(tmp_path):
    (tmp_path / "m.model").write_bytes(trained(model_type="bpe").serialized_model_proto())
    setup = f"""
from hashgram.text.subwords import splitter
splitter.CACHE_BYTES = 1 << 20
tokenizer = hashgram.Tokenizer({str(tmp_path / "m.model")!r})
def feed(blocks):
    for block in blocks:
        tokenizer.split(" ".join(map(str, range(block * 10_000, (block + 1) * 10_000))))
feed(range(5))
"""
    assert peak_memory_growth(setup, "feed(range(5, 35))") < 10 << 20  # it would be 30 MB
