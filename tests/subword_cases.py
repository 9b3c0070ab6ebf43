"""Small subword tokenizers of every kind, and pieces of text that are hard for them."""

import functools
import io
import json
import random

import pytest
import sentencepiece
import tokenizers

from hashgram import Tokenizer
from support import prose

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
def trained(lines=(), **options):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines or prose()[0][:400]),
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


# Merges that show where a text was cut into words, and two inside and between Han characters.
MERGES = [
    "Â ł",
    "Ġ Ċ",
    "Ċ Ċ",
    "Ġ 1",
    "3 4",
    "12 3",
    ". Ċ",
    "( the",
    "' s",
    "L L",
    "' LL",
    "Ġ .",
    "s e",
    "æ Ĺ",
    "¥ æ",
]
BYTES = byte_pairs("Ġ", "".join(map(chr, [*range(161, 173), *range(174, 324)])), MERGES)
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
SYMBOLS = "ee,[MASK],\n,\ufb01,日本"
KEEPS_SPACES = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}


def in_turn(*steps):
    return {"type": "Sequence", "pretokenizers": steps}


DIGITS = {"type": "Digits", "individual_digits": True}
NO_PUNCTUATION = {"type": "Punctuation", "behavior": "Removed"}
WHOLE_WORDS = {
    **BYTES,
    "ignore_merges": True,
    "vocab": BYTES["vocab"] | {"Ġof": len(BYTES["vocab"])},
}

# Each tokenizer, and whether the core runs it.
CASES = {
    "unigram": ({}, True),
    "unigram, identity": ({"normalization_rule_name": "identity"}, True),
    "unigram, own symbols": ({"user_defined_symbols": SYMBOLS, "byte_fallback": True}, True),
    "unigram, no prefix": ({"add_dummy_prefix": False}, True),
    "unigram across spaces": ({"split_by_whitespace": False}, True),
    "unigram, suffix": ({"treat_whitespace_as_suffix": True}, False),
    "bpe": ({"model_type": "bpe"}, True),
    "bpe, all spaces": ({"model_type": "bpe", "byte_fallback": True, **KEEPS_SPACES}, True),
    "bpe, own symbols": ({"model_type": "bpe", "user_defined_symbols": SYMBOLS}, True),
    "bpe, folded": ({"model_type": "bpe", "normalization_rule_name": "nfkc_cf"}, True),
    "word": ({"model_type": "word"}, False),
    "gpt-2": (hugging_face(BYTES, byte_level(), added="<|end|>"), True),
    "roberta": (
        hugging_face(BYTES, byte_level(True), added="[MASK]", lstrip=True, rstrip=True),
        True,
    ),
    "smollm": (hugging_face(BYTES, in_turn(DIGITS, byte_level())), True),
    "llama 3": (hugging_face(WHOLE_WORDS, after_split(GPT4)), True),
    "qwen": (hugging_face(BYTES, after_split(GPT4.replace("{1,3}", "")), {"type": "NFC"}), True),
    "single word": (hugging_face(BYTES, byte_level(), added=" the", single_word=True), True),
    "nfkc": (hugging_face(BYTES, after_split(GPT4), {"type": "NFKC"}), False),
    "fixed widths": (hugging_face(BYTES, after_split(".{1,7}")), False),
    "bert": (
        hugging_face(WORD_PIECE, {"type": "BertPreTokenizer"}, {"type": "BertNormalizer", **BERT}),
        False,
    ),
    "llama": (hugging_face(byte_pairs("▁"), None, LLAMA, added="<|end|>"), False),
    "deletes words": (
        hugging_face(
            byte_pairs("▁"),
            in_turn(
                {"type": "WhitespaceSplit"},
                NO_PUNCTUATION,
                {"type": "Metaspace", "replacement": "▁"},
            ),
        ),
        False,
    ),
}


def odd_texts(count, parts=ODD):
    generator = random.Random(1)
    return ["".join(generator.choices(parts, k=generator.randrange(12))) for _ in range(count)]


def library_of(name, folder):
    """What a `Tokenizer` is made from, and the library's functions from text to ids and pieces."""
    settings = CASES[name][0]
    if isinstance(settings, dict):
        model = trained(**settings)
        return model, model.encode, model.encode_as_pieces
    (path := folder / "tokenizer.json").write_text(settings, encoding="utf-8")
    library = tokenizers.Tokenizer.from_str(settings)
    if name == "deletes words" and hasattr(library, "compile"):
        pytest.skip("from 1.0 on, the library cannot run this tokenizer")
    library = library.compile() if hasattr(library, "compile") else library
    pieces = {id: piece for piece, id in library.get_vocab().items()}

    def encode(text):
        return list(library.encode(text, add_special_tokens=False).ids)

    return path, encode, lambda text: [pieces[id] for id in encode(text)]


def make(name, folder, **options):
    """Our tokenizer, and the library's function from text to pieces."""
    source, _, split = library_of(name, folder)
    return Tokenizer(source, **options), split
