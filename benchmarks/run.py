"""Runs hashgram beside its peers, and prints the tables of docs/performance.md."""

import argparse
import compileall
import importlib
import tempfile
from pathlib import Path

import corpora
import hashgram
from workspace import Workspace

SUITES = [
    "engine",
    "compact",
    "calls",
    "texts",
    "methods",
    "replacement",
    "documents",
    "scale",
    "orders",
    "neural",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}, all")
    parser.add_argument(
        "--corpus",
        nargs=3,
        action="append",
        default=[],
        metavar=("NAME", "TRAIN", "TEST"),
        help="one more for the orders suite",
    )
    arguments = parser.parse_args()
    chosen = SUITES if arguments.suites == ["all"] else arguments.suites or ["engine"]
    suites = [importlib.import_module(f"suites.{name}") for name in chosen]
    compileall.compile_dir(Path(hashgram.__file__).parent, quiet=1)  # as an install does
    corpora.CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=corpora.CACHE) as folder:
        workspace = Workspace(
            Path(folder), [corpora.prepared(*named) for named in arguments.corpus]
        )
        for suite in suites:
            suite.run(workspace)
