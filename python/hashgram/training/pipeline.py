"""`build_table`: the stages of a build, in order."""

import dataclasses
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from hashgram import _core
from hashgram._core import Stage
from hashgram.corpus.reading import Corpus, corpus_bytes, corpus_name
from hashgram.formats import hgm
from hashgram.formats.ngrams import WordNotes
from hashgram.runtime.progress import progress_bar
from hashgram.runtime.system import map_file, return_freed_memory
from hashgram.runtime.threads import thread_count
from hashgram.smoothing.methods import Smoothing
from hashgram.smoothing.tuning import HeldOut
from hashgram.text.normalization import nfc_bytes
from hashgram.training.budget import Budget
from hashgram.training.needs import advising_on_long_lines, check_plan, load_libraries
from hashgram.training.options import TUNING_TOKENS, Resources, TrainingOptions
from hashgram.training.runner import HeldOutText, LocalRunner
from hashgram.training.saved_counts import SavedCounts

STAGE_LABELS = {
    Stage.SHUFFLE: "shuffling",
    Stage.COUNT: "counting",
    Stage.LOOK_UP: "tuning",
    Stage.ESTIMATE: "estimating",
    Stage.ASSEMBLE: "writing",
}

StoredCounts = tuple[_core.CountSource, SavedCounts | None]


class Built(NamedTuple):
    image: memoryview | None  # the table, unless it was written into a file
    written: hgm.WrittenTable
    notes: WordNotes
    smoothing: Smoothing | None  # with the parameters that were used
    tokens: int


def build_table(
    options: TrainingOptions,
    resources: Resources,
    corpus: Corpus | None,
    counts: Sequence[StoredCounts] = (),
    into: str | None = None,
    largest_held: float = math.inf,
) -> Built:
    """Build a table from a corpus and saved counts. `into` is the draft of a .hgm file.

    Without one, a table of more bytes than `largest_held` is mapped from a temporary file.
    """
    # The word list and the tuning text come first, so that a fault in them shows early.
    listed = options.vocabulary.tokens(options.tokenizer, options.corpus_format.encoding)
    load_libraries(options, corpus)

    with _start_runner(options, resources) as runner:
        stages = _Stages(runner, resources.progress)
        on_cluster = resources.client is not None
        with advising_on_long_lines(runner.options, runner.budget, corpus, on_cluster):
            held_out = None if options.tune_on is None else runner.read_held_out(options.tune_on)
            readers, tokens = stages.read(corpus, counts)
        notes = stages.plan(readers, tokens, listed, held_out)
        stages.run(Stage.SHUFFLE)
        stages.run(Stage.COUNT)
        runner.builder.check_counts()
        if (smoothing := options.smoothing) is not None:
            smoothing = stages.tune(smoothing, held_out)
            smoothing = stages.estimate(smoothing)
        image = stages.assemble(into, largest_held)
        written = hgm.WrittenTable(runner.builder.image_size(), stages.checksums)
        return Built(image, written, notes, smoothing, tokens)


@contextmanager
def _start_runner(options: TrainingOptions, resources: Resources) -> Iterator[LocalRunner]:
    folder = resources.spill_folder
    budget = Budget.divide(resources.memory, thread_count(resources.threads), options.order)
    limited = options.corpus_format._replace(line_limit=budget.line_limit_for(options.tokenizer))
    options = dataclasses.replace(options, corpus_format=limited)
    if resources.client is None:
        yield LocalRunner(
            options, budget, _core.LocalStore(budget.store_bytes, os.fsencode(folder)), folder
        )
        return
    from hashgram.training.cluster import ClusterRunner

    with ClusterRunner.start(resources.client, options, budget, folder) as runner:
        yield runner


class _Stages:
    def __init__(self, runner: LocalRunner, progress: bool) -> None:
        self._runner, self._options, self._progress = runner, runner.options, progress
        self._normalizer = nfc_bytes if self._options.tokenizer.normalize == "nfc" else None

    def read(self, corpus: Corpus | None, counts: Sequence[StoredCounts]) -> tuple[list[int], int]:
        """Returns the ids of the readers, and the number of tokens of text."""
        readers: list[int] = []
        tokens = 0
        if corpus is not None:
            with progress_bar(self._progress, "reading", corpus_bytes(corpus), "B") as report:
                readers, tokens = self._runner.read(corpus, report)
            self._options.tokenizer.splitter.forget()  # the later stages need its memory
            if tokens == 0 and not counts:
                raise ValueError(f"{corpus_name(corpus)} is empty: there is nothing to count")
        for source, saved in counts:
            self._runner.add_counts(source, first := max(readers, default=0) + 1, saved)
            readers += range(first, first + source.word_lists)
        return readers, tokens

    def plan(
        self, readers: list[int], tokens: int, listed: bytes | None, held_out: HeldOutText | None
    ) -> WordNotes:
        """Merge the readers' vocabularies, and divide the n-grams into shards."""
        options, budget, builder = self._options, self._runner.budget, self._runner.builder
        return_freed_memory()
        words = _core.number_words(
            self._runner.store,
            readers,
            boundaries=options.boundaries,
            listed=listed,
            most_frequent=options.vocabulary.most_frequent,
            min_count=options.vocabulary.min_count,
            unpruned=options.unpruned_words,
            pruned_count=options.prune[0] if options.prune else 0,
            unknown_token=options.tokenizer.splitter.unknown_token,
            normalizer=self._normalizer,
            memory=budget.spare,
            threads=budget.threads,
        )
        if isinstance(words, _core.VocabularySize):
            needs = _core.MemoryNeeds(words, options.order)
        else:
            needs = builder.make_plan(words, tokens)
        check_plan(needs, options, budget, held_out.tokens if held_out else TUNING_TOKENS)
        self._runner.allow_for(needs)
        return_freed_memory()
        assert isinstance(words, _core.NumberedWords)
        return WordNotes(words.other_forms > 0, words.merged_spellings, words.unseen_words)

    def run(self, stage: Stage) -> None:
        waves = self._runner.builder.waves(stage)
        total = sum(end - begin for begin, end in waves)
        with progress_bar(self._progress, STAGE_LABELS[stage], total) as report:
            before = 0

            def report_wave(done: int) -> None:
                report(before + done)

            for begin, end in waves:
                self._runner.run(stage, begin, end, report_wave)
                before += end - begin

    def tune(self, smoothing: Smoothing, held_out: HeldOutText | None) -> Smoothing:
        builder, options = self._runner.builder, self._options
        if held_out is not None:
            weights = builder.request_held_out(*held_out, self._normalizer, TUNING_TOKENS)
        elif options.tunes_on_corpus:
            weights = builder.request_sample()
        else:
            return smoothing
        if not len(weights):
            return smoothing
        self.run(Stage.LOOK_UP)
        return smoothing.tuned(HeldOut(builder, weights, left_out=held_out is None))

    def estimate(self, smoothing: Smoothing) -> Smoothing:
        given = smoothing.core_parameters(self._options.order)
        used = self._runner.choose_smoothing(smoothing.core_name, given)
        self.run(Stage.ESTIMATE)
        return smoothing.resolved(used)

    def assemble(self, into: str | None, largest_held: float = math.inf) -> memoryview | None:
        """Without `into`, a table that does not fit in memory is mapped from a temporary file."""
        runner = self._runner
        if into is not None:
            with runner.writing_into(into):
                self._write_table()
            return None
        if (size := runner.builder.image_size()) <= largest_held and runner.can_hold(size):
            runner.builder.write_to(sink := _core.MemorySink(size))
            self._write_table()
            return memoryview(sink.pages())
        with runner.scratch_file() as file:
            self.assemble(file.path)
            return map_file(file.path)[hgm.HEADER.size :]

    def _write_table(self) -> None:
        self.run(Stage.ASSEMBLE)
        self.checksums = self._runner.builder.finish()
