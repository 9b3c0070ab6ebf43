"""`score_files`: each row again, with its scores."""

import functools
import os
import struct
from collections.abc import Iterable, Iterator
from typing import Any

from hashgram.corpus.parts import map_parts
from hashgram.documents.transfer import Inputs, Transfer
from hashgram.formats.reading import CorpusFormat
from hashgram.formats.rows import Rows
from hashgram.models.base import LanguageModel
from hashgram.models.evaluation import job_meter
from hashgram.runtime.cluster import require_shared
from hashgram.runtime.drafts import shared_folder
from hashgram.runtime.files import STANDARD_STREAM, PathLike, Write
from hashgram.runtime.lazy import np

LENGTH = struct.Struct("<Q")


def _scored(model: LanguageModel, transfer: Transfer, threads: int, rows: Rows) -> bytes:
    if transfer.is_text:
        return model.score_as_text(rows.documents, threads)
    scores = model.score_documents(rows.documents, threads=threads)
    return transfer.render(rows, np.arange(len(rows.documents)), scores)


def _score_part(
    model: LanguageModel, transfer: Transfer, folder: str, blocks: Iterator[Rows]
) -> str:
    """Runs on a worker. It writes each block's output, after its length, to a new shared file."""
    require_shared(folder)
    with open(path := os.path.join(folder, os.urandom(16).hex()), "wb") as file:
        for rows in blocks:
            rendered = _scored(model, transfer, 1, rows)
            file.writelines([LENGTH.pack(len(rendered)), rendered])
    return path


def _score_on_cluster(
    model: LanguageModel,
    inputs: Inputs,
    transfer: Transfer,
    write: Write,
    client: Any,
    spill: PathLike | None,
) -> None:
    import tempfile

    job_meter(model, inputs.corpus, lambda total: None)
    with shared_folder(os.path.abspath(spill or tempfile.gettempdir())) as folder:
        work = functools.partial(_score_part, model, transfer, folder)
        for path in map_parts(client, inputs.corpus, inputs.given, work, whole=True):
            with open(path, "rb") as file:
                while length := file.read(LENGTH.size):
                    write(file.read(*LENGTH.unpack(length)))
            os.unlink(path)


def score_files(
    model: LanguageModel,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike = STANDARD_STREAM,
    *,
    field: str | int | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    prefix: str = "",
    overwrite: bool = False,
    client: Any = None,
    spill: PathLike | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> None:
    """Score files of any size, keeping the rows' order.

    Plain text gives one log10 for each line. Records are written again with four more fields for
    the document in `field`: "log10", "tokens", "oovs" and "perplexity", each after `prefix`.
    """
    files = Inputs(inputs, CorpusFormat.checked(encoding, field, input_format))
    transfer = Transfer.plan(model, files, output, prefix, overwrite, adds_scores=True)
    with transfer.writing(output) as write:
        if client is None:
            workers, each = model.share_threads(threads)
            files.for_each(
                model, functools.partial(_scored, model, transfer, each), write, workers, progress
            )
        else:
            _score_on_cluster(model, files, transfer, write, client, spill)
