"""`train`, `count` and `Counts`."""

import numbers
import os
from collections.abc import Iterable, Sequence
from typing import IO, Any, cast

from hashgram import _core
from hashgram.corpus.reading import CorpusLike, Files
from hashgram.files.paths import PathLike
from hashgram.files.registry import COUNTS
from hashgram.models.counts import CountTable
from hashgram.models.ngram import Model
from hashgram.runtime.memory import MemoryBound
from hashgram.smoothing.methods import Smoothing, as_smoothing
from hashgram.training.options import Resources, TrainingOptions
from hashgram.training.products import build_product
from hashgram.training.sources import Sources
from hashgram.training.vocabulary import Vocabulary


class Counts(CountTable):
    """How often each n-gram occurs in a corpus, from `hashgram.count` or `hashgram.load`."""

    @staticmethod
    def from_text(
        files: PathLike | Iterable[PathLike] | IO[Any], order: int | None = None, **options: Any
    ) -> "Counts":
        """Read count files, in which each line has an n-gram, a tab and a count.

        Args:
            files: A file, a folder, a pattern, or a list of those. They may be compressed.
            order: Leave out the longer n-grams. By default, all are read.
            options: Those of `count`. The files tell whether there are `boundaries`.
        """
        is_one = isinstance(files, str | os.PathLike) or hasattr(files, "read")
        corpus: Any = files if is_one else Files(cast(Iterable[PathLike], files))
        return count(corpus, cast(int, order), **options, input_format=COUNTS.name)

    def estimate(
        self, smoothing: str | Smoothing = "kneser-ney", *, order: int | None = None, **options: Any
    ) -> Model:
        """The model that `train` would give for the corpus. It takes the options of `train`."""
        order = self.order if order is None else order
        return train(self, order, smoothing, **options)

    def __add__(self, other: "Counts") -> "Counts":
        """The counts of both corpora together, up to the lower of the two orders."""
        if not isinstance(other, Counts):
            return NotImplemented
        return count([self, other], min(self.order, other.order))

    def __radd__(self, other: int) -> "Counts":
        return self if other == 0 else NotImplemented  # so that sum() works

    def __mul__(self, weight: int) -> "Counts":
        """The counts of the corpus repeated a whole number of times."""
        if not isinstance(weight, numbers.Real):
            return NotImplemented
        return count([self], self.order, weights=[weight])

    __rmul__ = __mul__
    __array_ufunc__ = None  # so that a numpy integer leaves the product to __rmul__


Source = CorpusLike | Counts | Sequence[Counts | CorpusLike]


def train(
    corpus: Source,
    order: int = 5,
    smoothing: str | Smoothing = "kneser-ney",
    *,
    tokenizer: Any = None,
    lowercase: bool = False,
    normalize: str | None = "auto",
    whole_documents: bool | None = None,
    vocabulary: Vocabulary | Iterable[str] | PathLike | int | None = None,
    prune: Sequence[int] | None = None,
    tune_on: CorpusLike | None = None,
    weights: Sequence[int] | None = None,
    boundaries: bool | None = None,
    keep_empty: bool = False,
    encoding: str | None = None,
    field: str | int | None = None,
    input_format: str | None = None,
    skip_bad: PathLike | None = None,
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
            (`Path`). It is read once. Loaded or saved `Counts` stand for the text they counted.
        order: The length of the longest n-grams.
        smoothing: A method's name, or an object such as `AddK(0.1)`.
        tokenizer: A `Tokenizer`, or anything that one can be made from. By default, whitespace.
        lowercase: Lower-case sentences before they are split.
        normalize: With None, words that differ only in their Unicode form are kept apart.
        whole_documents: A text is one sentence, and goes to the tokenizer exactly as it is.
            It is the default if the corpus is token ids, and some of them stand for line feeds.
        vocabulary: A list or file of words, the number of most frequent words to keep, or a
            `Vocabulary`. All other words become <unk>.
        prune: For each order, the highest count to drop. The last one applies to higher orders.
        tune_on: Held-out text on which to learn the method's parameters.
        weights: If `corpus` is a list of corpora or counts, how many times each is counted.
        boundaries: Put <s> and </s> around each sentence. By default yes, unless counts lack them.
        keep_empty: Count a blank line as a sentence.
        encoding: The encoding of text files, if it is not UTF-8.
        field: The field or column that holds the text, in files of records.
        input_format: "text", "jsonl", "csv", "tsv" or "parquet". By default it is recognised.
            With "counts", the files are count files, as for `Counts.from_text`.
        skip_bad: Carry on after bad records, and write them to this file as JSON Lines.
        memory: A bound on the process's resident memory, such as "2G". By default, what is free.
        spill: The folder for what does not fit in memory. On a cluster, all workers must share it.
        output: A file to build the model into, in the format that its extension names.
        compact: Give the model the compact layout, as `Model.save` can.
        client: A Dask client or scheduler address, to build on a cluster.
        threads: By default, every core that the process may use.
        progress: Draw progress bars on standard error.
    """
    sources = Sources(corpus, weights, encoding, field, input_format, skip_bad)
    options = TrainingOptions(
        order,
        as_smoothing(smoothing),
        prune,
        sources.held_out(tune_on),
        tokenizer=sources.tokenizer(tokenizer, lowercase, normalize, whole_documents),
        vocabulary=Vocabulary.of(vocabulary),
        boundaries=boundaries is None or boundaries,
        keep_empty=keep_empty,
        infers_boundaries=boundaries is None,
        infers_whole_documents=whole_documents is None,
    )
    resources = Resources(threads, MemoryBound(memory, spill).checked(), client, progress)
    return cast(Model, build_product(Model, sources, options, resources, output, bool(compact)))


def count(
    corpus: Source,
    order: int = 5,
    *,
    tokenizer: Any = None,
    lowercase: bool = False,
    normalize: str | None = "auto",
    whole_documents: bool | None = None,
    vocabulary: Vocabulary | Iterable[str] | PathLike | int | None = None,
    weights: Sequence[int] | None = None,
    boundaries: bool | None = None,
    keep_empty: bool = False,
    encoding: str | None = None,
    field: str | int | None = None,
    input_format: str | None = None,
    skip_bad: PathLike | None = None,
    memory: int | str | None = None,
    spill: PathLike | None = None,
    output: PathLike | None = None,
    client: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> Counts:
    """Count the n-grams of every order up to `order`. The arguments are those of `train`."""
    sources = Sources(corpus, weights, encoding, field, input_format, skip_bad)
    infers_order = sources.are_count_files and order is None
    options = TrainingOptions(
        _core.MAX_ORDER if infers_order else order,
        tokenizer=sources.tokenizer(tokenizer, lowercase, normalize, whole_documents),
        vocabulary=Vocabulary.of(vocabulary),
        boundaries=boundaries is None or boundaries,
        keep_empty=keep_empty,
        infers_order=infers_order,
        infers_boundaries=boundaries is None,
        infers_whole_documents=whole_documents is None,
    )
    resources = Resources(threads, MemoryBound(memory, spill).checked(), client, progress)
    return cast(Counts, build_product(Counts, sources, options, resources, output))
