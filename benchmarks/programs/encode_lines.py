"""Prints the seconds that one side takes to turn lines into ids: SIDE FILE TEXT."""

import sys
import time

side, path, text = sys.argv[1:]
with open(text, encoding="utf-8") as file:
    lines = file.read().split("\n")[:-1]
if side == "hashgram":
    import numpy  # noqa: F401 (so that its import is not timed)

    import hashgram

    model = hashgram.load(path)
    start = time.perf_counter()
    ids = model.encode(lines, threads=1)
else:
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(path).compile()
    start = time.perf_counter()
    ids = tokenizer.encode_batch(lines, add_special_tokens=False)
print(time.perf_counter() - start)
