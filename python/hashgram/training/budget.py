"""Dividing a bound on memory among the parts of a build."""

from dataclasses import dataclass
from typing import Any

from hashgram.runtime.limits import resident_memory
from hashgram.runtime.memory import LEAST_BUDGET, MIB, default_room, parse_size
from hashgram.text.lines import MAX_LINE_BYTES

LEAST_ROOM = 160 * MIB  # beyond what the process already holds
ROOM_PER_THREAD = 80 * MIB


@dataclass(frozen=True)
class Budget:
    room: int  # all that the build may add to the process
    threads: int
    store_bytes: int  # for what the stages send each other; the rest is spilled
    buffer_bytes: int  # for the rows that one thread is shuffling
    max_shard_rows: int
    line_limit: int

    @classmethod
    def divide(cls, memory: int | str | None, threads: int, order: int) -> "Budget":
        if memory is None:
            room = max(default_room(), LEAST_ROOM)
        else:
            held = resident_memory()
            least = max(LEAST_BUDGET, held + LEAST_ROOM)
            if parse_size(memory) < least:
                raise ValueError(
                    f"a memory budget of {memory} is too small to work in; "
                    f"the least that would do is {-(-least // MIB)}M"
                )
            room = parse_size(memory) - held
        return cls.of_room(room, threads, order)

    def for_cluster_task(self, client: Any, order: int) -> "Budget":
        """A task gets the same room, or less if a thread of some worker has less."""
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        rooms = [w["memory_limit"] // 2 // w["nthreads"] for w in workers if w.get("memory_limit")]
        return self.of_room(max(min([self.room, *rooms]), ROOM_PER_THREAD), 1, order)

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
            line_limit=min(MAX_LINE_BYTES, working // 2),
        )
