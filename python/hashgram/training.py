"""`train`: a corpus to a model."""

from collections.abc import Iterable, Sequence
from typing import Any

from hashgram.building.pipeline import Resources
from hashgram.building.products import build_model
from hashgram.building.recipe import Recipe, Vocabulary, checked_order, thresholds
from hashgram.models.ngram import Model
from hashgram.runtime.files import PathLike
from hashgram.smoothing import Smoothing, as_smoothing
from hashgram.text.corpus import Corpus, Reading
from hashgram.text.tokenizers import Tokenizer


def train(
    corpus: Corpus,
    order: int = 5,
    smoothing: str | Smoothing = "kneser-ney",
    *,
    tokenizer: Any = "whitespace",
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
    client: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> Model:
    """Train an n-gram model.

    Args:
        corpus: A file, or an iterable of sentences (`str`), split sentences (`list`) or files
            (`Path`). It is read once.
        order: The length of the longest n-grams.
        smoothing: A method's name, or an object such as `AddK(0.1)`.
        tokenizer: A `Tokenizer`, or anything that one can be made from.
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
        client: A Dask client or scheduler address, to build on a cluster.
        threads: By default, every core that the process may use.
        progress: Draw progress bars on standard error.
    """
    order = checked_order(order)
    recipe = Recipe(
        order,
        as_smoothing(smoothing),
        Tokenizer(tokenizer, lowercase=lowercase),
        Vocabulary.of(vocabulary),
        bool(boundaries),
        bool(keep_empty),
        Reading(encoding, field),
        thresholds(prune, order),
        tune_on=tune_on,
    )
    return build_model(recipe, Resources(threads, memory, spill, client, progress), output, corpus)
