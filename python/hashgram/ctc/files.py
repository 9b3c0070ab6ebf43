"""Files of labels, and the folders in which pyctcdecode saves a decoder."""

import json
import os
from pathlib import Path
from typing import Any

from hashgram._core import FormatError
from hashgram.ctc.labels import Alphabet
from hashgram.files.paths import PathLike, display_name
from hashgram.files.reading import peek, read_chunks
from hashgram.text.lines import decode_lines, refuse_wide_text

MODEL_EXTENSIONS = (".hgm", ".arpa", ".bin", ".binary", ".gz")
SAVED_WEIGHTS = {
    "alpha": "alpha",
    "beta": "beta",
    "unk_score_offset": "unk_score_offset",
    "score_boundary": "lm_score_boundary",
}


def read_lines(path: PathLike) -> list[str]:
    """The lines of a UTF-8 file, without their ends or a byte-order mark."""
    start, chunks = peek(read_chunks(path))
    refuse_wide_text(start, display_name(path))
    blocks = decode_lines(chunks, display_name(path))
    return [line.rstrip("\r\n") for block in blocks for line in block.batch.strings()]


def parse_json(path: PathLike, lines: list[str], first_line: int = 1) -> Any:
    try:
        return json.loads("\n".join(lines))
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise FormatError(f"{display_name(path)}, line {line}: not JSON ({error.msg})") from None
    except (ValueError, RecursionError) as error:
        raise FormatError(f"{display_name(path)}: cannot read the JSON ({error})") from None


def read_labels(path: PathLike) -> list[str]:
    """Read a JSON list, a vocab.json, an alphabet.json, or a file with a label on each line."""
    lines = read_lines(path)
    labels: Any = lines
    start = "".join("".join(lines[:2]).split())
    if os.fspath(path).endswith(".json") or start.startswith(('["', '{"')):
        labels = parse_json(path, lines)
        if isinstance(labels, dict) and isinstance(labels.get("labels"), list):
            labels = labels["labels"]
    else:
        # SentencePiece's .vocab files put a score after a tab, and Kaldi's lists put the column.
        rows = [line.rpartition(" ") for line in lines]
        if all(name and column == str(i) for i, (name, _, column) in enumerate(rows)):
            labels = [name for name, _, _ in rows]
        elif all("\t" in line[1:] for line in lines):
            labels = [line.rpartition("\t")[0] for line in lines]
    try:
        return Alphabet(labels).names
    except (TypeError, ValueError) as error:
        raise FormatError(f"{display_name(path)}: {error}") from None


def read_folder(folder: PathLike) -> dict[str, Any]:
    """The arguments of `build_ctcdecoder` for a folder that pyctcdecode or transformers saved."""
    arguments: dict[str, Any] = {"labels": read_labels(Path(folder, "alphabet.json"))}
    if not (inner := Path(folder, "language_model")).is_dir():
        return arguments
    models = [p for p in inner.iterdir() if p.suffix in MODEL_EXTENSIONS and p.name[0] != "."]
    if len(models) != 1:
        raise ValueError(f"{inner} must hold one language model, but holds {len(models)}")
    attributes = inner / "attrs.json"
    saved = parse_json(attributes, read_lines(attributes))
    if not isinstance(saved, dict) or not saved.keys() >= SAVED_WEIGHTS.keys():
        raise FormatError(f"{attributes}: expected an object with {', '.join(SAVED_WEIGHTS)}")
    words = inner / "unigrams.txt"
    unigrams = list(filter(None, read_lines(words))) if words.exists() else []
    weights = {name: saved[key] for key, name in SAVED_WEIGHTS.items()}
    return {**arguments, **weights, "kenlm_model_path": models[0], "unigrams": unigrams or None}
