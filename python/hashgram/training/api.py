"""`train` and `count`: a corpus to a model, or to counts."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from hashgram import _core
from hashgram.corpus.reading import Corpus, Reading, files_of
from hashgram.formats import hgm as container
from hashgram.models.counts import Counts
from hashgram.models.ngram import Model, open_table
from hashgram.models.stored import load_hgm
from hashgram.runtime.files import PathLike
from hashgram.smoothing.methods import Smoothing, as_smoothing
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.options import Recipe, Vocabulary, checked_order, thresholds
from hashgram.training.pipeline import Resources
from hashgram.training.products import build_model, build_product

Source = Corpus | Counts | Sequence[Counts | Path]


def _take_counts(source: Any) -> tuple[Corpus | None, list[Counts]]:
    """Separate the counts, loaded or in files, from the text."""
    items = [source] if isinstance(source, Counts) else source
    if isinstance(items, list | tuple) and items and isinstance(items[0], Counts | Path):
        loaded = [item for item in items if isinstance(item, Counts)]
        source = [item for item in items if not isinstance(item, Counts)]
    else:
        loaded = []
    paths = files_of(source) or []
    for path in (stored := list(filter(container.is_hgm, paths))):
        if not isinstance(counts := load_hgm(path), Counts):
            raise ValueError(f"{path} holds a model; only text and counts can be trained on")
        loaded.append(counts)
    if stored:
        source = [Path(path) for path in paths if path not in stored]
    return None if loaded and not source else source, loaded


def _gather(
    source: Source, recipe: Recipe, tokenizer_given: bool
) -> tuple[Recipe, Corpus | None, list[_core.Table]]:
    corpus, loaded = _take_counts(source)
    if loaded and not tokenizer_given:
        recipe = dataclasses.replace(recipe, tokenizer=loaded[0].tokenizer)
    for counts in loaded:
        name = counts.path or "the counts"
        if counts.order < recipe.order:
            raise ValueError(f"{name}: counted to order {counts.order} only, not {recipe.order}")
        if counts.tokenizer != recipe.tokenizer:
            raise ValueError(f"{name}: counted with another tokenizer ({counts.tokenizer})")
        if counts.boundaries != recipe.boundaries:
            raise ValueError(f"{name}: counted with boundaries={counts.boundaries}")
    recipe = dataclasses.replace(recipe, count_files=tuple(c.path for c in loaded if c.path))
    return recipe, corpus, [open_table(counts._image, transient=True) for counts in loaded]


def train(
    corpus: Source,
    order: int = 5,
    smoothing: str | Smoothing = "kneser-ney",
    *,
    tokenizer: Any = None,
    lowercase: bool = False,
    vocabulary: Vocabulary | Iterable[str] | PathLike | int | None = None,
    prune: Sequence[int] | None = None,
    tune_on: Corpus | None = None,
    boundaries: bool = True,
    keep_empty: bool = False,
    encoding: str | None = None,
    field: str | None = None,
    memory: int | str | None = None,
    spill: PathLike | None = None,
    output: PathLike | None = None,
    compact: bool = False,
    client: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> Model:
    """Train an n-gram model.

    Args:
        corpus: A file, or an iterable of sentences (`str`), split sentences (`list`) or files
            (`Path`). It is read once. `Counts`, loaded or saved, stand for the text they counted.
        order: The length of the longest n-grams.
        smoothing: A method's name, or an object such as `AddK(0.1)`.
        tokenizer: A `Tokenizer`, or anything that one can be made from. By default, whitespace.
        lowercase: Lower-case sentences before they are split.
        vocabulary: A list or file of words, the number of most frequent words to keep, or a
            `Vocabulary`. All other words become <unk>.
        prune: For each order, the highest count to drop. The last repeats.
        tune_on: Held-out text on which to learn the method's parameters.
        boundaries: Put <s> and </s> around each sentence.
        keep_empty: Count a blank line as a sentence.
        encoding: Of text files, if not UTF-8.
        field: The field that holds the text, in JSON Lines and Parquet files.
        memory: A bound on the process's resident memory, such as "2G". By default, what is free.
        spill: The folder for what does not fit in memory. On a cluster, all workers must share it.
        output: A file to build the model into, in the format that its extension names.
        compact: Give the model the compact layout, as `Model.save` can.
        client: A Dask client or scheduler address, to build on a cluster.
        threads: By default, every core that the process may use.
        progress: Draw progress bars on standard error.
    """
    order = checked_order(order)
    recipe = Recipe(
        order,
        as_smoothing(smoothing),
        Tokenizer(tokenizer or "whitespace", lowercase=lowercase),
        Vocabulary.of(vocabulary),
        bool(boundaries),
        bool(keep_empty),
        Reading(encoding, field),
        thresholds(prune, order),
        tune_on=tune_on,
    )
    recipe, text, counts = _gather(corpus, recipe, tokenizer is not None or lowercase)
    resources = Resources(threads, memory, spill, client, progress)
    return build_model(recipe, resources, output, text, counts, bool(compact))


def count(
    corpus: Source,
    order: int = 5,
    *,
    tokenizer: Any = None,
    lowercase: bool = False,
    vocabulary: Vocabulary | Iterable[str] | PathLike | int | None = None,
    boundaries: bool = True,
    keep_empty: bool = False,
    encoding: str | None = None,
    field: str | None = None,
    memory: int | str | None = None,
    spill: PathLike | None = None,
    output: PathLike | None = None,
    client: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> Counts:
    """Count the n-grams of every order up to `order`. The arguments are those of `train`."""
    recipe = Recipe(
        checked_order(order),
        None,
        Tokenizer(tokenizer or "whitespace", lowercase=lowercase),
        Vocabulary.of(vocabulary),
        bool(boundaries),
        bool(keep_empty),
        Reading(encoding, field),
    )
    recipe, text, counts = _gather(corpus, recipe, tokenizer is not None or lowercase)
    resources = Resources(threads, memory, spill, client, progress)
    return build_product(Counts, lambda build: {}, recipe, resources, output, text, counts)
