"""What models and counts share: a tokenizer, a stored form, an identity, and pickling."""

import abc
import importlib
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple

from hashgram._core import FormatError
from hashgram.files.paths import PathLike
from hashgram.files.registry import HGM
from hashgram.formats import hgm
from hashgram.formats.hgm import MappedFile, Stored
from hashgram.runtime.checks import DeviceError
from hashgram.runtime.lazy import cached_property
from hashgram.text.tokenizers import Tokenizer

# The class for each kind of file. It is imported only when a file needs it.
KINDS = {
    "ngram": "hashgram.models.ngram:Model",
    "counts": "hashgram.training.api:Counts",
    "mixture": "hashgram.models.mixture:Mixture",
    "cache": "hashgram.models.cache:CachedModel",
    "neural": "hashgram.neural:NeuralModel",
}


class Origin(NamedTuple):
    """The file that an object came from."""

    path: str  # absolute
    content_id: str | None  # if the file states one
    reload: Callable[..., "Storable"]  # takes the path, a content id and a tokenizer to attach
    plain: "Storable | None" = None  # the object as the file has it, if a tokenizer was attached


class Storable(abc.ABC):
    KIND: ClassVar[str]

    _tokenizer: Tokenizer
    origin: Origin | None = None

    @abc.abstractmethod
    def to_parts(self) -> Stored:
        """The stored form, without the kind and the tokenizer."""

    @classmethod
    @abc.abstractmethod
    def from_parts(cls, stored: Stored, tokenizer: Tokenizer, device: str | None) -> "Storable": ...

    @abc.abstractmethod
    def mapped_files(self) -> list[MappedFile]:
        """The .hgm files in which its bytes lie."""

    @classmethod
    def labelled(cls, parts: Stored, tokenizer: Tokenizer) -> Stored:
        """Add the kind and the tokenizer."""
        return Stored(
            {**parts.metadata, "kind": cls.KIND, "tokenizer": tokenizer.to_metadata()},
            {**parts.sections, "tokenizer": memoryview(tokenizer.data)},
        )

    def to_stored(self) -> Stored:
        return self.labelled(self.to_parts(), self._tokenizer)

    def describe(self) -> dict[str, Any]:
        """What `hashgram info` shows."""
        return {"kind": self.KIND, "tokenizer": str(self._tokenizer)}

    @property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizer

    @property
    def path(self) -> str | None:
        """The absolute path of the file that this was loaded from or built into."""
        return self.origin.path if self.origin else None

    def source_paths(self) -> list[PathLike]:
        """The files that it was read from, which no output may replace."""
        mapped = [file.name for file in self.mapped_files()]
        return [*([self.path] if self.path else []), *mapped, *self._tokenizer.files]

    @cached_property
    def content_id(self) -> str:
        """A hash of the content, as `hashgram info` shows it for a saved file."""
        return (self.origin and self.origin.content_id) or self.to_stored().content_id()

    def save(self, path: PathLike, *, compact: bool = False) -> None:
        """Write a .hgm file. The old file at `path` stays whole until the new one is complete."""
        from hashgram.files.outputs import plan_output

        if compact:
            raise ValueError(f"{path}: only a single n-gram model can be compact")
        plan_output(path, [HGM], what=f"this {type(self).__name__} object")
        hgm.write(path, self.to_stored())

    def __reduce__(self) -> tuple[Any, ...]:
        if (origin := self.origin) is None:
            return restore, (self.to_stored(),)
        if origin.plain is None:
            return origin.reload, (origin.path, self.content_id, None)
        return origin.reload, (origin.path, origin.plain.content_id, self._tokenizer)

    def __copy__(self) -> "Storable":
        return self

    def __deepcopy__(self, memo: object) -> "Storable":
        return self


def restore(stored: Stored, device: str | None = None) -> Any:
    """The object that a stored form holds. A neural model is put on `device`."""
    try:
        data = bytes(stored.sections["tokenizer"])
        tokenizer = Tokenizer.from_metadata(stored.metadata["tokenizer"], data)
        module, _, name = KINDS[stored.metadata["kind"]].partition(":")
        kind: type[Storable] = getattr(importlib.import_module(module), name)
        return kind.from_parts(stored, tokenizer, device)
    except (FormatError, DeviceError):
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise FormatError(f"it is damaged, or needs a newer hashgram ({error!r})") from error


def nested(models: Iterable[Storable]) -> Stored:
    """The stored form of the models within another."""
    parts = [model.to_stored() for model in models]
    sections = {
        f"{index}/{name}": content
        for index, part in enumerate(parts)
        for name, content in part.sections.items()
    }
    return Stored({"models": [part.metadata for part in parts]}, sections)


def restore_nested(stored: Stored, device: str | None) -> list[Any]:
    models = []
    for index, metadata in enumerate(stored.metadata["models"]):
        names = [name for name in stored.sections if name.startswith(f"{index}/")]
        sections = {name.partition("/")[2]: stored.sections[name] for name in names}
        models.append(restore(Stored(metadata, sections, stored.file), device))
    return models
