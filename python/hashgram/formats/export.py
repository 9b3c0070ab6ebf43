"""Writing an n-gram model's file, in any format that can hold it."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Protocol

from hashgram import _core
from hashgram.files.outputs import plan_output
from hashgram.files.paths import PathLike
from hashgram.files.registry import ARPA, HGM, MODEL_FORMATS, Format
from hashgram.formats.foreign import foreign_format
from hashgram.formats.ngrams import Ngrams
from hashgram.text.tokenizers import Tokenizer


class Method(Protocol):
    """What an export must know of a smoothing method."""

    name: ClassVar[str]

    @property
    def no_backoff_form(self) -> str | None: ...


def plan_model_output(
    path: PathLike,
    compact: bool = False,
    inputs: Iterable[PathLike] = (),
    formats: Sequence[Format] = MODEL_FORMATS,
    sort: bool = False,
) -> Format:
    format = plan_output(path, formats, inputs=inputs, what="a model")
    if compact and format is not HGM:
        raise ValueError(f"{path}: only a .hgm file can be compact")
    if sort and format is not ARPA:
        raise ValueError(f"{path}: only an ARPA file can be sorted")
    return format


def check_exportable(
    format: Format,
    smoothing: Method | None,
    boundaries: bool,
    order: int,
    words: _core.Scorer | None = None,
) -> None:
    """Refuse to write another toolkit's format if the file would not score as the model does."""
    if smoothing is not None and smoothing.no_backoff_form:
        cause = f"{smoothing.name} has no backoff form: {smoothing.no_backoff_form}"
    elif not boundaries:
        cause = "the model has no sentence boundaries, and readers of such files add them"
    elif not (cause := foreign_format(format).refusal(order, words)):
        return
    raise ValueError(f"cannot write {format.title} format: {cause}; save it as .hgm")


def export(
    ngrams: Ngrams,
    smoothing: Method | None,
    tokenizer: Tokenizer,
    format: Format,
    path: PathLike,
    threads: int,
    progress: bool,
    **options: Any,
) -> None:
    """Write another toolkit's format, and warn of what its readers will not know."""
    scorer = ngrams.scorer
    check_exportable(format, smoothing, scorer.end is not None, scorer.order, scorer)
    foreign_format(format).write(ngrams, path, threads, progress, **options)
    if not tokenizer.is_default:
        warnings.warn(
            f"{path}: {format.title} files hold no tokenizer; text must be split ({tokenizer}) "
            "before this file scores it",
            stacklevel=4,
        )
    if merged := ngrams.notes.merged_spellings:
        warnings.warn(
            f"{path}: {merged:,} {'word was' if merged == 1 else 'words were'} merged from several "
            "Unicode spellings in the corpus; other programs will find only the commonest spelling",
            stacklevel=4,
        )
