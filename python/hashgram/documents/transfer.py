"""`Transfer`: rows on their way from some files to an output."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from hashgram.corpus.reading import Files, corpus_bytes
from hashgram.formats.outputs import plan_output
from hashgram.formats.reading import CorpusFormat, format_of, open_rows
from hashgram.formats.registry import JSONL, PARQUET, ROW_FORMATS, TEXT, Format
from hashgram.formats.rows import DEFAULT_FIELD, Columns, Rows
from hashgram.models.base import LanguageModel
from hashgram.models.evaluation import job_meter
from hashgram.models.results import DocumentScores
from hashgram.runtime.files import PathLike, Write, display_name, is_standard_stream
from hashgram.runtime.lazy import Integers
from hashgram.runtime.progress import progress_bar
from hashgram.runtime.threads import in_order

SCORE_FIELDS = ("log10", "tokens", "oovs", "perplexity")


class Inputs:
    """Files that all have one format."""

    def __init__(self, inputs: PathLike | Iterable[PathLike], given: CorpusFormat) -> None:
        self.paths: list[Any] = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
        self.given = given
        if not self.paths:
            raise ValueError("there are no input files")
        self._format: Format | None = None
        for path in self.paths:
            if not is_standard_stream(path):
                os.stat(path)
            self._check(path, format_of(path, given))
        self._started: Iterator[Rows] | None = None
        if self._format is None:  # a pipe's format shows only once it has been started on
            rest = self._read()
            self._started = itertools.chain(list(itertools.islice(rest, 1)), rest)

    @property
    def format(self) -> Format:
        return self._format or TEXT

    @property
    def corpus(self) -> Files:
        return Files(self.paths)

    def _check(self, path: PathLike, format: Format | None) -> None:
        self._format = self._format or format
        if format is not None and format is not self._format:
            raise ValueError(
                f"the inputs must all have one format, but {display_name(path)} is {format.title} "
                f"and another is {self.format.title}"
            )

    def _read(self) -> Iterator[Rows]:
        for path in self.paths:
            format, rows = open_rows(path, self.given, whole=True)
            self._check(path, format)
            yield from rows

    def for_each(
        self,
        model: LanguageModel,
        work: Callable[[Rows], Any],
        finish: Callable[[Any], object],
        workers: int,
        progress: bool,
    ) -> None:
        """Call `finish(work(rows))` for each block of rows, in order."""
        blocks, self._started = self._started or self._read(), None
        with progress_bar(progress, "scoring", corpus_bytes(self.corpus), "B") as report:
            meter = job_meter(model, self.corpus, report)

            def finish_and_report(result: tuple[Any, int]) -> None:
                meter(result[1])
                finish(result[0])

            def measured(rows: Rows) -> tuple[Any, int]:
                return work(rows), rows.nbytes

            # Threads take longer to start than a small input takes to score.
            in_order(itertools.islice(blocks, 1), measured, finish_and_report, 0)
            if (second := next(blocks, None)) is not None:
                in_order(itertools.chain([second], blocks), measured, finish_and_report, workers)


class Transfer(NamedTuple):
    """How rows are written to the output."""

    format_name: str
    field: str
    prefix: str
    overwrite: bool

    @classmethod
    def plan(
        cls,
        model: LanguageModel,
        inputs: Inputs,
        output: PathLike,
        prefix: str,
        overwrite: bool,
        adds_scores: bool,
    ) -> "Transfer":
        if not isinstance(model, LanguageModel):
            raise TypeError(f"expected a model from hashgram.load, not a {type(model).__name__}")
        usual = JSONL if inputs.format is PARQUET else inputs.format
        formats = [usual, *(each for each in ROW_FORMATS.values() if each is not TEXT)]
        format = plan_output(output, formats, inputs=[*inputs.paths, *model.source_paths()])
        field = inputs.given.field or DEFAULT_FIELD
        if adds_scores and field in (prefix + name for name in SCORE_FIELDS):
            raise ValueError(f"the scores would replace the text in {field!r}; give a prefix")
        return cls(format.name, field, prefix, overwrite)

    @property
    def is_text(self) -> bool:
        return self.format_name == TEXT.name

    def render(self, rows: Rows, chosen: Integers, scores: DocumentScores | None) -> bytes:
        """The chosen rows in the output's format, with their scores if those are given."""
        columns: Columns = {}
        if scores is not None:
            columns = {self.prefix + name: getattr(scores, name)[chosen] for name in SCORE_FIELDS}
            if not self.overwrite and (clash := rows.first_with(list(columns))):
                cause = (
                    f"there is already a field {clash[1]!r}; give a prefix, or ask to overwrite it"
                )
                raise rows.lines.error(rows.line_index(clash[0]), cause)
        module = ROW_FORMATS[self.format_name].module
        return bytes(module.render(rows, chosen, columns, self.format_name))

    def writing(self, output: PathLike) -> AbstractContextManager[Write]:
        """Yields a function that takes what `render` gives."""
        return ROW_FORMATS[self.format_name].module.writing(output, self.field)  # type: ignore[no-any-return]
