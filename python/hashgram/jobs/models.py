"""The models of a job: one for all rows, or one for each value of a field."""

import abc
import errno
import os
import re
import threading
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from hashgram.files.location import FileInfo, joined
from hashgram.files.paths import PathLike, display_name
from hashgram.files.storage import at, local_copy, require_unchanged
from hashgram.files.urls import is_remote
from hashgram.jobs.scores import NO_MODEL
from hashgram.loading import load, require_model
from hashgram.models.base import LanguageModel
from hashgram.models.storable import Storable, mapped_files, source_paths, verify_before
from hashgram.records.columns import MISSING
from hashgram.records.rows import Rows
from hashgram.runtime.lazy import Integers, np

PLACEHOLDER = r"\{([^{}/]+)\}"
ONLY = ""  # the name of the model, where there is just one
ABSENT = "/"  # stands for every name that has no model
STAMPED_BYTES = 1 << 16

Held = TypeVar("Held", bound=Storable)


class Models(abc.ABC, Generic[Held]):
    field: str | None = None  # whose value names a row's model
    names: tuple[str, ...] = (ONLY,)

    @abc.abstractmethod
    def get(self, name: str) -> Held: ...

    @abc.abstractmethod
    def source_paths(self) -> list[PathLike]:
        """The files that no output may replace."""

    def title_of(self, name: str) -> str:
        return "the model"

    def identity(self, name: str) -> str:
        """Changes whenever the scores of a row that asks for this name may."""
        return self.get(name).content_id if name in self.names else ABSENT.join(self.names)

    def stamp(self) -> Any:
        """Tells these models from others, as `identity` does, but without loading them all."""
        return self.identity(ONLY)

    def picks(self, rows: Rows) -> Integers:
        """The index of each row's model. A row that names none is rejected."""
        return np.zeros(rows.count, np.int64)

    @property
    def is_slow(self) -> bool:
        """Whether blocks must be scored on the thread that hears Ctrl-C."""
        model = None if self.field else self.get(ONLY)
        return isinstance(model, LanguageModel) and model._traits.slow

    def verify_before(self, size: int) -> None:
        if not self.field:
            verify_before(self.get(ONLY), size)


class OneModel(Models[Held]):
    def __init__(
        self, model: Held, identity: str | None = None, files: Sequence[PathLike] = ()
    ) -> None:
        """For a model that the job itself makes, give the `identity` and `files` of its sources."""
        self._model, self._identity, self._files = model, identity, files

    def get(self, name: str) -> Held:
        return self._model

    def identity(self, name: str) -> str:
        return self._identity or self._model.content_id

    def source_paths(self) -> list[PathLike]:
        return [*source_paths(self._model), *self._files]


def field_in(path: Any) -> str | None:
    """The field that a path names in braces. A file that has such a name is just a file."""
    if not isinstance(path, str | os.PathLike):
        return None
    fields = set(re.findall(PLACEHOLDER, path := os.fspath(path)))
    if not fields or os.path.exists(path):
        return None
    if len(fields) > 1:
        shown = display_name(path)
        raise ValueError(f"{shown}: only one field can pick the model, but this names several")
    return str(fields.pop())


def _files_by_value(template: str) -> dict[str, FileInfo]:
    """The files that a template can name. Values are only looked up here, never put into a path."""
    import glob

    template = template.replace(os.sep, "/")
    start = re.split(PLACEHOLDER, template)[0].rfind("/") + 1
    parts = re.split(PLACEHOLDER, template[start:])[::2]
    first, *rest = map(re.escape, parts)
    pattern = re.compile(first + "([^/]+)" + r"(?:\1)".join(rest))
    found = at(template[:start]).matching("*".join(map(glob.escape, parts)))
    offset = len(joined(template[:start], ""))
    matches = ((pattern.fullmatch(entry.path, offset), entry) for entry in found)
    if not (files := {match[1]: entry for match, entry in matches if match}):
        cause = "No file has a name of this form"
        raise FileNotFoundError(errno.ENOENT, cause, display_name(template))
    return files


def _pinned(entry: FileInfo) -> FileInfo:
    """With a path that a cluster's workers can use, whatever their current folder is."""
    return entry._replace(path=at(entry.path).absolute())


def _stamp_of(source: Any) -> Any:
    """A file's size and a hash of its start, where a .hgm file has its content id."""
    if not isinstance(source, FileInfo):
        return source if isinstance(source, str) else None
    import xxhash

    with at(source.path).open(seekable=False) as file:
        return source.size, xxhash.xxh3_64_hexdigest(file.read(STAMPED_BYTES))


class ModelFiles(Models[LanguageModel]):
    """Models that each process loads, and downloads if need be, when a row first needs them."""

    def __init__(self, path: PathLike, tokenizer: Any, options: dict[str, Any]) -> None:
        self._title, self.field = display_name(path), field_in(path)
        files = _files_by_value(os.fspath(path)) if self.field else {ONLY: at(path).look()}
        tokenizers: dict[str, Any] = dict.fromkeys(files, tokenizer)
        if (field := field_in(tokenizer)) is not None:
            shown = display_name(tokenizer)
            if field != self.field:
                raise ValueError(f"{shown} names the field {field!r}, but {self._title} does not")
            found = _files_by_value(os.fspath(tokenizer))
            if lacking := sorted(files.keys() - found.keys()):
                model = display_name(files[lacking[0]].path)
                raise ValueError(f"{shown}: there is none for {model}")
            tokenizers = {name: _pinned(found[name]) for name in files}
        elif is_remote(tokenizer) or (
            isinstance(tokenizer, str | os.PathLike) and os.path.isfile(tokenizer)
        ):
            tokenizers = dict.fromkeys(files, _pinned(at(tokenizer).look()))
        self.names = tuple(sorted(files))
        self._sources = {name: (_pinned(files[name]), tokenizers[name]) for name in files}
        self._options = options
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_loaded", "_locks")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._loaded: dict[str, LanguageModel] = {}
        self._locks = {name: threading.Lock() for name in self.names}

    def _load(self, name: str) -> LanguageModel:
        sources = self._sources[name]
        path, tokenizer = (
            local_copy(each.path) if isinstance(each, FileInfo) else each for each in sources
        )
        model = require_model(load(path, tokenizer=tokenizer, **self._options), self.title_of(name))
        for entry in sources:
            if isinstance(entry, FileInfo):
                require_unchanged(entry)
        for file in mapped_files(model) if self.field and self._options["verify"] else ():
            file.verify()
        return model

    def get(self, name: str) -> LanguageModel:
        with self._locks[name]:
            if name not in self._loaded:
                self._loaded[name] = self._load(name)
            return self._loaded[name]

    def source_paths(self) -> list[PathLike]:
        pairs = self._sources.values()
        return [each.path for pair in pairs for each in pair if isinstance(each, FileInfo)]

    def title_of(self, name: str) -> str:
        return display_name(self._sources[name][0].path)

    def stamp(self) -> Any:
        if self.field is None:
            return super().stamp()
        files = {name: list(map(_stamp_of, pair)) for name, pair in self._sources.items()}
        return files, self._options | {"verify": True}

    def picks(self, rows: Rows) -> Integers:
        if self.field is None:
            return super().picks(rows)
        values, indices = rows.values(self.field), {name: n for n, name in enumerate(self.names)}
        names = (str(value) if type(value) in (str, int) else ABSENT for value in values)
        picks = np.array([indices.get(name, NO_MODEL) for name in names], np.int64)
        for row in np.flatnonzero(picks == NO_MODEL).tolist():
            if values[row] is MISSING:
                rows.reject(row, f"no field {self.field!r}, which picks the model")
            else:
                shown = "null" if values[row] is None else f"{values[row]!r:.80}"
                cause = f"field {self.field!r} is {shown}, which names no model {self._title}"
                rows.reject(row, cause)
        return picks


def models_of(
    model: Any, tokenizing: dict[str, Any], encoding: str | None, verify: bool
) -> Models[LanguageModel]:
    """A loaded model, or those at a path. The other arguments are for `load`."""
    if isinstance(model, str | os.PathLike):
        options = {**tokenizing, "encoding": encoding, "verify": verify}
        return ModelFiles(model, options.pop("tokenizer", None), options)
    if not isinstance(model, LanguageModel):
        raise TypeError(f"expected a model or its path, not a {type(model).__name__}")
    if tokenizing:
        raise ValueError(
            "the model is already loaded; give its tokenizer to load, or pass its path"
        )
    return OneModel(model)
