"""In memory, under a budget and on a cluster, the model is the same."""

import os
import signal

import distributed
import numpy as np
import pytest

import hashgram
from hashgram.training import cluster
from support import METHODS, prose, run, write_lines


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": tmp_path_factory.mktemp("dask"),
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers,
        distributed.Client(workers) as client,
    ):
        yield client


def assert_same(model, expected, lines):
    assert model.ngram_counts == expected.ngram_counts
    np.testing.assert_allclose(
        model.score_batch(lines), expected.score_batch(lines), atol=1e-5, rtol=0
    )


@pytest.mark.parametrize("method", METHODS)
def test_every_method_everywhere(method, corpus, held_out, client, tmp_path, tiny_shards):
    expected = hashgram.train(corpus, 4, method)
    assert_same(
        hashgram.train(corpus, 4, method, client=client, spill=tmp_path), expected, held_out
    )
    tiny_shards()
    assert_same(hashgram.train(corpus, 4, method, spill=tmp_path), expected, held_out)
    assert not list(tmp_path.iterdir())


def test_a_cluster_takes_every_kind_of_corpus_and_option(
    corpus, held_out, client, tmp_path, tiny_shards
):
    options = {"tokenizer": "characters", "prune": [0, 0, 1], "tune_on": held_out, "vocabulary": 20}
    expected = hashgram.train(corpus, 6, **options)
    counts = hashgram.count(
        corpus, 6, tokenizer="characters", client=client, output=tmp_path / "c.hgm"
    )
    tiny_shards()
    for source in (corpus, iter(prose()[0]), counts):
        assert_same(
            hashgram.train(source, 6, client=client, output=tmp_path / "m.hgm", **options),
            expected,
            held_out,
        )


def test_the_commands_reach_a_scheduler(model, model_file, corpus, held_out, client, tmp_path):
    there = ["--scheduler", client.scheduler.address]
    run("train", corpus, "-n", 4, "-o", tmp_path / "m.arpa", *there)
    assert_same(hashgram.load(tmp_path / "m.arpa"), model, held_out)
    for command in ("score", "perplexity"):
        assert (
            run(command, model_file, corpus, *there).stdout
            == run(command, model_file, corpus).stdout
        )


def test_a_fault_in_a_later_part_has_its_line_in_the_whole_file(client, tmp_path):
    (path := tmp_path / "bad.txt").write_bytes(b"a b c\n" * 100_000 + b"\xff\n")
    with pytest.raises(hashgram.FormatError, match="line 100001"):
        hashgram.train(path, client=client, spill=tmp_path)
    assert list(tmp_path.iterdir()) == [path]


class Saboteur(distributed.WorkerPlugin):
    """Kills its worker once, in a chosen stage: after the task's work, before it is reported."""

    def __init__(self, stage, marker):
        self.stage, self.marker = stage, marker

    def setup(self, worker):
        original = cluster._Job.run

        def run_and_die(job, tasks):
            result = original(job, tasks)
            if job.stage == self.stage and tasks.start > 1:
                try:
                    self.marker.touch(exist_ok=False)
                except FileExistsError:
                    return result
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        cluster._Job.run = run_and_die


@pytest.mark.parametrize("stage", ["COUNT", "ESTIMATE", "ASSEMBLE"])
def test_a_lost_worker_changes_nothing(stage, model, corpus, held_out, client, tmp_path):
    distributed.protocol.pickle.cloudpickle.register_pickle_by_value(__import__(__name__))
    client.register_plugin(Saboteur(stage, tmp_path / "died"), name="saboteur")
    built = hashgram.train(corpus, 4, client=client, output=tmp_path / "m.hgm")
    client.unregister_worker_plugin("saboteur")
    assert (tmp_path / "died").exists()
    assert hashgram.verify(tmp_path / "m.hgm")
    assert_same(built, model, held_out + prose()[0])


def test_a_budget_from_standard_input(model, corpus, held_out, tmp_path):
    run(
        "train",
        "-",
        "-n",
        4,
        "--memory",
        "256M",
        "-o",
        tmp_path / "m.hgm",
        input=corpus.read_text(),
    )
    assert_same(hashgram.load(tmp_path / "m.hgm"), model, held_out)


def test_budgets_that_cannot_work_are_refused(corpus, tmp_path):
    assert (
        "the least that would do is 256M"
        in run("train", corpus, "--memory", "100M", "-o", tmp_path / "m.hgm", ok=False).stderr
    )
    with pytest.raises(ValueError, match="such as 512M"):
        hashgram.train(corpus, memory="lots")
    wide = write_lines(tmp_path / "wide", (f"{i}" for i in range(3_000_000)))
    assert (
        "vocabulary"
        in run("train", wide, "--memory", "256M", "-o", tmp_path / "m.hgm", ok=False).stderr
    )
