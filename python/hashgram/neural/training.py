"""`train`: a corpus to a neural model."""

import math
import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hashgram.corpus.reading import Corpus, CorpusLike, split_rows
from hashgram.files.outputs import plan_output
from hashgram.files.paths import PathLike
from hashgram.files.registry import HGM, PICTURE
from hashgram.formats import hgm
from hashgram.models.storable import set_origin
from hashgram.neural.hardware import choose_device, using_threads
from hashgram.neural.model import NeuralModel
from hashgram.neural.passages import Ranks, hold_out
from hashgram.neural.settings import choose_settings
from hashgram.neural.trainer import DivergenceError, Trainer
from hashgram.neural.word_ranks import WordRanks
from hashgram.records.source import CorpusFormat
from hashgram.runtime.checks import real_number
from hashgram.runtime.threads import thread_count
from hashgram.text.tokenizers import Tokenizer
from hashgram.training import api as counting
from hashgram.training.options import ReadingOptions
from hashgram.training.vocabulary import Vocabulary

MOST_VALIDATION_TOKENS = 100_000
DEFAULT_MINUTES = 30


class TrainingInterrupted(KeyboardInterrupt):
    """Raised for Ctrl-C. `model` is the best model so far, or None."""

    model: NeuralModel | None = None


def _read(corpus: Corpus, words: WordRanks, keep_empty: bool, limit: int | None = None) -> Ranks:
    parts, size = [np.empty(0, np.int32)], 0
    for rows in corpus.blocks():
        tokens = split_rows(rows, words.unigrams.tokenizer, keep_empty)
        parts.append(words.read(tokens, True, True).ranks)
        size += len(parts[-1])
        if limit is not None and size >= limit:
            break
    if size == 0:
        raise ValueError(f"{corpus.name} is empty: there is nothing to validate on")
    return np.concatenate(parts)[:limit]


def _check_outputs(
    inputs: list[PathLike],
    output: PathLike | None,
    checkpoint: PathLike | None,
    plot: PathLike | None,
) -> None:
    planned: list[PathLike] = []
    for path, format in [(output, HGM), (checkpoint, HGM), (plot, PICTURE)]:
        if path is not None:
            plan_output(path, [format], inputs=inputs, outputs=planned, what="a neural model")
            planned.append(path)


def _salvage(
    model: NeuralModel | None, checkpoint: PathLike | None, output: PathLike | None
) -> str:
    """Says where the best model of a stopped training is."""
    if model is None:
        return "no model had been validated yet"
    where = f"the checkpoint {checkpoint}" if checkpoint else "this exception's `model`"
    if output is not None and not os.path.exists(output):  # an older model stays
        model.save(output)
        where = f"{output} and {where}"
    return f"the best model (perplexity {model.history.best.perplexity:,.1f}) is in {where}"


def train(
    corpus: CorpusLike,
    architecture: str = "lstm",
    *,
    valid: CorpusLike | None = None,
    minutes: float | None = None,
    epochs: float | None = None,
    seed: int | None = None,
    carry_state: bool = False,
    order: int | None = None,
    embedding: int | None = None,
    hidden: int | None = None,
    layers: int | None = None,
    dropout: float | None = None,
    learning_rate: float | None = None,
    weight_decay: float | None = None,
    tokenizer: Any = None,
    lowercase: bool = False,
    normalize: str | None = "auto",
    whole_documents: bool | None = None,
    vocabulary: Vocabulary | Iterable[str] | PathLike | int | None = None,
    keep_empty: bool = False,
    encoding: str | None = None,
    field: str | int | None = None,
    input_format: str | None = None,
    output: PathLike | None = None,
    checkpoint: PathLike | None = None,
    plot: PathLike | None = None,
    device: str | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> NeuralModel:
    """Train a neural model, and return it as it was at its best validation.

    The arguments not listed here are those of `hashgram.train`, or are in docs/neural.md.

    Args:
        architecture: "nnlm", "rnn", "lstm" or "transformer".
        valid: The text that decides when to stop. By default, a twentieth of the corpus.
        minutes: The most time that this call takes. By default 30, unless `epochs` is given.
        epochs: The most passes over the corpus, those before a checkpoint included.
        seed: By default 0. On one machine, the same seed, threads and epochs give the same model.
        carry_state: Train for, and validate on, running text.
        output: A .hgm file for the model.
        checkpoint: A file that is written after each validation, and resumed from if it exists.
            By default one lies beside `output` until the training ends.
        plot: A .png, .svg or .pdf file for the learning curve.
        device: "cpu", "cuda" or "cuda:N". By default a GPU, if there is one.
    """
    started = time.monotonic()
    shape, settings = choose_settings(
        architecture,
        order=order,
        embedding=embedding,
        hidden=hidden,
        layers=layers,
        dropout=dropout,
        learning_rate=learning_rate,
        weight_decay=weight_decay,
        seed=seed,
        carry_state=bool(carry_state),
    )
    minutes = DEFAULT_MINUTES if minutes is None and epochs is None else minutes
    minutes, epochs = (
        math.inf if value is None else real_number(name, value, 0, above=True)
        for name, value in [("minutes", minutes), ("epochs", epochs)]
    )
    place, threads = choose_device(device), thread_count(threads)
    given = CorpusFormat.checked(encoding, field, input_format)
    splitter = Tokenizer(
        tokenizer or "whitespace",
        lowercase=lowercase,
        normalize=normalize,
        whole_documents=whole_documents,
    )
    options = ReadingOptions(tokenizer=splitter, vocabulary=Vocabulary.of(vocabulary))
    corpus, valid = Corpus.of(corpus, given), None if valid is None else Corpus.of(valid, given)
    inputs = [*corpus.files, *(valid.files if valid else ()), *options.files]
    _check_outputs(inputs, output, checkpoint, plot)
    for path in filter(hgm.is_hgm, corpus.files):
        raise ValueError(f"{path} holds counts or a model, but a neural model is trained on text")

    corpus = corpus.rereadable()
    words = WordRanks.by_frequency(
        counting.train(
            corpus,
            1,
            "laplace",
            tokenizer=splitter,
            vocabulary=options.vocabulary,
            keep_empty=keep_empty,
            encoding=encoding,
            threads=threads,
        )
    )
    ranks = _read(corpus, words, keep_empty)
    if valid is None:
        texts = hold_out(ranks)
    else:
        texts = ranks, _read(valid, words, keep_empty, MOST_VALIDATION_TOKENS)

    gpus = [place] if place.type == "cuda" else []
    with using_threads(threads), torch.random.fork_rng(gpus), torch.enable_grad():
        trainer = Trainer(shape, settings, words, texts, place)
        temporary = None
        if checkpoint is None and output is not None:
            checkpoint = temporary = Path(
                f"{os.fspath(output)}.{trainer.fingerprint[:8]}.checkpoint"
            )
        if checkpoint is not None and os.path.exists(checkpoint):
            trainer.resume(checkpoint)
            if progress:
                print(f"resuming from {checkpoint}", file=sys.stderr)
        try:
            model = trainer.train(started, minutes, epochs, checkpoint, progress)
        except (DivergenceError, KeyboardInterrupt) as cause:
            trainer.save(checkpoint)  # in case that is what was interrupted
            kept = _salvage(trainer.model, checkpoint, output)
            stop = (
                DivergenceError(f"{cause}; {kept}")
                if isinstance(cause, DivergenceError)
                else TrainingInterrupted(kept)
            )
            stop.model = trainer.model
            raise stop from None

    if output is not None:
        model.save(output)
        set_origin(model, output, model.content_id)
    if temporary is not None:
        temporary.unlink()
    if plot is not None:
        model.history.plot(plot)
    return model
