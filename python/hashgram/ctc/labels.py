"""What an acoustic model's labels mean, in the conventions of wav2vec2 and NeMo."""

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
SILENT_LABELS = (START, END, "<pad>", "[PAD]", "[CLS]", "[SEP]", "<sos/eos>")


class Label(NamedTuple):
    name: str  # as it was given
    text: str = ""  # as a transcript shows it
    opens: bool = False  # whether a word ends before it
    stands_alone: bool = False  # whether it is an unknown word by itself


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
        if (first := first_columns.setdefault(name, column)) != column:
            raise ValueError(
                f"the label {name!r} is a duplicate: it has columns {first} and {column}"
            )
    return list(map(str, names))


class Alphabet:
    """The labels by column. If none of them is the blank, it is added after the last."""

    def __init__(self, labels: Labels) -> None:
        self.names = _by_column(labels)
        self._is_wordpiece = any(re.match(r"##[^#]", name) for name in self.names)
        self.has_pieces = self._is_wordpiece or any(
            name.startswith(SPACE) and name != SPACE for name in self.names
        )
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

        self.has_spaces = any(label.opens for label in self.labels)
        # Tags such as [noise] say nothing of the case in which words are written.
        letters = "".join(x.text for x in self.labels if not x.text.startswith(("<", "[")))
        self._is_upper, self._is_lower = letters.isupper(), letters.islower()

    def _read(self, name: str) -> Label:
        if name in SILENT_LABELS:
            return Label(name)
        if UNKNOWN_LABEL.fullmatch(name):
            return Label(name, UNKNOWN_SIGN, self.has_pieces, self.has_pieces)
        if name == self._space or not name.strip(WHITESPACE):
            return Label(name, opens=True)
        if self._is_wordpiece:
            label = Label(name, name.removeprefix("##"), not name.startswith("##"))
        else:
            label = Label(name, name.lstrip(SPACE + " "), name.startswith((SPACE, " ")))
        if any(space in label.text for space in SPACE + WHITESPACE):
            raise ValueError(f"the label {name!r} has a space that is not at its start")
        return label

    def in_own_case(self, text: str) -> str:
        """The text in the labels' case, if they have only one."""
        return text.upper() if self._is_upper else text.lower() if self._is_lower else text
