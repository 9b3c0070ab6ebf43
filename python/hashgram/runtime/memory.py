"""A bound on the memory of the whole process, and what it leaves for a conversion."""

import bisect
import mmap
import os
import re
from contextlib import suppress
from typing import NamedTuple

from hashgram import _core
from hashgram.runtime.checks import whole_number
from hashgram.runtime.limits import free_memory, resident_memory
from hashgram.runtime.system import return_freed_memory

MIB = 1 << 20
UNITS = "BKMGT"
LEAST_BUDGET = 256 * MIB
LEAST_PER_THREAD = 64 * MIB
ADVICE_MARGIN = 16 * MIB  # the next run may start out holding a little more


def parse_size(size: int | str) -> int:
    """Bytes from a number, or from text such as "512M" or "1.5GB", in powers of 1024."""
    if not isinstance(size, str):
        return whole_number("memory", size, 0)
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])I?)?B?", size.strip().upper())
    if not match:
        raise ValueError(f"memory must be a size such as 512M or 4G, not {size!r}")
    return int(float(match[1]) * (1 << 10 * UNITS.index(match[2] or "B")))


def is_mapped(content: memoryview) -> bool:
    owner = content.obj
    return isinstance(owner, mmap.mmap) or (isinstance(owner, _core.Pages) and owner.is_file)


def release(content: memoryview) -> None:
    """Take bytes out of resident memory, if they are those of a mapped file."""
    if is_mapped(content):
        _core.release_mapped_pages(content)


def _temporary_folder() -> str:
    import tempfile

    with suppress(OSError):  # where nothing can be written, a model that fits must still load
        return tempfile.gettempdir()
    return os.curdir


class Need(NamedTuple):
    """The memory that a step cannot do without."""

    step: str  # as in "cannot make the model compact"
    fixed: int = 0
    per_thread: int = 0
    least: int = 0  # beyond `fixed`, if that is more than one thread's


class Budget(NamedTuple):
    """What a build or a conversion may add to the process, and how that is divided."""

    room: int
    threads: int
    store_bytes: int  # for what the stages send each other; the rest is spilled
    folder: str = ""  # for what is spilled
    held: int = 0  # what the process holds besides

    @classmethod
    def of_room(cls, room: int, threads: int) -> "Budget":
        # The store takes most of a large budget and none of a small one, which leaves 200 MiB or
        # more for the vocabulary and for the blocks of text and of output that are in flight.
        return cls(room, threads, max(0, room * 3 // 5 - 200 * MIB - threads * 16 * MIB))

    @property
    def spare(self) -> int:
        """What each stage in turn may take, beside the store."""
        return self.room - self.store_bytes

    @property
    def thread_bytes(self) -> int:
        """Half is left for freed memory that the allocator keeps, and for mapped pages."""
        return self.spare // 2 // self.threads

    @classmethod
    def room_for(cls, spare: int) -> int:
        """The least room that leaves so much to spare, on any number of threads."""
        rooms = range(LEAST_BUDGET // 2, 3 * spare + LEAST_BUDGET, MIB)
        return rooms[bisect.bisect_left(rooms, spare, key=lambda r: cls.of_room(r, 1).spare)]

    def enough_for(self, spare: int) -> str:
        """The advice that ends a refusal."""
        return f"use --memory {_advised(self.held + self.room_for(spare))}"


def _advised(memory: int) -> str:
    return f"{-(-max(memory + ADVICE_MARGIN, LEAST_BUDGET) // MIB)}M"


class MemoryBound(NamedTuple):
    """The values of `memory=` and `spill=`."""

    memory: int | str | None = None
    spill: str | os.PathLike[str] | None = None

    def checked(self) -> "MemoryBound":
        if self.memory is not None:
            parse_size(self.memory)
        if self.spill and not os.path.isdir(self.spill):
            raise FileNotFoundError(2, "No such folder to spill to", os.path.abspath(self.spill))
        return self

    @property
    def folder(self) -> str:
        return os.path.abspath(self.checked().spill or _temporary_folder())

    def budget(self, need: Need, threads: int = 1) -> Budget:
        """The budget of a step, beyond its fixed need. A bound that is too small is refused."""
        per_thread = max(need.per_thread, LEAST_PER_THREAD)
        least = need.fixed + max(per_thread, need.least)
        return_freed_memory()
        held = resident_memory()
        if self.memory is None:
            if need.fixed > max(room := free_memory() * 3 // 4, LEAST_BUDGET):
                raise ValueError(
                    f"cannot {need.step}: it takes {need.fixed // MIB:,} MiB of memory, which is "
                    "more than three quarters of what is free; give a larger memory budget"
                )
        elif (room := parse_size(self.memory) - held) < max(LEAST_BUDGET - held, least):
            raise ValueError(
                f"cannot {need.step} within a memory budget of {self.memory}; "
                f"the least that would do is {_advised(held + least)}"
            )
        room = max(room, least) - need.fixed
        budget = Budget.of_room(room, min(threads, room // per_thread))
        # Threads that need more than their usual share take it from the store.
        store_bytes = min(budget.store_bytes, room - budget.threads * per_thread)
        return Budget(room, budget.threads, store_bytes, self.folder, held + need.fixed)

    def allowance(
        self, need: Need, threads: int, source: memoryview | None = None
    ) -> _core.Allowance:
        """The budget of a conversion that reads `source`. Its result takes half of the store's."""
        if source is not None:
            release(source)
        budget = self.budget(need, threads)
        half, folder = max(budget.store_bytes // 2, 4 * MIB), os.fsencode(budget.folder)
        mapped = source if source is not None and is_mapped(source) else None
        return _core.Allowance(budget.threads, budget.thread_bytes, half, half, folder, mapped)


DEFAULT_BOUND = MemoryBound()
