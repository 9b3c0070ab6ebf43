"""train_in_memory.py CORPUS [tokenizer FILE | separator ID]: prints the seconds and n-gram counts.

The model stays in memory, so that the disk's noise does not hide a difference of a tenth.
"""

import json
import sys
import time

import hashgram

corpus, options = sys.argv[1], dict([sys.argv[2:]] if sys.argv[2:] else [])
start = time.perf_counter()
if "separator" in options:
    corpus = hashgram.Tokens(corpus, dtype="uint16", separator=int(options.pop("separator")))
model = hashgram.train(corpus, threads=1, **options)
print(json.dumps([time.perf_counter() - start, model.ngram_counts]))
