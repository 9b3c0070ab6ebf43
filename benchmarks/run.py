"""Runs hashgram beside its peers, and updates benchmarks/results, the page and the chart."""

import argparse
import compileall
import importlib
import tempfile
from pathlib import Path

import corpora
import hashgram
import report
import results
from workspace import Workspace

SUITES = sorted(path.stem for path in Path(__file__).parent.glob("suites/[!_]*.py"))


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites",
        nargs="*",
        default=["engine"],
        metavar="SUITE",
        help=f"all, or some of {', '.join(SUITES)}. SUITE.PART runs one part, and saves nothing",
    )
    parser.add_argument(
        "--corpus",
        nargs=3,
        action="append",
        default=[],
        metavar=("NAME", "TRAIN", "TEST"),
        help="one more corpus for the versions, deriving, texts, orders and cache suites",
    )
    parser.add_argument("--no-save", action="store_true", help="only print the tables")
    arguments = parser.parse_args()
    if arguments.suites == ["all"]:
        arguments.suites = SUITES
    if unknown := [name for name in arguments.suites if name.partition(".")[0] not in SUITES]:
        parser.error(f"no suite is called {unknown[0]}; there are {', '.join(SUITES)}")
    return arguments


def run(name, keep, function, *arguments):
    """Each run starts with an empty workspace, so none can lean on what another has left."""
    with tempfile.TemporaryDirectory(dir=corpora.CACHE) as folder, results.recording(name, keep):
        function(Workspace(Path(folder)), *arguments)
    if keep:
        report.write()


def main():
    arguments = parse_arguments()
    compileall.compile_dir(Path(hashgram.__file__).parent, quiet=1)  # as an install does
    corpora.CACHE.mkdir(parents=True, exist_ok=True)
    extra_corpora = [corpora.prepared(*named) for named in arguments.corpus]
    for name, _, part in (each.partition(".") for each in arguments.suites):
        suite, keep = importlib.import_module(f"suites.{name}"), not (arguments.no_save or part)
        run(name, keep, getattr(suite, part or "run"))
        # Each has a file of its own, so that a run without the corpus keeps its figures.
        for corpus in extra_corpora if hasattr(suite, "run_on") else ():
            run(f"{name}.{corpus.name}", keep, suite.run_on, corpus)


if __name__ == "__main__":
    main()
