"""`Sources`: what a build is made from, which is text, saved counts and count files."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from typing import Any

from hashgram import _core
from hashgram.corpus.reading import Corpus, Files, corpus_name, files_of, files_read_by
from hashgram.files.drafts import Draft
from hashgram.files.paths import PathLike
from hashgram.files.registry import COUNTS
from hashgram.formats import hgm
from hashgram.loading import load_hgm
from hashgram.models.counts import CountTable
from hashgram.runtime.checks import whole_number
from hashgram.runtime.system import map_file
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.count_files import Counted, read_count_files
from hashgram.training.options import Resources, TrainingOptions
from hashgram.training.pipeline import StoredCounts, build_table
from hashgram.training.saved_counts import share_counts
from hashgram.training.vocabulary import Vocabulary


def _with_weights(source: Any, weights: Any) -> list[tuple[Any, int]]:
    if weights is None:
        return [(source, 1)]
    if isinstance(weights, str) or not isinstance(weights, Iterable):
        raise TypeError(f"weights must be a list of whole numbers, such as [1, 5], not {weights!r}")
    checked = [whole_number("a weight", weight, 1, _core.MAX_TOKENS) for weight in weights]
    inputs = source if isinstance(source, list | tuple) else [source]
    if len(checked) != len(inputs):
        raise ValueError(f"each input needs one weight, but {len(inputs)} have {len(checked)}")
    return list(zip(inputs, checked, strict=True))


def _separate_counts(source: Any) -> tuple[Corpus | None, list[CountTable]]:
    """Separate the text from the counts, which may be loaded or in .hgm files."""
    items = [source] if isinstance(source, CountTable) else source
    loaded = []
    if type(items) in (list, tuple) and items and isinstance(items[0], CountTable | os.PathLike):
        loaded = [item for item in items if isinstance(item, CountTable)]
        source = [item for item in items if not isinstance(item, CountTable)]
    paths = files_of(source) or []
    for path in (stored := list(filter(hgm.is_hgm, paths))):
        if not isinstance(counts := load_hgm(path), CountTable):
            raise ValueError(f"{path} holds a model; only text and counts can be trained on")
        loaded.append(counts)
    if stored:
        source = Files(path for path in paths if path not in stored)
    return None if loaded and not source else source, loaded


def _joined(texts: list[tuple[Corpus, int]]) -> list[tuple[Corpus, int]]:
    """Files that have the same weight become one corpus."""
    if len(texts) < 2:
        return texts
    files: dict[int, Files] = {}
    others = []
    for text, weight in texts:
        if (paths := files_of(text)) is None:
            others.append((text, weight))
        else:
            files.setdefault(weight, Files()).extend(paths)
    return [*((paths, weight) for weight, paths in files.items()), *others]


def _check(counts: list[Counted], options: TrainingOptions) -> None:
    for each in counts:
        if each.order < options.order and not each.is_exhaustive:
            raise ValueError(
                f"{each.name}: counted to order {each.order} only, not {options.order}"
            )
        if each.boundaries != options.boundaries:
            raise ValueError(f"{each.name}: counted with boundaries={each.boundaries}")
    if sum(each.tokens for each in counts) > _core.MAX_TOKENS:
        raise ValueError(
            "with their weights, the counts add up to more than the limit of 2^53 tokens"
        )


class Sources:
    """It is cheap to make. `open` does the work, once the output has been planned."""

    def __init__(self, arguments: Mapping[str, Any], options: TrainingOptions) -> None:
        """`arguments` are those of `train`, `count` or `Counts.from_text`."""
        self._arguments = arguments
        self._tables: list[tuple[CountTable, int]] = []
        texts = []
        for item, weight in _with_weights(arguments["corpus"], arguments["weights"]):
            text, tables = _separate_counts(item)
            texts += [] if text is None else [(text, weight)]
            self._tables += [(table, weight) for table in tables]
        self._texts = _joined(texts)
        self._are_count_files = arguments["input_format"] == COUNTS.name

        # This is the text that the build itself reads. Any other is counted before it.
        self.text: Corpus | None = None
        if not self._are_count_files and 1 in (weights := [weight for _, weight in self._texts]):
            self.text = self._texts.pop(weights.index(1))[0]
        if self._tables and arguments["tokenizer"] is None and options.tokenizer == Tokenizer():
            options = dataclasses.replace(options, tokenizer=self._tables[0][0].tokenizer)
        self.options = options
        self.merged_spellings = max(
            (table.storage.notes.merged_spellings for table, _ in self._tables), default=0
        )

    @property
    def files(self) -> list[PathLike]:
        """Every file that the build reads."""
        return [
            *self.options.input_files(self.text),
            *(path for text, _ in self._texts for path in files_read_by(text)),
            *(table.path for table, _ in self._tables if table.path),
        ]

    def open(self, resources: Resources) -> tuple[TrainingOptions, list[StoredCounts]]:
        """Returns the options, with any that were left to the count files, and all the counts."""
        options = self.options
        counts = [self._of_table(table, weight, resources) for table, weight in self._tables]
        if not self._are_count_files:
            _check(counts, options)
        for text, weight in self._texts:
            if self._are_count_files:
                counts.append(read_count_files(text, weight, options, resources))
            else:
                counts.append(self._of_text(text, weight, resources))
        if self._are_count_files and self._arguments["order"] is None:
            limits = [each.order for each in counts if not each.is_exhaustive]
            order = min(limits, default=max(each.order for each in counts))
            options = dataclasses.replace(options, order=order)
        if self._are_count_files and self._arguments["boundaries"] is None:
            options = dataclasses.replace(options, boundaries=counts[0].boundaries)
        _check(counts, options)
        return options, [(each.source, each.saved) for each in counts]

    def _of_table(self, counts: CountTable, weight: int, resources: Resources) -> Counted:
        name = counts.path or "the counts"
        if counts.tokenizer != self.options.tokenizer:
            raise ValueError(f"{name}: counted with another tokenizer ({counts.tokenizer})")
        saved = share_counts(counts, weight, resources.client)  # or this process would verify them
        table = counts.storage.table("train on the counts", 1, read_once=True)
        source, tokens = _core.TableCounts(table, weight), weight * counts.tokens
        return Counted(source, name, counts.order, counts.boundaries, tokens, saved=saved)

    def _of_text(self, text: Corpus, weight: int, resources: Resources) -> Counted:
        """The counts go into a temporary file, which leaves the whole budget to the build."""
        options = dataclasses.replace(
            self.options, smoothing=None, vocabulary=Vocabulary(), prune=None, tune_on=None
        )
        with Draft(resources.spill_folder, "hashgram", resources.client is not None) as file:
            built = build_table(options, resources, text, into=file.path)
            table = _core.Table(map_file(file.path)[hgm.HEADER.size :], transient=True)
        self.merged_spellings = max(self.merged_spellings, built.notes.merged_spellings)
        source, tokens = _core.TableCounts(table, weight), weight * built.tokens
        return Counted(source, corpus_name(text), options.order, options.boundaries, tokens)
