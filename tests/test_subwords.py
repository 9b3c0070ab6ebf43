"""Subword tokens must be the library's own, although it is asked about each word only once."""

import functools
import io
import itertools
import json
import random
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
import sentencepiece
import tokenizers

from hashgram import Tokenizer
from hashgram._core import Batch
from hashgram.text.subwords import splitter
from hashgram.text.subwords.sentencepiece import installed_arithmetic, unigram_model_file
from support import peak_memory_growth, prose

SPELLED = {ord(c): f"<0x{ord(c):02X}>" for c in "\t\n\v\f\r"} | {ord(" "): "▁"}
ODD = [
    *" " * 40,
    *["  ", "   ", "\t", "\n", " \n", "\r\n", "\v", "\xa0", "\u2003", "\u3000", "\u2028", "\x85"],
    *["\u200b", "\ufeff", "\xad", "\x01", "\x7f", "\ufffd", "▁", "\u0301", "\xa8", "\u0600"],
    *["the", "The", "of", "ink", "e", "ee", "'s", "'LL", "12", "3.5", "1234", ".", ",", "(", "-"],
    *["\xe9", "e\u0301", "\u0130", "\u03a3", "\ufb01", "한국", "日本", "नमस्ते", "😀", "<", ">"],
    *["[MASK]", "[UNK]", "<|end|>", "x" * 50],
]
GPT4 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


@functools.cache
def trained(**options):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(prose()[0][:400]),
        model_writer=(data := io.BytesIO()),
        vocab_size=600,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return sentencepiece.SentencePieceProcessor(model_proto=data.getvalue())


def byte_pairs(space, more="", merges=()):
    """A BPE model over ASCII, some bytes, and a few merges."""
    pairs = ["t h", "th e", f"{space} the", "e e", "i n", "1 2", f"{space} {space}", *merges]
    pieces = ["[UNK]", space, *map(chr, range(33, 127)), *more]
    pieces += [pair.replace(" ", "") for pair in pairs]
    ids = {piece: id for id, piece in enumerate(dict.fromkeys(pieces))}
    return {"type": "BPE", "unk_token": "[UNK]", "vocab": ids, "merges": pairs}


def hugging_face(model, pre_tokenizer=None, normalizer=None, added=None, **flags):
    settings = dict.fromkeys(["truncation", "padding", "post_processor", "decoder"])
    off = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    token = {"id": len(model["vocab"]), "content": added, "special": True, **off, **flags}
    settings |= {"version": "1.0", "added_tokens": [token] if added else [], "model": model}
    settings |= {"pre_tokenizer": pre_tokenizer, "normalizer": normalizer}
    return json.dumps(settings)


def byte_level(prefix=False, regex=True):
    return {
        "type": "ByteLevel",
        "add_prefix_space": prefix,
        "trim_offsets": True,
        "use_regex": regex,
    }


def after_split(pattern):
    split = {
        "type": "Split",
        "pattern": {"Regex": pattern},
        "behavior": "Isolated",
        "invert": False,
    }
    return {"type": "Sequence", "pretokenizers": [split, byte_level(regex=False)]}


BYTES = byte_pairs("Ġ", "".join(map(chr, [*range(161, 173), *range(174, 324)])), ["Â ł", "Ġ Ċ"])
LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789"
WORD_PIECES = ["[UNK]", "the", "##ee", ".", *LETTERS, *(f"##{letter}" for letter in LETTERS)]
WORD_PIECE = {
    "type": "WordPiece",
    "unk_token": "[UNK]",
    "continuing_subword_prefix": "##",
    "max_input_chars_per_word": 20,
    "vocab": {piece: id for id, piece in enumerate(WORD_PIECES)},
}
BERT = dict.fromkeys(["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], True)
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
LLAMA = {
    "type": "Sequence",
    "normalizers": [
        {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ],
}
KEEPS_SPACES = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}

# Each tokenizer, and whether its words can be cached.
CASES = {
    "unigram": ({}, True),
    "unigram, identity": ({"normalization_rule_name": "identity"}, True),
    "unigram, own symbols": ({"user_defined_symbols": "ee,[MASK]", "byte_fallback": True}, True),
    "unigram, no prefix": ({"add_dummy_prefix": False}, True),
    "unigram across spaces": ({"split_by_whitespace": False}, False),
    "unigram, suffix": ({"treat_whitespace_as_suffix": True}, False),
    "bpe": ({"model_type": "bpe"}, True),
    "bpe, all spaces": ({"model_type": "bpe", "byte_fallback": True, **KEEPS_SPACES}, True),
    "word": ({"model_type": "word"}, False),
    "gpt-2": (hugging_face(BYTES, byte_level(), added="<|end|>"), True),
    "roberta": (
        hugging_face(BYTES, byte_level(True), added="[MASK]", lstrip=True, rstrip=True),
        True,
    ),
    "gpt-4": (hugging_face(BYTES, after_split(GPT4), {"type": "NFKC"}), True),
    "fixed widths": (hugging_face(BYTES, after_split(".{1,7}")), False),
    "bert": (
        hugging_face(WORD_PIECE, {"type": "BertPreTokenizer"}, {"type": "BertNormalizer", **BERT}),
        True,
    ),
    "llama": (hugging_face(byte_pairs("▁"), None, LLAMA, added="<|end|>"), True),
    "single word": (hugging_face(BYTES, byte_level(), added=" the", single_word=True), False),
    "added phrase": (
        hugging_face(BYTES, byte_level(), {"type": "NFKC"}, "of\xa0the", normalized=True),
        False,
    ),
    "metaspace": (hugging_face(byte_pairs("▁"), METASPACE), True),
    "merges across spaces": (hugging_face(byte_pairs("▁", merges=["e ▁"]), METASPACE), False),
}


def make(name, folder, **options):
    """Our tokenizer, and the library's function from text to pieces."""
    settings = CASES[name][0]
    if isinstance(settings, dict):
        model = trained(**settings)
        return Tokenizer(model, **options), model.encode_as_pieces
    (path := folder / "tokenizer.json").write_text(settings)
    library = tokenizers.Tokenizer.from_str(settings)
    library = library.compile() if hasattr(library, "compile") else library
    pieces = {id: piece for piece, id in library.get_vocab().items()}
    return Tokenizer(path, **options), lambda text: [
        pieces[id] for id in library.encode(text, add_special_tokens=False).ids
    ]


def ours(tokenizer, texts, threads=1):
    split = tokenizer.split_batch(Batch(tuple(texts)), threads).strings()
    return [[piece.decode() for piece in text.encode().split()] for text in split]


def theirs(split, texts):
    prepared = (unicodedata.normalize("NFC", text.strip(" \t\n\v\f\r")) for text in texts)
    return [[piece.translate(SPELLED) for piece in split(text)] for text in prepared]


def odd_texts(count, parts=ODD):
    generator = random.Random(1)
    return ["".join(generator.choices(parts, k=generator.randrange(12))) for _ in range(count)]


@pytest.mark.parametrize("name", CASES)
def test_tokens_are_the_librarys(name, tmp_path):
    tokenizer, split = make(name, tmp_path)
    lines = prose()[0][:600]
    texts = [*odd_texts(4000), *lines, "\n".join(lines[:200]), " ".join(lines)]
    assert ours(tokenizer, texts) == theirs(split, texts)
    assert tokenizer.splitter.uses_cache == CASES[name][1]


@pytest.mark.parametrize("name", ["unigram", "unigram, identity", "gpt-2", "llama"])
@pytest.mark.parametrize(
    "options", [{}, {"lowercase": True}, {"normalize": "ccnet"}, {"normalize": "datatrove"}]
)
def test_special_words_and_normalizers_are_the_same_behind_the_cache(name, options, tmp_path):
    tokenizer = make(name, tmp_path, **options)[0]
    texts = odd_texts(2500, [*ODD, *["<s>", "</s>", "<unk>", "<UNK>", "\u2014", "\uff0e"] * 3])
    plain = splitter.SubwordSplitter(
        tokenizer.kind, tokenizer.data, tokenizer.lowercase, tokenizer.normalize, 2
    )
    plain.uses_cache = False
    batch = Batch(tuple(texts))
    assert tokenizer.split_batch(batch, 1).strings() == plain.split(batch, 1).strings()


def tied_documents():
    """A unigram model with pieces such as "e" and "ee", and texts of long runs of those letters."""
    generator = random.Random(2)
    scores = {
        letter * size: -4 - size - generator.random() for letter in "elo" for size in (1, 2, 3)
    }
    data = unigram_model_file({"<unk>": 0, "▁": -3.1, "▁x": -5.3, "▁the": -2.7, **scores})
    model = sentencepiece.SentencePieceProcessor(model_proto=data)
    runs = [f"{start}{letter * size}" for start in "xe" for letter in "elo" for size in range(9)]
    words = [*runs, *["the"] * 50, "x☃e"]
    return model, [" ".join(generator.choices(words, k=n)) for n in [30] * 300 + [900, 30000]]


def test_ties_are_decided_as_the_library_rounds_them():
    model, texts = tied_documents()
    expected = theirs(model.encode_as_pieces, texts)
    alone = [list(itertools.chain(*model.encode(text.split(), out_type=str))) for text in texts]
    assert alone != expected  # or else these texts would have no ties
    assert ours(Tokenizer(model), texts) == expected
    assert installed_arithmetic() is not None


def test_ties_go_to_a_library_whose_arithmetic_is_not_known(monkeypatch):
    monkeypatch.setattr("hashgram.text.subwords.sentencepiece.installed_arithmetic", lambda: None)
    model, texts = tied_documents()
    (tokenizer := Tokenizer(model)).splitter.forget()
    assert ours(tokenizer, texts) == theirs(model.encode_as_pieces, texts)
    tokenizer.splitter.forget()


def test_threads_and_a_full_cache_change_nothing(monkeypatch):
    monkeypatch.setattr(splitter, "CACHE_BYTES", 50_000)
    (tokenizer := Tokenizer(trained())).splitter.forget()
    texts = [*prose()[0], *odd_texts(3000)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda threads: ours(tokenizer, texts, threads), [1, 2, 4]))
    assert results == [theirs(trained().encode_as_pieces, texts)] * 3
    tokenizer.splitter.forget()


def test_the_library_is_asked_once_for_each_word(monkeypatch):
    tokenizer, asked = Tokenizer(trained(model_type="bpe")), []
    ours(tokenizer, ["one two"] * 1000)
    encode = sentencepiece.SentencePieceProcessor.encode
    monkeypatch.setattr(
        sentencepiece.SentencePieceProcessor,
        "encode",
        lambda model, texts, **options: asked.extend(texts) or encode(model, texts, **options),
    )
    ours(tokenizer, ["one two twone two twone", "one twone"])
    assert asked == [" twone"]


def test_split_and_null_sentences_keep_their_places():
    tokenizer = Tokenizer(trained())
    assert ours(tokenizer, ["the", None, ["x", "y"], "", "the"]) == [
        ["▁the"],
        [],
        ["x", "y"],
        [],
        ["▁the"],
    ]


def test_memory_is_bounded_however_many_words_pass(tmp_path):
    (tmp_path / "m.model").write_bytes(trained(model_type="bpe").serialized_model_proto())
    setup = f"""
from hashgram.text.subwords import splitter
splitter.CACHE_BYTES = 1 << 20
tokenizer = hashgram.Tokenizer({str(tmp_path / "m.model")!r})
def feed(blocks):
    for block in blocks:
        tokenizer.split(" ".join(map(str, range(block * 10_000, (block + 1) * 10_000))))
feed(range(5))
"""
    assert peak_memory_growth(setup, "feed(range(5, 35))") < 10 << 20  # it would be 30 MB
