"""Reading count files, as SRILM and Google's n-gram sets have them."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from hashgram import _core
from hashgram._core import Batch, FormatError
from hashgram.corpus.reading import Corpus
from hashgram.files.paths import PathLike
from hashgram.files.reading import blaming
from hashgram.records.rows import Rows
from hashgram.runtime.progress import progress_bar, running_total
from hashgram.runtime.system import return_freed_memory
from hashgram.runtime.threads import in_order
from hashgram.text.lines import Lines
from hashgram.text.markers import END
from hashgram.text.normalization import lower_bytes
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.options import Resources, TrainingOptions
from hashgram.training.readers import line_limit
from hashgram.training.saved_counts import SavedCounts

# The freed blocks that the allocator keeps would otherwise grow by a sixth of what is read.
BLOCKS_BETWEEN_RETURNS = 128
LAST_BLOCK = (1 << 32) - 1

HEADING = rb"(?i)\s*(\d+|\S.*\s(counts?|freq|frequency))\s*"
OTHER_LAYOUTS = {
    rb"(nGrAm|NgRaM|DICTIONARY) \d+ \d+.*": "this is one of IRSTLM's own files, whose sentences "
    "are padded in another way; count the text with hashgram count",
    rb"\s*\d+\s+(.*\s)?\S*[^\d\s]\s*": "it starts with its count, as from uniq -c; put that last, "
    """as with awk '{n = $1; $1 = ""; print $0 "\\t" n}'""",
}


class Counted(NamedTuple):
    """Counts that are ready for a build, and what it must know about them."""

    source: _core.CountSource
    name: str
    order: int
    boundaries: bool
    tokens: int  # with the weight
    is_exhaustive: bool = False  # whether their text is known to have no n-grams above `order`
    saved: SavedCounts | None = None
    tokenizer: Tokenizer | None = None  # if it is known
    merged_spellings: int = 0


def _without_side_files(paths: Sequence[PathLike]) -> list[PathLike]:
    """Google's sets have indexes, the number of tokens, and the words again in another order."""
    places = [os.path.split(path) for path in paths]
    with_words = {folder for folder, name in places if re.fullmatch(r"vocab(\.\w+)?", name)}
    return [
        path
        for path, (folder, name) in zip(paths, places, strict=True)
        if not re.fullmatch(r"\dgm\.idx", name)
        and not (folder in with_words and re.fullmatch(r"total|vocab_cs(\.\w+)?", name))
    ]


def _without_heading(lines: Lines) -> Batch:
    """A file's first line may have the number of n-grams, as for tongrams, or name the columns."""
    first, _, rest = lines.batch.joined().partition(b"\n")
    if re.fullmatch(HEADING, first):
        return Batch.from_lines(b"\n" + rest)
    for pattern, cause in OTHER_LAYOUTS.items():
        if re.fullmatch(pattern, first):
            raise lines.error(0, cause)
    return lines.batch


def _missing_ends(text: _core.CountText) -> int:
    """The count of the unigram </s>, if other lines show it but it has none, as from MITLM."""
    unigrams, bigrams = text.summary[:2]
    if unigrams.ending or (bigrams.ngrams and not bigrams.ending):
        return 0
    return min(max(bigrams.starting, bigrams.ending) or unigrams.starting, _core.MAX_TOKENS)


def _described(text: _core.CountText, name: str, weight: int) -> Counted:
    text.finish()
    levels = text.summary
    if not (present := [n for n, level in enumerate(levels, 1) if level.ngrams]):
        raise FormatError(f"{name}: there are no counts")
    order = present[-1]
    if missing := [n for n in range(1, order) if n not in present]:
        raise FormatError(
            f"{name}: there are {order}-grams but no {missing[0]}-grams, so they lack their "
            "contexts and suffixes; give the counts of every order"
        )
    boundaries = any(level.ending for level in levels)
    if not boundaries and any(level.starting for level in levels):
        raise FormatError(f"{name}: the counts have <s> but no </s>; they need both, or neither")
    tokens = weight * max(level.total for level in levels)
    longest = levels[order - 1]
    is_exhaustive = order > 1 and longest.starting == longest.ending == longest.total
    return Counted(text, name, order, boundaries, tokens, is_exhaustive)


def read_count_files(
    files: Corpus, weight: int, options: TrainingOptions, resources: Resources
) -> Counted:
    """The n-grams are kept in memory as far as the budget allows, and otherwise spilled."""
    is_one_file = files.is_files and len(files.files) == 1
    if files.is_files:
        files = Corpus(files.given, _without_side_files(files.files))
    budget = resources.budget()
    store = _core.LocalStore(budget.store_bytes // 3, os.fsencode(budget.folder))
    text = _core.CountText(store, options.order, weight, budget.room // 16 // budget.threads)
    # A subword tokenizer's pieces may have capitals although its text has none.
    lowers = options.tokenizer.lowercase and options.tokenizer.kind in options.tokenizer.NAMES

    def parse(numbered: tuple[int, Rows]) -> int:
        block, lines = numbered[0], numbered[1].lines
        batch = _without_heading(lines) if lines.first == 1 else lines.batch
        batch = Batch.from_lines(lower_bytes(batch.joined())) if lowers else batch
        with blaming(lines.source):
            text.add(block, batch, lines.first)
        if (block + 1) % BLOCKS_BETWEEN_RETURNS == 0:
            return_freed_memory()
        return lines.batch.nbytes

    with progress_bar(resources.progress, "reading", files.nbytes, "B") as report:
        blocks = enumerate(files.blocks(line_limit(budget, Tokenizer())))
        in_order(blocks, parse, running_total(report), budget.threads)
    if ends := _missing_ends(text):
        text.add(LAST_BLOCK, Batch((f"{END} {ends}",)), 1)
    return_freed_memory()
    return _described(text, files.name if is_one_file else "the count files", weight)
