"""Everything that decides what a build produces and how it runs, checked before work starts."""

import dataclasses
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hashgram import _core
from hashgram.corpus.reading import Corpus, files_read_by
from hashgram.files.paths import PathLike
from hashgram.files.registry import COUNTS
from hashgram.records.reading import CorpusFormat
from hashgram.runtime.checks import whole_number
from hashgram.smoothing.methods import METHODS, Smoothing, as_smoothing
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.vocabulary import LARGEST_COUNT, Vocabulary

TUNING_TOKENS = 200_000


def _named_in(kind: type, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {
        each.name: arguments[each.name]
        for each in dataclasses.fields(kind)
        if each.name in arguments
    }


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


@dataclass
class TrainingOptions:
    """What a build produces. A field reaches the core if `_core.BuildOptions` has its name."""

    order: int
    smoothing: Smoothing | None = None  # None for a table of counts
    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    corpus_format: CorpusFormat = field(default_factory=CorpusFormat)
    boundaries: bool = True
    keep_empty: bool = False
    prune: Sequence[int] | None = None
    tune_on: Corpus | None = None
    # The rest are for the flags of lmplz.
    separators: _core.Separators = _core.Separators.WHITESPACE
    unpruned_words: Sequence[bytes] | None = None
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

    @classmethod
    def from_arguments(cls, given: Mapping[str, Any]) -> "TrainingOptions":
        """From the arguments of `train` or `count`, by their names."""
        are_count_files = given["input_format"] == COUNTS.name
        if are_count_files and given["field"] is not None:
            raise ValueError("count files have no fields")
        # Without an order, all the n-grams of count files are read, and then they tell it.
        takes_any_order = are_count_files and given["order"] is None and "smoothing" not in given
        converted = {
            "order": _core.MAX_ORDER if takes_any_order else given["order"],
            "smoothing": as_smoothing(given["smoothing"]) if "smoothing" in given else None,
            "tokenizer": Tokenizer(
                given["tokenizer"] or "whitespace",
                lowercase=given["lowercase"],
                normalize=given["normalize"],
                whole_documents=given.get("whole_documents"),
            ),
            "vocabulary": Vocabulary.of(given["vocabulary"]),
            "corpus_format": CorpusFormat.checked(
                given["encoding"],
                given["field"],
                None if are_count_files else given["input_format"],
            ),
        }
        return cls(**_named_in(cls, {**given, **converted}))

    def input_files(self, corpus: Corpus | None) -> list[PathLike]:
        texts = [path for text in (corpus, self.tune_on) for path in files_read_by(text)]
        return [*texts, *self.vocabulary.files, *self.tokenizer.files]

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
    memory: int | str | None = None
    spill: PathLike | None = None
    client: Any = None
    progress: bool = False

    @classmethod
    def from_arguments(cls, given: Mapping[str, Any]) -> "Resources":
        return cls(**_named_in(cls, given))

    @property
    def spill_folder(self) -> str:
        folder = os.path.abspath(self.spill or tempfile.gettempdir())
        if not os.path.isdir(folder):
            raise FileNotFoundError(2, "No such folder to spill to", folder)
        return folder
