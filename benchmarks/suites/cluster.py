"""Training on Dask: what a second worker gains, and what the cluster costs."""

import contextlib
import functools
import os
import statistics
import sys
from pathlib import Path
from unittest import mock

import distributed
import psutil

import corpora
import hashgram
from hashgram.runtime.limits import resident_memory
from hashgram.training import cluster as driver
from measure import duration, heading, seconds, share, speed
from results import Figure, row, table


@contextlib.contextmanager
def warm_cluster(corpus, workers, spill):
    """No other cluster may be up meanwhile, since an idle one is not free."""
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=workers, **options) as local,
        distributed.Client(local) as client,
    ):
        hashgram.train(corpus.test, client=client, spill=spill)  # the workers import hashgram
        yield client


def build(workspace, corpus, spill, **options):
    """Gives the function that builds a model file, once nothing is left of the one before."""
    (path := workspace.folder / "cluster.hgm").unlink(missing_ok=True)
    os.sync()
    return lambda: hashgram.train(corpus.train, spill=spill, output=path, **options)


def on_cluster(workspace, corpus, workers, spill):
    with warm_cluster(corpus, workers, spill) as client:
        return seconds(build(workspace, corpus, spill, client=client))


def speed_up(workspace):
    corpus = corpora.english()

    def one_and_two(spill):
        rounds = [[on_cluster(workspace, corpus, n, spill) for n in (1, 2)] for _ in range(3)]
        return [statistics.median(column) for column in zip(*rounds, strict=True)]

    heading("Dask, English, order 5", "peer")
    alone, together = one_and_two(workspace.folder)
    speed("two one-thread workers, against one", alone, together)
    speed("the same, against KenLM", workspace.peer(corpus, 5).build.seconds, together)
    speed("against one, with the spill folder in memory", *one_and_two("/dev/shm"))


def processor_seconds(function):
    """Of this process, which has the scheduler, and of the workers, in user and system mode."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    before = sum(sum(each.cpu_times()[:2]) for each in processes)
    function()
    return sum(sum(each.cpu_times()[:2]) for each in processes) - before


def bytes_moved():
    """What the calling thread has read and written so far."""
    return [int(value) for value in Path("/proc/thread-self/io").read_text().split()[1:4:2]]


def metered(work, task):
    before = bytes_moved()[0]
    return work(task), bytes_moved()[0] - before


def traffic(function, most_task_rows):
    """The bytes that each task of a build reads, and all that its driver reads and writes."""
    reads, original = [], driver.map_in_order

    def map_in_order(client, work, *more):
        for result, read in original(client, functools.partial(metered, work), *more):
            reads.append(read)
            yield result

    before = sum(bytes_moved())
    with mock.patch.multiple(driver, map_in_order=map_in_order, MOST_TASK_ROWS=most_task_rows):
        function()
    return reads, sum(bytes_moved()) - before


def overhead(workspace):
    corpus, spill, rounds = corpora.english(), workspace.folder, []
    for _ in range(3):
        memory = resident_memory() + (480 << 20)  # as a new process has under --memory 512M
        on_threads = processor_seconds(build(workspace, corpus, spill, memory=memory))
        with warm_cluster(corpus, 4, spill) as client:
            on_dask = processor_seconds(build(workspace, corpus, spill, client=client))
        rounds.append((on_threads, on_dask))
    table("Processor time, English, order 5", "threads that spill", "four Dask workers", "ratio")
    for number, times in enumerate(rounds, 1):
        row(f"round {number}", *map(duration, times), share(*times))
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    row("median", *map(duration, medians), share(*medians))

    columns = [
        "tasks",
        "the median task",
        "the largest task",
        "all tasks",
        "the driver, with writes",
    ]
    table("Bytes read on four Dask workers, English, order 5", *columns)
    distributed.protocol.pickle.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with warm_cluster(corpus, 4, spill) as client:
        for label, rows in [("as planned", driver.MOST_TASK_ROWS), ("in small tasks", 220_000)]:
            reads, own = traffic(build(workspace, corpus, spill, client=client), rows)
            sizes = statistics.median(reads), max(reads), sum(reads), own
            row(label, Figure(len(reads), "count"), *(Figure(n / 2**20, "MiB") for n in sizes))


def run(workspace):
    speed_up(workspace)
    overhead(workspace)
