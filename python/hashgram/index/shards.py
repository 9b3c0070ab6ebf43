"""Dividing a corpus into shards that fit a budget, and making an index of their images."""

import itertools
from collections.abc import Iterator, Sequence
from typing import cast

from hashgram import _core
from hashgram.files.drafts import Draft
from hashgram.files.paths import PathLike
from hashgram.files.storage import local_copy
from hashgram.formats import hgm
from hashgram.index.corpus_index import CorpusIndex, shard_name
from hashgram.models.storable import labelled, open_hgm
from hashgram.runtime.memory import MIB, Budget
from hashgram.runtime.progress import progress_bar
from hashgram.runtime.system import return_freed_memory
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.workspace import Workspace

THREAD_BYTES = 16 * MIB  # for its sorting, and the ids of the blocks that it reads
WORD_BYTES = 16  # for each word's counts, on each thread


def largest_shard(budget: Budget, words: int, held: int = 0) -> int:
    """The size of the largest shard that can be built while `held` bytes are in use."""
    room = budget.spare - held - budget.threads * (THREAD_BYTES + WORD_BYTES * words)
    return min(room // _core.SHARD_BUILDING_BYTES, _core.MOST_SHARD_SYMBOLS - 1)


def divide(sizes: Sequence[int], largest: int) -> list[range]:
    """The blocks of each shard."""
    firsts, size = [0], 0
    for block, own in enumerate(sizes):
        if size and size + own > largest:
            firsts, size = [*firsts, block], 0
        size += own
    return list(itertools.starmap(range, itertools.pairwise([*firsts, len(sizes)])))


def build_shard(store: _core.Store, words: int, threads: int, blocks: range) -> memoryview:
    return_freed_memory()
    return memoryview(_core.build_shard(store, blocks.start, blocks.stop, words, threads))


def shards_here(
    workspace: Workspace, sizes: Sequence[int], words: int, held: int
) -> tuple[int, Iterator[memoryview]]:
    """The number of shards, and their images. `sizes` are those of the corpus's blocks."""
    shards = divide(sizes, largest_shard(workspace.budget, words, held))
    threads = workspace.budget.threads
    return len(shards), (build_shard(workspace.store, words, threads, each) for each in shards)


def _sections(
    images: Iterator[memoryview], count: int, progress: bool
) -> Iterator[tuple[str, memoryview]]:
    """It keeps no image while the next is made."""
    with progress_bar(progress, "sorting", count, "shard") as report:
        for number in range(count):
            yield shard_name(number), next(images)
            report(number + 1)


def assemble(
    head: hgm.Stored,
    images: Iterator[memoryview],
    tokenizer: Tokenizer,
    output: PathLike | None,
    folder: str,
    progress: bool = False,
) -> CorpusIndex:
    """Make an index of its shards, which come one at a time.

    Without an output, an index of several shards is mapped from a temporary file in `folder`.
    """
    stored, count = labelled(head, CorpusIndex, tokenizer), head.metadata["shards"]
    sections = _sections(images, count, progress)
    if output is not None:
        with hgm.writing(output) as draft:
            hgm.complete(draft, stored, more=sections)
        return cast(CorpusIndex, open_hgm(local_copy(output), [CorpusIndex], verify=False))
    if count == 1:
        return CorpusIndex(head._replace(sections={**head.sections, **dict(sections)}), tokenizer)
    with Draft(folder, "hashgram", shared=False) as file:
        hgm.complete(file.path, stored, more=sections)
        return CorpusIndex(hgm.read(file.path, verify=False), tokenizer)
