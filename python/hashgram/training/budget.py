"""Dividing a bound on memory among the parts of a build."""

import bisect
from dataclasses import dataclass, replace

from hashgram.runtime.limits import resident_memory
from hashgram.runtime.memory import LEAST_BUDGET, MIB, default_room, parse_size
from hashgram.text.lines import MAX_LINE_BYTES
from hashgram.text.tokenizers import Tokenizer

LEAST_ROOM = 128 * MIB  # beyond what the process already holds
ROOM_PER_THREAD = 80 * MIB
ADVICE_MARGIN = 16 * MIB  # the next run may start out holding a little more
LARGEST_READER = 1 << 30  # far fewer words than there are ids
LINE_SHARE = 0.8  # of the spare memory, for a line that is read alone
PLAIN_LINE_COST, TOKENIZED_LINE_COST, NORMALIZED_LINE_COST = 12, 18, 48


def _line_cost(tokenizer: Tokenizer) -> int:
    """The most bytes of memory that a line takes for each of its own, while it is being read."""
    if tokenizer.whole_documents:
        return NORMALIZED_LINE_COST
    return PLAIN_LINE_COST if tokenizer.is_default else TOKENIZED_LINE_COST


def line_memory(tokenizer: Tokenizer, size: int) -> int:
    """The spare memory that is enough for any line of `size` bytes."""
    return int(size * max(_line_cost(tokenizer), tokenizer.splitter.library_cost) / LINE_SHARE) + 1


@dataclass(frozen=True)
class Budget:
    room: int  # all that the build may add to the process
    threads: int
    store_bytes: int  # for what the stages send each other; the rest is spilled
    buffer_bytes: int  # for the rows that one thread is shuffling
    max_shard_rows: int
    line_limit: int  # for text that is only split at whitespace
    held: int = 0  # what the process held before the build

    @classmethod
    def divide(cls, memory: int | str | None, threads: int, order: int) -> "Budget":
        held = resident_memory()
        if memory is None:
            room = max(default_room(), LEAST_ROOM)
        elif parse_size(memory) < max(LEAST_BUDGET, held + LEAST_ROOM):
            least = max(LEAST_BUDGET, held + LEAST_ROOM + ADVICE_MARGIN)
            raise ValueError(
                f"a memory budget of {memory} is too small to work in; "
                f"the least that would do is {-(-least // MIB)}M"
            )
        else:
            room = parse_size(memory) - held
        return replace(cls.of_room(room, threads, order), held=held)

    @classmethod
    def of_room(cls, room: int, threads: int, order: int) -> "Budget":
        threads = max(1, min(threads, room // ROOM_PER_THREAD))
        # The store takes most of a large budget and none of a small one, which leaves 200 MiB or
        # more for the vocabulary and for the blocks of text and of output that are in flight.
        store_bytes = max(0, room * 3 // 5 - 200 * MIB - threads * 16 * MIB)
        # Half of the rest is the threads' to work in. The other half allows for freed memory that
        # the allocator keeps. Counting a shard takes up to 100 bytes for each row and order.
        working = (room - store_bytes) // 2 // threads
        return cls(
            room,
            threads,
            store_bytes,
            buffer_bytes=working // 4,
            max_shard_rows=max(working // (100 * order), 1024),
            line_limit=min(
                MAX_LINE_BYTES, int((room - store_bytes) * LINE_SHARE) // PLAIN_LINE_COST
            ),
        )

    @property
    def spare(self) -> int:
        """What each stage in turn may take, beside the store."""
        return self.room - self.store_bytes

    @property
    def reader_bytes(self) -> int:
        """A thread that is reading writes out its words when they take more than this."""
        return min(self.spare // 8 // self.threads, LARGEST_READER)

    @property
    def cache_bytes(self) -> int:
        """The most that a subword tokenizer's cache may take."""
        return self.spare // 12

    @property
    def line_bytes(self) -> int:
        """The memory for reading one long line."""
        return int(self.spare * LINE_SHARE)

    def line_limit_for(self, tokenizer: Tokenizer) -> int:
        return min(self.line_limit, self.line_bytes // _line_cost(tokenizer))

    @classmethod
    def room_for(cls, spare: int) -> int:
        """The least room that leaves so much to spare, on any number of threads."""
        rooms = range(LEAST_ROOM, 3 * spare + LEAST_BUDGET, MIB)
        return rooms[bisect.bisect_left(rooms, spare, key=lambda r: cls.of_room(r, 1, 1).spare)]

    def enough_for(self, spare: int) -> str:
        """The advice that ends a refusal."""
        memory = max(self.held + self.room_for(spare) + ADVICE_MARGIN, LEAST_BUDGET)
        return f"use --memory {-(-memory // MIB)}M"
