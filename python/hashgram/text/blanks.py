"""How a tokenizer spells whitespace. Libraries have many settings for that, so it is tried out."""

import functools

from hashgram.text.markers import SPACE, WHITESPACE
from hashgram.text.tokenizers import Tokenizer


@functools.lru_cache(maxsize=16)
def blank_signs(tokenizer: Tokenizer) -> tuple[str, ...]:
    """The signs that stand for whitespace in its tokens, such as ▁ or Ġ, longest first."""
    signs = {SPACE} if tokenizer.data else set()
    unknown = tokenizer.splitter.unknown_token
    for character in WHITESPACE:
        parts = "".join(tokenizer.split(f"a{character}a")).split("a")
        if len(parts) == 3 and parts[1] and not (unknown and unknown in parts[1]):
            signs.add(parts[1])
    return tuple(sorted(signs, key=len, reverse=True))
