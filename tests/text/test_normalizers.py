"""CCNet's and datatrove's normalizers, against their steps written plainly."""

import io
import json
import random
import re
import unicodedata

import pytest
import sentencepiece

import hashgram
from hashgram import Tokenizer
from support import kenlm_module, prose, run

# fmt: off
MARKS = dict(zip(
    "\uff0c\u3002\u3001\u201e\u201d\u201c\xab\xbb\uff11\u300d\u300c\u300a\u300b\xb4\u2236\uff1a\uff1f"
    "\uff01\uff08\uff09\uff1b\u2013\u2014\uff0e\uff5e\u2019\u2026\u2501\u3008\u3009\u3010\u3011\uff05\u25ba",
    [*",.,", *'"' * 10, *"'::?!();-", " - ", ". ", *"~'", "...", *"-<>[]%-"],
    strict=True,
))
# fmt: on
EXTRAS = [*MARKS, "\xc9t\xe9", "A\u0301", "1,024.5", "3.", "\u0663\u066b\u0661", "\u039f\u03a3"]
EXTRAS += ["\n", "\n\n", "\t", "\xa0", "\x85", "<s>", "<unk>", "한국", "\u0130", "\u2329", "\u1ffd"]
EXTRAS += [
    "\u0301",
    "\x00",
    "\x1c",
    "\u3000",
    "\U0001d16d",
    "\U0001d165",
    "\uff11",
    "\u2396",
    "7",
    ",",
]


def without_accents(text):
    return "".join(c for c in unicodedata.normalize("NFD", text) if unicodedata.category(c) != "Mn")


def plainly(name, text):
    if name == "ccnet":
        text = re.sub(r"\d", "0", without_accents(text.strip().lower()))
    else:
        numbers = r"\d+([.,\u060c\u066b\u2396\u2397\u2398]\d+)?"
        text = without_accents(re.sub(numbers, "0", text.lower())).strip()
    return re.sub("[\x00-\x1f\x7f-\x9f]", "", "".join(MARKS.get(c, c) for c in text))


def documents():
    generator, words = random.Random(0), " ".join(prose()[1][:50]).title().split()
    parts = [*(f"{word} " for word in words[:200]), *EXTRAS]
    return ["", " \n", *("".join(generator.choices(parts, k=size)) for size in range(1, 200))]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A SentencePiece model and a KenLM file, such as CCNet publishes."""
    folder, lines = tmp_path_factory.mktemp("ccnet"), [*prose()[0][:500], "0,000 0.0 \"0' - 00"]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=(data := io.BytesIO()),
        vocab_size=400,
        minloglevel=2,
    )
    (folder / "en.sp.model").write_bytes(data.getvalue())
    library = sentencepiece.SentencePieceProcessor(model_proto=data.getvalue())
    hashgram.train(library.encode(lines, out_type=str), 3).save_kenlm(folder / "en.arpa.bin")
    return folder / "en.arpa.bin", folder / "en.sp.model", library


def test_worked_examples():
    text = "\u201cCaf\xe9\u201d costs 12.50\u2014OK?\nYes "
    assert Tokenizer(normalize="ccnet").split(text) == ['"cafe"', "costs", "00.00", "-", "ok?yes"]
    assert Tokenizer(normalize="datatrove").split(text) == ['"cafe"', "costs", "0", "-", "ok?yes"]
    with pytest.raises(ValueError, match=r"nfc.*ccnet.*datatrove"):
        Tokenizer(normalize="nfkc")


@pytest.mark.parametrize("name", ["ccnet", "datatrove"])
def test_a_document_has_the_tools_perplexity(name, files, tmp_path):
    probing, pieces, library = files
    plain = hashgram.load(probing, normalize=None)
    expected = [plain.perplexity(library.encode_as_pieces(plainly(name, d))) for d in documents()]
    hashgram.load(probing, tokenizer=pieces, normalize=name).save(tmp_path / "m.hgm")
    scores = hashgram.load(tmp_path / "m.hgm").score_documents(documents())
    assert scores.perplexity.tolist() == pytest.approx(expected, rel=1e-9)

    records = "".join(json.dumps({"text": text}) + "\n" for text in documents())
    output = run("score", probing, "--tokenizer", pieces, "--normalize", name, input=records).stdout
    found = [json.loads(line)["perplexity"] for line in output.split("\n")[:-1]]
    assert found == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", ["ccnet", "datatrove"])
def test_words_that_line_breaks_join_are_split_as_the_library_does(name, files):
    generator, words = random.Random(1), " ".join(prose()[1][:50]).title().split()
    parts = [*words[:100], *["\n", "\r\n", "\n\n", " "] * 25, *EXTRAS, "{", "e", "ee", "7"]
    texts = ["".join(generator.choices(parts, k=size % 60)) for size in range(3000)]
    tokenizer = Tokenizer(files[1], normalize=name)
    for text in texts:
        assert tokenizer.split(text) == files[2].encode_as_pieces(plainly(name, text))


def test_against_datatrove_itself(files):
    kenlm, (probing, pieces, library) = kenlm_module(), files
    peer = pytest.importorskip("datatrove.utils.perplexity").KenlmModel("local", "en")
    peer._model, peer.tokenizer._model = kenlm.Model(str(probing)), library
    model = hashgram.load(probing, tokenizer=pieces, normalize="datatrove")
    for text, found in zip(documents(), model.score_documents(documents()).perplexity, strict=True):
        assert abs(found - peer.get_perplexity(text)) <= 0.05 + 1e-4 * found


@pytest.mark.parametrize("kind", Tokenizer.NAMES)
def test_training_takes_a_document_as_one_sentence(kind, tmp_path):
    texts = [text for text in documents() if text.strip()]
    (path := tmp_path / "d.jsonl").write_text(
        "".join(json.dumps({"text": t}) + "\n" for t in texts)
    )
    split = Tokenizer(kind, normalize=None).split
    expected = hashgram.train([split(plainly("ccnet", t)) for t in texts], 3, normalize=None)
    model = hashgram.train(path, 3, tokenizer=kind, normalize="ccnet")
    assert (model.vocabulary, model.ngram_counts) == (expected.vocabulary, expected.ngram_counts)
    assert model.score(texts[50]) == expected.score(split(plainly("ccnet", texts[50])))


@pytest.mark.parametrize("kind", Tokenizer.NAMES)
def test_a_batch_is_lower_cased_and_composed_as_python_does_it(kind):
    texts, tokenizer = documents(), Tokenizer(kind, lowercase=True)
    compose = str if kind == "whitespace" else lambda text: unicodedata.normalize("NFC", text)
    expected = [Tokenizer(kind, normalize=None).split(compose(text.lower())) for text in texts]
    found = tokenizer.split_batch(hashgram._core.Batch(tuple(texts)), 1).strings()
    assert [[word.decode() for word in text.encode().split()] for text in found] == expected
