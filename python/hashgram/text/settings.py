"""All that decides how a tokenizer splits text."""

from typing import NamedTuple


class Settings(NamedTuple):
    """Pickles store these fields by position, and .hgm files by name.

    A stored model splits text as the version that trained it did. `revision` tells which that was,
    and the last properties tell what has changed since.
    """

    kind: str
    lowercase: bool
    data: bytes  # a subword model
    normalize: str | None = "nfc"
    revision: int = 1
    whole_documents: bool = False
    was_given_ids: bool = False  # in training, in place of text. Version 0.3.0 did not note this

    @property
    def is_verbatim(self) -> bool:
        """Whether a text is split just as it is, with its ends and with no special words."""
        return self.whole_documents and self.normalize in ("nfc", None)

    @property
    def keeps_spaces(self) -> bool:
        """0.2.0 dropped the space after a special word, and whitespace beside an unknown piece."""
        return self.revision >= 2

    @property
    def spells_pieces_as_ids(self) -> bool:
        """0.2.0 took any model of numbers for one of ids, and could not score text with it."""
        return self.revision >= 2

    @property
    def has_unknown_id(self) -> bool:
        """To a model of numbers, 0.3.0 spelled an unknown piece as <unk>, and not as its id."""
        return self.revision >= 3

    @property
    def splits_unspaced_scripts(self) -> bool:
        """In 0.3.0, "words" kept a run of Chinese, Japanese or Thai letters in one token."""
        return self.revision >= 3 or self.kind != "words"


LATEST_REVISION = 3
