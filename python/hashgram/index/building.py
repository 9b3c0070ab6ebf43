"""`build_index`. A corpus is read and numbered as for training, and then sorted shard by shard."""

import itertools
import json
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from hashgram import _core
from hashgram._core import Batch
from hashgram.corpus.reading import Corpus, CorpusLike
from hashgram.files.outputs import plan_output
from hashgram.files.paths import PathLike
from hashgram.files.registry import HGM
from hashgram.formats.hgm import Stored
from hashgram.index.corpus_index import BOUNDARY, CorpusIndex
from hashgram.index.shards import assemble, shards_here
from hashgram.records.rows import Rows
from hashgram.records.source import CorpusFormat
from hashgram.runtime.memory import MemoryBound
from hashgram.runtime.threads import thread_count
from hashgram.text.markers import SPACE, WHITESPACE
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.needs import advising_on_long_lines, load_libraries
from hashgram.training.options import BUILD_NEED, ReadingOptions
from hashgram.training.workspace import Workspace

STORE_SHARE = 5  # a token takes a quarter as much memory in the store as in its shard's build
VISIBLE_SPACES = str.maketrans(dict.fromkeys(WHITESPACE, SPACE) | {"\n": SPACE + "\n"})


class _Documents(NamedTuple):
    """Makes the sentences of a block, and notes which of them are one document.

    If a line feed has no token of its own, a document is read line by line, so that the index
    knows where its lines end.
    """

    by_line: bool
    keeps_spaces: bool  # those at a line's ends, which are tokens inside a document

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> "_Documents":
        if tokenizer.kind == "characters" and not tokenizer.whole_documents:
            return cls(True, True)
        apart = tokenizer.split("a") + tokenizer.split("b")
        return cls(tokenizer.normalize in ("nfc", None) and tokenizer.split("a\nb") == apart, False)

    def sentences(self, rows: Rows, store: _core.Store, part: int, block: int) -> Batch:
        sentences, offsets = rows.documents, np.arange(len(rows.documents) + 1)
        if self.keeps_spaces:
            texts = (text.strip(WHITESPACE) for text in sentences.strings(raw_only=True))
            sentences = sentences.replaced(tuple(text.translate(VISIBLE_SPACES) for text in texts))
        if self.by_line and not sentences.is_indexed:
            sentences, offsets = sentences.lines()
        source = rows.lines.source
        is_file = rows.lines.unit != "sentence" or os.path.isfile(source)
        _core.write_documents(store, part, block, os.fsencode(source) * is_file, np.diff(offsets))
        return sentences


def _file_list(blocks: Sequence[tuple[bytes, int, int]], corpus: Corpus) -> bytes:
    """Each file's name, as it was given, and the number of its first document."""
    given = {os.path.abspath(path): os.fspath(path) for path in corpus.files}
    names, firsts = [], [0]
    for name, own in itertools.groupby(blocks, lambda block: os.fsdecode(block[0])):
        names.append(given.get(name, name) or None)
        firsts.append(firsts[-1] + sum(documents for _, documents, _ in own))
    return json.dumps([names, firsts[:-1]]).encode()


def _start(bound: MemoryBound, threads: int, client: Any) -> AbstractContextManager[Any]:
    budget = bound.budget(BUILD_NEED._replace(step="index the corpus"), threads)
    budget = budget._replace(store_bytes=min(budget.store_bytes, budget.room // STORE_SHARE))
    if client is None:
        return nullcontext(Workspace(budget))
    from hashgram.training.shared_workspace import SharedWorkspace

    return SharedWorkspace.start(client, budget)


def _read(
    workspace: Workspace, corpus: Corpus, options: ReadingOptions, on_cluster: bool, progress: bool
) -> tuple[memoryview, int, bool]:
    """Returns the vocabulary's image, its size, and whether some words are not in NFC."""
    budget = workspace.budget
    with advising_on_long_lines([corpus], options.tokenizer, budget, on_cluster):
        text = workspace.read(corpus, options, progress)
    words = workspace.number_words(text.readers, options, None)
    if isinstance(words, _core.VocabularySize):
        raise ValueError(
            f"there is too little memory for a vocabulary of {words.spellings:,} words; "
            f"use a subword tokenizer, or {budget.enough_for(2 * words.numbering_bytes)}"
        )
    image, size = _core.vocabulary_image(words)
    if size == BOUNDARY + 1:
        raise ValueError(f"{corpus.name} is empty: there is nothing to index")
    return memoryview(image), size, words.other_forms > 0


def build_index(
    corpus: CorpusLike,
    *,
    tokenizer: Any = None,
    lowercase: bool = False,
    normalize: str | None = "auto",
    whole_documents: bool | None = None,
    encoding: str | None = None,
    field: str | int | None = None,
    input_format: str | None = None,
    memory: int | str | None = None,
    spill: PathLike | None = None,
    output: PathLike | None = None,
    client: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> CorpusIndex:
    """Index a corpus, so that phrases of any length can be counted and found in it.

    A document is a record, a line of plain text, a text in memory or a run of ids. No match crosses
    from one to the next. The arguments are those of `train`, and `output` is a .hgm file.
    """
    source = Corpus.of(corpus, CorpusFormat.checked(encoding, field, input_format))
    splitting = Tokenizer(
        tokenizer or "whitespace",
        lowercase=lowercase,
        normalize=normalize,
        whole_documents=whole_documents,
    )
    options = ReadingOptions(
        tokenizer=splitting, keep_empty=True, sentences=_Documents.of(splitting).sentences
    )
    bound = MemoryBound(memory, spill).checked()
    if output is not None:
        plan_output(output, [HGM], inputs=[*source.files, *options.files], what="an index")
    load_libraries(options, source)

    with _start(bound, thread_count(threads), client) as workspace:
        budget, on_cluster = workspace.budget, client is not None
        vocabulary, words, other_forms = _read(workspace, source, options, on_cluster, progress)
        blocks = _core.list_blocks(workspace.store)
        sizes = [size for _, _, size in blocks]
        if on_cluster:
            from hashgram.index.cluster import shards_on_cluster

            count, images = shards_on_cluster(workspace, sizes, words)
        else:
            count, images = shards_here(workspace, sizes, words, held=len(vocabulary))
        sections = {"vocabulary": vocabulary, "files": memoryview(_file_list(blocks, source))}
        head = Stored({"shards": count, "other_forms": other_forms}, sections)
        return assemble(head, images, splitting, output, budget.folder, progress)
