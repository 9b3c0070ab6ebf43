"""Rows of any format are written in any other."""

import csv
import itertools
import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hashgram
from hashgram.files.registry import ROW_FORMATS
from hashgram.records.formats import row_format
from hashgram.records.reading import open_rows
from hashgram.records.source import CorpusFormat
from support import write_lines

KINDS = ["jsonl", "csv", "parquet"]
FRAME = pd.DataFrame({"id": ["a", "b", "c"], "text": ["x, y", 'a "z"', "é\nw"], "url": list("uvw")})


def save(frame, path):
    if path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{path.suffix[1:]}")(path, index=False)
    return path


def copied(source, kind, keep):
    """The first and last of three rows, with one more column, as pandas reads them again."""
    format, path = row_format(ROW_FORMATS[kind]), source.with_name(f"out.{kind}")
    with format.writing(path, "text") as write:
        for rows in open_rows(source, CorpusFormat(), whole=True)[1]:
            chosen = np.arange(0, rows.count, 2)
            write(format.render(rows, chosen, {"score": chosen + 0.5}, keep))
    frame = pd.read_json(path, lines=True) if kind == "jsonl" else getattr(pd, f"read_{kind}")(path)
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.mark.parametrize(("source", "kind"), list(itertools.product(KINDS, KINDS)))
def test_only_the_kept_fields_are_written(source, kind, tmp_path):
    (folder := tmp_path / "language=en" / "id=unused").mkdir(parents=True)
    path, score = save(FRAME, folder / f"in.{source}"), {"score": [0.5, 2.5]}
    assert copied(path, kind, None) == FRAME[::2].to_dict("list") | score
    kept = copied(path, kind, ["url", "language", "id"])
    expected = {"url": ["u", "w"], "language": ["en", "en"], "id": ["a", "c"]} | score
    assert list(kept.items()) == list(expected.items())
    assert copied(path, kind, ["score"]) == copied(path, kind, []) == score
    with pytest.raises(hashgram.FormatError, match=r"cannot keep.*no field 'ulr'.* has 'id'"):
        copied(path, kind, ["ulr"])


@pytest.mark.parametrize("kind", KINDS)
def test_kept_fields_may_be_nested_or_missing(kind, tmp_path):
    lines = ['{"text": "a", "meta": {"url": "u"}}', '{"text": "b"}', '{"text": "c", "meta": 1}']
    kept = copied(write_lines(tmp_path / "in.jsonl", lines), kind, ["meta.url"])
    assert kept == {"meta.url": ["u", None], "score": [0.5, 2.5]}


VALUES = st.sampled_from(
    [
        st.text('ab ",;\t\r\n\\é\x01'),
        st.integers(-(2**63), 2**63 - 1),
        st.floats(allow_nan=False, allow_infinity=False),
        st.booleans(),
        st.lists(st.integers(0, 9), min_size=1, max_size=2),
    ]
).flatmap(lambda kind: st.lists(kind | st.none(), min_size=3, max_size=3))


@given(values=VALUES)
def test_values_pass_from_one_format_into_another(values, folder):
    lines = [json.dumps({"text": "a", "value": value}) for value in values]
    write_lines(folder / "v.jsonl", lines)
    for source, target in [
        ("v.jsonl", "v.parquet"),
        ("v.parquet", "w.jsonl"),
        ("v.parquet", "v.csv"),
    ]:
        format = row_format(ROW_FORMATS[target.partition(".")[2]])
        (rows,) = open_rows(folder / source, CorpusFormat(), whole=True)[1]
        with format.writing(folder / target, "text") as write:
            write(format.render(rows, np.arange(3), {}, None))
    assert pq.read_table(folder / "v.parquet")["value"].to_pylist() == values
    assert [
        json.loads(line)["value"] for line in (folder / "w.jsonl").read_bytes().splitlines()
    ] == values
    with open(folder / "v.csv", newline="", encoding="utf-8") as file:
        cells = [record["value"] for record in csv.DictReader(file)]
    for cell, value in zip(cells, values, strict=True):
        read = json.loads if isinstance(value, int | float | list) else str
        assert read(cell.lower()) == ("" if value is None else value)


def test_each_line_is_one_record_even_if_their_number_is_right(tmp_path):
    lines = ['{"text": "a"}', '{"text": "b"}{"text": "c"}', '{"text":', '"d"}']
    with pytest.raises(hashgram.FormatError, match="line 2: not a JSON record"):
        hashgram.train(write_lines(tmp_path / "a.jsonl", lines))
