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
from measure import process, program

COMMIT = "688520d"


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
def serving(*arguments, released=True, server="serve"):
    """Gives a function that has the program `server` repeat its call, and returns the answer.

    The current version is timed this way too, so that both sides pay for the pipe alike.
    """
    command = [sys.executable, *(["-S"] if released else []), program(server), *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment() if released else None, **pipes) as child:

        def ask(line=""):
            print(line, file=child.stdin, flush=True)
            return float(child.stdout.readline() or sys.exit(f"using {arguments[0]} failed"))

        yield ask
