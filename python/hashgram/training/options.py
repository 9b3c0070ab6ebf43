"""Everything that decides what a build produces, checked before any work starts."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from hashgram import _core
from hashgram.corpus.reading import Corpus, Reading, files_of
from hashgram.runtime.checks import whole_number
from hashgram.runtime.files import PathLike
from hashgram.smoothing.methods import AddK, Interpolation, KneserNey, Smoothing
from hashgram.text.batches import words_of
from hashgram.text.lines import read_lines
from hashgram.text.tokenizers import Tokenizer

SAMPLED_TOKENS = 200_000


def read_words(path: PathLike, encoding: str | None = None) -> list[str]:
    """The words of a file, separated by any whitespace."""
    lines = (line for block in read_lines(path, encoding) for line in words_of(block.batch))
    return [word for line in lines for word in line]


@dataclass(frozen=True)
class Vocabulary:
    """Which words a model knows; all others become <unk>. The limits can be combined."""

    words: Iterable[str] | PathLike | None = None  # in the model even if the corpus lacks them
    most_frequent: int | None = None  # not counting <s>, </s> and <unk>
    min_count: int = 0
    _files: tuple[PathLike, ...] = field(default=(), init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        words = self.words
        if isinstance(words, str | os.PathLike):
            object.__setattr__(self, "_files", (words,))
            words = read_words(words)
        if words is not None:
            object.__setattr__(self, "words", words := tuple(map(str, words)))
            if not words:
                raise ValueError("the vocabulary lists no words")
            if wrong := [word for word in words if len(word.encode().split()) != 1]:
                raise ValueError(f"the vocabulary lists {wrong[0]!r}, which is not one word")
        if self.most_frequent is not None:
            whole_number("the vocabulary's size", self.most_frequent, 1)
        whole_number("min_count", self.min_count, 0)

    @classmethod
    def of(cls, vocabulary: Any) -> "Vocabulary":
        if isinstance(vocabulary, Vocabulary):
            return vocabulary
        if isinstance(vocabulary, int | float):
            return cls(most_frequent=vocabulary)  # type: ignore[arg-type]
        return cls(vocabulary)


def thresholds(prune: Sequence[int] | None, order: int) -> tuple[int, ...]:
    """One for each order, or none if nothing is pruned. The last that is given repeats."""
    if prune is not None and not isinstance(prune, Iterable):
        raise TypeError(f"prune must be a list of counts, such as [0, 0, 1], not {prune!r}")
    given = [whole_number("a pruning threshold", count, 0, 1 << 62) for count in prune or ()]
    if len(given) > order:
        raise ValueError(f"{len(given)} pruning thresholds are too many for order {order}")
    if given != sorted(given):
        raise ValueError(f"pruning thresholds must not decrease, as {given} do")
    return (*given, *given[-1:] * (order - len(given))) if any(given) else ()


@dataclass(frozen=True)
class Recipe:
    order: int
    smoothing: Smoothing | None  # None for a table of counts
    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    boundaries: bool = True
    keep_empty: bool = False
    reading: Reading = field(default_factory=Reading)
    prune: tuple[int, ...] = ()
    unpruned_words: Sequence[bytes] | None = None
    tune_on: Corpus | None = None
    start_log10: float = -99.0
    padded_words: int = 0
    interpolate_unigrams: bool = True
    count_files: tuple[PathLike, ...] = ()

    def __post_init__(self) -> None:
        if self.smoothing is None:
            return
        self.smoothing._parameters(self.order)
        if self.prune and self.smoothing._core_name() == AddK.name:
            raise ValueError(
                f"{self.smoothing.name} cannot be pruned: it has nothing to back off to"
            )

    @property
    def listed_words(self) -> list[str] | None:
        words: Any = self.vocabulary.words
        return words and list(map(self.tokenizer._word, words))

    def input_files(self, corpus: Corpus | None) -> list[PathLike]:
        texts = [files_of(text) or () for text in (corpus, self.tune_on) if text is not None]
        others = [self.count_files, self.vocabulary._files, self.tokenizer._files]
        return [path for paths in (*texts, *others) for path in paths]

    @property
    def samples_corpus(self) -> bool:
        return self.smoothing == Interpolation() and self.tune_on is None

    def builder_options(self) -> dict[str, Any]:
        return {
            "order": self.order,
            "product": _core.Product.COUNTS if self.smoothing is None else _core.Product.MODEL,
            "boundaries": self.boundaries,
            "continuation_counts": isinstance(self.smoothing, KneserNey),
            "prune": self.prune,
            "sampled_rows": SAMPLED_TOKENS if self.samples_corpus else 0,
            "padded_words": self.padded_words,
            "interpolate_unigrams": self.interpolate_unigrams,
            "start_log10": self.start_log10,
        }


def checked_order(order: int) -> int:
    return whole_number("order", order, 1, _core.MAX_ORDER)
