"""The conventions of labels: their case, their pieces, and the files that list them."""

import json

import numpy as np
import pytest

import hashgram
from hashgram.ctc import BeamSearchDecoderCTC, build_ctcdecoder, character_errors, word_errors
from hashgram.ctc.files import read_labels
from reference import ctc as reference
from speech import LETTERS, certain


@pytest.mark.parametrize(
    ("names", "text"),
    [
        (["th@@", "ing", "ing", "th@@", "e"], "thing ing the"),
        (["th", "ing</w>", "th", "e</w>"], "thing the"),
        (["the", "Ġcats", "Ġcaf", "Ã©", "<|endoftext|>", "Ċ", "Ġ", "Ã", "©"], "the cats café é"),
        (["▁caf", "<0xC3>", "<0xA9>", "<0x20>", "<0x41>"], "café A"),
    ],
)
def test_pieces_give_their_text_and_its_words(names, text):
    labels = ["", *dict.fromkeys(names)]
    model, logits = hashgram.train([text, text.split()[0]], 2), certain(names, labels)
    assert build_ctcdecoder(labels).decode(logits) == text
    expected = reference.language_score(model, text, 0.5, 1.5) + 2 * len(set(text.split()))
    for lexicon in (None, True):
        decoder = build_ctcdecoder(labels, model, lexicon=lexicon)
        (beam,) = decoder.decode_beams(logits, hotwords=text.split(), hotword_weight=2)
        assert (beam.text, beam.lm_score) == (text, pytest.approx(expected, abs=1e-4))


def test_a_byte_that_is_no_character_is_replaced():
    labels = ["", "▁a", "<0xC3>"]
    assert build_ctcdecoder(labels).decode(certain(labels[1:], labels)) == "a\ufffd"


def test_a_model_of_pieces_that_mark_their_ends():
    labels, names = ["", "th@@", "ing", "e"], ["th@@", "e", "th@@", "ing"]
    model = hashgram.train([names, ["e"]], 2)
    (beam,) = build_ctcdecoder(labels, model).decode_beams(certain(names, labels))
    expected = reference.language_score(model, "the thing", 0.5, 1.5, tokens=names)
    assert beam.lm_score == pytest.approx(expected, abs=1e-4)


def test_a_model_of_phones_scores_each_phone():
    labels, heard = ["", "K", "AE", "AH", "T", "DH"], ["DH", "AH", "K", "AE", "T"]
    model = hashgram.train(["DH AH K AE T", "K AE T", "AE T"] * 5, 3, "witten-bell")
    logits = 0.4 * certain(heard, labels) + 0.6 * certain(["DH", "AH", "K", "AH", "T"], labels)
    best = build_ctcdecoder(labels, model).decode_beams(logits)[0]
    expected = reference.language_score(model, "DHAHKAET", 0.5, 1.5, tokens=heard)
    assert (best.text, best.lm_score - best.logit_score) == ("DHAHKAET", pytest.approx(expected))
    apart = build_ctcdecoder(labels, model, lexicon={phone: phone for phone in labels[1:]})
    assert apart.decode(logits) == " ".join(heard)


@pytest.mark.parametrize("tokenizer", ["whitespace", "characters"])
@pytest.mark.parametrize(
    ("trained", "heard"),
    [
        ("bir kız", "BİR KIZ"),
        ("bu kız", "BU KIZ"),
        ("İki kız", "İKİ KIZ"),
        ("BİR KIZ", "BİR KIZ"),
        ("it is", "IT IS"),
        ("die straße", "DIE STRAßE"),
        ("die straße", "DIE STRAẞE"),
    ],
)
def test_the_models_words_decide_a_labels_lower_case(trained, heard, tokenizer):
    model = hashgram.train([trained] * 3 + ["kaz"], 3, tokenizer=tokenizer, lowercase=True)
    labels = ["", *sorted(set(heard + "AKZ"))]
    decoder, logits = build_ctcdecoder(labels, model), certain(heard, labels)
    (beam,) = decoder.decode_beams(logits, hotwords=[trained], hotword_weight=1)
    assert beam.lm_score > 0  # no word or letter is unknown
    assert beam.lm_score == pytest.approx(decoder.decode_beams(logits)[0].lm_score + 1)
    assert decoder.word_errors([trained], [heard]) == word_errors([trained], [heard]) == (0, 2)
    if tokenizer == "whitespace":
        assert build_ctcdecoder(labels, model, lexicon=True).decode(logits) == heard


def test_a_turkish_model_of_many_characters():
    others = "".join(map(chr, range(0x4E00, 0x4E80)))
    model = hashgram.train(["ığdır", others], 2, tokenizer="characters", lowercase=True)
    labels = ["", *" IĞDR"]
    (beam,) = build_ctcdecoder(labels, model).decode_beams(certain("IĞDIR", labels))
    assert beam.lm_score == pytest.approx(reference.language_score(model, "ığdır", 0.5, 1.5))


def test_labels_without_a_sharp_s_spell_its_words():
    model, labels = hashgram.train(["die straße"], 2, lowercase=True), ["", *" DIESTRA"]
    (beam,) = build_ctcdecoder(labels, model).decode_beams(certain("DIE STRASSE", labels))
    assert beam.lm_score == pytest.approx(reference.language_score(model, "die straße", 0.5, 1.5))


def test_error_counts():
    assert word_errors(["The cat"], ["the cat"]) == word_errors(["bir kiz"], ["BİR KIZ"]) == (1, 2)
    assert character_errors(["a  cat", "北京大学"], ["acot", "北京 大雪"]) == (3, 9)


def test_other_toolkits_files(tmp_path):
    path = tmp_path / "alphabet.txt"
    path.write_text("# Each line is a label.\n#\n \na\n\\#\n# The last line ends.\n")
    assert read_labels(path) == [" ", "a", "#"]
    path.write_text("a 2\n#0 3\n<blk> 0\n| 1\n")
    assert read_labels(path) == ["<blk>", "|", "a", "#0"]
    path.write_text("| 94802\nE 51860\nT 38431\n")
    fairseq = build_ctcdecoder(read_labels(path))
    assert fairseq.decode(np.eye(7)[[6, 5, 0, 5, 4, 6, 1]]) == "TEE T"

    labels = ["⁇", " ", "a", "", "⁇", ""]
    (tmp_path / "alphabet.json").write_text(json.dumps({"labels": labels, "is_bpe": False}))
    decoder = BeamSearchDecoderCTC.load_from_dir(tmp_path)
    assert decoder.decode(np.eye(6)[[2, 3, 2, 5, 2, 1, 4]]) == "aaa ⁇"


def test_unigrams_that_could_have_no_effect_are_refused():
    letters = hashgram.train(["the cat"], 2, tokenizer="characters")
    for model in (None, letters):
        with pytest.raises(ValueError, match=r"unigrams need .* lexicon"):
            build_ctcdecoder(LETTERS, model, ["the", "cat"])
    assert build_ctcdecoder(LETTERS, letters, letters.vocabulary).unit == "character"
