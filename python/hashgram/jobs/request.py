"""`Request`: the files and the resources of one run, checked before any work."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypedDict

from hashgram.files.compression import compression_named_by
from hashgram.files.listing import Listing
from hashgram.files.outputs import plan_output, refuse_other_kind
from hashgram.files.paths import PathLike, display_name, is_standard_stream, is_stream
from hashgram.files.registry import PICTURE, TEXT, format_named_by
from hashgram.files.storage import at
from hashgram.files.urls import split_query
from hashgram.records.rejects import plan_rejects
from hashgram.records.source import CorpusFormat
from hashgram.runtime.threads import thread_count
from hashgram.text.token_files import without_side_files
from hashgram.text.token_ids import Tokens

BUCKETS_ARE_FOLDERS = "each bucket is a folder"

# How the files start that an earlier run may have written.
REPORT_START = rb'\{\s*"rows": \d+,\s*"bad": \d+,\s*"shards"|(scored|kept) [\d,]+ (of|row)|no rows '
PICTURE_START = rb"(?s)\x89PNG|%PDF|.{0,1000}<svg"


class JobOptions(TypedDict, total=False):
    """The keywords that every kind of job takes. `score_files` describes them."""

    field: str | int | None
    encoding: str | None
    input_format: str | None
    dtype: Any
    separator: int | None
    tokenizer: Any
    lowercase: bool
    normalize: str | None
    whole_documents: bool | None
    prefix: str
    keep: str | Sequence[str] | None
    overwrite: bool
    skip_bad: PathLike | None
    report: PathLike | None
    plot: PathLike | None
    task: str | tuple[int, int] | None
    score_only: bool
    client: Any
    spill: PathLike | None
    threads: int | None
    progress: bool


TOKENIZING_DEFAULTS = {
    "tokenizer": None,
    "lowercase": False,
    "normalize": "auto",
    "whole_documents": None,
}


class Task(NamedTuple):
    """One of several runs that share a job's shards."""

    number: int
    total: int

    @classmethod
    def checked(cls, task: Any) -> "Task":
        text = "/".join(map(str, task)) if isinstance(task, tuple | list) else str(task)
        if not (match := re.fullmatch(r"(\d+)/(\d+)", text)) or int(match[1]) >= int(match[2]):
            raise ValueError(
                f"task must be a number and a total, from 0/100 to 99/100 say, but it is {text}"
            )
        return cls(int(match[1]), int(match[2]))


def numbered(path: str, number: int) -> str:
    """The path with a number before its extensions: r.7.jsonl.gz for r.jsonl.gz."""
    bare, query = split_query(path)
    stem, compression = os.path.splitext(bare) if compression_named_by(bare) else (bare, "")
    stem, extension = os.path.splitext(stem)
    return f"{stem}.{number}{extension}{compression}{query and '?'}{query}"


def _names_a_folder(path: PathLike, is_likely: bool) -> bool:
    """A name that leaves it open, such as "out", is a folder if that `is_likely`."""
    if (name := os.fspath(path)).endswith(("/", os.sep)):
        return True
    if is_stream(name):
        return False
    if (entry := at(name).find()) is not None:
        return entry.is_folder
    return is_likely and not (format_named_by(name) or compression_named_by(name))


def folder_error(reason: str) -> ValueError:
    return ValueError(f"{reason}, so name a folder as the output, such as out/")


def _kept_fields(keep: Any) -> list[str] | None:
    if keep is None:
        return None
    names = keep.split(",") if isinstance(keep, str) else map(str, keep)
    return list(dict.fromkeys(filter(None, map(str.strip, names))))


class Request:
    def __init__(
        self,
        inputs: PathLike | Iterable[PathLike] | Tokens,
        output: PathLike,
        options: JobOptions,
        *,
        dropped: PathLike | None = None,
        has_buckets: bool = False,
    ) -> None:
        if unknown := options.keys() - JobOptions.__annotations__.keys():
            raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
        self.output, self.dropped = output, dropped
        self.prefix, self.keep = options.get("prefix", ""), _kept_fields(options.get("keep"))
        self.overwrite = bool(options.get("overwrite"))
        self.task = None if options.get("task") is None else Task.checked(options["task"])
        self.score_only = bool(options.get("score_only"))
        self.rejects = self._own(options.get("skip_bad"))
        self.report, self.plot = self._own(options.get("report")), self._own(options.get("plot"))
        self.client, self.spill = options.get("client"), options.get("spill")
        self.threads = thread_count(options.get("threads"))
        self.has_all_cores = options.get("threads") is None
        self.progress = bool(options.get("progress"))
        self.tokenizing: dict[str, Any] = {
            name: value
            for name, default in TOKENIZING_DEFAULTS.items()
            if (value := options.get(name, default)) != default
        }
        self.given = CorpusFormat.checked(
            options.get("encoding"),
            options.get("field"),
            options.get("input_format"),
            options.get("dtype"),
            options.get("separator"),
        )._replace(lenient=self.rejects is not None)
        if isinstance(inputs, Tokens):
            self.given, inputs = self.given.of_tokens(inputs), inputs.files
        self.listing = Listing(inputs)
        if self.given.are_tokens:
            self.listing.keep_only(without_side_files(self.listing.paths))
        self.to_folder = self._goes_to_folder(has_buckets)

    def _own(self, path: PathLike | None) -> PathLike | None:
        """Each task writes a file of its own."""
        if path is None or self.task is None or is_stream(path):
            return path
        return numbered(os.fspath(path), self.task.number)

    def _goes_to_folder(self, has_buckets: bool) -> bool:
        reasons = {
            BUCKETS_ARE_FOLDERS: has_buckets,
            "tasks share a folder": self.task,
            "the scores are kept in a folder": self.score_only,
        }
        reason = next((reason for reason, applies in reasons.items() if applies), None)
        to_folder = _names_a_folder(self.output, bool(reason or self.listing.trees))
        if reason and not to_folder:
            raise folder_error(reason)
        if self.dropped is not None and to_folder != _names_a_folder(self.dropped, to_folder):
            kind, shown = "a folder" if to_folder else "a file", display_name(self.dropped)
            raise ValueError(f"{shown}: the kept rows go to {kind}, so the dropped rows must too")
        return to_folder

    @property
    def side_files(self) -> list[PathLike]:
        return [path for path in (self.rejects, self.report, self.plot) if path is not None]

    def refuse_inside_inputs(self, outputs: Iterable[PathLike]) -> None:
        """A rerun would take such a file for an input."""
        for path in outputs:
            for tree in () if is_standard_stream(path) else self.listing.trees:
                tree.resolved().refuse_output(at(path).resolved())

    def plan_side_files(self, read: Sequence[PathLike]) -> None:
        """`read` are all the files that the job reads."""
        if self.rejects is not None:
            plan_rejects(self.rejects, read)
        if self.report is not None:
            plan_output(self.report, [TEXT], inputs=read, outputs=[self.rejects])
            refuse_other_kind(self.report, REPORT_START, "a report")
        if self.plot is not None:
            plan_output(self.plot, [PICTURE], inputs=read, outputs=[self.rejects, self.report])
            refuse_other_kind(self.plot, PICTURE_START, "a picture")
