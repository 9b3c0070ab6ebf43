"""An index of a billion tokens, built under a memory budget."""

import numpy as np

import hashgram
import subwords
from measure import process
from results import Figure, row, table

COPIES = 18
KEPT_IDS = 1000  # which are common, so that the copies share their commonest n-grams


def run(workspace):
    ids, random = np.fromfile(subwords.gpt2_documents("train"), "<u2"), np.random.default_rng(0)
    renamed = np.arange(subwords.GPT2_END + 1, dtype="<u2")
    source, path = workspace.folder / "ids.bin", workspace.folder / "index.hgm"
    with open(source, "wb") as file:
        for _ in range(COPIES):
            renamed[ids].tofile(file)
            random.shuffle(renamed[KEPT_IDS:-1])
    flags = ["--dtype", "uint16", "--separator", subwords.GPT2_END, "--spill", workspace.folder]
    usage = process("hashgram", "index", source, "-o", path, "--memory", "4G", *flags)
    index = hashgram.load(path)
    assert index.find(ids[:100])[0].document == 0
    table("An index under `--memory 4G`", "hashgram")
    row("tokens", Figure(index.tokens / 1e6, "million"))
    row("peak memory", Figure(usage.peak_mib, "MiB"))
    row("file", Figure(path.stat().st_size / 2**20, "MiB"))
    row("shards", Figure(index._describe()["shards"], "count"))
