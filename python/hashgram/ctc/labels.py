"""What an acoustic model's labels mean, in the conventions of wav2vec2, NeMo and others."""

import numbers
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hashgram.text.markers import END, SPACE, START, WHITESPACE

Labels = Iterable[str] | Mapping[str, int]

UNKNOWN_SIGN = "⁇"
UNKNOWN_LABEL = re.compile(r"(?i)[<\[]unk[>\]]|▁⁇▁|⁇")
# The first of these that matches any label tells the blank.
BLANK_LABELS = [r"", r"(?i)[<\[]pad[>\]]", r"(?i)[<\[](blank|blk)[>\]]"]
SILENT_LABELS = (START, END, "[CLS]", "[SEP]", "<sos/eos>", "<|endoftext|>")
BYTE_LABEL = re.compile(r"<0x([0-9A-Fa-f]{2})>")
# Thai, Lao, Myanmar, Khmer, kana and Han, which are written without spaces between words.
UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff])"
)
# GPT-2 writes each byte as a character. The bytes that would not show are moved past 255.
_HIDDEN_BYTES = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
GPT2_BYTES = {0x100 + index: byte for index, byte in enumerate(_HIDDEN_BYTES)}


class Label(NamedTuple):
    name: str  # as it was given
    text: str = ""  # as a transcript shows it; a byte that is no character is a lone surrogate
    opens: bool = False  # whether a word ends before it
    closes: bool = False  # whether a word ends after it


def _by_column(labels: Labels) -> list[str]:
    if isinstance(labels, Mapping):
        columns = list(labels.values())
        whole = all(isinstance(column, numbers.Integral) for column in columns)
        if not whole or sorted(columns) != list(range(len(columns))):
            raise ValueError("a mapping of labels must give each its own column, counted from 0")
        labels = sorted(labels, key=labels.__getitem__)
    if isinstance(labels, str | bytes | set | frozenset) or not isinstance(labels, Iterable):
        raise TypeError(f"expected a list of labels by column, not a {type(labels).__name__}")
    names = list(labels)
    if not names:
        raise ValueError("there are no labels")
    first_columns: dict[str, int] = {}
    for column, name in enumerate(names):
        if not isinstance(name, str):
            raise TypeError(f"each label must be a str, but label {column} is {name!r}")
        # pyctcdecode saves both [PAD] and <pad> as "", and both [UNK] and <unk> as one sign.
        first = first_columns.setdefault(name, column)
        if first != column and name.strip(SPACE) != UNKNOWN_SIGN and name != "":
            raise ValueError(
                f"the label {name!r} is a duplicate: it has columns {first} and {column}"
            )
    return list(map(str, names))


def _convention(names: list[str]) -> str | None:
    """The sign by which pieces show where words start or end. Characters have none."""
    patterns = {
        "##": r"##[^#].*",
        SPACE: f"{SPACE}.+",
        "Ġ": "Ġ.+",
        "@@": ".+@@",
        "</w>": ".+</w>",
    }
    found = (sign for sign, p in patterns.items() if any(map(re.compile(p).fullmatch, names)))
    return next(found, None)


class Alphabet:
    """The labels by column. If none of them is the blank, it is added after the last."""

    def __init__(self, labels: Labels) -> None:
        self.names = _by_column(labels)
        self.columns = {name: column for column, name in enumerate(self.names)}
        self._convention = _convention(self.names)
        self.has_pieces = self._convention is not None
        self._space = next((sign for sign in (" ", "|", "<space>") if sign in self.names), None)
        if self.has_pieces or (SPACE in self.names and self._space != " "):
            self._space = " "

        patterns = BLANK_LABELS if self.has_pieces else [*BLANK_LABELS, "_"]
        blanks = (i for p in patterns for i, name in enumerate(self.names) if re.fullmatch(p, name))
        self.blank = next(blanks, len(self.names))
        self.has_added_blank = self.blank == len(self.names)
        self.labels = [
            Label(name) if column == self.blank else self._read(name)
            for column, name in enumerate(self.names + [""] * self.has_added_blank)
        ]

        self.has_spaces = any(label.opens or label.closes for label in self.labels)
        # Tags such as [noise] say nothing of the case in which words are written.
        letters = "".join(x.text for x in self.labels if not x.text.startswith(("<", "[")))
        self.has_bytes = bool(re.search("[\udc80-\udcff]", letters))
        is_upper = letters.replace("ß", "").isupper()
        self.case = "upper" if is_upper else "lower" if letters.islower() else None

    def _spaced(self, name: str) -> str:
        """A label's text, with a space on each side on which a word ends."""
        if byte := BYTE_LABEL.fullmatch(name):
            return bytes.fromhex(byte[1]).decode(errors="surrogateescape")
        match self._convention:
            case "##":
                return name[2:] if name.startswith("##") else f" {name}"
            case "@@":
                return name[:-2] if name.endswith("@@") else f"{name} "
            case "</w>":
                return name.replace("</w>", " ")
            case "Ġ" if max(name) <= chr(max(GPT2_BYTES)):
                return name.translate(GPT2_BYTES).encode("latin-1").decode(errors="surrogateescape")
        return " " if name == self._space else name.replace(SPACE, " ")

    def _read(self, name: str) -> Label:
        if name in SILENT_LABELS or any(re.fullmatch(p, name) for p in BLANK_LABELS):
            return Label(name)
        if UNKNOWN_LABEL.fullmatch(name):
            return Label(name, UNKNOWN_SIGN, self.has_pieces, self.has_pieces)
        spaced = self._spaced(name)
        if not (text := spaced.strip(WHITESPACE)):
            return Label(name, opens=True)
        closes = spaced[-1] in WHITESPACE
        if any(space in text for space in WHITESPACE) or (
            closes and self._convention in (None, SPACE)
        ):
            raise ValueError(f"the label {name!r} has a space that is not at its start")
        return Label(name, text, spaced[0] in WHITESPACE, closes)
