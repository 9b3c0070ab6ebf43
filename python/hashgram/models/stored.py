"""What models and counts share: a tokenizer, a file form, an identity, and pickling."""

import abc
import dataclasses
import functools
import importlib
import os
from typing import Any, ClassVar

import xxhash

from hashgram._core import FormatError
from hashgram.formats import hgm as container
from hashgram.formats.hgm import Stored
from hashgram.formats.outputs import check_hgm_name
from hashgram.runtime.files import PathLike
from hashgram.text.tokenizers import Tokenizer

# Imported when a file needs them: PyTorch is optional, and slow to import.
KINDS = {
    "ngram": "hashgram.models.ngram:Model",
    "counts": "hashgram.models.counts:Counts",
    "mixture": "hashgram.models.mixture:Mixture",
    "neural": "hashgram.neural:NeuralModel",
}


@dataclasses.dataclass(frozen=True)
class Origin:
    """The file that an object came from."""

    path: str  # absolute
    content_id: str | None  # if the file states one
    content: memoryview | None = None  # the mapped file, likewise
    plain: "Storable | None" = None  # as the file has it, if a tokenizer has since been attached


class Storable(abc.ABC):
    _KIND: ClassVar[str]

    _tokenizer: Tokenizer
    _origin: Origin | None = None
    _file_is_checked = False

    @abc.abstractmethod
    def _parts(self) -> Stored:
        """The file form, without kind and tokenizer."""

    @classmethod
    @abc.abstractmethod
    def _from_parts(cls, stored: Stored, tokenizer: Tokenizer) -> "Storable": ...

    @classmethod
    def _label(cls, parts: Stored, tokenizer: Tokenizer) -> Stored:
        description = {
            "kind": tokenizer.kind,
            "lowercase": tokenizer.lowercase,
            "checksum": xxhash.xxh3_64_hexdigest(tokenizer.data),
        }
        return Stored(
            {**parts.metadata, "kind": cls._KIND, "tokenizer": description},
            {**parts.sections, "tokenizer": memoryview(tokenizer.data)},
        )

    def _check_file(self) -> None:
        """Before anything is made from a loaded file, lest its damage be given a valid checksum."""
        if (origin := self._origin) is not None and origin.plain is not None:
            origin.plain._check_file()
        elif origin is not None and origin.content is not None and not self._file_is_checked:
            with container.blaming(origin.path):
                container.check_content(origin.content)
            self._file_is_checked = True

    def _stored(self) -> Stored:
        self._check_file()
        return self._label(self._parts(), self._tokenizer)

    def _describe(self) -> dict[str, Any]:
        """What `hashgram info` shows."""
        return {"kind": self._KIND, "tokenizer": str(self._tokenizer)}

    @property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizer

    @property
    def path(self) -> str | None:
        """The absolute path of the file that this was loaded from or built into."""
        return self._origin.path if self._origin else None

    @property
    def _files(self) -> list[PathLike]:
        """What it was read from, which no output may replace."""
        return [*([self.path] if self.path else []), *self._tokenizer._files]

    @functools.cached_property
    def content_id(self) -> str:
        """A hash of the content, as `hashgram info` shows it for a saved file."""
        return (self._origin and self._origin.content_id) or self._stored().content_id()

    def save(self, path: PathLike, *, compact: bool = False) -> None:
        """Write a .hgm file. The old file at `path` stays whole until the new one is."""
        if compact:
            raise ValueError(f"{path}: only a single n-gram model can be compact")
        check_hgm_name(path, type(self).__name__)
        container.write(path, self._stored())

    def __reduce__(self) -> tuple[Any, ...]:
        if self._origin is None:
            return restore, (self._stored(),)
        from hashgram.loading import reload

        if (plain := self._origin.plain) is None:
            return reload, (self._origin.path, self.content_id, None)
        return reload, (self._origin.path, plain.content_id, self._tokenizer)

    def __copy__(self) -> "Storable":
        return self

    def __deepcopy__(self, memo: object) -> "Storable":
        return self


def restore(stored: Stored) -> Storable:
    try:
        described, data = stored.metadata["tokenizer"], bytes(stored.sections["tokenizer"])
        if xxhash.xxh3_64_hexdigest(data) != described["checksum"]:
            raise FormatError("the stored tokenizer is damaged")
        tokenizer = Tokenizer._restore(described["kind"], described["lowercase"], data)
        module, _, name = KINDS[stored.metadata["kind"]].partition(":")
        kind: type[Storable] = getattr(importlib.import_module(module), name)
        return kind._from_parts(stored, tokenizer)
    except FormatError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise FormatError(f"it is damaged, or needs a newer hashgram ({error!r})") from error


def load_hgm(path: PathLike) -> Storable:
    with container.blaming(path):
        stored, content_id = container.parse(content := container.map_file(path))
        loaded = restore(stored)
    loaded._origin = Origin(os.path.abspath(path), content_id, content)
    return loaded
