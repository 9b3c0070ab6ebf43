"""Files as people save them, and batches in every container."""

import bz2
import gzip
import json
import lzma
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hashgram
from hashgram.text.lines import decode_lines
from support import KOREAN, write_lines

LINES = ["café au lait", *KOREAN, "au lait"]
TEXT = "".join(f"{line}\n" for line in LINES)
VARIANTS = {
    "crlf.txt": TEXT.replace("\n", "\r\n").encode(),
    "bom.txt": TEXT.encode("utf-8-sig"),
    "blank.txt": f"\n \n{TEXT}\n\t\n".encode(),
    "unended.txt": TEXT.rstrip().encode(),
    "nfd.txt": unicodedata.normalize("NFD", TEXT).encode(),
    "spaces.txt": TEXT.replace(" ", " \t ").encode(),
    "text.gz": gzip.compress(TEXT.encode()),
    "text.bz2": bz2.compress(TEXT.encode()),
    "text.xz": lzma.compress(TEXT.encode()),
    "misnamed.txt": gzip.compress(TEXT.encode()),
    "records.jsonl": f'\ufeff{json.dumps({"text": TEXT})}\r\n\r\n{{"text": null}}'.encode(),
}


@pytest.mark.parametrize("tokenizer", ["whitespace", "words"])
@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_saved_gives_the_clean_result(name, tokenizer, tmp_path):
    (path := tmp_path / name).write_bytes(VARIANTS[name])
    clean = hashgram.train(LINES, 3, tokenizer=tokenizer)
    model = hashgram.train(path, 3, tokenizer=tokenizer)
    assert model.evaluate(LINES) == clean.evaluate(LINES)
    # A model keeps the spelling that its corpus has.
    assert (model.content_id == clean.content_id) == (
        (name, tokenizer) != ("nfd.txt", "whitespace")
    )
    assert clean.evaluate(path) == clean.evaluate(LINES)


@pytest.mark.parametrize("encoding", ["utf-16", "cp949", "utf-8-sig"])
def test_other_encodings(encoding, tmp_path):
    (path := tmp_path / "text").write_text("\n".join(KOREAN), encoding=encoding)
    assert hashgram.train(path, encoding=encoding).content_id == hashgram.train(KOREAN).content_id


def test_a_corpus_in_any_form_gives_the_same_model(tmp_path):
    first, rest = write_lines(tmp_path / "a", LINES[:2]), write_lines(tmp_path / "b", LINES[2:])
    pq.write_table(pa.table({"body": [TEXT, None]}), tmp_path / "c.parquet")
    expected = hashgram.train(LINES).content_id
    forms = [
        [first, rest],
        iter([first, *LINES[2:]]),
        (line.split() for line in LINES),
        np.array(LINES),
        pa.array([*LINES, None]),
        pd.Series(LINES),
    ]
    assert {hashgram.train(form).content_id for form in forms} == {expected}
    assert hashgram.train(tmp_path / "c.parquet", field="body").content_id == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "bad.txt is empty"),
        (b"\n \n", "bad.txt is empty"),
        (b"fine\n" * 300_000 + b"caf\xe9\n", r"bad.txt, line 300001: byte 0xe9 is not valid UTF-8"),
        ("a b".encode("utf-16"), "line 1: the text is UTF-16"),
        ("a b".encode("utf-16-le"), "full of NUL bytes"),
        (b"a b\rc d\r", "carriage return"),
        (b"a b\rc d\r\n", "carriage return"),
        (b"a b\rc d\n\n", "carriage return"),
        (b"a b\r" * 500_000, "carriage return"),
        (gzip.compress(TEXT.encode())[:-12], "bad.txt: cannot decompress"),
        (b"ok\n" + b"x" * (17 << 20), "line 2: a word is longer than the limit"),
    ],
    ids=range(11),
)
def test_bad_corpora_name_the_file_line_and_cause(content, message, tmp_path):
    (path := tmp_path / "bad.txt").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        hashgram.train(path)


def test_a_line_past_the_limit_is_refused_before_it_ends():
    endless = iter(lambda: b"a " * 100_000, None)
    with pytest.raises(
        hashgram.FormatError, match="x, line 1: it is longer than the limit of 2 MiB"
    ):
        list(decode_lines(endless, "x", limit=2 << 20))


def test_missing_files_and_impossible_orders(tmp_path):
    with pytest.raises(FileNotFoundError):
        hashgram.train(tmp_path / "absent")
    for order in (0, -1, 33):
        with pytest.raises(ValueError, match="order must be from 1 to 32"):
            hashgram.train(LINES, order)
    with pytest.raises(TypeError, match="whole number"):
        hashgram.train(LINES, 2.5)


def test_markers_and_blank_lines_in_a_corpus():
    assert (
        hashgram.train(["<s> a <s> b </s>"]).content_id
        == hashgram.train([["a", "<unk>", "b"]]).content_id
    )
    assert hashgram.count(["a", ""], 2)["<s> </s>"] == 0
    assert hashgram.count(["a", ""], 2, keep_empty=True)["<s> </s>"] == 1


ROWS = ["the module", None, "", "a much longer sentence than twelve bytes, café"]
COLUMNS = {
    "generator": lambda: iter(ROWS),
    "numpy": lambda: np.array(ROWS, dtype=object),
    "pandas": lambda: pd.Series(ROWS),
    "pandas object": lambda: pd.Series(ROWS, dtype=object),
    "pandas python": lambda: pd.Series(ROWS, dtype="string[python]"),
    "pandas category": lambda: pd.Series(ROWS, dtype="category"),
    "polars": lambda: pl.Series(ROWS),
    "polars category": lambda: pl.Series(ROWS, dtype=pl.Categorical),
    "arrow": lambda: pa.array(ROWS),
    "arrow large": lambda: pa.array(ROWS, pa.large_string()),
    "arrow view": lambda: pa.array(["x", *ROWS], pa.string_view())[1:],
    "arrow slice": lambda: pa.array(["x"] * 7 + ROWS + ["y"])[7:-1],
    "arrow chunks": lambda: pa.chunked_array([ROWS[:1], [], ROWS[1:]], pa.string()),
    "arrow dictionary": lambda: pa.array(ROWS).dictionary_encode(),
    "arrow lists": lambda: pa.array(
        [["x"], *(None if row is None else row.split() for row in ROWS)]
    )[1:],
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_columns_score_as_lists_do_and_nulls_keep_their_row(model, kind):
    expected = [np.nan if row is None else model.score(row) for row in ROWS]
    np.testing.assert_array_equal(model.score_batch(COLUMNS[kind]()), expected)
    assert np.diff(model.token_scores(COLUMNS[kind]()).offsets).tolist() == [3, 0, 1, 9]


def test_columns_that_are_not_text(model):
    for wrong in (
        pa.array([1.5]),
        pa.table({"text": ["a"]}),
        pd.DataFrame({"text": ["a"]}),
        np.arange(3),
    ):
        with pytest.raises(TypeError):
            model.score_batch(wrong)


def test_every_character_that_nfc_changes_is_looked_up_again(instruction_set):
    characters = [chr(code) for code in range(0x80, 0x30000) if not 0xD800 <= code < 0xE000]
    typed = [
        word
        for c in characters
        if unicodedata.decomposition(c) or "\uac00" <= c <= "\ud7a3"
        for word in (c, unicodedata.normalize("NFD", c))
    ]
    typed += [f"{c}\u0334" for c in characters if unicodedata.combining(c)]
    typed += [
        f"{a}{b}" for a, b in ["\u302a\u3099", "\u302c\u302a", "\u20d0\u20d2", "\u0483\u0591"]
    ]
    composed = [unicodedata.normalize("NFC", word) for word in typed]
    model = hashgram.train([composed], 1)
    assert [model.vocabulary[id] for id in model.encode([typed])[0]] == composed


def test_text_that_starts_as_bzip2_does_is_still_text(tmp_path):
    (path := tmp_path / "corpus.txt").write_text("BZh9 is a name\n")
    assert "BZh9" in hashgram.train(path)
