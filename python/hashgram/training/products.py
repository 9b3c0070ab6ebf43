"""From a corpus and saved counts to a model or to counts, in memory or in a file."""

import dataclasses
import math
from contextlib import ExitStack
from typing import Any

from hashgram.files.paths import PathLike
from hashgram.files.registry import COUNTS, HGM, KENLM, Format
from hashgram.files.storage import local_copy
from hashgram.formats import hgm
from hashgram.formats.export import check_exportable, plan_model_output
from hashgram.models.counts import CountTable, plan_counts_output
from hashgram.models.ngram import Model
from hashgram.models.storable import Parts, Storable, labelled, open_hgm
from hashgram.records.rejects import collecting_rejects, plan_rejects
from hashgram.runtime.system import return_freed_memory
from hashgram.runtime.threads import thread_count
from hashgram.training.options import Resources, TrainingOptions
from hashgram.training.pipeline import Built, build_table
from hashgram.training.sources import Sources

LARGEST_HELD_TO_CONVERT = 16 << 20  # a larger table is mapped from a file, and read in parts


def _plan_output(
    output: PathLike | None, inputs: list[PathLike], options: TrainingOptions, compact: bool
) -> Format | None:
    if output is None:
        return None
    if options.smoothing is None:
        return plan_counts_output(output, inputs)
    _check_export(format := plan_model_output(output, compact, inputs), options)
    return format


def _check_export(format: Format | None, options: TrainingOptions) -> None:
    if format is not None and format is not HGM and options.smoothing is not None:
        check_exportable(format, options.smoothing, options.boundaries, options.order)


def _metadata(built: Built) -> dict[str, Any]:
    method = {"smoothing": built.smoothing.to_metadata()} if built.smoothing else {}
    return {**built.notes.to_metadata(), **method}


def build_product(
    kind: type[Storable],
    sources: Sources,
    options: TrainingOptions,
    resources: Resources,
    output: PathLike | None,
    compact: bool = False,
) -> Any:
    """Carry out `train` or `count`."""
    format = _plan_output(output, inputs := [*sources.files, *options.files], options, compact)
    if format is KENLM and resources.bound.memory is not None:
        raise ValueError(
            "a file for KenLM is laid out in memory, and its size is not known at the start, so "
            "training cannot keep to a memory budget; train into a .hgm file, and convert that"
        )
    # The table is written as it is assembled, unless it must be converted.
    direct = output if format is HGM and not compact else None
    is_bounded = output is not None and resources.bound.memory is not None
    largest_held = LARGEST_HELD_TO_CONVERT if compact or is_bounded else math.inf
    with ExitStack() as stack:
        if (rejects := sources.skip_bad) is not None:
            plan_rejects(rejects, inputs, [output])
            collecting = collecting_rejects(rejects, sources.files, resources.bound.folder)
            options = dataclasses.replace(options, keep_rejects=stack.enter_context(collecting))
        options, counts = sources.open(options, resources)
        _check_export(format, options)  # again, since the counts may lack boundaries
        shared = resources.client is not None
        draft = None if direct is None else stack.enter_context(hgm.writing(direct, shared))
        built = build_table(options, resources, sources.text, counts, draft, largest_held)
        if draft is not None:
            stored = labelled(hgm.Stored(_metadata(built), {}), kind, built.tokenizer)
            hgm.complete(draft, stored, built.written)
    if direct is not None:
        return open_hgm(local_copy(direct), [kind], verify=False)

    assert built.image is not None
    stored = hgm.Stored(_metadata(built), {"table": built.image})
    product = kind._from_parts(Parts(stored, built.tokenizer))
    if output is not None and format is COUNTS and isinstance(product, CountTable):
        product.save_text(output, threads=resources.threads, progress=resources.progress)
    if not isinstance(product, Model):
        return product
    if compact:
        return_freed_memory()
        ngrams = product._storage.compacted(thread_count(resources.threads), resources.bound)
        product = Model(ngrams, built.tokenizer, stored.metadata["smoothing"])
    if output is None:
        return product
    memory, spill = resources.bound
    product.save(
        output,
        compact=compact,
        threads=resources.threads,
        memory=memory,
        spill=spill,
        progress=resources.progress,
    )
    return open_hgm(local_copy(output), [kind], verify=False) if compact else product
