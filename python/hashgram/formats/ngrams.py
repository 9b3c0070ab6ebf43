"""`Ngrams`: a model's n-grams in one of the layouts, and the conversions between layouts."""

import itertools
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from hashgram import _core
from hashgram._core import FormatError
from hashgram.files.reading import blaming
from hashgram.formats.hgm import MappedFile, Stored
from hashgram.runtime.memory import DEFAULT_BOUND, MemoryBound, Need, is_mapped
from hashgram.text.lines import is_utf8
from hashgram.text.normalization import nfc_bytes

# What a conversion holds for each word, besides copies of its spelling.
BYTES_PER_WORD_TO_IMPORT = 200
BYTES_PER_STORED_NGRAM, BYTES_PER_LINKED_NGRAM = 16, 64  # the second includes the result
BYTES_PER_WORD_TO_COMPACT = 120

# Each layout, by the name of the section that holds it in a .hgm file.
LAYOUTS: dict[str, Callable[[memoryview], _core.Scorer]] = {
    "table": _core.Table,
    "compact": _core.CompactTrie,
    "kenlm": _core.open_kenlm,
}


def require_room_to_link(step: str, listed: int, linked: int, memory: int | str | None) -> None:
    """Pruning, restricting and merging read `listed` n-grams, and hold `linked` of them at once."""
    mapped = 0 if memory is None else listed * BYTES_PER_STORED_NGRAM  # only a bound counts these
    MemoryBound(memory).budget(Need(step, mapped + linked * BYTES_PER_LINKED_NGRAM))


class WordNotes(NamedTuple):
    """What is known of a vocabulary beyond its spellings. A file stores those that are set."""

    other_forms: bool = False  # whether some words are not in NFC
    merged_spellings: int = 0  # how many words the corpus spelled in several ways
    unseen_words: int = 0  # how many words, the last by id, were listed but never seen
    encoding: str | None = None  # of the stored words, if it is not UTF-8

    def to_metadata(self) -> dict[str, Any]:
        notes = {name: value for name, value in self._asdict().items() if value}
        return {"words": notes} if notes else {}


def _in_utf8(words: bytes, encoding: str) -> bytes:
    try:
        return words.decode(encoding).encode()
    except UnicodeDecodeError as error:
        start = words.rfind(b"\n", 0, error.start) + 1
        word = words[start : words.index(b"\n", start)]
        raise FormatError(f"the word {word!r} is not valid {encoding}") from None


def _beyond_ascii(words: bytes) -> list[bytes]:
    return [] if words.isascii() else [*itertools.filterfalse(bytes.isascii, words.split(b"\n"))]


def _are_mostly_utf8(words: list[bytes]) -> bool:
    if len((joined := b"\n".join(words)).decode(errors="ignore").encode()) == len(joined):
        return True
    return 2 * sum(word.decode(errors="ignore").encode() != word for word in words) <= len(words)


class Ngrams:
    """Queries go through `scorer`. Every other way to the bytes first verifies their file, so that
    damage is never copied into a new file and given a valid checksum there."""

    def __init__(
        self,
        image: memoryview,
        layout: str = "table",
        notes: WordNotes | None = None,
        file: MappedFile | None = None,
        name: str = "the model",
    ) -> None:
        self._image = image
        self.layout, self.notes, self.file, self.name = layout, notes or WordNotes(), file, name
        self.scorer = self._stored_scorer = LAYOUTS[layout](image)
        if self.notes.encoding is not None:
            words = _in_utf8(self.scorer.joined_words(), self.notes.encoding)
            self.scorer = self.scorer.respelled(words)

    @classmethod
    def from_stored(cls, stored: Stored) -> "Ngrams":
        layout = next((name for name in LAYOUTS if name in stored.sections), "table")
        notes = WordNotes(**stored.metadata.get("words", {}))
        name = str(stored.file.name) if stored.file else "the model"
        return cls(stored.sections[layout], layout, notes, stored.file, name)

    def to_stored(self) -> Stored:
        return Stored(self.notes.to_metadata(), {self.layout: self.image()})

    def image(self) -> memoryview:
        if self.file is not None:
            self.file.verify()
        return self._image

    def with_foreign_words(
        self, encoding: str | None, index: bool = True, bound: MemoryBound = DEFAULT_BOUND
    ) -> "Ngrams":
        """Prepare another toolkit's model, whose words may be in any encoding and Unicode form.

        Words that are mostly valid UTF-8 are taken as that, whatever `encoding` is. Without
        `index`, such words are left exactly as they are.
        """
        try:
            words = _beyond_ascii(self._stored_scorer.joined_words())
        except FormatError:  # a KenLM file without its word list
            return self
        if not words:
            return self
        with blaming(self.name):
            if _are_mostly_utf8(words) or (encoding is not None and is_utf8(encoding)):
                encoding = None
            elif encoding is None:
                raise FormatError(
                    "most of its words with accents or other scripts are not UTF-8; "
                    "name their encoding (encoding=, --encoding)"
                )
            joined = b"\n".join([*words, b""])
            text = (_in_utf8(joined, encoding) if encoding else joined).decode(errors="replace")
            notes = WordNotes(not unicodedata.is_normalized("NFC", text), encoding=encoding)
            if encoding is None:
                self.notes = notes if index else self.notes
                return self
            decoded = Ngrams(self._image, self.layout, notes, self.file, self.name)
        return decoded.expanded(1, bound) if self.layout == "table" else decoded

    def scorer_for(self, normalize: str | None) -> _core.Scorer:
        """A scorer that finds words in the way that a tokenizer's normalizer asks for."""
        if normalize != "nfc":
            return self.scorer
        return self.scorer.normalizing(nfc_bytes, self.notes.other_forms)

    def need(self, step: str, bytes_per_word: int) -> Need:
        """The memory for a step that holds the vocabulary, and reads the n-grams in parts."""
        scorer, spellings = self._stored_scorer, 0
        with suppress(FormatError):  # a KenLM file without its word list
            spellings = len(scorer.joined_words())
        part = scorer.bytes_read_by_a_slice() if isinstance(scorer, _core.Table) else 0
        return Need(step, scorer.size * bytes_per_word + 4 * spellings, 4 * part)

    def allowance(self, need: Need, threads: int, bound: MemoryBound) -> _core.Allowance:
        return bound.allowance(need, threads, self.image())

    def expanded(self, threads: int, bound: MemoryBound = DEFAULT_BOUND) -> "Ngrams":
        """The same n-grams as a table with UTF-8 words, unless they cannot be listed."""
        image = self.image()
        if self.layout == "table" and self.notes.encoding is None:
            return self
        need = self.need("make a table of the model", BYTES_PER_WORD_TO_IMPORT)
        with blaming(self.name):
            if self.layout != "table":
                pages = self._stored_scorer.as_table(self.allowance(need, threads, bound))
                if pages is None:
                    return self
                image = memoryview(pages)
            if self.notes.encoding is not None:
                table = _core.Table(image, is_mapped(image))
                words = _in_utf8(table.joined_words(), self.notes.encoding)
                image = memoryview(table.with_words(words, bound.allowance(need, 1, image)))
        return Ngrams(image, notes=self.notes._replace(encoding=None))

    def listable(self, purpose: str, threads: int, bound: MemoryBound = DEFAULT_BOUND) -> "Ngrams":
        """Like `expanded`, but it refuses n-grams that cannot be listed."""
        if (listed := self.expanded(threads, bound)).layout != "table":
            raise ValueError(
                f"cannot {purpose}: this KenLM file holds only hashes of its n-grams or words, "
                "so they cannot be listed; use the ARPA file that it was made from"
            )
        return listed

    def table(self, purpose: str, threads: int, read_once: bool = False) -> _core.Table:
        """For listing the n-grams. `read_once` keeps a mapped file out of resident memory."""
        image = self.listable(purpose, threads).image()
        return _core.Table(image, read_once and is_mapped(image))

    def opened(
        self, purpose: str, bytes_per_word: int, threads: int, bound: MemoryBound
    ) -> tuple[_core.Table, _core.Allowance]:
        """A table to read once, and the allowance for making something of it."""
        listed = self.listable(purpose, threads, bound)
        allowance = listed.allowance(listed.need(purpose, bytes_per_word), threads, bound)
        return listed.table(purpose, threads, read_once=True), allowance

    def compacted(self, threads: int, bound: MemoryBound = DEFAULT_BOUND) -> "Ngrams":
        if self.layout == "compact" and self.notes.encoding is None:
            return self
        purpose = "make the model compact"
        table, allowance = self.opened(purpose, BYTES_PER_WORD_TO_COMPACT, threads, bound)
        with blaming(self.name):
            return self.derived(table.compress(allowance), "compact")

    def derived(self, pages: _core.Pages, layout: str = "table") -> "Ngrams":
        """Other n-grams of the same words, which were made from `table`."""
        return Ngrams(memoryview(pages), layout, self.notes._replace(encoding=None))
