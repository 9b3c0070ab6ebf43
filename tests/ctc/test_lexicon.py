"""Decoding in which only listed words come out."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hashgram
from hashgram.ctc import BeamSearchDecoderCTC, build_ctcdecoder
from reference import ctc as reference
from speech import EXACT, LETTERS, certain, random_frames, spoken

WORDS = ["to", "two", "too", "tea", "unseen"]
PHONES = ["", "T", "UW", "IY", "AY", "N"]
PRONOUNCED = {"to": "T UW", "two": "T UW", "tea": ["T", "IY"], "I": ["AY"], "knight": ["N AY T"]}
PRONOUNCED["night"] = [["N", "AY", "T"], ["N", "IY", "T"]]


@pytest.fixture(scope="module")
def tiny():
    return hashgram.train(["to tea too", "two to tea", "too too two", "tea"], 3)


@pytest.fixture(scope="module")
def english():
    return hashgram.train(["I to tea", "two night", "I to knight", "two tea"] * 3, 2, "witten-bell")


@pytest.mark.parametrize(
    "labels", [["", "A", "AA", "B"], ["", " ", "A", "B"]], ids=["phones", "spaced"]
)
@pytest.mark.parametrize("has_model", [True, False])
@given(
    data=st.data(),
    seed=st.integers(0, 10**6),
    frames=st.integers(0, 5),
    weights=st.tuples(st.floats(0, 2), st.floats(-2, 3), st.floats(-10, 0), st.booleans()),
    hotwords=st.dictionaries(st.sampled_from(["to", "two", "to two"]), st.floats(-5, 5)),
)
def test_without_pruning_it_equals_brute_force(
    tiny, labels, has_model, data, seed, frames, weights, hotwords
):
    spelling = st.lists(st.sampled_from([x for x in labels if x.strip()]), min_size=1, max_size=3)
    lexicon = {word: data.draw(st.lists(spelling, min_size=1, max_size=2)) for word in WORDS}
    lexicon["two"].append(lexicon["to"][0])
    logits, model = random_frames(seed, frames, len(labels)), tiny if has_model else None
    decoder = build_ctcdecoder(labels, model, None, *weights, lexicon=lexicon)

    acoustic = reference.word_scores(logits.tolist(), labels, lexicon)
    combined = {
        text: score
        + sum(w * reference.hotword_count(text, [phrase]) for phrase, w in hotwords.items())
        + (reference.language_score(model, text, *weights) if model else 0)
        for text, score in acoustic.items()
    }
    beams = decoder.decode_beams(logits, **EXACT, hotwords=hotwords)
    assert {beam.text: beam.logit_score for beam in beams} == pytest.approx(acoustic, abs=1e-5)
    assert {beam.text: beam.lm_score for beam in beams} == pytest.approx(combined, abs=1e-4)
    best = decoder.decode(logits, **EXACT, hotwords=hotwords)
    assert combined[best] == pytest.approx(max(combined.values()), abs=1e-4)


@pytest.mark.parametrize("labels", [["", " ", "a", "b"], ["▁a", "a", "b", "▁ab", "▁"]])
@pytest.mark.parametrize("tokenizer", ["whitespace", "characters"])
@given(seed=st.integers(0, 10**6))
def test_a_list_of_words_only_removes_texts(labels, tokenizer, seed):
    model = hashgram.train(["a ab b", "ab ab ba a"], 3, tokenizer=tokenizer)
    words, logits = ["a", "ab", "bb"], random_frames(seed, 4, len(labels) + ("" not in labels))
    free, held = (
        {
            x.text: x.lm_score
            for x in build_ctcdecoder(labels, model, lexicon=lexicon).decode_beams(logits, **EXACT)
        }
        for lexicon in (None, words)
    )
    assert held == pytest.approx({t: s for t, s in free.items() if set(t.split()) <= set(words)})


def test_the_model_and_hotwords_choose_among_homophones(english):
    decoder = build_ctcdecoder(PHONES, english, lexicon=PRONOUNCED)
    assert decoder.decode(certain(["AY", "T", "UW", "T", "IY"], PHONES)) == "I to tea"
    logits = certain(["T", "UW", "N", "AY", "T"], PHONES)
    assert decoder.decode_beams(logits)[0].text_frames == [("two", (0, 3)), ("night", (4, 9))]
    assert decoder.decode(logits, hotwords=["KNIGHT"]) == "two knight"
    with pytest.warns(UserWarning, match="lexicon lacks 1 of the hotwords, such as 'nigh'"):
        assert decoder.decode(logits, hotwords=["nigh"]) == "two night"


def test_a_homophone_that_nothing_decides_is_in_doubt():
    decoder = build_ctcdecoder(PHONES, lexicon=PRONOUNCED)
    words = decoder.decode_words(certain(["AY", "T", "UW", "T", "IY", "AY"], PHONES))
    assert [word.word for word in words] == ["I", "to", "tea", "I"]
    assert [word.confidence for word in words] == pytest.approx([1, 0.5, 1, 1], abs=0.01)


@pytest.mark.parametrize("space", [[], ["|"]])
def test_chinese_words(space):
    model = hashgram.train(["我们 喜欢 北京", "北京 大学", "我们 是 大学生"], 2)
    labels = ["", *space, *"我们喜欢北京大学是生"]
    decoder = build_ctcdecoder(labels, model, lexicon=True)
    assert decoder.decode(certain("我们喜欢北京大学", labels)) == "我们 喜欢 北京 大学"
    if not space:
        with pytest.raises(ValueError, match=r"no label is a space.*lexicon=True"):
            build_ctcdecoder(labels, model)


def test_a_text_ends_at_a_words_end_or_loses_its_last_word():
    decoder = build_ctcdecoder(LETTERS, lexicon=["the", "cat", "cattle"])
    assert decoder.decode(certain("the ca")) == "the"
    assert decoder.decode_beams(certain("the ca"))[0].text_frames == [("the", (0, 5))]
    assert decoder.decode(0.99 * certain("the catt") + 0.01 * certain("the cat ")) == "the cat"
    assert decoder.decode(certain("dog")) == decoder.decode(20 * spoken("dog")) == ""
    assert decoder.decode_words(certain("dog")) == []
    words = decoder.decode_words(certain("the cow the cat"))
    assert [word[:3] for word in words] == [("the", 0, 5), ("the", 16, 21), ("cat", 24, 29)]


def test_a_word_that_is_not_listed_does_not_end_the_search(corpus):
    model = hashgram.train(corpus, 3, lowercase=True)
    labels = [label.upper() for label in LETTERS]
    decoder = build_ctcdecoder(labels, model, lexicon=True)
    logits = 2 * spoken("THE CLASS QZXJ IS THE NAME OF THE OBJECT", labels, noise=0.5)
    text, stream = decoder.decode(logits), decoder.stream()
    assert text.startswith("THE CLASS ") and text.endswith(" THE NAME OF THE OBJECT")
    for so_far in map(stream.feed, np.array_split(logits, 20)):
        assert all(word.lower() in model for word in so_far.split())
    assert stream.finish() == text


def test_a_lexicon_in_another_case_than_its_model(english):
    decoder = build_ctcdecoder(
        PHONES, english, lexicon={w.upper(): s for w, s in PRONOUNCED.items()}
    )
    assert decoder.decode(certain(["T", "UW", "N", "AY", "T"], PHONES)) == "TWO NIGHT"


def test_files_as_other_toolkits_write_them(tmp_path):
    path, labels = tmp_path / "lexicon.txt", [*PHONES, "|"]
    path.write_bytes(b"\xef\xbb\xbf;;; a comment\r\nto\tT UW |\r\n\r\ntea  T IY\r\nto(2) T AY\r\n")
    logits = certain(["T", "AY", "|", "T", "IY"], labels)
    assert build_ctcdecoder(labels, lexicon=path).decode(logits) == "to tea"
    path.write_text("cat\nThe\n")
    assert build_ctcdecoder(LETTERS, lexicon=str(path)).decode(certain("the cat")) == "The cat"
    for line, message in [
        ("tea T EE", "unknown label 'EE'"),
        ("tea", "no labels"),
        ("tea T | IY", "cannot be inside"),
    ]:
        path.write_text(f"to T UW\n\n{line}\n")
        with pytest.raises(hashgram.FormatError, match=rf"lexicon.txt, line 3: .*{message}"):
            build_ctcdecoder(labels, lexicon=path)


@pytest.mark.parametrize(
    ("lexicon", "message"),
    [
        (True, "needs a language model of words"),
        ([], "no words"),
        (["new york"], "have a space"),
        ([1], "must be a str"),
        (["123"], "cannot spell 1 of the lexicon's 1 words"),
        ({"cat": "k a3 t"}, "'cat' has the unknown label 'a3'"),
    ],
)
def test_bad_lexicons(lexicon, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build_ctcdecoder(LETTERS, lexicon=lexicon)


def test_any_settings_give_listed_words(english):
    decoder = build_ctcdecoder(PHONES, english, lexicon=PRONOUNCED)
    for seed in range(60):
        logits = random_frames(seed, 400, len(PHONES)) * [1, 5, 1e30][seed % 3]
        logits[::2, : seed % len(PHONES)] = -math.inf
        options = [1, 3, 50, 7][seed % 4], [0, -10, -math.inf][seed // 3 % 3], -seed % 7 - 6
        words = decoder.decode_words(logits, *options)
        assert [word.word for word in words] == decoder.decode(logits, *options).split()
        assert all(w in PRONOUNCED and start < end and 0 <= c <= 1 for w, start, end, c in words)
        assert all(math.isfinite(beam.lm_score) for beam in decoder.decode_beams(logits, *options))


@pytest.mark.parametrize("lexicon", [None, True, ["the", "clasp", "is"], {"klass": "c l a s s"}])
def test_a_saved_decoder_is_the_same(model, tmp_path, lexicon):
    weights = {"alpha": 0.7, "beta": 2, "unk_score_offset": -5, "hotword_weight": 3}
    decoder = build_ctcdecoder(LETTERS, model, model.vocabulary[:500], **weights, lexicon=lexicon)
    decoder.save_to_dir(folder := tmp_path / "new" / "folder")
    loaded = BeamSearchDecoderCTC.load_from_dir(folder)
    loaded.save_to_dir(folder)
    logits, hot = (
        spoken("the class is", noise=1.5),
        ["klass" if isinstance(lexicon, dict) else "is"],
    )
    expected = decoder.decode_beams(logits, hotwords=hot)
    for twin in (
        loaded,
        BeamSearchDecoderCTC.load_from_dir(folder),
        pickle.loads(pickle.dumps(decoder)),
    ):
        assert twin.decode_beams(logits, hotwords=hot) == expected
    build_ctcdecoder(LETTERS).save_to_dir(folder)
    assert BeamSearchDecoderCTC.load_from_dir(folder).model is None
