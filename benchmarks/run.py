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

SUITES = [
    "engine",
    "versions",
    "compact",
    "raw_text",
    "calls",
    "texts",
    "methods",
    "replacement",
    "decoding",
    "documents",
    "crawl",
    "scale",
    "scale.overhead",  # a suite's function that is run and saved on its own
    "budget",
    "orders",
    "cache",
    "neural",
]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}, all")
    parser.add_argument(
        "--corpus",
        nargs=3,
        action="append",
        default=[],
        metavar=("NAME", "TRAIN", "TEST"),
        help="one more corpus for the versions, texts, orders and cache suites",
    )
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="NAME",
        help="run just this case of the raw_text or crawl suite, and save nothing",
    )
    parser.add_argument("--no-save", action="store_true", help="only print the tables")
    arguments = parser.parse_args()
    names = SUITES if arguments.suites == ["all"] else arguments.suites or ["engine"]
    if unknown := [name for name in names if name not in SUITES]:
        parser.error(f"no suite is called {unknown[0]}; there are {', '.join(SUITES)}")
    names.sort(key=SUITES.index)  # later suites delete files that earlier ones need
    arguments.suites = {
        name: importlib.import_module(f"suites.{name.split('.')[0]}") for name in names
    }
    cases = [case for suite in arguments.suites.values() for case in getattr(suite, "CASES", ())]
    if unknown := [name for name in arguments.only if name not in cases]:
        parser.error(f"no case is called {unknown[0]}; there are {', '.join(cases) or 'none'}")
    return arguments


def main():
    arguments = parse_arguments()
    keep = not (arguments.no_save or arguments.only)
    compileall.compile_dir(Path(hashgram.__file__).parent, quiet=1)  # as an install does
    corpora.CACHE.mkdir(parents=True, exist_ok=True)
    extra_corpora = [corpora.prepared(*named) for named in arguments.corpus]
    with tempfile.TemporaryDirectory(dir=corpora.CACHE) as folder:
        workspace = Workspace(Path(folder), arguments.only)
        for name, suite in arguments.suites.items():
            if arguments.only and not hasattr(suite, "CASES"):
                continue
            with results.recording(name, keep):
                getattr(suite, name.partition(".")[2] or "run")(workspace)
            # Each has a file of its own, so that a run without the corpus keeps its figures.
            for corpus in extra_corpora if hasattr(suite, "run_on") else ():
                with results.recording(f"{name}.{corpus.name}", keep):
                    suite.run_on(workspace, corpus)
            if keep:
                report.write()


if __name__ == "__main__":
    main()
