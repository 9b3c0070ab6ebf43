"""time_calls.py MODEL TEXT CALL...: prints each call's least seconds on the text's lines."""

import json
import sys
import timeit
from functools import partial
from pathlib import Path

import hashgram

model, lines = hashgram.load(sys.argv[1]), Path(sys.argv[2]).read_text("utf-8").split("\n")[:-1]
calls = [partial(getattr(model, name), lines, threads=1) for name in sys.argv[3:]]
print(json.dumps([min(timeit.repeat(call, repeat=3, number=1)) for call in calls]))
