"""`Model.ngrams` and `Model.restrict`: listing some of a model's n-grams, and keeping only some."""

import math
from collections.abc import Iterable, Iterator

from hashgram import _core
from hashgram.files.reading import blaming
from hashgram.formats.ngrams import Ngrams
from hashgram.runtime.lazy import Array, np
from hashgram.text.normalization import nfc
from hashgram.text.tokenizers import Tokenizer

ListedNgram = tuple[tuple[str, ...], float, float]
ENTRIES_AT_ONCE = 1 << 12


def entries(table: _core.Table, n: int, has_backoffs: bool, name: str) -> Iterator[ListedNgram]:
    words = np.array(table.words(), dtype=object)
    for group in table.slice_groups(n):
        with blaming(name):
            ids, stored = table.ngrams(group)
        values = stored.view(np.float32).reshape(-1, 2) + np.float32(0)  # no zero keeps a sign
        if not has_backoffs:
            values[:, 1] = math.nan
        for start in range(0, len(ids), ENTRIES_AT_ONCE):
            part = slice(start, start + ENTRIES_AT_ONCE)
            ngrams = zip(*words[ids[part].T].tolist(), strict=True)
            yield from zip(ngrams, *values[part].T.tolist(), strict=True)


def _kept_words(table: _core.Table, tokenizer: Tokenizer, listed: Iterable[str | int]) -> Array:
    wanted: Iterable[str] = tokenizer.vocabulary_of(listed)
    words: Iterable[str] = table.words()
    if tokenizer.normalize == "nfc":
        wanted, words = map(nfc, wanted), map(nfc, words)
    kept = np.fromiter(map(set(wanted).__contains__, words), np.uint8, table.size)
    if not kept.any():
        raise ValueError("the model has none of the vocabulary's words")
    return kept


def restricted(
    storage: Ngrams,
    table: _core.Table,
    tokenizer: Tokenizer,
    listed: Iterable[str | int] | None,
    order: int,
    threads: int,
) -> Ngrams:
    """`table` has the n-grams of `storage`."""
    every_word = np.ones(table.size, np.uint8)
    kept = every_word if listed is None else _kept_words(table, tokenizer, listed)
    with blaming(storage.name):
        ngrams = storage.derived(_core.restrict_table(table, kept, order, threads))
    unseen = kept[len(kept) - storage.notes.unseen_words :]
    ngrams.notes = ngrams.notes._replace(unseen_words=int(unseen.sum()))
    return ngrams
