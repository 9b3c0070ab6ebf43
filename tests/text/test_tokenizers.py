import io
import json
import pickle
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
import sentencepiece
import tokenizers

import hashgram
from hashgram import Tokenizer, Vocabulary
from support import DATA, prose

LETTERS = ["[UNK]", *"▁abcdefghijklmnopqrstuvwxyz"]
MERGES = [["t", "h"], ["th", "e"], ["▁", "the"], ["i", "n"], ["▁", "a"]]
BPE = {
    "version": "1.0",
    "truncation": None,
    "padding": None,
    "added_tokens": [],
    "normalizer": None,
    "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
    "post_processor": None,
    "decoder": None,
    "model": {
        "type": "BPE",
        "unk_token": "[UNK]",
        "merges": MERGES,
        "vocab": {piece: id for id, piece in enumerate(LETTERS + list(map("".join, MERGES)))},
    },
}
RAW = ["The module's name isn't 3.14, OK?", "naïve 한국어 text", ""]


@pytest.fixture(scope="module")
def pieces():
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(prose()[0]),
        model_writer=(data := io.BytesIO()),
        vocab_size=300,
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(model_proto=data.getvalue())


@pytest.fixture(scope="module")
def bpe():
    return tokenizers.Tokenizer.from_str(json.dumps(BPE))


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("characters", " a b\r\n", "a ▁ b"),
        ("characters", unicodedata.normalize("NFD", "한é"), "한 é"),
        ("characters", "<s> a<unk> </s>", "<s> a <unk> </s>"),
        ("words", "“Don't,” she said—3.5%, 1,000.", "“ Don't , ” she said — 3.5 % , 1,000 ."),
        ("words", "हिन्दी, a\xa0b <unk>! 'x'", "हिन्दी , a b <unk> ! ' x '"),
        ("alphanumeric", "Don't_stop, 3.5x ❤\ufe0f हिन्दी—中文!", "Don t stop 3 5x हिन्दी 中 文"),
    ],
)
def test_built_in_tokenizers(kind, text, expected):
    assert Tokenizer(kind).split(text) == expected.split(" ")


def test_subword_tokenizers_split_as_their_libraries_do(pieces, bpe):
    assert Tokenizer(bpe).split("the ink") == ["▁the", "▁", "in", "k"]
    tokenize = bpe.compile().tokenize if hasattr(bpe, "compile") else lambda t: bpe.encode(t).tokens
    for text in RAW:
        assert Tokenizer(pieces).split(text) == pieces.encode(text, out_type=str)
        assert Tokenizer(bpe).split(text) == tokenize(text)


@pytest.mark.parametrize(
    "kind", ["whitespace", "characters", "words", "sp.model", "tokenizer.json"]
)
def test_a_model_repeats_what_training_did(kind, pieces, bpe, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sp.model").write_bytes(pieces.serialized_model_proto())
    bpe.save("tokenizer.json")
    split = Tokenizer(kind).split
    train = [line.title() for line in prose()[0][:300]]
    plain = hashgram.train(
        [" ".join(split(line.lower())).replace("[UNK]", "<unk>") for line in train], 3
    )
    hashgram.train(train, 3, tokenizer=kind, lowercase=True, output="m.hgm")
    plain.save_arpa("m.arpa")
    attached = hashgram.load("m.arpa", tokenizer=kind, lowercase=True)
    for name in ("sp.model", "tokenizer.json"):
        (tmp_path / name).unlink()

    expected = plain.score_batch([split(text.lower()) for text in RAW])
    for model in (hashgram.load("m.hgm"), attached, pickle.loads(pickle.dumps(attached))):
        np.testing.assert_array_equal(model.score_batch([f"{text}\r" for text in RAW]), expected)
        assert model.score(split(RAW[0].lower())) == model.score(RAW[0]) == expected[0]
    with pytest.warns(UserWarning, match="hold no tokenizer"):
        attached.save_arpa("again.arpa")


def test_a_large_batch_is_tokenized_in_pieces():
    model = hashgram.train(prose()[0], 3, tokenizer="words")
    lines = [*prose()[0], None] * 20
    np.testing.assert_array_equal(
        model.score_batch(lines), np.tile(model.score_batch(lines[: len(lines) // 20]), 20)
    )


def test_character_contexts_keep_their_spaces():
    model = hashgram.train(["ab ac"] * 3, 3, "mle", tokenizer="characters")
    assert [model.prob(" ", "ab"), model.prob("a", "b "), model.prob("b", "<s>a")] == [1, 1, 1]
    assert model.generate(seed=0) == "ab ac"


def test_integer_ids():
    rows = [[5, 70000, 5], [5, 9]]
    model = hashgram.train(rows, 2)
    assert sorted(model.ngrams(2)) == sorted(hashgram.train(["5 70000 5", "5 9"], 2).ngrams(2))
    for batch in (rows, [np.array(row) for row in rows], pa.array(rows)):
        assert model.score_batch(batch).tolist() == [model.score("5 70000 5"), model.score("5 9")]
    assert model.prob(9, [5]) == model.prob("9", "5")
    assert 9 in model


@pytest.mark.parametrize("vocabulary", [["a", "b"], 2, Vocabulary(min_count=2), "file"])
def test_other_words_become_unk(vocabulary, tmp_path):
    if vocabulary == "file":
        (vocabulary := tmp_path / "words").write_bytes(b"\xef\xbb\xbfa\r\n\r\nb\r\n<s>")
    model = hashgram.train(["a b a c", "b a d"], 2, vocabulary=vocabulary)
    assert model.content_id == hashgram.train(["a b a <unk>", "b a <unk>"], 2).content_id


def test_a_listed_word_that_never_occurs_has_its_own_probability():
    model = hashgram.train(["a b a"], 2, vocabulary=["a", "z"])
    assert "z" in model
    assert 0 < model.prob("z") < model.prob("b")
    assert model.distribution("a").sum() == pytest.approx(1)


def test_bad_tokenizers(tmp_path):
    with pytest.raises(ValueError, match="unknown tokenizer 'chars'"):
        Tokenizer("chars")
    with pytest.raises(TypeError, match="could not be stored"):
        Tokenizer(str.split)
    for name in ("x.model", "x.json"):
        (tmp_path / name).write_text("nonsense")
        with pytest.raises(hashgram.FormatError, match=name):
            Tokenizer(tmp_path / name)
    hashgram.train(["a b"], tokenizer="words", output=tmp_path / "m.hgm")
    with pytest.raises(ValueError, match="already has a tokenizer"):
        hashgram.load(tmp_path / "m.hgm", tokenizer="characters")


def test_subword_tokenizers_keep_special_words_whole(pieces, bpe):
    for tokenizer in map(Tokenizer, (pieces, bpe)):
        the, name = tokenizer.split("the"), tokenizer.split("name")
        assert tokenizer.split("<s> the <unk> name </s>") == ["<s>", *the, "<unk>", *name, "</s>"]


def test_a_listed_vocabulary_is_lower_cased_with_the_text():
    assert hashgram.train(["The Cat"], lowercase=True, vocabulary=["The"]).vocabulary[3:] == (
        "the",
    )


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("kind", hashgram.Tokenizer.NAMES)
def test_one_sentence_scores_as_it_does_in_a_batch(kind, lowercase):
    lines = ["The Caf\xe9, isn't it?", "<s> Cafe\u0301 \t<unk> </s>", "", "나는 학교에"]
    model = hashgram.train(lines, 3, tokenizer=kind, lowercase=lowercase)
    assert list(map(model.score, lines)) == model.score_batch(lines).tolist()


def test_bpe_dropout_is_turned_off(tmp_path):
    (path := tmp_path / "t.json").write_text(
        json.dumps({**BPE, "model": {**BPE["model"], "dropout": 0.9}})
    )
    assert Tokenizer(path).split("the " * 20) == ["▁the"] * 20


def test_the_word_after_a_special_word_keeps_its_space():
    stored = hashgram.load(DATA / "version-1" / "byte-level.hgm")
    tokenizer = Tokenizer(tokenizers.Tokenizer.from_str(stored.tokenizer.data.decode()))
    assert tokenizer.split("<s> g <unk> g") == ["<s>", "g", "<unk>", "Ġg"]
    assert stored.tokenizer.split("<s> g <unk> g") == [
        "<s>",
        "g",
        "<unk>",
        "g",
    ]  # as it was trained


def sentencepiece_with(**options):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(prose()[0][:200]),
        model_writer=(data := io.BytesIO()),
        vocab_size=400,
        minloglevel=2,
        **options,
    )
    return Tokenizer(sentencepiece.SentencePieceProcessor(model_proto=data.getvalue()))


def test_byte_pieces_are_joined_into_characters():
    tokenizer = sentencepiece_with(byte_fallback=True)
    assert "<0xC3>" in tokenizer.split("the café")
    assert tokenizer.join(tokenizer.split("the café")) == "the café"


def test_a_tab_piece_beside_an_unknown_character_is_kept():
    tokenizer = sentencepiece_with(normalization_rule_name="identity", user_defined_symbols=["\t"])
    assert tokenizer.split("the\t☃")[-2:] == ["<0x09>", "☃"]


def test_unknown_characters_score_as_their_ids_do(pieces):
    lines = [*prose()[0][:100], "the café", "a café"]
    text, ids = "the café", pieces.encode("the café")
    assert pieces.unk_id() in ids
    of_text = hashgram.train(lines, 3, tokenizer=pieces)
    of_numbers = hashgram.train(pieces.encode(lines), 3).with_tokenizer(pieces)
    for model in (of_text, of_numbers):
        assert model.score(text) == model.score(ids)


def test_words_splits_scripts_without_spaces_into_letters(tmp_path):
    text = "我用Linux 6.1。ひらがな น้ำ 한국어 𠀀𠀁"
    expected = "我 用 Linux 6.1 。 ひ ら が な น้ ำ 한국어 𠀀 𠀁"
    hashgram.train([text], tokenizer="words", output=tmp_path / "m.hgm")
    assert hashgram.load(tmp_path / "m.hgm").tokenizer.split(text) == expected.split()
    stored = Tokenizer.from_metadata({**Tokenizer().to_metadata(), "kind": "words"}, b"")
    assert stored.split("我用Linux") == ["我用Linux"]  # as 0.3.0 stored it, and split it


def test_select_ranks_chinese(tmp_path):
    (tmp_path / "like.txt").write_text("今天天气很好\n明天天气不好\n天气很好吗\n" * 3, "utf-8")
    (tmp_path / "all.txt").write_text("买彩票中大奖\n今天天气不好\n免费领取红包\n", "utf-8")
    hashgram.select_files(
        tmp_path / "like.txt", tmp_path / "all.txt", tmp_path / "out.txt", percentile=34
    )
    assert (tmp_path / "out.txt").read_text("utf-8") == "今天天气不好\n"
