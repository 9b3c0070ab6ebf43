"""The neural models on the Penn Treebank, by the commands of docs/neural.md."""

import corpora
import hashgram
from measure import cells, process, race, table

FLAGS = {
    "nnlm": ["--epochs", 7],
    "rnn": ["--epochs", 7, "--carry-state"],
    "lstm": ["--epochs", 6, "--carry-state"],
}


def report(models, folder):
    """`models` has a neural model of each architecture."""
    columns = ["test, as running text", "sentences apart", "trained for", "scores a second"]
    table("Neural models, Penn Treebank", *columns)
    counted = hashgram.train(folder / "train.txt")
    mixture = hashgram.mix(
        [models["lstm"], counted], tune_on=folder / "valid.txt", carry_state=True
    )
    name = f"`lstm` mixed with it, {mixture.weights[0]:.2f} to {mixture.weights[1]:.2f}"
    rows = {**{f"`{name}`": model for name, model in models.items()}, "Kneser-Ney 5-gram": counted}
    for label, model in {**rows, name: mixture}.items():
        running, apart = (model.evaluate(folder / "test.txt", carry_state=c) for c in (True, False))
        (time,) = race(lambda model=model: model.evaluate(folder / "test.txt"), rounds=1)
        history = getattr(model, "history", None)
        cells(
            label,
            f"{running.perplexity:.1f}",
            f"{apart.perplexity:.1f}",
            f"{history.validations[-1].minutes:.0f} min" if history else "",
            f"{float(f'{apart.tokens / time:.2g}'):,.0f} tokens",
        )


def run(workspace):
    folder, models = corpora.treebank_folder(), {}
    for name, flags in FLAGS.items():
        options = ["--model", name, "--valid", folder / "valid.txt", "--threads", 1, *flags]
        path = workspace.folder / f"{name}.hgm"
        process("hashgram", "train", folder / "train.txt", "-o", path, *options)
        models[name] = hashgram.load(path)
    report(models, folder)
