"""In memory, under a budget and on a cluster, the model is the same."""

import dataclasses
import functools
import os
import pickle
import signal
import stat
import sys
import tempfile
import threading
from pathlib import Path
from unittest import mock

import distributed
import numpy as np
import pytest

import hashgram
from hashgram.files import drafts
from hashgram.formats import hgm
from hashgram.training import catalogs, cluster, saved_counts, shared_workspace
from support import METHODS, local_cluster, prose, run, write_lines, zipf_lines

PAGE = 64 << 10  # the largest that Linux has
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

distributed.protocol.pickle.cloudpickle.register_pickle_by_value(sys.modules[__name__])


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        local_cluster(tmp_path_factory.mktemp("dask"), n_workers=2) as workers,
        distributed.Client(workers) as client,
    ):
        yield client


@pytest.fixture
def watch(monkeypatch):
    """Has workers call `spy(work, item)` for each of a module's tasks, which returns the task's
    result and a note. Gives the list of the notes."""

    def install(spy, module=cluster):
        notes, original = [], module.map_in_order

        def map_in_order(client, work, *more):
            for result, note in original(client, functools.partial(spy, work), *more):
                notes.append(note)
                yield result

        monkeypatch.setattr(module, "map_in_order", map_in_order)
        return notes

    return install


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
    in_memory = hashgram.count(prose()[0][:500], 6, tokenizer="characters")
    mixed = [in_memory, write_lines(tmp_path / "rest", prose()[0][500:])]
    for source in (corpus, iter(prose()[0]), counts, mixed):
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

        def run_and_die(job, task):
            result = original(job, task)
            if job.stage == self.stage and task.group.start > 1:
                try:
                    self.marker.touch(exist_ok=False)
                except FileExistsError:
                    return result
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        cluster._Job.run = run_and_die


@pytest.mark.parametrize("stage", ["COUNT", "ESTIMATE", "ASSEMBLE"])
def test_a_lost_worker_changes_nothing(
    stage, model, corpus, held_out, client, tmp_path, monkeypatch
):
    monkeypatch.setattr(cluster, "LEAST_TASK_ROWS", 1)
    client.register_plugin(Saboteur(stage, tmp_path / "died"), name="saboteur")
    built = hashgram.train(corpus, 4, client=client, output=tmp_path / "m.hgm")
    client.unregister_worker_plugin("saboteur")
    assert (tmp_path / "died").exists()
    assert hashgram.verify(tmp_path / "m.hgm")
    assert_same(built, model, held_out + prose()[0])


def test_any_task_can_be_run_twice(model, corpus, held_out, client, watch, monkeypatch):
    def twice(work, task):
        return [work(task), work(task)][0], None

    monkeypatch.setattr(cluster, "LEAST_TASK_ROWS", 1)
    monkeypatch.setattr(catalogs, "CHUNKS_PER_MERGE", 20)
    runs = watch(twice), watch(twice, shared_workspace), watch(twice, catalogs)
    assert_same(hashgram.train(corpus, 4, client=client), model, held_out + prose()[0])
    assert all(runs)


def bytes_read():
    return int(Path("/proc/thread-self/io").read_text().split()[1])


def metered(work, task):
    before = bytes_read()
    result = work(task)
    return result, (work.__self__.stage, task[1], bytes_read() - before, len(pickle.dumps(work)))


@on_linux
def test_a_task_reads_no_more_among_ten_times_the_tasks(
    corpus, client, watch, tiny_shards, monkeypatch
):
    def build(others):
        """Each wave has one task that stays the same, and `others` that share the rest."""

        def groups(tasks, *_):
            step = -(-len(tasks[8:]) // others) or 1
            return [tasks[:8], *(tasks[at : at + step] for at in range(8, len(tasks), step))]

        monkeypatch.setattr(cluster, "_groups", groups)
        notes.clear()
        hashgram.train(corpus, 3, client=client)
        return [note for note in notes if note[0] != "SHUFFLE"]

    tiny_shards()
    notes = watch(metered)
    client.wait_for_workers(2)
    client.run(lambda: hashgram.train(["a"], 1) and None)  # so that no import is counted
    few, many = build(1), build(40)
    assert len(many) >= 10 * len(few)
    for stage in ("COUNT", "ESTIMATE", "ASSEMBLE"):
        before, after = (
            {tasks: read for name, tasks, read, _ in run if name == stage} for run in (few, many)
        )
        assert max(after.values()) <= max(before.values())
        unchanged = before.keys() & after.keys()
        assert len(unchanged) >= 3
        for tasks in unchanged:  # its own rows may arrive in more chunks, each with a label
            assert after[tasks] <= before[tasks] * 1.2, (stage, tasks)
    assert max(sent for *_, sent in many) <= max(sent for *_, sent in few) + 64


def test_catalogs_are_merged_in_rounds_by_the_workers(
    model, corpus, held_out, client, watch, tiny_shards, monkeypatch
):
    tiny_shards()
    monkeypatch.setattr(cluster, "LEAST_TASK_ROWS", 1 << 15)
    monkeypatch.setattr(catalogs, "FAN_IN", 3)
    monkeypatch.setattr(catalogs, "CHUNKS_PER_MERGE", 3000)
    merges = watch(lambda work, merge: (done := work(merge), (merge, done.catalog)), catalogs)
    assert_same(hashgram.train(corpus, 4, client=client), model, held_out + prose()[0])
    assert all(len(merge.sources) <= 3 and file.chunks < 6000 for merge, file in merges)
    assert any(source.files > 1 for merge, _ in merges for source in merge.sources)


def blank(size):
    return b"\xa5" * size


def written_pages(path):
    """The pages of a file that was `blank`, which no longer are."""
    content = Path(path).read_bytes()
    pages = {at: content[at : at + PAGE] for at in range(0, len(content), PAGE)}
    return {at: page for at, page in pages.items() if page != blank(len(page))}


def on_a_copy(work, task):
    """Runs a task that writes the model on a file of its own, as if no write reached the others."""
    job, pages = work.__self__, {}
    if job.output is None:
        attempt = result = work(task)
    else:
        size = os.path.getsize(job.output)
        (copy := Path(job.view.folder, f"copy-{task[0]}")).write_bytes(blank(size))
        attempt = result = dataclasses.replace(job, output=str(copy)).run(task)
        assert copy.stat().st_size == size
        pages = written_pages(copy)
    return result, (pages, attempt.path)


def test_no_two_tasks_write_one_page(client, watch, tmp_path, monkeypatch):
    def blank_file(path, size):
        Path(path).write_bytes(blank(size))

    def complete_and_join(draft, *more, complete=hgm.complete):
        complete(draft, *more)
        writers.extend([written_pages(draft), *(pages for pages, _ in notes if pages)])
        with open(draft, "r+b") as file:
            for at, page in (item for pages in writers for item in pages.items()):
                os.pwrite(file.fileno(), page, at)  # a whole page, as NFS writes it

    lines, notes, writers = zipf_lines(20_000), watch(on_a_copy), []
    monkeypatch.setattr(cluster, "LEAST_TASK_ROWS", 1)
    monkeypatch.setattr(os, "truncate", blank_file)
    monkeypatch.setattr(hgm, "complete", complete_and_join)
    corpus, output = write_lines(tmp_path / "text", lines), tmp_path / "m.hgm"
    built = hashgram.train(corpus, 4, client=client, output=output)

    assert len(writers) > 5 and len(writers[0]) < sum(map(len, writers[1:]))
    assert sorted(at for pages in writers for at in pages) == [
        *range(0, output.stat().st_size, PAGE)
    ]
    assert len({own_file for _, own_file in notes}) == len(notes)
    assert hashgram.verify(output)
    assert_same(built, hashgram.train(lines, 4), lines)


def test_a_page_that_is_lost_during_a_build_fails_verify(corpus, client, tmp_path, monkeypatch):
    def lose_a_page(runner, stage, begin, end, report, run=cluster.ClusterRunner.run):
        run(runner, stage, begin, end, report)
        if stage.name == "ASSEMBLE" and (begin, end) == runner.builder.waves(stage)[-1]:
            content = (draft := Path(runner._job.output)).read_bytes()
            at = (len(content) - len(content.lstrip(b"\0"))) // PAGE * PAGE + 4096
            assert any(content[at : at + 4096])  # and so far, only workers have written
            with open(draft, "r+b") as file:
                os.pwrite(file.fileno(), bytes(4096), at)

    monkeypatch.setattr(cluster.ClusterRunner, "run", lose_a_page)
    monkeypatch.setattr(hgm, "LARGEST_VERIFIED_ON_OPENING", 0)
    hashgram.train(corpus, 4, client=client, output=tmp_path / "m.hgm")
    with pytest.raises(hashgram.FormatError, match="fails its checksum in bytes"):
        hashgram.verify(tmp_path / "m.hgm")


def peak_memory():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) << 10


@on_linux
def test_a_worker_that_joins_late_keeps_to_its_own_limit(tmp_path):
    (corpus := tmp_path / "text").write_text(
        "".join(f"a{i} b{i} c{i} d{i}\n" for i in range(1_000_000))
    )
    limit = 256 << 20
    # Dask must not step in, as it would by pausing or restarting the worker.
    unguarded = {f"distributed.worker.memory.{step}": False for step in ("pause", "terminate")}
    with (
        distributed.client.dask.config.set(unguarded),
        local_cluster(tmp_path, n_workers=0, memory_limit=limit) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):

        def join_and_wait(*given, wait=client.wait_for_workers, **named):
            threading.Thread(target=workers.scale, args=[1]).start()
            wait(*given, **named)

        client.wait_for_workers = join_and_wait
        model = hashgram.train(corpus, 2, vocabulary=100, client=client, spill=tmp_path)
        [peak] = client.run(peak_memory).values()
    assert model.ngram_counts[0] == 103
    assert peak < 0.8 * limit  # where Dask would pause it


def with_little_memory_on(small, work, task):
    address, budget = distributed.get_worker().address, shared_workspace.task_budget
    if address in small:
        budget = mock.Mock(return_value=budget(None, 0)._replace(room=1 << 10))
    if work.__self__.stage == "SHUFFLE":
        return work(task), None
    with mock.patch.object(shared_workspace, "task_budget", budget):
        result = work(task)
    return result, address if isinstance(result, catalogs.Attempt) else None


def test_a_worker_that_is_too_small_for_the_shards_leaves_them_to_others(
    model, corpus, held_out, client, watch, monkeypatch
):
    client.wait_for_workers(2)
    first, second = client.nthreads()
    ran_on = watch(functools.partial(with_little_memory_on, small := [first]))
    assert_same(hashgram.train(corpus, 4, client=client), model, held_out)
    assert set(ran_on) == {None, second}

    small.append(second)
    with pytest.warns(UserWarning, match="no worker has enough memory"):
        assert_same(hashgram.train(corpus, 4, client=client), model, held_out)


def as_if_large(work, item):
    with mock.patch.object(hgm, "LARGEST_VERIFIED_ON_OPENING", 0):
        return work(item), None


def test_workers_verify_and_shuffle_saved_counts(
    model, corpus, held_out, client, watch, tmp_path, monkeypatch
):
    hashgram.count(corpus, 4, output=(path := tmp_path / "c.hgm"))
    good = path.read_bytes()
    monkeypatch.setattr(hgm, "LARGEST_VERIFIED_ON_OPENING", 0)
    monkeypatch.setattr(saved_counts, "BYTES_PER_CHECK", hgm.BLOCK_BYTES)
    checks = watch(as_if_large, saved_counts)
    with monkeypatch.context() as not_here:
        not_here.delattr(hgm.MappedFile, "verify_blocks")
        not_here.delattr(cluster.ClusterRunner, "_run_here")
        built = hashgram.train(path, 4, client=client, output=tmp_path / "m.hgm")
        assert_same(built, model, held_out)
        assert len(checks) == 2

        at = hgm.BLOCK_BYTES + 1000
        (bad := tmp_path / "bad.hgm").write_bytes(
            good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]
        )
        with pytest.raises(hashgram.FormatError, match="checksum in bytes 1,048,640"):
            hashgram.train(bad, 4, client=client)

    counts = hashgram.load(path)
    hashgram.count(held_out, 4, output=path)  # now the workers see other counts there
    with pytest.warns(UserWarning, match=r"no worker can read .*c\.hgm"):
        assert_same(hashgram.train(counts, 4, client=client), model, held_out)


@pytest.mark.parametrize("kind", ["text", "hgm", "counts"])
def test_a_cluster_applies_weights_to_each_kind_of_input(kind, held_out, client, tmp_path):
    texts = [held_out[:60], held_out[60:90]]
    paths = [write_lines(tmp_path / f"{index}.txt", text) for index, text in enumerate(texts)]
    if kind != "text":
        for path in paths:
            hashgram.count(path, 3, output=path.with_suffix(f".{kind}"))
        paths = [path.with_suffix(f".{kind}") for path in paths]
    given = {"input_format": "counts"} if kind == "counts" else {}
    built = hashgram.train(paths, 3, weights=[1, 4], client=client, **given)
    assert_same(built, hashgram.train(texts[0] + 4 * texts[1], 3), held_out)


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def seeing_modes(work, task):
    before = os.umask(0o077)
    try:
        result, job = work(task), work.__self__
    finally:
        os.umask(before)
    files = {mode_of(path) for path in Path(job.view.folder).glob("[0-9]")}
    return result, (mode_of(job.view.folder), files, job.output and mode_of(job.output))


@pytest.mark.skipif(sys.platform == "win32", reason="files have no modes")
@pytest.mark.parametrize(
    ("mode", "files", "draft"), [(0o2770, 0o640, 0o620), (0o700, 0o600, 0o600)]
)
def test_workers_have_the_access_that_the_folders_give(
    mode, files, draft, corpus, client, watch, tmp_path
):
    tmp_path.chmod(mode)
    notes, before = watch(seeing_modes), os.umask(0o077)
    try:
        hashgram.train(corpus, 2, client=client, spill=tmp_path, output=tmp_path / "m.hgm")
    finally:
        os.umask(before)
    assert notes[-1] == (mode, {files}, draft)
    assert mode_of(tmp_path / "m.hgm") == 0o600


@pytest.mark.skipif(sys.platform == "win32", reason="files have no modes")
def test_spills_in_the_public_temporary_folder_stay_private(tmp_path, monkeypatch):
    tmp_path.chmod(0o1777)
    with drafts.shared_folder(str(tmp_path)) as folder:
        assert mode_of(folder) == 0o1777
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with drafts.shared_folder(str(tmp_path)) as folder:
        assert mode_of(folder) == 0o700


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
