"""Makes the stored files in this folder, and records their scores.

`version-1/` must be written by hashgram 0.2.0 (commit 07c56dd), so run this script with that
release installed. `kenlm/` needs KenLM's programs on the path and its Python module.
`version-2/` holds three of the files of `version-1/`, upgraded by `hashgram convert`.
"""

import io
import json
import pickle
import random
import subprocess
import tempfile
import unicodedata
from pathlib import Path

import kenlm
import sentencepiece
from hashgram.building.budget import Budget

import hashgram

HERE = Path(__file__).parent
SUBJECTS = ["the fox", "a crow", "the old miller", "señor Ruiz", "여우가", "my sister", "nobody"]
VERBS = ["sees", "feeds", "follows", "paints", "forgets", "본다"]
PLACES = ["", "", "by the mill", "at the café", "in the rain", "near the <unk> gate", "again"]
KENLM_LAYOUTS = {
    "probing": ["probing"],
    "probing-no-words": ["-v", "probing"],
    "trie": ["trie"],
    "trie-no-words": ["-v", "trie"],
    "quantised-trie": ["-q", "5", "-b", "4", "trie"],
    "array-trie": ["-a", "22", "trie"],
    "quantised-array-trie": ["-a", "3", "-q", "6", "trie"],
}


def sentences(count, seed):
    rng = random.Random(seed)
    parts = [SUBJECTS, VERBS, SUBJECTS, PLACES]
    return [" ".join(map(rng.choice, parts)).strip() for _ in range(count)]


def nfd(text):
    return unicodedata.normalize("NFD", text)


ID_ROWS = [[3, 4, 5], [3, 5], [4, 4, 5, 3]]
TRAIN = sentences(120, 0)
TEST = [*sentences(8, 1), "", "a zebra sees the mill", "the <unk> gate", "the fox\tsees ☃"]
TEST += ["señor Ruiz 본다", nfd("señor Ruiz 본다")]


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def write_json(path, scores):
    rows = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in scores.items()]
    path.write_text("{\n" + ",\n".join(rows) + "\n}\n")


def make_kenlm_files(folder, scratch):
    def lmplz(name, lines):
        text, arpa = write_lines(scratch / "text", lines), scratch / f"{name}.arpa"
        flags = ["-o", "3", "-S", "40M", "--discount_fallback", "--text", text, "--arpa", arpa]
        subprocess.run(["lmplz", *flags], check=True, capture_output=True)
        return arpa

    plain = lmplz("plain", [line.replace("<unk>", "old") for line in TRAIN[:40]])
    upper = lmplz("upper", [line.replace("<unk>", "<UNK>") for line in TRAIN[:40]])
    (folder / "two-unks.arpa").write_bytes(upper.read_bytes())
    # The wav2vec2 tutorial copies the line of <s> as a second </s>.
    lines = plain.read_text(encoding="utf-8").splitlines()
    start = next(index for index, line in enumerate(lines) if "\t<s>\t" in line)
    lines.insert(start + 1, lines[start].replace("<s>", "</s>"))
    lines[1] = f"ngram 1={int(lines[1].partition('=')[2]) + 1}"
    patched = write_lines(scratch / "patched.arpa", lines)

    builds = [(name, flags, plain) for name, flags in KENLM_LAYOUTS.items()]
    for layout in ("probing", "trie"):
        builds += [(f"two-unks-{layout}", [layout], upper)]
        builds += [(f"two-ends-{layout}", [layout], patched)]
    for name, flags, arpa in builds:
        command = ["build_binary", *flags, arpa, folder / f"{name}.bin"]
        subprocess.run(command, check=True, capture_output=True)
    scores = {"sentences": TEST}
    for path in sorted([*folder.glob("*.bin"), *folder.glob("*.arpa")]):
        model = kenlm.Model(str(path))
        scores[path.name] = [round(model.score(line), 5) for line in TEST]
    write_json(folder / "scores.json", scores)


def byte_level_tokenizer(scratch):
    """GPT-2's kind, in which a word's first piece holds the space before it."""
    pieces = ["Ġ", *map(chr, range(33, 127))]
    merges = [["Ġ", "g"], ["Ġ", "t"], ["h", "e"], ["Ġt", "he"]]
    steps = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    vocabulary = {piece: id for id, piece in enumerate(pieces + list(map("".join, merges)))}
    model = {"type": "BPE", "merges": merges, "vocab": vocabulary}
    settings = {"version": "1.0", "added_tokens": [], "pre_tokenizer": steps, "decoder": steps}
    (path := scratch / "tokenizer.json").write_text(json.dumps({**settings, "model": model}))
    return path


def make_version_1_files(folder, scratch):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TRAIN),
        model_writer=(pieces := io.BytesIO()),
        vocab_size=55,
        normalization_rule_name="identity",
        user_defined_symbols=["\t"],
        minloglevel=2,
    )
    subwords = sentencepiece.SentencePieceProcessor(model_proto=pieces.getvalue())
    hashgram.train(TRAIN, 3, tokenizer=subwords, output=folder / "sentencepiece.hgm")
    byte_level = byte_level_tokenizer(scratch)
    hashgram.train(TRAIN, 3, tokenizer=byte_level, output=folder / "byte-level.hgm")
    hashgram.train(ID_ROWS, 2, tokenizer=byte_level, output=folder / "token-ids.hgm")
    (folder / "model.pickle").write_bytes(pickle.dumps(hashgram.train(ID_ROWS, 2)))
    hashgram.count(TRAIN, 3, output=folder / "counts.hgm")
    hashgram.train(TRAIN, 4, compact=True, output=folder / "compact.hgm")
    parts = [hashgram.train(TRAIN[:3], 2, "katz"), hashgram.train(TRAIN, 3, compact=True)]
    hashgram.mix(parts, [0.25, 0.75]).save(folder / "mixture.hgm")
    hashgram.load(HERE / "kenlm" / "probing.bin", lowercase=True).save(folder / "kenlm.hgm")
    hashgram.train(TRAIN, 2, output=scratch / "m.arpa")
    write_lines(scratch / "m.arpa", nfd((scratch / "m.arpa").read_text()).splitlines())
    hashgram.load(scratch / "m.arpa").save(folder / "imported-nfd.hgm")
    (folder / "checkpoint.hgm").unlink(missing_ok=True)
    size = {"embedding": 4, "hidden": 4, "epochs": 1, "threads": 1}
    hashgram.neural.train(TRAIN, "lstm", checkpoint=folder / "checkpoint.hgm", **size)
    Budget._of_room = lambda room, threads, order: Budget(room, 1, 0, 1 << 16, 30, 1 << 20)
    hashgram.train(TRAIN, 4, output=folder / "shards.hgm")

    scores = {"sentences": TEST}
    for path in sorted(folder.glob("*.hgm")):
        loaded = hashgram.load(path)
        model = loaded.estimate() if isinstance(loaded, hashgram.Counts) else loaded
        scores[path.name] = model.score_batch(TEST).tolist()
    write_json(folder / "scores.json", scores)
    write_lines(folder / "corpus.txt", TRAIN)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        make_kenlm_files(HERE / "kenlm", Path(name))
        make_version_1_files(HERE / "version-1", Path(name))
