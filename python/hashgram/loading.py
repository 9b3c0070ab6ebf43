"""`load` and `verify`: whatever a file holds, told by its content."""

import functools
import os
import warnings
from typing import Any

from hashgram._core import FormatError
from hashgram.formats import hgm as container
from hashgram.formats import kenlm as kenlm_binary
from hashgram.formats.arpa import read_arpa
from hashgram.models.ngram import Model
from hashgram.models.stored import Origin, Storable, load_hgm
from hashgram.runtime.files import PathLike
from hashgram.runtime.threads import thread_count
from hashgram.text.tokenizers import Tokenizer


class RepairWarning(UserWarning):
    """An ARPA file was irregular, and has been read as it must have been meant."""


def format_of(path: PathLike) -> str:
    """One of "hgm", "kenlm" and "arpa". Anything that is not the first two is tried as the last."""
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        return "arpa"  # a pipe can only be read once
    with open(path, "rb") as file:
        start = file.read(len(kenlm_binary.MAGIC))
    if not start:
        raise FormatError(f"{path}: the file is empty")
    if container.MAGIC.startswith(start[: len(container.MAGIC)]):
        return "hgm"
    return "kenlm" if start == kenlm_binary.MAGIC else "arpa"


def _import(path: PathLike, format: str, threads: int | None, progress: bool) -> Model:
    if format == "kenlm":
        with container.blaming(path):
            return Model._from_kenlm(container.map_file(path), Tokenizer())
    try:
        image, repairs = read_arpa(path, thread_count(threads), progress)
    except FormatError as error:
        if os.path.isfile(path):
            raise
        raise FormatError(f"{error}; only ARPA can be read from a pipe") from None
    if repairs:
        warnings.warn(f"{path}: {'; '.join(repairs)}", RepairWarning, stacklevel=3)
    return Model(image, None, Tokenizer())


def load(
    path: PathLike,
    *,
    tokenizer: Any = None,
    lowercase: bool = False,
    threads: int | None = None,
    progress: bool = False,
) -> Any:
    """Open a `Model`, a `Mixture` or `Counts`: from a .hgm, ARPA or KenLM file.

    .hgm files and KenLM's binary files are mapped, not read, so they open at once, and processes
    share their memory. `tokenizer` and `lowercase` attach a tokenizer to a model that has none.
    """
    if (format := format_of(os.fspath(path))) == "hgm":
        loaded = load_hgm(path)
    else:
        loaded = _import(path, format, threads, progress)
        if os.path.isfile(path):
            loaded._origin = Origin(os.path.abspath(path), None)
    if tokenizer is None and not lowercase:
        return loaded
    wanted = Tokenizer(tokenizer or loaded.tokenizer, lowercase=lowercase)
    if wanted == loaded.tokenizer:
        return loaded
    if not isinstance(loaded, Model) or not loaded.tokenizer.is_default:
        raise ValueError(
            f"{path} already has a tokenizer ({loaded.tokenizer}), which is not {wanted}"
        )
    return loaded.with_tokenizer(wanted)


def verify(path: PathLike) -> str:
    """Check every byte of a .hgm file, and return its content id. Raises `FormatError`."""
    if format_of(path) != "hgm":
        raise FormatError(f"{path}: not a .hgm file, and no other format has checksums")
    with container.blaming(path):
        content_id = container.parse(content := container.map_file(path))[1]
        container.check_content(content)
    load_hgm(path)
    return content_id


@functools.lru_cache(maxsize=1)
def _import_again(path: str, version: object) -> Any:
    """A worker unpickles a model for each task, and must not parse and hash its file each time."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RepairWarning)
        return load(path)


def reload(path: str, content_id: str, tokenizer: Tokenizer | None) -> Storable:
    """Unpickle what came from a file."""
    status = os.stat(path)
    version = status.st_ino, status.st_size, status.st_ctime_ns
    loaded: Storable = load(path) if container.is_hgm(path) else _import_again(path, version)
    if loaded.content_id != content_id:
        raise ValueError(f"{path} has changed since the model was pickled; load it again")
    return loaded.with_tokenizer(tokenizer) if tokenizer and isinstance(loaded, Model) else loaded
