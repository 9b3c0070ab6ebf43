"""Usage: fuzz_seeds.py FOLDER. Writes small valid files for each fuzzer to start from."""

import shutil
import subprocess
import sys
from pathlib import Path

import hashgram

LINES = ["a b c a b d", "c c b a a-rather-long-word", "a b c"]
LAYOUTS = ["probing", "trie", "-q 3 trie", "-a 9 trie", "-a 2 -q 2 -b 3 trie"]

names = ("arpa", "kenlm", "table", "compact", "counts", "index")
arpa, kenlm, table, compact, counts, index = folders = [Path(sys.argv[1], name) for name in names]
for folder in folders:
    folder.mkdir(parents=True, exist_ok=True)
for copies in (1, 3, 8):
    sections = (
        hashgram.build_index([*LINES, "", "a\nb " * 3 * copies] * copies)._to_parts().sections
    )
    words, shard = bytes(sections["vocabulary"]), bytes(sections["shard.0"])
    (index / str(copies)).write_bytes(words + shard + bytes([len(words) // 64]))
for order in (1, 2, 4):
    model = hashgram.train(LINES, order, output=arpa / f"{order}.arpa")
    for boundaries in (False, True):
        hashgram.count(LINES, order, boundaries=boundaries).save(
            counts / f"{order}{boundaries}.counts"
        )
    for method in ("kneser-ney", "laplace", "stupid-backoff"):
        for folder in (table, compact):
            image = hashgram.train(LINES, order, method, compact=folder == compact)._storage.image()
            (folder / f"{method}{order}").write_bytes(image)
    if order == 1:
        continue
    model.save_kenlm(kenlm / f"{order}.bin")
    if not shutil.which("build_binary"):
        sys.exit("the trie seeds need KenLM's build_binary; `make peer` installs it")
    for number, flags in enumerate(LAYOUTS + [f"-v {flags}" for flags in LAYOUTS]):
        command = [
            "build_binary",
            *flags.split(),
            arpa / f"{order}.arpa",
            kenlm / f"{order}-{number}",
        ]
        subprocess.run(command, check=True, capture_output=True)
