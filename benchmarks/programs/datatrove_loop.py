"""datatrove_loop.py MODEL TOKENIZER RECORDS: datatrove's perplexity for gzipped JSON Lines.

datatrove would download its two files, so it is handed ours. All else is its own code.
"""

import gzip
import json
import sys

import kenlm
import sentencepiece
from datatrove.utils.perplexity import KenlmModel

model = KenlmModel("local", "en")
model._model = kenlm.Model(sys.argv[1])  # noqa: SLF001
pieces = sentencepiece.SentencePieceProcessor(model_file=sys.argv[2])
model.tokenizer._model = pieces  # noqa: SLF001
with gzip.open(sys.argv[3], "rt", encoding="utf-8") as file:
    for record in map(json.loads, file):
        record["perplexity"] = model.get_perplexity(record["text"])
        print(json.dumps(record))
