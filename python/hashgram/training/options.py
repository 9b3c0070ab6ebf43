"""Everything that decides what a build produces and how it runs, checked before work starts."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hashgram import _core
from hashgram.corpus.reading import Corpus
from hashgram.files.paths import PathLike, Write
from hashgram.records.rows import Rows
from hashgram.runtime.checks import whole_number
from hashgram.runtime.memory import DEFAULT_BOUND, MIB, Budget, MemoryBound, Need
from hashgram.runtime.threads import thread_count
from hashgram.smoothing.methods import METHODS, Smoothing
from hashgram.text.normalization import nfc_bytes
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.vocabulary import LARGEST_COUNT, Vocabulary

TUNING_TOKENS = 200_000
BUILD_NEED = Need("count the corpus", per_thread=80 * MIB, least=128 * MIB)

Options = TypeVar("Options", bound="ReadingOptions")


def _thresholds(prune: Any, order: int) -> tuple[int, ...]:
    """One for each order, or none if nothing is pruned. The last one that is given repeats."""
    if prune is not None and (isinstance(prune, str) or not isinstance(prune, Iterable)):
        raise TypeError(f"prune must be a list of counts, such as [0, 0, 1], not {prune!r}")
    counts = () if prune is None else prune
    given = [whole_number("a pruning threshold", count, 0, LARGEST_COUNT) for count in counts]
    if len(given) > order:
        raise ValueError(f"{len(given)} pruning thresholds are too many for order {order}")
    if given != sorted(given):
        raise ValueError(f"pruning thresholds must not decrease, as {given} do")
    return (*given, *given[-1:] * (order - len(given))) if any(given) else ()


@dataclass(kw_only=True)
class ReadingOptions:
    """How a corpus becomes numbered tokens."""

    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    boundaries: bool = True
    keep_empty: bool = False
    separators: _core.Separators = _core.Separators.WHITESPACE
    unpruned_words: Sequence[bytes] | None = None
    # Makes a block's sentences in place of its lines, given the store, the part and the block.
    sentences: Callable[[Rows, _core.Store, int, int], _core.Batch] | None = None
    keep_rejects: Write | None = None  # takes the bad records, if the corpus is lenient

    @property
    def files(self) -> list[PathLike]:
        return [*self.vocabulary.files, *self.tokenizer.files]

    def for_workers(self: Options) -> Options:
        """Without what only a cluster's driver needs."""
        return dataclasses.replace(self, vocabulary=Vocabulary(), keep_rejects=None)

    @property
    def normalizer(self) -> Callable[[bytes], bytes] | None:
        return nfc_bytes if self.tokenizer.normalize == "nfc" else None


@dataclass
class TrainingOptions(ReadingOptions):
    """What a build produces. A field reaches the core if `_core.BuildOptions` has its name."""

    order: int
    smoothing: Smoothing | None = None  # None for a table of counts
    prune: Sequence[int] | None = None
    tune_on: Corpus | None = None
    infers_order: bool = False  # whether the counts tell these two
    infers_boundaries: bool = False
    infers_whole_documents: bool = False  # whether ids that stand for line feeds turn it on
    # The rest are for the flags of lmplz.
    start_log10: float = -99.0
    padded_words: int = 0
    interpolate_unigrams: bool = True

    def __post_init__(self) -> None:
        self.order = whole_number("order", self.order, 1, _core.MAX_ORDER)
        self.boundaries, self.keep_empty = bool(self.boundaries), bool(self.keep_empty)
        self.prune = _thresholds(self.prune, self.order)
        if (smoothing := self.smoothing) is None:
            return
        smoothing.core_parameters(self.order)
        if self.prune and not smoothing.can_be_pruned:
            raise ValueError(f"{smoothing.name} cannot be pruned: it has nothing to back off to")
        if self.tune_on is not None and not smoothing.can_be_tuned:
            names = ", ".join(name for name, method in METHODS.items() if method().can_be_tuned)
            raise ValueError(f"{smoothing.name} has nothing to tune; these have: {names}")

    @property
    def files(self) -> list[PathLike]:
        return [*super().files, *(self.tune_on.files if self.tune_on else ())]

    def for_workers(self) -> "TrainingOptions":
        return dataclasses.replace(super().for_workers(), tune_on=self.tune_on and Corpus())

    @property
    def tunes_on_corpus(self) -> bool:
        return self.smoothing is not None and self.smoothing.needs_tuning and self.tune_on is None

    def for_core(self) -> _core.BuildOptions:
        options = _core.BuildOptions()
        for name in vars(self).keys() & vars(_core.BuildOptions).keys():
            setattr(options, name, getattr(self, name))
        options.product = _core.Product.MODEL if self.smoothing else _core.Product.COUNTS
        options.continuation_counts = bool(
            self.smoothing and self.smoothing.uses_continuation_counts
        )
        options.sampled_rows = TUNING_TOKENS if self.tunes_on_corpus else 0
        return options


@dataclass(frozen=True)
class Resources:
    """How a build runs. None of it changes a score."""

    threads: int | None = None
    bound: MemoryBound = DEFAULT_BOUND
    client: Any = None
    progress: bool = False

    def budget(self) -> Budget:
        return self.bound.budget(BUILD_NEED, thread_count(self.threads))
