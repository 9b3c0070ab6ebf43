"""The public calls take the same options, with the same meanings."""

import pytest

import hashgram
from support import run

COMPOSED, DECOMPOSED = "caf\xe9", "cafe\u0301"


def test_nfc_is_not_taken_for_no_choice(tmp_path):
    exact = hashgram.Tokenizer(normalize=None)
    assert hashgram.Tokenizer(exact).normalize is None
    assert hashgram.Tokenizer(exact, normalize="nfc") == hashgram.Tokenizer()
    hashgram.train([COMPOSED], 2, normalize=None, output=(path := tmp_path / "m.hgm"))
    assert DECOMPOSED not in hashgram.load(path)
    assert hashgram.load(path, tokenizer="words").tokenizer.normalize is None
    assert DECOMPOSED in hashgram.load(path, normalize="nfc")
    scores = [
        run("score", path, *flags, input=f"{COMPOSED}\n{DECOMPOSED}\n").stdout.split()
        for flags in ([], ["--normalize", "nfc"])
    ]
    assert [len(set(each)) for each in scores] == [2, 1]


def test_a_stored_normalizer_is_kept_unless_another_is_named(tmp_path):
    hashgram.train(["a b"], 2, normalize="ccnet", output=(path := tmp_path / "m.hgm"))
    assert hashgram.load(path).tokenizer.normalize == "ccnet"
    with pytest.raises(ValueError, match="already has a tokenizer"):
        hashgram.load(path, normalize="nfc")


def test_an_attached_tokenizer_brings_its_normalizer(arpa_file):
    attached = hashgram.Tokenizer(normalize="ccnet")
    assert hashgram.load(arpa_file, tokenizer=attached).tokenizer == attached


def test_mix_takes_threads(model, model_file, held_out, tmp_path):
    models = [model, hashgram.train(held_out[:20], 2)]
    weights = {hashgram.mix(models, tune_on=held_out, threads=n).weights for n in (1, 3)}
    assert len(weights) == 1
    with pytest.raises(ValueError, match="threads"):
        hashgram.mix(models, threads=0)
    run("mix", model_file, "--threads", 1, "-o", tmp_path / "m.hgm")
    assert hashgram.load(tmp_path / "m.hgm").weights == (1,)


def test_save_kenlm_takes_progress(model, tmp_path):
    model.save_kenlm(tmp_path / "m.bin", progress=True)
    assert hashgram.load(tmp_path / "m.bin").score("the end") == model.score("the end")
