"""Common Crawl's WET files are read as records."""

import gzip
import json

import pytest

import hashgram
from hashgram.records.formats import output_name
from hashgram.records.reading import read_rows
from hashgram.records.source import CorpusFormat

PAGES = [
    {"text": "Rain falls\nThe river rises\n", "url": "https://example.org/a", "language": "eng"},
    {"text": "La pluie sur la forêt\n", "url": "https://example.org/b", "language": "fra,eng"},
    {"text": "On archives\r\n\r\nWARC/1.0\r\n", "url": "https://example.org/c", "language": None},
]
DATE = "2026-01-01T00:00:00Z"


def warc_record(kind, content, url=None, language=None):
    headers = {
        "WARC-Type": kind,
        "WARC-Target-URI": url,
        "WARC-Date": DATE,
        "WARC-Identified-Content-Language": language,
        "Content-Length": str(len(content)),
    }
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value)
    return f"WARC/1.0\r\n{lines}\r\n".encode() + content + b"\r\n\r\n"


RECORDS = [
    warc_record("warcinfo", b"description: made up\r\n"),
    *(warc_record("conversion", p["text"].encode(), p["url"], p["language"]) for p in PAGES),
]
WET = b"".join(RECORDS)


@pytest.mark.parametrize("name", ["x.warc.wet.gz", "no-extension"])
def test_pages_are_records_and_headers_are_not_text(name, model, tmp_path):
    (path := tmp_path / name).write_bytes(b"".join(map(gzip.compress, RECORDS)))
    texts = [page["text"] for page in PAGES]
    assert hashgram.train(path).content_id == hashgram.train(texts).content_id
    hashgram.score_files(model, path, out := tmp_path / "scored")
    records = list(map(json.loads, out.read_text("utf-8").splitlines()))
    assert [{key: each[key] for key in PAGES[0]} for each in records] == PAGES
    assert [each["log10"] for each in records] == model.score_documents(texts).log10.tolist()
    assert {each["date"] for each in records} == {DATE}


def test_a_file_that_is_cut_inside_a_record_fails(tmp_path):
    start, path = len(WET) - len(RECORDS[-1]), tmp_path / "a.wet"
    for size in range(start + 1, len(WET) - 4):
        path.write_bytes(WET[:size])
        with pytest.raises(hashgram.FormatError, match="record 3: not a whole WET record"):
            list(read_rows(path, CorpusFormat()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(WET * 3000)[:-20], "cannot decompress"),
        (WET.replace(b"Length: 27", b"Length: 20"), "not a whole WET record"),
        (WET.replace(b"\r\n", b"\n"), "not a whole WET record"),
        (warc_record("response", b"HTTP/1.1 200 OK\r\n\r\n<html>"), "use the crawl's WET files"),
        (WET + warc_record("conversion", b"caf\xe9"), "record 4: byte 0xe9"),
    ],
    ids=range(5),
)
def test_refusals_name_the_cause(content, message, tmp_path):
    (path := tmp_path / "a.warc.gz").write_bytes(content)
    with pytest.raises(hashgram.FormatError, match=message):
        hashgram.train(path)


def test_a_page_that_is_not_utf8_is_one_bad_record(tmp_path):
    (path := tmp_path / "a.wet").write_bytes(warc_record("conversion", b"caf\xe9") + WET)
    (rows,) = read_rows(path, CorpusFormat(lenient=True))
    record = json.loads(json.loads(rows.rejects())["record"])
    assert (rows.count, record["text"]) == (4, "caf\\xe9")


def test_outputs_are_named_as_json_lines():
    names = ["a/x.warc.wet.gz", "x.WET", "x.wet.txt", "a.wet/x.csv"]
    assert list(map(output_name, names)) == ["a/x.jsonl.gz", "x.jsonl", "x.wet.txt", "a.wet/x.csv"]
