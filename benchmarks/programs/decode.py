"""decode.py FOLDER MODEL: decodes the folder's utterances for each line of standard input.

It answers with the number of word errors if the line is not empty, and otherwise with 0.
"""

import json
import sys
from pathlib import Path

import numpy as np

from hashgram.ctc import build_ctcdecoder, word_errors

folder = Path(sys.argv[1])
decoder = build_ctcdecoder(json.loads((folder / "labels.json").read_text()), sys.argv[2])
with np.load(folder / "emissions.npz") as emissions, open(folder / "utterances.jsonl") as lines:
    records = [record for record in map(json.loads, lines) if record["id"] in emissions]
    batch = [emissions[record["id"]] for record in records]
for line in sys.stdin:
    texts = list(map(decoder.decode, batch))
    print(
        word_errors([r["text"] for r in records], texts).errors if line.strip() else 0, flush=True
    )
