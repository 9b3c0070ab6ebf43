"""serve.py MODEL [TEXT]: repeats a call for each line of standard input, and prints a number.

With a text, a line is the number of threads to score it on, or 0 to call `score` for each sentence.
Without one, the model is loaded again.
"""

import sys
from pathlib import Path

import hashgram

if len(sys.argv) == 2:
    for _ in sys.stdin:
        print(hashgram.load(sys.argv[1]).order, flush=True)
else:
    model = hashgram.load(sys.argv[1])
    lines = Path(sys.argv[2]).read_text(encoding="utf-8").split("\n")[:-1]
    for threads in map(int, sys.stdin):
        if threads:
            total = model.score_batch(lines, threads=threads).sum(dtype=float)
        else:
            total = sum([model.score(line) for line in lines])
        print(total, flush=True)
