"""`Workspace`: a build's store, into which it reads a corpus and numbers the words."""

import os
from collections.abc import Callable

from hashgram import _core
from hashgram.corpus.reading import Corpus
from hashgram.files.drafts import Draft
from hashgram.runtime.memory import Budget
from hashgram.runtime.progress import progress_bar
from hashgram.runtime.system import return_freed_memory
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.options import ReadingOptions
from hashgram.training.readers import Readers, ReadText, line_limit

OnProgress = Callable[[int], object]


def noticing_line_feeds(tokenizer: Tokenizer, words: _core.NumberedWords) -> Tokenizer:
    """The tokenizer for a corpus of ids. It takes whole documents if some ids are line feeds."""
    if not tokenizer.data:
        return tokenizer.given_ids()
    pieces = {tokenizer.as_token(id) for id in tokenizer.line_feed_ids}
    if tokenizer.whole_documents or not words.has_seen_any(pieces):
        return tokenizer
    return Tokenizer(tokenizer, whole_documents=True)


class Workspace:
    """The store is this process's own. shared_workspace.py has one that a cluster shares."""

    is_shared = False

    def __init__(self, budget: Budget, store: _core.Store | None = None) -> None:
        self.budget = budget
        self.store = store or _core.LocalStore(budget.store_bytes, os.fsencode(budget.folder))

    def read(self, corpus: Corpus, options: ReadingOptions, progress: bool = False) -> ReadText:
        with progress_bar(progress, "reading", corpus.nbytes, "B") as report:
            text = self._read(corpus, options, report)
        options.tokenizer.splitter.forget()  # the later stages need its memory
        return text

    def _read(self, corpus: Corpus, options: ReadingOptions, report: OnProgress) -> ReadText:
        blocks = corpus.blocks(line_limit(self.budget, options.tokenizer))
        return Readers(self.store, options, self.budget, 0).read(blocks, report)

    def number_words(
        self,
        readers: list[int],
        options: ReadingOptions,
        listed: bytes | None,
        pruned_count: int = 0,
    ) -> _core.NumberedWords | _core.VocabularySize:
        """Returns only the vocabulary's size if it does not fit. `listed` is from `Vocabulary`."""
        return_freed_memory()
        return _core.number_words(
            self.store,
            readers,
            boundaries=options.boundaries,
            listed=listed,
            most_frequent=options.vocabulary.most_frequent,
            min_count=options.vocabulary.min_count,
            unpruned=options.unpruned_words,
            pruned_count=pruned_count,
            unknown_token=options.tokenizer.splitter.unknown_token,
            normalizer=options.normalizer,
            memory=self.budget.spare,
            threads=self.budget.threads,
        )

    def scratch_file(self) -> Draft:
        """A temporary file that the tasks can write to."""
        return Draft(self.budget.folder, "hashgram", shared=self.is_shared)
