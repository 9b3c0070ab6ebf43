"""The neural models on the Penn Treebank, by the commands of docs/neural.md."""

import corpora
import hashgram
from measure import duration, process, race
from results import Figure, row, table

FLAGS = {
    "nnlm": ["--epochs", 7],
    "rnn": ["--epochs", 7, "--carry-state"],
    "lstm": ["--epochs", 10, "--carry-state", "--hidden", 384, "--dropout", 0.35],
    "transformer": ["--epochs", 6, "--carry-state"],
}


def report(models, folder):
    """`models` has a neural model of each architecture."""
    columns = ["test, as running text", "sentences apart", "trained for", "scoring"]
    table("Neural models, Penn Treebank", *columns)
    counted = hashgram.train(folder / "train.txt")
    parts = [models["lstm"], models["transformer"], counted]
    mixture = hashgram.mix(parts, tune_on=folder / "valid.txt", carry_state=True)
    name = f"The last three mixed, {' to '.join(f'{weight:.2f}' for weight in mixture.weights)}"
    rows = {**{f"`{name}`": model for name, model in models.items()}, "Kneser-Ney 5-gram": counted}
    best = hashgram.with_cache(mixture, tune_on=folder / "valid.txt")
    for label, model in {**rows, name: mixture, "That mixture with a cache": best}.items():
        running, apart = (model.evaluate(folder / "test.txt", carry_state=c) for c in (True, False))
        (time,) = race(
            lambda model=model: model.evaluate(folder / "test.txt", carry_state=True, threads=1),
            rounds=1,
        )
        history = getattr(model, "history", None)
        row(
            label,
            *(Figure(round(each.perplexity, 1), "perplexity") for each in (running, apart)),
            duration(60 * history.validations[-1].minutes) if history else "",
            Figure(apart.tokens / time, "tokens/s"),
        )


def run(workspace):
    folder, models = corpora.treebank_folder(), {}
    for name, flags in FLAGS.items():
        options = ["--model", name, "--valid", folder / "valid.txt", "--threads", 1, *flags]
        path = workspace.folder / f"{name}.hgm"
        process("hashgram", "train", folder / "train.txt", "-o", path, *options)
        models[name] = hashgram.load(path)
    report(models, folder)
