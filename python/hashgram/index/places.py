"""Where a text's tokens lie among its characters.

A tokenizer may rewrite its text, and not every library says where a token came from. So each token
is looked for in turn, with case, accents and whitespace left out of both.
"""

import functools
import itertools
import unicodedata
from collections.abc import Iterator

from hashgram.text.markers import UNKNOWN
from hashgram.text.tokenizers import Tokenizer

LONGEST_CHARACTER = 4  # in tokens of one byte each
MOST_SKIPPED = 200  # the letters that an unknown token may stand for


@functools.lru_cache(maxsize=1 << 16)
def _letters(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return "".join(c for c in decomposed if not c.isspace() and not unicodedata.combining(c))


def _spellings(tokens: list[str], tokenizer: Tokenizer) -> Iterator[tuple[int, str | None]]:
    """The number of tokens, and their letters, for each run of tokens that spells whole characters.

    An unknown token spells None.
    """
    join = functools.cache(lambda *some: tokenizer.join(list(some)))
    first, unknown = 0, (UNKNOWN, tokenizer.splitter.unknown_token) if tokenizer.data else ()
    while first < len(tokens):
        size = 1
        while (text := join(*tokens[first : first + size])).endswith("\ufffd"):
            if size == LONGEST_CHARACTER**2 or first + size == len(tokens):
                size, text = 1, join(tokens[first])
                break
            size += 1
        yield size, None if tokens[first] in unknown else _letters(text)
        first += size


def token_places(text: str, tokens: list[str], tokenizer: Tokenizer) -> list[tuple[int, int]]:
    """The start and the end of each token. Tokens that share a character have the same place."""
    each = list(map(_letters, text))
    letters = "".join(each)
    # The character that each letter comes from.
    sources = [i for i, own in enumerate(each) for _ in own] + [len(text)]
    places: list[tuple[int, int]] = []
    at = end = may_skip = 0
    for size, spelling in _spellings(tokens, tokenizer):
        # A tokenizer may drop signs, but it drops a letter only within a token that was not found.
        signs = itertools.takewhile(lambda i: not letters[i].isalnum(), range(at, len(letters)))
        if spelling and not letters.startswith(spelling, at):
            spelling = spelling.removeprefix("##")  # WordPiece's mark on the rest of a word
        found = at if spelling is not None and letters.startswith(spelling, at) else -1
        if found < 0 and spelling:
            found = letters.find(spelling, at, at + may_skip + len(list(signs)) + len(spelling))
        if found < 0:
            start, may_skip = sources[at], may_skip + MOST_SKIPPED
            end = min(start + 1, len(text))
        elif not spelling:  # it stands for whitespace
            start, end = end, min(end + size, max(sources[at], end))
        else:
            at, may_skip = found + len(spelling), 0
            start, end = sources[found], sources[at - 1] + 1
            while end < sources[at] and not text[end].isspace():  # an accent
                end += 1
        places += [(start, end)] * size
    return places
