"""`SubwordSplitter`: the core's cache of words, filled from a tokenizer's library."""

import copy
import functools
import itertools
import os
import re
import threading
import weakref
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from hashgram._core import Batch
from hashgram._core import SubwordSplitter as CoreSplitter
from hashgram.runtime.lazy import cached_property
from hashgram.text.ccnet import DOCUMENT_NORMALIZERS
from hashgram.text.lines import BLOCK_BYTES
from hashgram.text.markers import END, START, UNKNOWN, WHITESPACE
from hashgram.text.normalization import nfc
from hashgram.text.settings import Settings
from hashgram.text.splitters import Splitter, SplitterBounds
from hashgram.text.subwords.huggingface import HuggingFace
from hashgram.text.subwords.library import Row, SubwordModel, may_have_special_word
from hashgram.text.subwords.sentencepiece import SentencePiece

# Setting up the cache takes about as long as the library needs for this many bytes for each piece.
BYTES_PER_PIECE_BEFORE_CACHING = 4
CACHE_BYTES = 64 << 20  # about 600,000 distinct words
NEW_WORD_BYTES = 320  # the most memory that a word takes on its way into the cache
MODELS: dict[str, Callable[[Settings], SubwordModel]] = {
    "sentencepiece": SentencePiece,
    "huggingface": HuggingFace,
}
# The cache is used only if it splits these as the library does. That guards against a release of a
# library in which a setting has a new meaning.
PROBES = ("The cat's 1,024.5  hats\t(and \n a \xe9t\xe9) ; 12 \u65e5\u672c x", "a . .  - a", "")

# The libraries split a phrase sooner than they split its words one by one. A word may be part of
# a phrase if it is sure to start with a piece that marks a space. Some normalizers join lines.
WORDS_IN_A_PHRASE = 32
PLAIN = r"[\w!-;=?-~\u2018-\u201f]+"
PLAIN_WORD, PLAIN_WORD_OF_A_DOCUMENT = re.compile(f" {PLAIN}"), re.compile(f" {PLAIN}(\n+{PLAIN})*")

_SPLITTERS: "weakref.WeakSet[SubwordSplitter]" = weakref.WeakSet()


def _forget_all() -> None:
    for splitter in _SPLITTERS:
        splitter.forget()


if hasattr(os, "register_at_fork"):  # another thread may hold a cache's lock during a fork
    os.register_at_fork(after_in_child=_forget_all)


class SubwordSplitter(Splitter):
    def __init__(self, settings: Settings) -> None:
        self._model = MODELS[settings.kind](settings)
        self._lowercase, self._is_verbatim = settings.lowercase, settings.is_verbatim
        self._composes = settings.normalize == "nfc" and not settings.is_verbatim
        self._normalizer = DOCUMENT_NORMALIZERS.get(settings.normalize or "")
        self._has_special_words = self._normalizer is None and not settings.is_verbatim
        self.pieces, self.unknown_token = self._model.pieces, self._model.unknown_piece
        self.split_one = lambda sentence: self.split(Batch((sentence,)), 1).joined()
        self._bytes_before_caching = BYTES_PER_PIECE_BEFORE_CACHING * len(self.pieces)
        self.library_cost = self._model.cost_per_byte
        self._bounds, self._long_sentence = SplitterBounds(), threading.Lock()
        _SPLITTERS.add(self)

    def within(self, bounds: SplitterBounds) -> "SubwordSplitter":
        # The copy is kept, so that a cluster's worker has its cache from one task to the next.
        kept: dict[SplitterBounds, SubwordSplitter] = vars(self).get("_bounded", {})
        if bounds not in kept:
            (bounded := copy.copy(self)).forget()
            vars(bounded).update(_bounds=bounds, _long_sentence=threading.Lock())
            vars(bounded)["_model"] = model = copy.copy(self._model)
            model.spells_unknown = False
            kept = vars(self)["_bounded"] = {bounds: bounded}
        return kept[bounds]

    def _core(
        self, scores: Any = None, arithmetic: Any = None, joins: bool = False
    ) -> CoreSplitter:
        cache_bytes = min(self._bounds.cache_bytes, CACHE_BYTES)
        most_new_words = max(self._bounds.sentence_bytes // NEW_WORD_BYTES, BLOCK_BYTES // 2)
        return CoreSplitter(self.pieces, scores, arithmetic, cache_bytes, joins, most_new_words)

    @cached_property
    def _caching_core(self) -> CoreSplitter:
        joins = self._normalizer is not None and self._model.starts_like_any_word()
        return self._core(*self._model.unigram_search(), joins)

    @cached_property
    def _plain_core(self) -> CoreSplitter:
        return self._core()

    @cached_property
    def uses_cache(self) -> bool:
        if self._is_verbatim or not self._model.splits_word_by_word():
            return False
        whole = functools.partial(self._split_sentences, 1)
        by_word, plain = (
            self._caching_core.split(Batch(PROBES), ask, whole, 1)
            for ask in (self._split_words, None)
        )
        return by_word.strings() == plain.strings()

    def forget(self) -> None:
        for name in ("_caching_core", "_plain_core", "_bounded"):
            vars(self).pop(name, None)

    def spell_ids(self, batch: Batch) -> Batch:
        return self._plain_core.spell_ids(batch)

    def split(self, batch: Batch, threads: int) -> Batch:
        self._bytes_before_caching -= batch.nbytes
        whole = functools.partial(self._split_sentences, threads)
        if self._bytes_before_caching > 0 or not self.uses_cache:
            return self._plain_core.split(batch, None, whole, 1)
        return self._caching_core.split(batch, self._split_words, whole, threads)

    def split_inside_sentence(self, text: str) -> list[str]:
        prepared = self._prepared(text)
        if self._has_special_words and may_have_special_word(prepared):
            row = self._model.with_special_words(f"{UNKNOWN} {prepared}")
            return [piece.decode() for piece in " ".join(row).encode().split()[1:]]
        gap = "" if self._is_verbatim and prepared[:1] in WHITESPACE else " "
        return self._model.spelled_inside_sentence(gap + prepared) if prepared else []

    def join(self, tokens: list[str]) -> str:
        text = self._model.join(tokens)
        return text if self._is_verbatim else text.strip()

    def _folded(self, text: str) -> str:
        text = text.lower() if self._lowercase else text
        return nfc(text) if self._composes and not text.isascii() else text

    def _prepared(self, sentence: str) -> str:
        # A subword model would make tokens of a line's CR, and of the marks of NFD.
        text = self._folded(sentence if self._is_verbatim else sentence.strip(WHITESPACE))
        return text if self._normalizer is None else self._normalizer.normalize(text)

    def _split_sentences(self, threads: int, sentences: list[str]) -> list[Row]:
        most = self._bounds.sentence_bytes // self.library_cost
        share = most // (2 * self._bounds.threads)
        longest = max(
            (len(text.encode()) for text in sentences if 4 * len(text) > share), default=0
        )
        if longest > most:
            raise OverflowError("a sentence is too long for the tokenizer's library")
        with self._long_sentence if longest > share else nullcontext():
            return self._ask_library(threads, sentences)

    def _ask_library(self, threads: int, sentences: list[str]) -> list[Row]:
        texts = list(map(self._prepared, sentences))
        rows = self._model.encode(texts, threads) if texts else []
        if self._has_special_words:
            for index in [index for index, text in enumerate(texts) if may_have_special_word(text)]:
                rows[index] = self._model.with_special_words(texts[index])
        return rows

    def _split_words(self, words: list[str]) -> tuple[list[Any], list[int]]:
        """Each word's pieces, and the indices of the words that must not end a sentence."""
        # The half of a word that follows a line break is split as if it stood alone.
        words = [" " + word.lstrip("\r\n") if word[0] in "\r\n" else word for word in words]
        rows: list[Any] = [None] * len(words)
        if starts := self._model.word_starts:
            pattern = PLAIN_WORD if self._normalizer is None else PLAIN_WORD_OF_A_DOCUMENT
            plain = list(itertools.compress(range(len(words)), map(pattern.fullmatch, words)))
            size = WORDS_IN_A_PHRASE
            groups = [plain[first : first + size] for first in range(0, len(plain), size)]
            phrases = ["".join(map(words.__getitem__, group)) for group in groups]
            for group, row in zip(groups, self._split_each(phrases)[0], strict=True):
                pieces = tuple(row or ())
                cuts = [*itertools.compress(itertools.count(), map(starts.__contains__, pieces))]
                if len(cuts) == len(group) and cuts[0] == 0:
                    for index, begin, end in zip(group, cuts, [*cuts[1:], None], strict=True):
                        rows[index] = pieces[begin:end]
        rest = [index for index, row in enumerate(rows) if row is None]
        more, not_last = self._split_each([words[index] for index in rest])
        for index, row in zip(rest, more, strict=True):
            rows[index] = row
        return rows, [rest[index] for index in not_last]

    def _split_each(self, words: list[str]) -> tuple[list[Row | None], list[int]]:
        if not words:
            return [], []
        are_first = [word[0] != " " for word in words]
        texts = list(map(self._folded, words))
        if self._normalizer is None:
            rows = self._model.encode_words(texts, are_first)
            for index in [index for index, text in enumerate(texts) if ">" in text]:
                if may_have_special_word(texts[index]):
                    rows[index] = self._special_word(texts[index])
            return rows, []

        # What a document's ends lose by stripping cannot be told from one word.
        texts = list(map(self._normalizer.before_stripping, texts))
        rows = self._model.encode_words(
            list(map(self._normalizer.after_stripping, texts)), are_first
        )
        for index in [i for i, first in enumerate(are_first) if first and not texts[i][:1].strip()]:
            rows[index] = None
        return rows, [index for index, text in enumerate(texts) if not text[-1:].strip()]

    def _special_word(self, word: str) -> list[Any] | None:
        changes_next_word = word == START and not self._model.starts_like_any_word()
        is_alone = word.removeprefix(" ") in (START, END, UNKNOWN)
        return [word] if is_alone and self._model.keeps_spaces and not changes_next_word else None
