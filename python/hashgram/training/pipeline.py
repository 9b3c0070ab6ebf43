"""`build_table`: the stages of a build, in order."""

import dataclasses
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from hashgram import _core
from hashgram._core import Stage
from hashgram.corpus.reading import Corpus, empty_tuning_text
from hashgram.formats import hgm
from hashgram.formats.ngrams import WordNotes
from hashgram.records.rows import Rows
from hashgram.records.source import CorpusFormat
from hashgram.runtime.progress import progress_bar
from hashgram.runtime.system import map_file, return_freed_memory
from hashgram.smoothing.methods import Smoothing
from hashgram.smoothing.tuning import HeldOut
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.count_files import Counted
from hashgram.training.needs import (
    advising_on_long_lines,
    check_plan,
    load_libraries,
    tuning_memory,
)
from hashgram.training.options import TUNING_TOKENS, Resources, TrainingOptions
from hashgram.training.readers import ReadText
from hashgram.training.runner import LocalRunner
from hashgram.training.workspace import Workspace, noticing_line_feeds

STAGE_LABELS = {
    Stage.SHUFFLE: "shuffling",
    Stage.COUNT: "counting",
    Stage.LOOK_UP: "tuning",
    Stage.ESTIMATE: "estimating",
    Stage.ASSEMBLE: "writing",
}

HELD_OUT_STORE_BYTES = 4 << 20


class Built(NamedTuple):
    image: memoryview | None  # the table, unless it was written into a file
    written: hgm.WrittenTable
    notes: WordNotes
    smoothing: Smoothing | None  # with the parameters that were used
    tokens: int
    tokenizer: Tokenizer  # which the corpus may have turned to whole documents


def build_table(
    options: TrainingOptions,
    resources: Resources,
    corpus: Corpus,
    counts: Sequence[Counted] = (),
    into: str | None = None,
    largest_held: float = math.inf,
) -> Built:
    """Build a table from a corpus and saved counts. `into` is the draft of a .hgm file.

    Without one, a table of more bytes than `largest_held` is mapped from a temporary file.
    """
    # The word list and the tuning text come first, so that a fault in them shows early.
    listed = options.vocabulary.tokens(options.tokenizer, corpus.given.encoding)
    load_libraries(options, corpus)

    with _start(options, resources) as runner:
        stages = _Stages(runner, resources.progress)
        corpora, on_cluster = filter(None, [corpus, options.tune_on]), resources.client is not None
        with advising_on_long_lines(
            corpora, options.tokenizer, runner.budget, on_cluster, tuning_memory(options)
        ):
            held_out = stages.read_held_out(options.tune_on) if options.tune_on else None
            text = stages.read(corpus, counts)
        notes = stages.plan(text, listed, held_out)
        merged = max([notes.merged_spellings, *(each.merged_spellings for each in counts)])
        notes = notes._replace(merged_spellings=merged)
        tune_on = options.tune_on
        if tune_on and stages.tokenizer != options.tokenizer and tune_on.is_rereadable:
            held_out = stages.read_held_out(tune_on)
        stages.run(Stage.SHUFFLE)
        stages.run(Stage.COUNT)
        runner.builder.check_counts()
        if (smoothing := options.smoothing) is not None:
            smoothing = stages.estimate(stages.tune(smoothing, held_out))
        image, written = stages.assemble(into, largest_held)
        return Built(image, written, notes, smoothing, text.tokens, stages.tokenizer)


@contextmanager
def _start(options: TrainingOptions, resources: Resources) -> Iterator[LocalRunner]:
    budget = resources.budget()
    if resources.client is None:
        yield LocalRunner(options, Workspace(budget))
        return
    from hashgram.training.cluster import ClusterRunner
    from hashgram.training.shared_workspace import SharedWorkspace

    with SharedWorkspace.start(resources.client, budget) as shared:
        runner = ClusterRunner(options, shared)
        try:
            yield runner
        finally:
            del runner.builder  # which holds the store's files open


class _Stages:
    def __init__(self, runner: LocalRunner, progress: bool) -> None:
        self._workspace, self._runner = runner.workspace, runner
        self._options, self._progress = runner.options, progress
        self.tokenizer = runner.options.tokenizer

    def read_held_out(self, corpus: Corpus) -> ReadText:
        """A tuning text is read as a corpus is, but into a store of its own."""
        has_text, budget = False, self._workspace.budget

        def blocks(given: CorpusFormat) -> Iterator[Rows]:
            nonlocal has_text
            for rows in corpus.blocks(given.line_limit):
                has_text = has_text or len(rows.documents.non_blank()) > 0
                yield rows

        self._held_out_store = store = _core.LocalStore(
            HELD_OUT_STORE_BYTES, os.fsencode(budget.folder)
        )
        options = dataclasses.replace(self._options, tokenizer=self.tokenizer)
        text = Workspace(budget, store).read(Corpus(reader=blocks), options)
        if not (has_text and text.tokens):
            raise empty_tuning_text(corpus)
        return text

    def read(self, corpus: Corpus, counts: Sequence[Counted]) -> ReadText:
        """The result's readers include those of the counts, but its tokens are only the text's."""
        text = self._workspace.read(corpus, self._options, self._progress)
        readers = list(text.readers)
        if text.tokens == 0 and not counts:
            raise ValueError(f"{corpus.name} is empty: there is nothing to count")
        for each in counts:
            self._runner.add_counts(each.source, first := max(readers, default=0) + 1, each.saved)
            readers += range(first, first + each.source.word_lists)
        return text._replace(readers=readers)

    def plan(self, text: ReadText, listed: bytes | None, held_out: ReadText | None) -> WordNotes:
        """Merge the readers' vocabularies, and divide the n-grams into shards."""
        options, budget, builder = self._options, self._runner.budget, self._runner.builder
        pruned_count = options.prune[0] if options.prune else 0
        words = self._workspace.number_words(text.readers, options, listed, pruned_count)
        if isinstance(words, _core.VocabularySize):
            needs = _core.MemoryNeeds(words, options.order)
        else:
            if text.has_ids and options.infers_whole_documents:
                self.tokenizer = noticing_line_feeds(self.tokenizer, words)
            needs = builder.make_plan(words, text.tokens)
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
            for begin, end in waves:
                self._runner.run(stage, begin, end, lambda done: report(before + done))  # noqa: B023
                before += end - begin

    def tune(self, smoothing: Smoothing, held_out: ReadText | None) -> Smoothing:
        builder, options = self._runner.builder, self._options
        if held_out is not None:
            text = self._held_out_store, held_out.readers, held_out.tokens
            weights = builder.request_held_out(*text, options.normalizer, TUNING_TOKENS)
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

    def assemble(
        self, into: str | None, largest_held: float
    ) -> tuple[memoryview | None, hgm.WrittenTable]:
        """Without `into`, a table that does not fit in memory is mapped from a temporary file."""
        runner, size = self._runner, self._runner.builder.plan_image()
        if into is None and size <= largest_held and runner.can_hold(size):
            runner.builder.write_to(sink := _core.MemorySink(size))
            written = self._write_table(size)
            return memoryview(sink.pages()), written
        with ExitStack() as stack:
            path = into or stack.enter_context(self._workspace.scratch_file()).path
            with runner.writing_into(path, size):
                written = self._write_table(size)
            return None if into else map_file(path)[hgm.HEADER.size :], written

    def _write_table(self, size: int) -> hgm.WrittenTable:
        self.run(Stage.ASSEMBLE)
        return hgm.WrittenTable(size, self._runner.builder.finish())
