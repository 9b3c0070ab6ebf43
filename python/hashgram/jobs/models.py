"""The models of a job: one for all rows, or one for each value of a field."""

import abc
import errno
import os
import re
import threading
from collections.abc import Callable
from typing import Any

from hashgram.corpus.reading import Corpus
from hashgram.files import storage
from hashgram.files.paths import PathLike
from hashgram.files.remote import is_remote
from hashgram.files.storage import Entry
from hashgram.loading import load
from hashgram.models.base import LanguageModel
from hashgram.models.evaluation import job_meter
from hashgram.models.storable import mapped_files, source_paths
from hashgram.runtime.progress import running_total

PLACEHOLDER = r"\{([^{}/]+)\}"
ONLY = ""  # the name of the model, where there is just one
ABSENT = "/"  # stands for every name that has no model


class Models(abc.ABC):
    field: str | None = None  # whose value names a row's model
    names: tuple[str, ...] = (ONLY,)
    title = "the model"

    @abc.abstractmethod
    def get(self, name: str) -> LanguageModel: ...

    @abc.abstractmethod
    def source_paths(self) -> list[PathLike]:
        """The files that no output may replace."""

    def identity(self, name: str) -> str:
        """Changes whenever the scores of a row that asks for this name may."""
        return self.get(name).content_id if name in self.names else ABSENT.join(self.names)

    @property
    def score_on_calling_thread(self) -> bool:
        return self.field is None and self.get(ONLY)._traits.slow

    def meter(self, report: Callable[[int], object]) -> Callable[[int], object]:
        """See `job_meter`. Models that a field picks are verified as they are loaded."""
        if self.field is None:
            return job_meter(self.get(ONLY), Corpus(), report)
        return running_total(report)


class LoadedModel(Models):
    def __init__(self, model: LanguageModel) -> None:
        self._model = model

    def get(self, name: str) -> LanguageModel:
        return self._model

    def source_paths(self) -> list[PathLike]:
        return source_paths(self._model)


def field_in(path: Any) -> str | None:
    """The field that a path names in braces. A file that has such a name is just a file."""
    if not isinstance(path, str | os.PathLike):
        return None
    fields = set(re.findall(PLACEHOLDER, path := os.fspath(path)))
    if not fields or os.path.exists(path):
        return None
    if len(fields) > 1:
        raise ValueError(f"{path}: only one field can pick the model, but this names several")
    return str(fields.pop())


def _files_by_value(template: str) -> dict[str, Entry]:
    """The files that a template can name. Values are only looked up here, never put into a path."""
    import glob

    template = template.replace(os.sep, "/")
    start = re.split(PLACEHOLDER, template)[0].rfind("/") + 1
    parts = re.split(PLACEHOLDER, template[start:])[::2]
    first, *rest = map(re.escape, parts)
    pattern = re.compile(first + "([^/]+)" + r"(?:\1)".join(rest))
    found = storage.matching(template[:start], "*".join(map(glob.escape, parts)))
    offset = len(storage.joined(template[:start], ""))
    matches = ((pattern.fullmatch(entry.path, offset), entry) for entry in found)
    if not (files := {match[1]: entry for match, entry in matches if match}):
        raise FileNotFoundError(errno.ENOENT, "No file has a name of this form", template)
    return files


def _pinned(entry: Entry) -> Entry:
    """With a path that a cluster's workers can use, whatever their current folder is."""
    return entry._replace(path=storage.absolute(entry.path))


class ModelFiles(Models):
    """Models that each process loads, and downloads if need be, when a row first needs them."""

    def __init__(self, path: PathLike, tokenizer: Any, options: dict[str, Any]) -> None:
        self.title, self.field = os.fspath(path), field_in(path)
        files = _files_by_value(self.title) if self.field else {ONLY: storage.look_at(self.title)}
        tokenizers: dict[str, Any] = dict.fromkeys(files, tokenizer)
        if (field := field_in(tokenizer)) is not None:
            if field != self.field:
                raise ValueError(f"{tokenizer} names the field {field!r}, but {path} does not")
            found = _files_by_value(os.fspath(tokenizer))
            if lacking := sorted(files.keys() - found.keys()):
                raise ValueError(f"{tokenizer}: there is none for {files[lacking[0]].path}")
            tokenizers = {name: _pinned(found[name]) for name in files}
        elif is_remote(tokenizer) or (
            isinstance(tokenizer, str | os.PathLike) and os.path.isfile(tokenizer)
        ):
            tokenizers = dict.fromkeys(files, _pinned(storage.look_at(os.fspath(tokenizer))))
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
            storage.local_copy(each.path) if isinstance(each, Entry) else each for each in sources
        )
        model = load(path, tokenizer=tokenizer, **self._options)
        if not isinstance(model, LanguageModel):
            raise ValueError(f"{path} holds counts; make a model of them with hashgram train")
        for entry in sources:
            if isinstance(entry, Entry):
                storage.require_unchanged(entry)
        for file in mapped_files(model) if self.field else ():
            file.verify()
        return model

    def get(self, name: str) -> LanguageModel:
        with self._locks[name]:
            if name not in self._loaded:
                self._loaded[name] = self._load(name)
            return self._loaded[name]

    def source_paths(self) -> list[PathLike]:
        pairs = self._sources.values()
        return [each.path for pair in pairs for each in pair if isinstance(each, Entry)]


def models_of(
    model: Any,
    tokenizer: Any,
    lowercase: bool,
    normalize: str | None,
    whole_documents: bool | None,
    encoding: str | None,
) -> Models:
    """A loaded model, or those at a path. The other arguments are those of `load`."""
    if isinstance(model, str | os.PathLike):
        options = {"lowercase": lowercase, "normalize": normalize, "encoding": encoding}
        if whole_documents is not None:
            options["whole_documents"] = whole_documents
        return ModelFiles(model, tokenizer, options)
    if not isinstance(model, LanguageModel):
        raise TypeError(f"expected a model or its path, not a {type(model).__name__}")
    if (tokenizer, lowercase, normalize, whole_documents) != (None, False, "nfc", None):
        raise ValueError(
            "the model is already loaded; give its tokenizer to load, or pass its path"
        )
    return LoadedModel(model)
