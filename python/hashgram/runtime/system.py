"""What differs between operating systems. The core's share is in cpp/platform/system.hpp."""

import mmap
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

# The limit of the process's container and its use, for cgroups 2 and 1.
CGROUP_FILES = (
    ("memory.max", "memory.current", "memory.stat"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat"),
)
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def after_fork(function: Callable[[], object]) -> None:
    """Call it in each forked child."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=function)


def resident_memory() -> int:
    import psutil

    return psutil.Process().memory_info().rss


def total_memory() -> int:
    import psutil

    return psutil.virtual_memory().total


def free_memory(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """What the machine has free, or its container if that has less."""
    import psutil

    free: int = psutil.virtual_memory().available
    for limit, usage, statistics in CGROUP_FILES:
        with suppress(OSError, ValueError):  # no such container, or no limit
            cache = re.findall(r"(?m)^(?:in)?active_file (\d+)", (cgroup / statistics).read_text())
            used = int((cgroup / usage).read_text()) - sum(map(int, cache))
            free = min(free, int((cgroup / limit).read_text()) - used)
    return free


@contextmanager
def reusing_freed_memory() -> Iterator[None]:
    """Dask tells glibc to hand freed memory back at once, and page faults then take a fifth of a
    build. This gives it its usual habits for a while."""
    import ctypes
    import platform

    setting = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not setting.isdigit() or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
    libc.mallopt(M_TRIM_THRESHOLD, 64 << 20)
    try:
        yield
    finally:
        libc.mallopt(M_MMAP_THRESHOLD, 128 << 10)
        libc.mallopt(M_TRIM_THRESHOLD, int(setting))
        libc.malloc_trim(0)


def map_file(file: IO[bytes]) -> memoryview:
    """Read-only, and in huge pages where the system maps files so. The file may then be closed."""
    mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with suppress(AttributeError, OSError):
        mapping.madvise(mmap.MADV_HUGEPAGE)
    return memoryview(mapping)


def sync(path: Path) -> None:
    with open(path, "r+b") as file:  # Windows syncs only what is open for writing
        os.fsync(file.fileno())
