"""A build's table as a model, in memory or in a file."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from hashgram import _core
from hashgram.corpus.reading import Corpus
from hashgram.formats import hgm as container
from hashgram.formats.hgm import Stored
from hashgram.formats.outputs import check_exportable, check_hgm_name, check_not_compact, format_for
from hashgram.models.ngram import Model
from hashgram.models.stored import Storable, load_hgm
from hashgram.runtime.files import PathLike, check_writable, refuse_overwriting, replacing
from hashgram.training.options import Recipe
from hashgram.training.pipeline import Build, Resources

Product = TypeVar("Product", bound=Storable)


def build_product(
    kind: type[Product],
    describe: Callable[[Build], dict[str, Any]],
    recipe: Recipe,
    resources: Resources,
    output: PathLike | None,
    corpus: Corpus | None,
    counts: Sequence[_core.Table] = (),
) -> Product:
    """With `output`, the table is written into that .hgm file as it is assembled."""
    if output is None:
        with Build.start(recipe, resources, corpus, counts) as build:
            stored = Stored(describe(build), {"table": build.image()})
            return kind._from_parts(stored, recipe.tokenizer)  # type: ignore[return-value]
    refuse_overwriting(output, recipe.input_files(corpus))
    check_hgm_name(output, kind.__name__)
    with replacing(output) as draft, Build.start(recipe, resources, corpus, counts) as build:
        build.write_into(draft)
        container.complete(
            draft, kind._label(Stored(describe(build)), recipe.tokenizer), build.table_bytes
        )
    return load_hgm(os.path.abspath(output))  # type: ignore[return-value]


def build_model(
    recipe: Recipe,
    resources: Resources,
    output: PathLike | None,
    corpus: Corpus | None = None,
    counts: Sequence[_core.Table] = (),
    compact: bool = False,
) -> Model:
    def build_into(path: PathLike | None) -> Model:
        return build_product(
            Model,
            lambda build: Model._metadata(build.smoothing),
            recipe,
            resources,
            path,
            corpus,
            counts,
        )

    format = "hgm" if output is None else format_for(output)
    if format == "hgm" and not compact:
        return build_into(output)
    if (compact or format == "kenlm") and resources.memory is not None:
        raise ValueError(
            f"{'a compact model' if compact else 'a file for KenLM'} is laid out in memory, so it "
            "cannot keep to a memory budget; train into a .hgm file, and convert that"
        )
    if output is None:
        return build_into(None)._compacted(resources.threads)
    if format != "hgm":
        check_not_compact(output, compact)
        check_exportable(format, recipe.smoothing, recipe.boundaries, recipe.order)
    refuse_overwriting(output, recipe.input_files(corpus))
    check_writable(output, stream=format != "hgm")
    model = build_into(None)
    if compact:
        model.save(output, compact=True, threads=resources.threads)
        return load_hgm(os.path.abspath(output))  # type: ignore[return-value]
    model._export(format, output, resources.threads, resources.progress, frugal=True)
    return model
