"""`Sources`: what a build is made from, which is text, saved counts and count files."""

import dataclasses
import os
from collections.abc import Iterable
from typing import Any

from hashgram import _core
from hashgram.corpus.reading import Corpus, CorpusLike, Files
from hashgram.files.drafts import Draft
from hashgram.files.paths import PathLike, is_stream
from hashgram.files.registry import COUNTS, HGM, TEXT, format_named_by
from hashgram.files.storage import at, local_copy
from hashgram.files.urls import is_remote
from hashgram.formats import hgm
from hashgram.models.counts import CountTable
from hashgram.models.storable import from_file
from hashgram.records.source import CorpusFormat
from hashgram.runtime.checks import whole_number
from hashgram.runtime.system import map_file
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.count_files import Counted, read_count_files
from hashgram.training.options import Resources, TrainingOptions
from hashgram.training.pipeline import build_table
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


def _separate_counts(source: Any, given: CorpusFormat) -> tuple[Corpus | None, list[CountTable]]:
    """Separate the text from the counts, which may be loaded or in .hgm files."""
    items = [source] if isinstance(source, CountTable) else source
    loaded = []
    if type(items) in (list, tuple) and items and isinstance(items[0], CountTable | os.PathLike):
        loaded = [item for item in items if isinstance(item, CountTable)]
        source = [item for item in items if not isinstance(item, CountTable)] or Files()
    if not (text := Corpus.of(source, given)).is_files:
        return text, loaded
    stored = [
        p for p in text.files if hgm.is_hgm(p) or (is_remote(p) and format_named_by(p) is HGM)
    ]
    for path in stored:
        # Counts are verified when they are used, on the cluster if there is one.
        if (saved := hgm.read(local_copy(path), verify=False)).metadata.get("kind") != "counts":
            raise ValueError(f"{path} holds a model; only text and counts can be trained on")
        loaded.append(from_file(saved, [CountTable]))
    files = [path for path in text.files if path not in stored]
    if given.lenient:  # a list of bad records names each file by its whole path
        files = [path if is_stream(path) else at(path).absolute() for path in files]
    return Corpus(text.given, files) if files else None, loaded


def _joined(texts: list[tuple[Corpus, int]]) -> list[tuple[Corpus, int]]:
    """Files that have the same weight become one corpus."""
    files: dict[tuple[CorpusFormat, int], list[PathLike]] = {}
    for text, weight in texts:
        if text.is_files:
            files.setdefault((text.given, weight), []).extend(text.files)
    joined = [(Corpus(given, paths), weight) for (given, weight), paths in files.items()]
    return joined + [(text, weight) for text, weight in texts if not text.is_files]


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

    def __init__(
        self,
        corpus: Any,
        weights: Any,
        encoding: str | None,
        field: Any,
        input_format: str | None,
        skip_bad: PathLike | None,
    ) -> None:
        self.are_count_files = input_format == COUNTS.name
        if self.are_count_files and (field is not None or skip_bad is not None):
            raise ValueError("count files have no fields, and of their lines none can be skipped")
        given = CorpusFormat.checked(
            encoding, field, TEXT.name if self.are_count_files else input_format
        )
        self.skip_bad, self.given = skip_bad, given._replace(lenient=skip_bad is not None)
        self._tables: list[tuple[CountTable, int]] = []
        texts = []
        for item, weight in _with_weights(corpus, weights):
            text, tables = _separate_counts(item, self.given)
            texts += [] if text is None else [(text, weight)]
            self._tables += [(table, weight) for table in tables]
        self._texts = _joined(texts)

        # This is the text that the build itself reads. Any other is counted before it.
        self.text = Corpus(self.given)
        if not self.are_count_files and 1 in (weights := [weight for _, weight in self._texts]):
            self.text = self._texts.pop(weights.index(1))[0]

    @property
    def files(self) -> list[PathLike]:
        return [
            *self.text.files,
            *(path for text, _ in self._texts for path in text.files),
            *(table.path for table, _ in self._tables if table.path),
        ]

    def tokenizer(
        self, given: Any, lowercase: bool, normalize: str | None, whole_documents: bool | None
    ) -> Tokenizer:
        """The tokenizer that was asked for, or else that of the saved counts."""
        tokenizer = Tokenizer(
            given or "whitespace",
            lowercase=lowercase,
            normalize=normalize,
            whole_documents=whole_documents,
        )
        stored = self._tables[0][0].tokenizer if self._tables else tokenizer
        if given is None and tokenizer == Tokenizer():
            return stored
        is_whole = stored.settings.whole_documents if whole_documents is None else whole_documents
        return Tokenizer(tokenizer, whole_documents=is_whole)

    def held_out(self, corpus: CorpusLike | None) -> Corpus | None:
        """A tuning text is read as the corpus is, unless that is count files."""
        given = CorpusFormat(self.given.encoding) if self.are_count_files else self.given
        return None if corpus is None else Corpus.of(corpus, given._replace(lenient=False))

    def open(
        self, options: TrainingOptions, resources: Resources
    ) -> tuple[TrainingOptions, list[Counted]]:
        """Returns the options, with any that were left to the count files, and all the counts."""
        counts = [self._of_table(*each, options, resources) for each in self._tables]
        if options.infers_boundaries and counts:
            options = dataclasses.replace(options, boundaries=counts[0].boundaries)
        if not self.are_count_files:
            _check(counts, options)
        read = read_count_files if self.are_count_files else self._of_text
        counts += [read(*each, options, resources) for each in self._texts]
        for each in counts:  # token ids may have turned it to whole documents
            if each.tokenizer and each.tokenizer.whole_documents:
                options = dataclasses.replace(options, tokenizer=each.tokenizer)
        if options.infers_order:
            limits = [each.order for each in counts if not each.is_exhaustive]
            order = min(limits, default=max(each.order for each in counts))
            options = dataclasses.replace(options, order=order)
        if options.infers_boundaries and counts:
            options = dataclasses.replace(options, boundaries=counts[0].boundaries)
        _check(counts, options)
        return options, counts

    def _of_table(
        self, counts: CountTable, weight: int, options: TrainingOptions, resources: Resources
    ) -> Counted:
        name = counts.path or "the counts"
        if counts.tokenizer != options.tokenizer:
            raise ValueError(f"{name}: counted with another tokenizer ({counts.tokenizer})")
        saved = share_counts(counts, weight, resources.client)  # or this process would verify them
        table = counts._storage.table("train on the counts", 1, read_once=True)
        source, tokens = _core.TableCounts(table, weight), weight * counts.tokens
        counted = Counted(source, name, counts.order, counts.boundaries, tokens, saved=saved)
        return counted._replace(merged_spellings=counts._storage.notes.merged_spellings)

    def _of_text(
        self, text: Corpus, weight: int, options: TrainingOptions, resources: Resources
    ) -> Counted:
        """The counts go into a temporary file, which leaves the whole budget to the build."""
        options = dataclasses.replace(
            options, smoothing=None, vocabulary=Vocabulary(), prune=None, tune_on=None
        )
        with Draft(resources.bound.folder, "hashgram", resources.client is not None) as file:
            built = build_table(options, resources, text, into=file.path)
            table = _core.Table(map_file(file.path)[hgm.HEADER.size :], transient=True)
        source, tokens = _core.TableCounts(table, weight), weight * built.tokens
        counted = Counted(source, text.name, options.order, options.boundaries, tokens)
        return counted._replace(
            tokenizer=built.tokenizer, merged_spellings=built.notes.merged_spellings
        )
