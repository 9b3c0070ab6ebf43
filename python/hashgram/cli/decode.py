"""`decode`."""

import os
from collections.abc import Callable
from typing import Any

import click

from hashgram.cli import options
from hashgram.ctc import BeamSearchDecoderCTC
from hashgram.ctc import decoder as defaults
from hashgram.ctc.files import read_labels, read_lines
from hashgram.ctc.language import UNITS
from hashgram.ctc.utterances import list_utterances, read_batches, read_references
from hashgram.files.outputs import plan_output
from hashgram.files.paths import writing
from hashgram.files.registry import TEXT
from hashgram.runtime.terminal import show


def _number(name: str, default: float, help: str) -> Callable[[options.Command], options.Command]:
    return click.option(name, type=type(default), default=default, show_default=True, help=help)


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="[MODEL] LOGITS...")
@click.option(
    "--labels",
    required=True,
    metavar="FILE",
    help="A JSON list, a vocab.json, or one label on each line.",
)
@click.option(
    "--references", metavar="FILE", help="The true texts. The word error rate is printed."
)
@click.option(
    "--tune", is_flag=True, help="First find the alpha and beta that suit the references."
)
@click.option("--hotwords", metavar="FILE", help="Words and phrases to favour, one on each line.")
@click.option(
    "--unigrams", metavar="FILE", help="Count only these words as known, one on each line."
)
@click.option(
    "--unit",
    type=click.Choice([unit for unit in UNITS if unit]),
    help="What the model's words are. By default, they tell.",
)
@_number("--alpha", 0.5, "The language model's weight.")
@_number("--beta", 1.5, "A bonus for each word.")
@_number("--unk-score-offset", -10.0, "Added to an unknown word's log10 probability.")
@click.option(
    "--lm-score-boundary/--no-lm-score-boundary",
    default=True,
    help="Score each text between <s> and </s>.",
)
@_number("--beam-width", defaults.BEAM_WIDTH, "Keep at most this many beams.")
@_number("--beam-prune-logp", defaults.BEAM_PRUNE_LOGP, "Drop beams this far below the best.")
@_number("--token-min-logp", defaults.TOKEN_MIN_LOGP, "Skip labels with a lower log-probability.")
@_number("--hotword-weight", defaults.HOTWORD_WEIGHT, "What each hotword adds to a score.")
@click.option("-o", "--output", default="-", metavar="FILE", help="By default, standard output.")
@options.tokenizing
@options.encoding
@options.threads
@options.verify
def decode(
    files: tuple[str, ...],
    labels: str,
    references: str | None,
    tune: bool,
    hotwords: str | None,
    unigrams: str | None,
    output: str,
    **rest: Any,
) -> None:
    """Transcribe a CTC model's output, with a language model or without.

    LOGITS are .npy files, .npz files with an array for each utterance, or folders of them. Each
    utterance gets a line with its name, a tab and its text.
    """
    has_model = not (files[0].lower().endswith((".npy", ".npz")) or os.path.isdir(files[0]))
    if has_model and len(files) == 1:
        raise ValueError(f"expected .npy or .npz files of logits, but {files[0]} is the only file")
    if tune and references is None:
        raise ValueError("--tune needs --references")
    utterances = list_utterances(files[has_model:])
    inputs = [*files[:has_model], labels, references, hotwords, unigrams]
    inputs += [utterance.path for utterance in utterances]
    plan_output(output, [TEXT], inputs=dict.fromkeys(filter(None, inputs)))
    truths = None if references is None else read_references(references, utterances)

    building = ("alpha", "beta", "unk_score_offset", "lm_score_boundary", "unit")
    decoder = BeamSearchDecoderCTC(
        read_labels(labels),
        options.load_model(files[0], rest) if has_model else None,
        None if unigrams is None else " ".join(read_lines(unigrams)).split(),
        **{name: rest[name] for name in building},
    )
    searching = ("beam_width", "beam_prune_logp", "token_min_logp", "hotword_weight", "threads")
    settings = {name: rest[name] for name in searching}
    settings["hotwords"] = None if hotwords is None else read_lines(hotwords)

    if tune and truths is not None:
        arrays = [logits for batch in read_batches(utterances, decoder) for logits in batch]
        found = decoder.tune(arrays, truths, **settings)
        show(f"--alpha {found.alpha:g} --beta {found.beta:g}", err=True)
    texts: list[str] = []
    with writing(output) as write:
        for batch in read_batches(utterances, decoder):
            done = decoder.decode_batch(None, batch, **settings)
            named = zip(utterances[len(texts) :], done, strict=False)
            write(
                "".join(f"{each.name}\t{text}\n" for each, text in named).encode(
                    errors="surrogateescape"
                )
            )
            texts += done
    if truths is not None:
        counted = decoder.word_errors(truths, texts)
        show(
            f"word error rate {counted.rate:.2%} "
            f"({counted.errors:,} errors in {counted.words:,} words)",
            err=True,
        )
