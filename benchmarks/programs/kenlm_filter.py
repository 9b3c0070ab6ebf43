"""kenlm_filter.py MODEL: what a user of KenLM would write for `hashgram filter`."""

import sys

import kenlm

model = kenlm.Model(sys.argv[1])
sys.stdout.writelines(line for line in sys.stdin if model.perplexity(line) <= 100)
