"""Token ids, and words of running text, given to models with and without a subword tokenizer."""

import io
import json
import pickle

import numpy as np
import pyarrow as pa
import pytest
import sentencepiece

import hashgram
from hashgram import FormatError, Tokens
from support import DATA, prose, run

SEPARATOR = 2
OLD_FILES = DATA / "version-1"


@pytest.fixture(scope="module")
def library():
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(prose()[0]),
        model_writer=(data := io.BytesIO()),
        model_type="bpe",
        vocab_size=400,
        character_coverage=1,
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(model_proto=data.getvalue())


@pytest.fixture(scope="module")
def model(library):
    return hashgram.train(prose()[0], 3, tokenizer=library)


@pytest.fixture(scope="module")
def byte_level(tmp_path_factory):
    """A tokenizer like GPT-2's, which splits a sentence's first word differently."""
    merges = ["o f", "Ġ of", "t h", "th e", "Ġ the", "Ġ c", "a t"]
    pieces = [*"Ġacefhot,", *(merge.replace(" ", "") for merge in merges)]
    spaces = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    model = {"type": "BPE", "vocab": {p: id for id, p in enumerate(pieces)}, "merges": merges}
    settings = {"version": "1.0", "pre_tokenizer": spaces, "decoder": spaces, "model": model}
    (path := tmp_path_factory.mktemp("bpe") / "t.json").write_text(json.dumps(settings))
    return path


def flat(rows, dtype=np.uint16):
    return np.array([id for row in rows for id in [*row, SEPARATOR]], dtype)


def test_an_integer_is_the_tokenizers_id(model, library):
    lines = prose()[1][:20]
    rows, expected = library.encode(lines), model.score_batch(lines).tolist()
    for batch in (
        rows,
        map(np.array, rows),
        pa.array(rows),
        Tokens(flat(rows), separator=SEPARATOR),
    ):
        assert model.score_batch(batch).tolist() == expected
    assert model.score(rows[0]) == model.score(["<s>", *rows[0]]) == expected[0]
    first, second = rows[0][:2]
    assert model.prob(second, [first]) == model.prob(*library.id_to_piece([second]), [first])
    assert first in model
    assert 400 not in model


@pytest.mark.parametrize("id", [400, 1 << 31, -1])
def test_an_id_outside_the_tokenizer_is_refused(model, id):
    with pytest.raises(ValueError, match=f"no token with id {id}; its ids run from 0 to 399"):
        model.score([5, id])
    with pytest.raises(ValueError, match=f"{id}"):
        model.score_batch(Tokens(np.array([5, id])))


@pytest.mark.parametrize("form", ["array", "flat file", "npy", "two files", "pickled"])
def test_ids_train_the_model_that_their_text_does(form, model, library, tmp_path):
    rows = library.encode(prose()[0])
    flat(rows).tofile(tmp_path / "a.bin")
    np.save(tmp_path / "a.npy", flat(rows, ">i8"))
    np.save(tmp_path / "b.npy", flat(rows[9:])[:-1])
    from_file = Tokens(tmp_path / "a.bin", "uint16", SEPARATOR)
    corpus = {
        "array": Tokens(flat(rows, np.int32), separator=SEPARATOR),
        "flat file": from_file,
        "npy": Tokens(tmp_path / "a.npy", separator=SEPARATOR),
        "two files": [*rows[:9], Tokens(tmp_path / "b.npy", separator=SEPARATOR)],
        "pickled": pickle.loads(pickle.dumps(from_file)),
    }[form]
    assert hashgram.train(corpus, 3, tokenizer=library).content_id == model.content_id
    assert model.evaluate(corpus).perplexity == pytest.approx(model.evaluate(prose()[0]).perplexity)


def test_without_a_tokenizer_an_id_is_the_word_that_its_digits_spell():
    ids = Tokens(np.array([2, 7, 4_000_000_000, 2, 2, 7]), separator=2)
    texts = ["7 4000000000", "", "7"]
    model = hashgram.train(ids, 2)
    assert sorted(model.ngrams(2)) == sorted(hashgram.train(texts, 2).ngrams(2))
    assert model.score_batch(ids).tolist() == model.score_batch(texts).tolist()
    assert model.score_documents(ids).tokens.tolist() == [3, 0, 2]
    assert model.score_batch(Tokens(np.zeros(0, np.uint16))).tolist() == []


@pytest.mark.parametrize("least", [1, 2, 3, 50])
def test_blocks_end_between_sentences(least):
    ids = Tokens(np.array([2, 2, 5, 6, 7, 2, 2, 2, 8, 2, 9, 9, 2]), separator=2)
    sentences = [text.strip() for batch in ids.batches(least) for text in batch.strings()]
    assert sentences == ["", "5 6 7", "", "", "8", "9 9"]


def test_the_commands_read_token_files(model, library, tmp_path):
    flat(library.encode(prose()[0])).tofile(ids := tmp_path / "ids.bin")
    (pieces := tmp_path / "sp.model").write_bytes(library.serialized_model_proto())
    flags, out = ["--dtype", "uint16", "--separator", SEPARATOR], tmp_path / "m.hgm"
    run("train", ids, "-n", 3, "--tokenizer", pieces, "-o", out, *flags)
    assert hashgram.load(out).content_id == model.content_id
    figures = json.loads(run("perplexity", out, ids, "--json", *flags).stdout)
    assert figures["tokens"] == ids.stat().st_size // 2
    assert "input" in run("train", ids, "-o", ids, *flags, ok=False).stderr


def test_bad_token_files(tmp_path):
    (path := tmp_path / "t.bin").write_bytes(bytes(6))
    with pytest.raises(FormatError, match=r"t\.bin: its 6 bytes are not a whole number of uint32"):
        Tokens(path, "uint32")
    with pytest.raises(ValueError, match="name the type"):
        Tokens(path)
    with pytest.raises(ValueError, match="does not fit the type uint16"):
        Tokens(path, "uint16", 100_000)
    with pytest.raises(FormatError, match="flat array of integers, not float64"):
        Tokens(np.ones(3))
    np.save(path := tmp_path / "t.npy", np.arange(99))
    with pytest.raises(FormatError, match="holds int64, not uint16"):
        Tokens(path, "uint16")
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(FormatError, match="not a whole array"):
        Tokens(path)


def test_a_model_whose_words_are_ids_keeps_them_when_it_has_a_tokenizer(library):
    rows = library.encode(prose()[0][:50])
    plain = hashgram.train(rows, 2)
    assert (
        plain.with_tokenizer(library).score_batch(rows).tolist() == plain.score_batch(rows).tolist()
    )


def test_the_releases_model_of_ids_keeps_its_scores():
    model = hashgram.load(OLD_FILES / "token-ids.hgm")
    assert model.tokenizer.kind == "huggingface"
    assert model.score([3, 4, 5]) == pytest.approx(-1.595815)  # as the release scored it


def test_words_are_looked_up_as_in_running_text(byte_level):
    lines = ["of the cat", "the cat of the cat,", "a cat of the fat", "the the"]
    counts = hashgram.count(lines, 4, tokenizer=byte_level)
    assert [counts[text] for text in ("of the", "<s> of the", "cat", "the cat,")] == [2, 1, 4, 1]
    assert counts[["of", "Ġthe"]] == counts.lookup([[9, 13]])[0] == 1

    model = hashgram.train(lines, 4, "mle", tokenizer=byte_level)
    assert model.prob("the", "cat of") == model.prob("Ġthe", "cat of") == 1
    assert model.prob("the", "<s>") == pytest.approx(2 / 4)
    assert model.prob("cat", "cat of the") == pytest.approx(1 / 2)  # two pieces
    assert model.prob(",", "of the cat") == pytest.approx(1 / 2)
    assert model.prob("at", ["Ġof", "Ġthe", "Ġc"]) == 1
    assert model.next_words("cat of", 1) == [("Ġthe", 1)]
    assert model.generate("a", seed=0, max_words=2) == "a cat"
    assert "cat" in model
    assert "hot" not in model


def test_a_model_of_ids_scores_text_once_it_has_their_tokenizer(library):
    lines = prose()[0][:50]
    plain = hashgram.train(library.encode(lines), 2)
    model = plain.with_tokenizer(library)
    assert model.score_batch(lines).tolist() == plain.score_batch(library.encode(lines)).tolist()
    assert model.score(lines[0]) == plain.score(library.encode(lines[0]))
    assert model.prob("the", "of") == plain.prob(*library.encode("the"), library.encode("of"))
    assert model.generate("of the", max_words=0) == "of the"


def test_a_listed_vocabulary_may_be_words_or_pieces(byte_level):
    def words(listed):
        return set(hashgram.train(["a"], tokenizer=byte_level, vocabulary=listed).vocabulary[3:])

    assert words(["the", "cat"]) == {"the", "Ġthe", "c", "Ġc", "at"}
    assert words(["the", "Ġc"]) == words([12, 14]) == {"the", "Ġc"}


def test_a_separator_that_never_occurs_is_reported():
    with pytest.warns(UserWarning, match="separator 9 never occurs"):
        hashgram.train(Tokens(np.arange(5), separator=9))
