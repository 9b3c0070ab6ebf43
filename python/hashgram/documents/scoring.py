"""`score_files`: each row again, with its scores."""

import functools
import os
import struct
import tempfile
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hashgram import _core
from hashgram.corpus.parts import FilePart, divide
from hashgram.corpus.reading import Reading, corpus_bytes, files_of
from hashgram.formats.jsonl import DEFAULT_FIELD, JSON_EXTENSIONS, PARQUET_EXTENSIONS, format_of
from hashgram.formats.rows import Chosen, Columns, Rows, Source, writing_rows
from hashgram.models.base import LanguageModel
from hashgram.models.results import DocumentScores
from hashgram.runtime.cluster import (
    connected,
    map_in_order,
    require_shared,
    shared_folder,
    worker_threads,
)
from hashgram.runtime.files import (
    STANDARD_STREAM,
    PathLike,
    Write,
    extension,
    is_compressed,
    refuse_overwriting,
)
from hashgram.runtime.progress import progress_bar
from hashgram.runtime.threads import in_order

SCORE_FIELDS = ("log10", "tokens", "oovs", "perplexity")
LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Transfer:
    """Rows on their way from some files to another."""

    inputs: list[Path]
    source: Source
    format: str  # of the output
    prefix: str
    overwrite: bool

    @classmethod
    def plan(
        cls,
        model: LanguageModel,
        inputs: PathLike | Iterable[PathLike],
        output: PathLike,
        field: str | None,
        encoding: str | None,
        prefix: str,
        overwrite: bool,
    ) -> "Transfer":
        paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
        if not isinstance(model, LanguageModel):
            raise TypeError(f"expected a model from hashgram.load, not a {type(model).__name__}")
        if not paths:
            raise ValueError("there are no input files")
        refuse_overwriting(output, [*(files_of(paths) or ()), *model._files])
        formats = {format_of(path, field) for path in paths}
        if len(formats) != 1:
            raise ValueError("the inputs must be all text, all JSON Lines or all Parquet")
        source = Source(formats.pop(), field or DEFAULT_FIELD, encoding)
        if extension(output) in PARQUET_EXTENSIONS:
            format = "parquet"
            if is_compressed(output):
                raise ValueError(
                    f"{output}: Parquet is compressed inside; end the name in .parquet"
                )
        else:
            format = (
                "json"
                if source.format != "text" or extension(output) in JSON_EXTENSIONS
                else "text"
            )
        if source.field in (prefix + name for name in SCORE_FIELDS):
            raise ValueError(
                f"the scores would replace the text in {source.field!r}; give a prefix"
            )
        return cls(paths, source, format, prefix, overwrite)

    def for_each(
        self,
        work: Callable[[Any], Any],
        finish: Callable[[Any], object],
        workers: int,
        progress: bool,
    ) -> None:
        """Call `finish(work(rows))` for each run of rows, in order."""
        read = 0
        with progress_bar(progress, "scoring", corpus_bytes(self.inputs), "B") as report:

            def parse_and_work(parse: Callable[[], Rows]) -> tuple[Any, int]:
                return work(rows := parse()), rows.lines.batch.nbytes

            def finish_and_report(result: tuple[Any, int]) -> None:
                nonlocal read
                finish(result[0])
                report(read := read + result[1])

            runs = (run for path in files_of(self.inputs) or () for run in self.source.read(path))
            in_order(runs, parse_and_work, finish_and_report, workers)

    def render(self, rows: Rows, chosen: Chosen, scores: DocumentScores | None) -> bytes:
        """The chosen rows in the output's format, with their scores if those are given."""
        columns: Columns = {}
        if scores is not None:
            columns = {self.prefix + name: getattr(scores, name)[chosen] for name in SCORE_FIELDS}
            if not self.overwrite and (clash := rows.clash(list(columns))):
                raise rows.lines.error(
                    clash[0],
                    f"there is already a field {clash[1]!r}; give a prefix, or ask to overwrite it",
                )
        if self.format == "text":
            return rows.as_text(chosen)
        return (rows.as_json if self.format == "json" else rows.as_arrow)(chosen, columns)


def _scored(model: LanguageModel, transfer: Transfer, threads: int, rows: Rows) -> bytes:
    if transfer.format == "text":
        return _core.format_lines(model._score_raw(rows.documents, True, True, threads).log10)
    scores = model.score_documents(rows.documents, threads=threads)  # type: ignore[arg-type]
    return transfer.render(rows, np.arange(len(rows.documents)), scores)


def _score_part(model: LanguageModel, transfer: Transfer, folder: Path, whole: FilePart) -> Path:
    """On a worker: the output for one part, in a file, each piece after its length."""

    def score(part: FilePart) -> Path:
        with open(path := folder / uuid.uuid4().hex, "wb") as file:
            for parse in transfer.source.read(part):
                piece = _scored(model, transfer, 1, parse())
                file.writelines([LENGTH.pack(len(piece)), piece])
        return path

    require_shared(folder)
    return whole.run(score)


def _score_on_cluster(
    model: LanguageModel, transfer: Transfer, write: Write, client: Any, spill: PathLike | None
) -> None:
    reading = Reading(transfer.source.encoding)
    parent = Path(spill or tempfile.gettempdir()).absolute()
    with connected(client) as cluster, shared_folder(parent) as folder:
        parts = divide(transfer.inputs, reading, worker_threads(cluster))
        for path in map_in_order(
            cluster, functools.partial(_score_part, model, transfer, folder), parts
        ):
            with open(path, "rb") as file:
                while length := file.read(LENGTH.size):
                    write(file.read(*LENGTH.unpack(length)))
            path.unlink()


def score_files(
    model: LanguageModel,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike = STANDARD_STREAM,
    *,
    field: str | None = None,
    encoding: str | None = None,
    prefix: str = "",
    overwrite: bool = False,
    client: Any = None,
    spill: PathLike | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> None:
    """Score files of any size, keeping the rows' order.

    Text gives one log10 for each line. JSON Lines and Parquet give each record again, with
    "log10", "tokens", "oovs" and "perplexity" (after `prefix`) for the document in `field`.
    """
    transfer = Transfer.plan(model, inputs, output, field, encoding, prefix, overwrite)
    with writing_rows(output, transfer.format, transfer.source.field) as write:
        if client is None:
            workers, each = model._share_threads(threads)
            work = functools.partial(_scored, model, transfer, each)
            transfer.for_each(work, write, workers, progress)
        else:
            _score_on_cluster(model, transfer, write, client, spill)
