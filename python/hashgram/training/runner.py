"""Who runs a build's tasks. Here, this process's threads; cluster.py has the other kind."""

import itertools
import os
import queue
from collections.abc import Callable, Iterable
from pathlib import Path

from hashgram import _core
from hashgram.corpus.reading import Block, Corpus
from hashgram.runtime.threads import in_order
from hashgram.training.budget import Budget
from hashgram.training.options import Recipe

MAX_WORD_BYTES = 16 << 20

Report = Callable[[int], object]


class Readers:
    """Turns blocks into tokens on any thread. Each reader has its own word ids."""

    def __init__(self, store: _core.Store, recipe: Recipe, budget: Budget, part: int) -> None:
        self._store, self._recipe, self._budget = store, recipe, budget
        kinds = _core.Separators
        self._separators = kinds.WITHOUT_FORM_FEEDS if recipe.reading.as_bytes else kinds.WHITESPACE
        self._part, self._indices = part, itertools.count()
        self._idle: queue.LifoQueue[_core.CorpusReader] = queue.LifoQueue()
        self.used_ids: list[int] = []

    def add(self, number: int, block: Block) -> int:
        """Returns the number of tokens in the block."""
        recipe = self._recipe
        sentences = recipe.tokenizer._apply(block.sentences(recipe.keep_empty), 1)
        if len(sentences.with_word_longer_than(MAX_WORD_BYTES)):
            lines = block.lines.batch.with_word_longer_than(MAX_WORD_BYTES)
            raise block.lines.error(
                lines[0] if len(lines) else 0,
                f"a word is longer than the limit of {MAX_WORD_BYTES >> 20} MiB; "
                "text without spaces needs another tokenizer",
            )
        try:
            reader = self._idle.get_nowait()
        except queue.Empty:
            reader = _core.CorpusReader(
                self._store,
                self._part,
                next(self._indices),
                recipe.boundaries,
                recipe.keep_empty,
                self._separators,
            )
            self.used_ids.append(reader.id)
        tokens = reader.add(number, sentences)
        if reader.vocabulary_bytes > self._budget.room // 8 // self._budget.threads:
            reader.finish()
        else:
            self._idle.put(reader)
        return tokens

    def finish(self) -> None:
        while not self._idle.empty():
            self._idle.get().finish()


class LocalRunner:
    def __init__(self, recipe: Recipe, budget: Budget, store: _core.Store) -> None:
        self.recipe, self.budget, self.store = recipe, budget, store
        options = _core.BuildOptions()
        for name, value in recipe.builder_options().items():
            setattr(options, name, value)
        options.max_shard_rows, options.buffer_bytes = budget.max_shard_rows, budget.buffer_bytes
        self.builder = _core.Builder(options, store)

    def read(self, corpus: Corpus, report: Report) -> tuple[list[int], int]:
        """Returns the ids of the readers that took part, and the number of tokens."""
        return self.read_blocks(self.recipe.reading.blocks(corpus), 0, report)

    def read_blocks(
        self, blocks: Iterable[Block], part: int, report: Report
    ) -> tuple[list[int], int]:
        """The same for one of a corpus's parts, which are numbered in order."""
        readers = Readers(self.store, self.recipe, self.budget, part)
        tokens = read = 0

        def add(result: tuple[int, int]) -> None:
            nonlocal tokens, read
            tokens += result[0]
            report(read := read + result[1])

        in_order(
            enumerate(blocks),
            lambda numbered: (readers.add(*numbered), numbered[1].lines.batch.nbytes),
            add,
            self.budget.threads,
        )
        readers.finish()
        return readers.used_ids, tokens

    def run(self, stage: _core.Stage, begin: int, end: int, report: Report) -> None:
        self.builder.run(stage, begin, end, self.budget.threads, report)

    def choose_smoothing(self, name: str, parameters: list[float]) -> list[float]:
        return self.builder.choose_smoothing(name, parameters)

    def can_hold(self, table_bytes: int) -> bool:
        """Whether the table can be assembled in this process's memory."""
        return table_bytes < (self.budget.room - self.budget.store_bytes) // 2

    def write_to_file(self, path: Path, start: int) -> None:
        self.builder.write_to(_core.FileSink(os.fsencode(path), start))
