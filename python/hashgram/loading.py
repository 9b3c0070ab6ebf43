"""`load`: whatever a file holds, told by its content."""

import os
from typing import Any

from hashgram._core import FormatError
from hashgram.models.stored import Origin, Storable, load_hgm
from hashgram.runtime.files import PathLike
from hashgram.storage import container
from hashgram.text.tokenizers import Tokenizer


def load(path: PathLike) -> Any:
    """Open a model file."""
    with open(path, "rb") as file:
        start = file.read(len(container.MAGIC))
    if start != container.MAGIC:
        raise FormatError(f"{path}: not a model file")
    return load_hgm(path)


def reload(path: str, content_id: str, tokenizer: Tokenizer | None) -> Storable:
    """Unpickle what came from a file."""
    loaded: Storable = load(path)
    if loaded.content_id != content_id:
        raise ValueError(f"{path} has changed since the model was pickled; load it again")
    return loaded
