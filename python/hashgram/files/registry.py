"""Every file format, with the names that its files have."""

import os
from typing import NamedTuple

from hashgram.files.compression import EXTENSIONS as COMPRESSIONS
from hashgram.files.paths import PathLike
from hashgram.files.urls import split_query

DEFAULT_FIELD = "text"  # of a record, which holds its document


class Format(NamedTuple):
    name: str
    title: str
    holds: str  # "model", "rows", "counts" or "picture"
    extensions: tuple[str, ...]
    streams: bool = False  # whether it can be compressed, and pass through a pipe


HGM = Format("hgm", ".hgm", "model", (".hgm",))
KENLM = Format("kenlm", "KenLM", "model", (".bin", ".binary"))
ARPA = Format("arpa", "ARPA", "model", (".arpa", ".lm"), streams=True)
TEXT = Format("text", "plain text", "rows", (".txt",), streams=True)
JSONL = Format("jsonl", "JSON Lines", "rows", (".jsonl", ".ndjson", ".json"), streams=True)
CSV = Format("csv", "CSV", "rows", (".csv",), streams=True)
TSV = Format("tsv", "TSV", "rows", (".tsv",), streams=True)
PARQUET = Format("parquet", "Parquet", "rows", (".parquet", ".pq"))
WET = Format("wet", "WET", "rows", (".wet", ".warc"), streams=True)
TOKENS = Format("tokens", "token ids", "rows", (".npy",))
COUNTS = Format("counts", "a count file", "counts", (".counts", ".count"), streams=True)
PICTURE = Format("picture", "a picture", "picture", (".png", ".svg", ".pdf"))

FORMATS = {
    each.name: each
    for each in (HGM, KENLM, ARPA, TEXT, JSONL, CSV, TSV, PARQUET, WET, TOKENS, COUNTS, PICTURE)
}
MODEL_FORMATS = tuple(each for each in FORMATS.values() if each.holds == "model")
ROW_FORMATS = {name: each for name, each in FORMATS.items() if each.holds == "rows"}


def format_named_by(path: PathLike) -> Format | None:
    """The format that a name's extension says. Compression and part numbers are passed over."""
    stem, extension = os.path.splitext(split_query(path)[0].lower())
    while extension in COMPRESSIONS or extension[1:].isdigit():
        stem, extension = os.path.splitext(stem)
    return next((each for each in FORMATS.values() if extension in each.extensions), None)
