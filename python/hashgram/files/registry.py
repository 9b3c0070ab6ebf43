"""Every file format, with how it is recognised."""

import os
import re
from typing import NamedTuple

from hashgram.files.compression import EXTENSIONS as COMPRESSIONS
from hashgram.files.paths import PathLike


class Format(NamedTuple):
    name: str
    title: str
    holds: str  # "model", "rows", "counts" or "picture"
    extensions: tuple[str, ...]
    signature: bytes = b""  # a pattern that matches the start of a file
    streams: bool = False  # whether it can be compressed, and pass through a pipe


HGM = Format("hgm", ".hgm", "model", (".hgm",), rb"\x89HGM")
KENLM = Format("kenlm", "KenLM", "model", (".bin", ".binary"), rb"mmap lm http://kheafield")
ARPA = Format(
    "arpa",
    "ARPA",
    "model",
    (".arpa", ".lm"),
    rb"(?s)(\xef\xbb\xbf|.{0,4096}?\n)? *\\data\\\s+ngram +1 *=",
    streams=True,
)
TEXT = Format("text", "plain text", "rows", (".txt",), streams=True)
JSONL = Format("jsonl", "JSON Lines", "rows", (".jsonl", ".ndjson", ".json"), streams=True)
CSV = Format("csv", "CSV", "rows", (".csv",), streams=True)
TSV = Format("tsv", "TSV", "rows", (".tsv",), streams=True)
PARQUET = Format("parquet", "Parquet", "rows", (".parquet", ".pq"), rb"PAR1[\x15\x19]")
WET = Format("wet", "WET", "rows", (".wet", ".warc"), rb"WARC/\d\.\d+\r?\n[\w-]+:", streams=True)
COUNTS = Format("counts", "a count file", "counts", (".counts", ".count"), streams=True)
PICTURE = Format("picture", "a picture", "picture", (".png", ".svg", ".pdf"))

FORMATS = {
    each.name: each
    for each in (HGM, KENLM, ARPA, TEXT, JSONL, CSV, TSV, PARQUET, WET, COUNTS, PICTURE)
}
MODEL_FORMATS = tuple(each for each in FORMATS.values() if each.holds == "model")
ROW_FORMATS = {name: each for name, each in FORMATS.items() if each.holds == "rows"}

# Files that hashgram cannot read, by how they start, with what to do about each.
FOREIGN = {
    rb"version https://git-lfs": "a Git LFS pointer, not the file itself; run git lfs pull",
    rb"\s*[iq]ARPA[ \d]*\r?\n|Q?blmtI? +\d": "in one of IRSTLM's own formats; "
    "turn it into ARPA with compile-lm --text=yes",
    rb"(?s)Trie Language Model(?![ -~])|.{4}Darpa Trigram LM": "a Sphinx binary model; "
    "turn it into ARPA with sphinx_lm_convert -i MODEL -o model.arpa -ofmt arpa",
    rb"SRILM_BINARY_NGRAM": "an SRILM binary file; write it as text with ngram -write-lm",
    rb"\xd6\xfd\xb2\x7e": "an OpenFst graph; use the ARPA file that it was made from",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a zip archive or an office document; "
    "unpack it, or save it as CSV or text",
    rb"(?s).{257}ustar[\0 ][0 ]": "a tar archive; unpack it",
    rb"\x04\x22\x4d\x18|7z\xbc\xaf": "compressed with lz4 or 7-Zip; decompress it",
    rb"ARROW1\0|\xff{4}": "an Arrow file; write it as Parquet, or pass its column from Python",
    rb"%PDF-\d|\{\\rtf1": "a PDF or RTF document; extract its text",
}


def format_named_by(path: PathLike) -> Format | None:
    """The format that a name's extension says. Compression and part numbers are passed over."""
    stem, extension = os.path.splitext(os.fspath(path).lower())
    while extension in COMPRESSIONS or extension[1:].isdigit():
        stem, extension = os.path.splitext(stem)
    return next((each for each in FORMATS.values() if extension in each.extensions), None)


def format_shown_by(start: bytes) -> Format | None:
    """The format whose signature a file's first bytes have."""
    signed = (each for each in FORMATS.values() if each.signature)
    return next((each for each in signed if re.match(each.signature, start)), None)


def foreign_content(start: bytes) -> str | None:
    """What a file is and what to do with it, if it is of a kind that hashgram cannot read."""
    return next((text for pattern, text in FOREIGN.items() if re.match(pattern, start)), None)
