"""derive.py CALL MODEL OTHER: prints the seconds that a call takes, and its result's content id."""

import sys
import time

import hashgram

name, *paths = sys.argv[1:]
model, other = map(hashgram.load, paths)
calls = {
    "merge": lambda: hashgram.mix([model, other], [0.7, 0.3]).merge(threads=2),
    "prune": lambda: model.prune(threshold=1e-7, threads=2),
    "restrict": lambda: model.restrict(model.vocabulary[:5000], threads=2),
}
start = time.perf_counter()
result = calls[name]()
print(time.perf_counter() - start, result.content_id)
