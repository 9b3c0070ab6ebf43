"""`score --explain` and `score --surprisal`, which print a line for each token or each word."""

from collections.abc import Iterator
from contextlib import contextmanager

from hashgram.files.outputs import plan_output
from hashgram.files.paths import Write, display_name, writing
from hashgram.files.registry import CSV, TEXT, Format, format_named_by
from hashgram.jobs.inputs import Inputs
from hashgram.jobs.models import OneModel
from hashgram.jobs.request import Request
from hashgram.models.base import LanguageModel
from hashgram.models.ngram import Model
from hashgram.records.rows import Rows
from hashgram.runtime.threads import in_order


@contextmanager
def _printing(
    model: LanguageModel, request: Request, format: Format
) -> Iterator[tuple[Format, Iterator[Rows], Write]]:
    """Yields the inputs' format, their rows, and a function that writes to the one output."""
    models = OneModel(model)
    request.refuse_inside_inputs([request.output])
    plan_output(request.output, [format], inputs=[*request.listing.paths, *models.source_paths()])
    inputs = Inputs(request.listing, request.given)
    with writing(request.output) as write:
        yield inputs.format, inputs.blocks(models.verify_before), write


def print_explanations(model: LanguageModel, request: Request) -> None:
    if not isinstance(model, Model):
        raise ValueError("only a single n-gram model can explain its scores")

    def explain(rows: Rows) -> bytes:
        return model._scorer.explain_as_text(model.tokenizer.split_batch(rows.sentences(True), 1))

    with _printing(model, request, TEXT) as (_, blocks, write):
        write(b"token\tlog10\tbackoff\tmatched\n")
        in_order(blocks, explain, write, request.threads)


def print_surprisal(model: LanguageModel, request: Request, eos: bool, carry_state: bool) -> None:
    from hashgram.models.surprisal import write_surprisal

    if format_named_by(request.output) not in (None, CSV, TEXT):
        shown = display_name(request.output)
        raise ValueError(f"{shown}: --surprisal writes CSV, so name the output .csv")
    with _printing(model, request, CSV) as (format, blocks, write):
        write_surprisal(model, blocks, write, format is not TEXT, eos, carry_state, request.threads)
