"""Which file formats there are, and which models each can hold."""

from hashgram.runtime.files import STANDARD_STREAM, PathLike, extension, is_compressed
from hashgram.smoothing.methods import Smoothing

FORMATS = {".hgm": "hgm", ".arpa": "arpa", ".lm": "arpa", ".bin": "kenlm", ".binary": "kenlm"}
FORMAT_NAMES = {"arpa": "ARPA", "kenlm": "KenLM"}


def format_for(path: PathLike) -> str:
    """The format that an output's name asks for. Standard output takes ARPA."""
    format = "arpa" if path == STANDARD_STREAM else FORMATS.get(extension(path))
    if format is None or (is_compressed(path) and format != "arpa"):
        raise ValueError(
            f"{path}: cannot tell the format from the name; "
            "end it in .hgm, .arpa, .arpa.gz, or .bin for KenLM's probing format"
        )
    return format


def check_hgm_name(path: PathLike, kind: str) -> None:
    """Refuse a name that promises another format."""
    known = (*FORMATS, ".txt", ".tsv", ".csv", ".json", ".jsonl", ".parquet")
    if is_compressed(path) or (extension(path) in known and extension(path) != ".hgm"):
        raise ValueError(f"{path}: this {kind} object can only be saved as .hgm")


def check_not_compact(path: PathLike, compact: bool) -> None:
    """For a format other than .hgm."""
    if compact:
        raise ValueError(f"{path}: only a .hgm file can be compact")


def check_exportable(
    format: str, smoothing: Smoothing | None, boundaries: bool, order: int
) -> None:
    """Refuse a file that would not score as the model does."""
    cause = None
    if smoothing is not None and smoothing.no_backoff_form:
        cause = f"{smoothing.name} has no backoff form: {smoothing.no_backoff_form}"
    elif not boundaries:
        cause = "the model has no sentence boundaries, and readers of such files add them"
    elif format == "kenlm" and order == 1:
        cause = "KenLM needs an order of 2 or more"
    if cause:
        raise ValueError(f"cannot write {FORMAT_NAMES[format]} format: {cause}; save it as .hgm")
