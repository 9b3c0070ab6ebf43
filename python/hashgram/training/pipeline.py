"""The stages of a build, in order."""

import dataclasses
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hashgram import _core
from hashgram._core import Stage
from hashgram.corpus.reading import Corpus, corpus_bytes, corpus_name
from hashgram.formats import hgm as container
from hashgram.runtime import system
from hashgram.runtime.files import PathLike
from hashgram.runtime.progress import progress_bar
from hashgram.runtime.threads import thread_count
from hashgram.smoothing.methods import Smoothing
from hashgram.smoothing.tuning import Tuner
from hashgram.text.normalization import nfc_bytes
from hashgram.training.budget import Budget
from hashgram.training.cluster import ClusterRunner
from hashgram.training.options import Recipe
from hashgram.training.runner import LocalRunner

STAGE_LABELS = {
    Stage.SHUFFLE: "dividing",
    Stage.COUNT: "counting",
    Stage.LOOK_UP: "tuning",
    Stage.ESTIMATE: "estimating",
    Stage.ASSEMBLE: "writing",
}


@dataclass(frozen=True)
class Resources:
    """Everything that decides how a build runs, and nothing that changes its result."""

    threads: int | None = None
    memory: int | str | None = None
    spill: PathLike | None = None
    client: Any = None
    progress: bool = False


class Build:
    """Counts and estimates on creation; then the table can be written, once."""

    def __init__(
        self,
        runner: LocalRunner,
        folder: Path,
        corpus: Corpus | None,
        counts: Sequence[_core.Table],
        progress: bool,
    ) -> None:
        self._runner, self._builder, self._folder = runner, runner.builder, folder
        self._progress = progress
        self.smoothing: Smoothing | None = None  # with the parameters in force
        self.tokens = 0

        recipe = runner.recipe
        tuner = Tuner(recipe)
        self._settle(corpus, counts)
        self._run(Stage.SHUFFLE)
        self._run(Stage.COUNT)
        if recipe.smoothing is not None:
            smoothing = tuner.tune(self._builder, lambda: self._run(Stage.LOOK_UP))
            parameters = smoothing._parameters(recipe.order)
            self.smoothing = smoothing._resolved(
                runner.choose_smoothing(smoothing._core_name(), parameters)
            )
            self._run(Stage.ESTIMATE)
        self.table_bytes = self._builder.image_size()

    @classmethod
    @contextmanager
    def start(
        cls,
        recipe: Recipe,
        resources: Resources,
        corpus: Corpus | None = None,
        counts: Sequence[_core.Table] = (),
    ) -> Iterator["Build"]:
        folder = Path(resources.spill or tempfile.gettempdir()).absolute()
        if not folder.is_dir():
            raise FileNotFoundError(2, "No such folder to spill to", os.fspath(folder))
        budget = Budget.divide(resources.memory, thread_count(resources.threads), recipe.order)
        reading = dataclasses.replace(recipe.reading, line_limit=budget.line_limit)
        recipe = dataclasses.replace(recipe, reading=reading)
        with ExitStack() as stack:
            if resources.client is None:
                store = _core.LocalStore(budget.store_bytes, os.fsencode(folder))
                runner = LocalRunner(recipe, budget, store)
            else:
                runner = stack.enter_context(
                    ClusterRunner.start(resources.client, recipe, budget, folder, bool(counts))
                )
            yield cls(runner, folder, corpus, counts, resources.progress)

    def _settle(self, corpus: Corpus | None, counts: Sequence[_core.Table]) -> None:
        recipe = self._runner.recipe
        readers: list[int] = []
        if corpus is not None:
            with progress_bar(self._progress, "reading", corpus_bytes(corpus), "B") as report:
                readers, self.tokens = self._runner.read(corpus, report)
            if self.tokens == 0 and not counts:
                raise ValueError(f"{corpus_name(corpus)} is empty: there is nothing to count")
        for table in counts:
            readers.append(max(readers, default=0) + 1)
            self._builder.add_counts(table, readers[-1])
        self._builder.make_plan(
            readers,
            self.tokens,
            listed=recipe.listed_words,
            most_frequent=recipe.vocabulary.most_frequent,
            min_count=recipe.vocabulary.min_count,
            unpruned=recipe.unpruned_words,
            unknown_token="",
            normalizer=None if recipe.reading.as_bytes else nfc_bytes,
            memory=self._runner.budget.room - self._runner.budget.store_bytes,
        )

    def _run(self, stage: Stage) -> None:
        waves = self._builder.waves(stage)
        total = sum(end - begin for begin, end in waves)
        with progress_bar(self._progress, STAGE_LABELS[stage], total) as report:
            before = 0

            def report_wave(done: int) -> None:
                report(before + done)

            for begin, end in waves:
                self._runner.run(stage, begin, end, report_wave)
                before += end - begin

    def write_into(self, path: Path) -> None:
        """Write the table into a .hgm file, after the room for its header."""
        self._runner.write_to_file(path, container.HEADER.size)
        self._run(Stage.ASSEMBLE)
        self._builder.finish()

    def image(self) -> memoryview:
        """The table: in memory if it fits, or else mapped from a file that has no name."""
        if self._runner.can_hold(self.table_bytes):
            self._builder.write_to(sink := _core.MemorySink(self.table_bytes))
            self._run(Stage.ASSEMBLE)
            self._builder.finish()
            return memoryview(sink.pages())
        with tempfile.NamedTemporaryFile(dir=self._folder, prefix="hashgram-") as file:
            self.write_into(Path(file.name))
            return system.map_file(file)[container.HEADER.size :]
