"""`Outcome`: what a run has found, from which its report and picture are made."""

from collections.abc import Mapping
from typing import NamedTuple

from hashgram.jobs.rules import Cutoffs
from hashgram.jobs.tally import Tally


class Outcome(NamedTuple):
    tally: Tally
    cutoffs: Cutoffs
    bad: int = 0
    # The rest are for a folder, and mean what they do in `Report`.
    shards: int = 0
    skipped: int = 0
    failures: Mapping[str, str] = {}
    withheld: bool = False
