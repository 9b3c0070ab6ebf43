"""Tensors as a section of a .hgm file."""

from collections.abc import Mapping

import safetensors.torch
import torch
import xxhash

from hashgram._core import FormatError
from hashgram.formats.hgm import Stored

Tensors = Mapping[str, torch.Tensor]


def with_tensors(stored: Stored, name: str, tensors: Tensors) -> Stored:
    """Add a section in the safetensors format. Any bytes are valid weights, hence the checksum."""
    content = safetensors.torch.save({key: value.cpu() for key, value in tensors.items()})
    return Stored(
        {**stored.metadata, f"{name}_checksum": xxhash.xxh3_64_hexdigest(content)},
        {**stored.sections, name: memoryview(content)},
    )


def read_tensors(stored: Stored, name: str) -> dict[str, torch.Tensor]:
    if xxhash.xxh3_64_hexdigest(stored.sections[name]) != stored.metadata[f"{name}_checksum"]:
        raise FormatError(f"the file is damaged: its section {name!r} fails its checksum")
    try:
        return safetensors.torch.load(bytes(stored.sections[name]))
    except safetensors.SafetensorError as error:
        raise FormatError(f"the section {name!r} is not safetensors ({error})") from None
