"""The kernel's routes, for a few tokens and for whole windows, give the same bits."""

import numpy as np
import pytest

import hashgram
from support import zipf_lines


@pytest.mark.parametrize("bos", [True, False])
@pytest.mark.parametrize(
    ("order", "smoothing", "layout"),
    [
        (2, "kneser-ney", "table"),
        (3, "katz", "table"),
        (3, "add-k", "table"),
        (4, "stupid-backoff", "table"),
        (16, "kneser-ney", "table"),
        (5, "kneser-ney", "probing"),
        (5, "kneser-ney", "compact"),
    ],
)
def test_a_few_tokens_score_as_in_a_batch(order, smoothing, layout, bos, instruction_set, tmp_path):
    lines = zipf_lines(1500, 300, seed=1)
    model = hashgram.train(lines, order, smoothing)
    if layout == "probing":
        model.save_kenlm(tmp_path / "model.bin")
        model = hashgram.load(tmp_path / "model.bin")
    if layout == "compact":
        model.save(tmp_path / "model.hgm", compact=True)
        model = hashgram.load(tmp_path / "model.hgm")
    given = lines[:60] + zipf_lines(120, 400, seed=2)
    texts = [" ".join(line.split()[: i % 14]) for i, line in enumerate(given)]
    together = model.token_scores(texts, bos=bos)
    pairs = [model.token_scores(texts[i : i + 2], bos=bos) for i in range(0, len(texts), 2)]
    assert b"".join(pair.log10.tobytes() for pair in pairs) == together.log10.tobytes()
    lengths = np.concatenate([pair.ngram_length for pair in pairs])
    assert np.array_equal(lengths, together.ngram_length)
