"""The released version of hashgram as a peer. It runs in a process of its own.

KenLM's speed moves much between runs, so the release is the steadier measure of our own progress.
"""

import compileall
import contextlib
import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import corpora
from measure import process

COMMIT = "07c56dd"

# Scores the whole text each time that it reads a number of threads, and answers with the total.
# With 0 threads, it calls `score` for each line.
SCORER = """
import sys, hashgram
model = hashgram.load(sys.argv[1])
with open(sys.argv[2], encoding="utf-8") as file:
    lines = file.read().split("\\n")[:-1]
for threads in map(int, sys.stdin):
    if threads:
        total = model.score_batch(lines, threads=threads).sum(dtype=float)
    else:
        total = sum([model.score(line) for line in lines])
    print(total, flush=True)
"""

LOADER = """
import sys, hashgram
for _ in sys.stdin:
    print(hashgram.load(sys.argv[1]).order, flush=True)
"""


@functools.cache
def installed():
    """The folder that holds the release's package. It is built from git's history, once."""
    folder = corpora.CACHE / f"release-{COMMIT}-{sys.implementation.cache_tag}"
    if not folder.exists():
        print(f"building the release, {COMMIT}", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory(dir=corpora.CACHE) as work:
            source, target = Path(work, "source.tar.gz"), Path(work, "target")
            archive = ["git", "archive", "--prefix=hashgram/", "-o", source, COMMIT]
            if subprocess.run(archive, cwd=corpora.HERE.parent).returncode:
                sys.exit(f"the benchmark needs commit {COMMIT}; try `git fetch --unshallow`")
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            subprocess.run([*pip, "--target", target, source], check=True)
            target.rename(folder)
    compileall.compile_dir(folder, quiet=1)
    return folder


def environment():
    """For `python -S`. Without -S, an editable install would be imported in the release's place."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(installed()), *sys.path[1:]])}


def python(*arguments, **streams):
    """Run a whole Python process in which `hashgram` is the release."""
    return process("python", "-S", *arguments, env=environment(), **streams)


def train(text, path, *flags):
    path.unlink(missing_ok=True)
    return python("-m", "hashgram", "train", text, "-o", path, "--spill", path.parent, *flags)


@contextlib.contextmanager
def _serving(program, *arguments, released):
    """Gives a function that sends a line to another process, and returns its answer."""
    command = [sys.executable, *(["-S"] if released else []), "-c", program, *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment() if released else None, **pipes) as child:

        def ask(line=""):
            print(line, file=child.stdin, flush=True)
            return float(child.stdout.readline() or sys.exit(f"using {arguments[0]} failed"))

        yield ask


def scorer(model, text, *, released):
    """Gives a function of a thread count, which scores the text once more in another process.

    The current version is timed this way too, so that both sides pay for the pipe alike.
    """
    return _serving(SCORER, model, text, released=released)


def loader(model):
    """Gives a function that makes the release load a model once more."""
    return _serving(LOADER, model, released=True)
