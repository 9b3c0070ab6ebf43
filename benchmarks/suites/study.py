"""Surprisal and comparisons, against the release and against scoring alone."""

import json

import pandas

import corpora
import hashgram
import release
import subwords
from measure import duration, middle, program, python, race, share
from results import row, table


def timed(workspace, run, model, text, *calls):
    run(program("time_calls"), model, text, *calls, stdout=(out := workspace.folder / "times"))
    return json.loads(out.read_text())


def surprisal(workspace):
    """Half of the held-out text trains each model, and the other half is scored."""
    lines, folder = corpora.english().test_lines, workspace.folder
    train, test = folder / "train.txt", folder / "test.txt"
    for path, half in [(train, lines[::2]), (test, lines[1::2])]:
        path.write_text("".join(f"{line}\n" for line in half), encoding="utf-8")
    pieces = subwords.sentencepiece_model("study", "unigram", train, 8000)
    columns = "`score_batch`", "`surprisal`", "times as long", f"in release {release.COMMIT}"
    table("Surprisal, 1.3 million English words, order 5, one thread", *columns)
    for tokenizer in ("whitespace", "words", "characters", pieces):
        release.train(train, model := folder / "model.hgm", "--tokenizer", tokenizer)
        batch, ours = timed(workspace, python, model, test, "score_batch", "surprisal")
        [theirs] = timed(workspace, release.python, model, test, "surprisal")
        label = "SentencePiece" if tokenizer is pieces else f"`{tokenizer}`"
        row(label, duration(batch), duration(ours), share(batch, ours), duration(theirs))


def comparisons(workspace):
    text = corpora.english().test
    model = hashgram.train(text, output=workspace.folder / "whole.hgm")
    scores, models = model.token_scores(corpora.english().test_lines), [model, model]
    command = "hashgram", "compare", model.path, model.path, "--test", text
    rows = {
        "`compare` of two models; with `intervals`": race(
            lambda: hashgram.compare(models, text),
            lambda: hashgram.compare(models, text, intervals=True),
            rounds=3,
        ),
        "`hashgram compare`; with `--intervals`": (
            middle(*command),
            middle(*command, "--intervals"),
        ),
        "`DataFrame` of `token_scores`, by `as_dict`; directly": race(
            lambda: pandas.DataFrame(scores.as_dict()), lambda: pandas.DataFrame(scores), rounds=1
        ),
    }
    table("Comparisons and tables, 2.7 million English tokens", "first", "second", "times as long")
    for label, times in rows.items():
        row(label, *map(duration, times), share(*times))


def run(workspace):
    surprisal(workspace)
    comparisons(workspace)
