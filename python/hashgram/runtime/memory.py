"""A bound on the memory of the whole process, and what it leaves for a conversion."""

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
AMPLE_PER_THREAD = 160 * MIB


def parse_size(size: int | str) -> int:
    """Bytes from a number, or from text such as "512M" or "1.5GB", in powers of 1024."""
    if not isinstance(size, str):
        return whole_number("memory", size, 0)
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])I?)?B?", size.strip().upper())
    if not match:
        raise ValueError(f"memory must be a size such as 512M or 4G, not {size!r}")
    return int(float(match[1]) * (1 << 10 * UNITS.index(match[2] or "B")))


def default_room() -> int:
    """What a step may add to the process if the user has set no bound."""
    return free_memory() * 3 // 4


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

    def room(self, need: Need) -> int:
        """What a step may add to the process. A bound that is too small is refused."""
        least = need.fixed + max(need.per_thread, LEAST_PER_THREAD)
        if self.memory is None:
            if need.fixed > (room := max(default_room(), LEAST_BUDGET)):
                raise ValueError(
                    f"cannot {need.step}: it takes {need.fixed // MIB:,} MiB of memory, which is "
                    "more than three quarters of what is free; give a larger memory budget"
                )
            return max(room, least)
        return_freed_memory()
        bound, held = parse_size(self.memory), resident_memory()
        if bound < max(LEAST_BUDGET, held + least):
            # The next run may start out holding a little more.
            enough = max(LEAST_BUDGET, held + least + 16 * MIB)
            raise ValueError(
                f"cannot {need.step} within a memory budget of {self.memory}; "
                f"the least that would do is {-(-enough // MIB)}M"
            )
        return bound - held

    def allowance(
        self, need: Need, threads: int, source: memoryview | None = None
    ) -> _core.Allowance:
        """Divide the room among the parts of a conversion that reads `source`."""
        if source is not None:
            release(source)
        room = self.room(need) - need.fixed
        threads = max(1, min(threads, room // max(need.per_thread, LEAST_PER_THREAD)))
        # The threads get half of their share. The other half allows for freed memory that the
        # allocator keeps, and for the mapped pages that they are reading.
        working = min(room, max(room // 8, threads * max(need.per_thread, AMPLE_PER_THREAD)))
        half = max((room - working) // 2, 4 * MIB)
        folder = os.fsencode(os.path.abspath(self.spill or _temporary_folder()))
        mapped = source if source is not None and is_mapped(source) else None
        return _core.Allowance(threads, working // 2 // threads, half, half, folder, mapped)


DEFAULT_BOUND = MemoryBound()
