"""All that decides how a tokenizer splits text."""

from typing import NamedTuple


class Settings(NamedTuple):
    """Pickles store these fields by position, and .hgm files by name.

    A stored model splits text as the version that trained it did. `revision` tells which that was,
    and the properties tell what has changed since.
    """

    kind: str
    lowercase: bool
    data: bytes  # a subword model
    normalize: str | None = "nfc"
    revision: int = 1

    @property
    def keeps_spaces(self) -> bool:
        """0.2.0 dropped the space after a special word, and whitespace beside an unknown piece."""
        return self.revision >= 2

    @property
    def spells_pieces_as_ids(self) -> bool:
        """0.2.0 took any model of numbers for one of ids, and could not score text with it."""
        return self.revision >= 2


LATEST_REVISION = 2
