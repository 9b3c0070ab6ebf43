"""A decoder's folder. It is laid out as pyctcdecode's, with one more file for what that lacks."""

import json
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hashgram._core import FormatError
from hashgram.ctc.files import parse_json, read_labels, read_lines
from hashgram.ctc.labels import Alphabet
from hashgram.files.drafts import replacing
from hashgram.files.paths import PathLike
from hashgram.models.storable import Storable

ALPHABET, EXTRAS, INNER, MODEL = "alphabet.json", "hashgram.json", "language_model", "model.hgm"
MODEL_EXTENSIONS = (".hgm", ".arpa", ".bin", ".binary", ".gz")
EXTRA_KEYS = ("has_model", "unit", "lexicon", "hotword_weight")
SAVED_WEIGHTS = {
    "alpha": "alpha",
    "beta": "beta",
    "unk_score_offset": "unk_score_offset",
    "score_boundary": "lm_score_boundary",
}


def _read_object(path: Path, keys: Collection[str]) -> dict[str, Any]:
    saved = parse_json(path, read_lines(path))
    if not isinstance(saved, dict) or not saved.keys() >= set(keys):
        raise FormatError(f"{path}: expected an object with {', '.join(keys)}")
    return {key: saved[key] for key in keys}


def read_folder(folder: PathLike) -> dict[str, Any]:
    """The arguments of `build_ctcdecoder`."""
    arguments: dict[str, Any] = {"labels": read_labels(Path(folder, ALPHABET))}
    inner, extras = Path(folder, INNER), Path(folder, EXTRAS)
    if extras.exists():
        arguments |= _read_object(extras, EXTRA_KEYS)
        models = [inner / MODEL] if arguments.pop("has_model") else None
    elif inner.is_dir():
        models = [p for p in inner.iterdir() if p.suffix in MODEL_EXTENSIONS and p.name[0] != "."]
    else:
        models = None
    if models is None:
        return arguments
    if len(models) != 1:
        raise ValueError(f"{inner} must hold one language model, but holds {len(models)}")
    saved, words = _read_object(inner / "attrs.json", SAVED_WEIGHTS), inner / "unigrams.txt"
    unigrams = list(filter(None, read_lines(words))) if words.exists() else []
    weights = {name: saved[key] for key, name in SAVED_WEIGHTS.items()}
    return {**arguments, **weights, "kenlm_model_path": models[0], "unigrams": unigrams or None}


def write_folder(folder: PathLike, arguments: dict[str, Any]) -> None:
    """Save what `read_folder` gives. No file is replaced until all have been written."""
    model, inner = arguments["kenlm_model_path"], Path(folder, INNER)
    labels, extras = arguments["labels"], {**arguments, "has_model": model is not None}
    texts = {
        Path(folder, ALPHABET): json.dumps(
            {"labels": labels, "is_bpe": Alphabet(labels).has_pieces}
        ),
        Path(folder, EXTRAS): json.dumps({key: extras[key] for key in EXTRA_KEYS}),
    }
    if model is not None:
        weights = {key: arguments[name] for key, name in SAVED_WEIGHTS.items()}
        texts[inner / "attrs.json"] = json.dumps(weights)
        texts[inner / "unigrams.txt"] = "\n".join(arguments["unigrams"] or ())
    Path(folder if model is None else inner).mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:
        for path, text in texts.items():
            Path(drafts.enter_context(replacing(path))).write_bytes(f"{text}\n".encode())
        if model is not None:
            Storable.save(model, inner / MODEL)  # in the layout that it has
