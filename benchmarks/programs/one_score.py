"""one_score.py hashgram|kenlm MODEL: prints the seconds to load a model and score a sentence."""

import sys
import time

if sys.argv[1] == "kenlm":
    from kenlm import Model as load
else:
    from hashgram import load

start = time.perf_counter()
load(sys.argv[2]).score("the first sentence")
print(time.perf_counter() - start)
