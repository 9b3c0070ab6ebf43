"""From a corpus and saved counts to a model or to counts, in memory or in a file."""

import dataclasses
import math
import os
from typing import Any

from hashgram.corpus.reading import Corpus, Files, files_of
from hashgram.formats import hgm
from hashgram.formats.export import check_exportable, plan_model_output
from hashgram.formats.outputs import plan_output
from hashgram.formats.registry import HGM, KENLM, Format
from hashgram.loading import load_hgm
from hashgram.models.counts import CountTable
from hashgram.models.ngram import Model
from hashgram.models.stored import Storable
from hashgram.runtime.drafts import replacing
from hashgram.runtime.files import PathLike
from hashgram.runtime.memory import MemoryBound
from hashgram.runtime.system import return_freed_memory
from hashgram.runtime.threads import thread_count
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.options import Resources, TrainingOptions
from hashgram.training.pipeline import Built, build_table

LARGEST_HELD_TO_COMPACT = 16 << 20  # a larger table is mapped from a file, and read in parts


def _separate_counts(source: Any) -> tuple[Corpus | None, list[CountTable]]:
    """Separate the text from the counts, which may be loaded or in files."""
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


def _check_counts(counts: CountTable, options: TrainingOptions) -> None:
    name = counts.path or "the counts"
    if counts.order < options.order:
        raise ValueError(f"{name}: counted to order {counts.order} only, not {options.order}")
    if counts.tokenizer != options.tokenizer:
        raise ValueError(f"{name}: counted with another tokenizer ({counts.tokenizer})")
    if counts.boundaries != options.boundaries:
        raise ValueError(f"{name}: counted with boundaries={counts.boundaries}")


def _plan_output(
    output: PathLike | None, inputs: list[PathLike], options: TrainingOptions, compact: bool
) -> Format | None:
    if output is None:
        return None
    if options.smoothing is None:
        return plan_output(output, [HGM], inputs=inputs, what="this Counts object")
    if (format := plan_model_output(output, compact, inputs)) is not HGM:
        check_exportable(format, options.smoothing, options.boundaries, options.order)
    return format


def _metadata(built: Built, counts: list[CountTable]) -> dict[str, Any]:
    merged = max(
        [built.notes.merged_spellings, *(c.storage.notes.merged_spellings for c in counts)]
    )
    method = {"smoothing": built.smoothing.to_metadata()} if built.smoothing else {}
    return {**built.notes._replace(merged_spellings=merged).to_metadata(), **method}


def build_product(kind: type[Storable], arguments: dict[str, Any]) -> Any:
    """Carry out `train` or `count`, given all its arguments by name."""
    options, resources = (
        TrainingOptions.from_arguments(arguments),
        Resources.from_arguments(arguments),
    )
    output, compact = arguments["output"], bool(arguments.get("compact"))
    corpus, counts = _separate_counts(arguments["corpus"])
    if counts and arguments["tokenizer"] is None and options.tokenizer == Tokenizer():
        options = dataclasses.replace(options, tokenizer=counts[0].tokenizer)
    for each in counts:
        _check_counts(each, options)
    inputs = [*options.input_files(corpus), *(each.path for each in counts if each.path)]
    format = _plan_output(output, inputs, options, compact)
    if format is KENLM and resources.memory is not None:
        raise ValueError(
            "a file for KenLM is laid out in memory, and its size is not known at the start, so "
            "training cannot keep to a memory budget; train into a .hgm file, and convert that"
        )
    tables = [each.storage.table("train on the counts", 1, read_once=True) for each in counts]

    if format is HGM and not compact:  # the table is written as it is assembled
        with replacing(output, shared=resources.client is not None) as draft:
            built = build_table(options, resources, corpus, tables, draft)
            stored = kind.labelled(hgm.Stored(_metadata(built, counts), {}), options.tokenizer)
            hgm.complete(draft, stored, built.written)
        return load_hgm(output)

    built = build_table(
        options,
        resources,
        corpus,
        tables,
        largest_held=LARGEST_HELD_TO_COMPACT if compact else math.inf,
    )
    assert built.image is not None
    stored = hgm.Stored(_metadata(built, counts), {"table": built.image})
    product = kind.from_parts(stored, options.tokenizer, None)
    if not isinstance(product, Model):
        return product
    if compact:
        return_freed_memory()
        bound = MemoryBound(resources.memory, resources.spill)
        ngrams = product.storage.compacted(thread_count(resources.threads), bound)
        product = Model(ngrams, options.tokenizer, stored.metadata["smoothing"])
    if output is None:
        return product
    product.save(output, compact=compact, threads=resources.threads, progress=resources.progress)
    return load_hgm(output) if compact else product
