"""How many cores and how much memory the process may use.

Docker, Kubernetes, Slurm and systemd set their limits in the process's cgroup or in one above it.
"""

import functools
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress

ROOT = "/"

# The files that hold a memory limit and the memory in use, in cgroups version 2 and version 1.
MEMORY_FILES = (
    ("memory.max", "memory.current"),
    ("memory.high", "memory.current"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes"),
)
CPU_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def _read(*path: str) -> str:
    with open(os.path.join(*path)) as file:
        return file.read()


def _cgroups(controller: str, root: str) -> Iterator[str]:
    """The folders of the process's cgroup and of all those above it."""
    try:
        memberships = [line.split(":", 2) for line in _read(root, "proc/self/cgroup").splitlines()]
    except OSError:
        return
    for _, controllers, path in memberships:
        if controllers and controller not in controllers.split(","):
            continue
        steps = [step for step in path.split("/") if step]
        for depth in range(len(steps) + 1):
            yield os.path.join(root, "sys/fs/cgroup", controllers and controller, *steps[:depth])


@functools.cache
def _core_quota(root: str) -> float:
    cores = math.inf
    for folder in _cgroups("cpu", root):
        for names in CPU_FILES:
            with suppress(OSError, ValueError):  # there is no such file, or it says "max"
                quota, period = map(int, " ".join(_read(folder, name) for name in names).split())
                cores = min(cores, math.ceil(quota / period) if quota > 0 else math.inf)
    return cores


def usable_cores(root: str = ROOT) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(min(cores or 1, _core_quota(root)))


def _memory_limits(root: str) -> Iterator[tuple[int, int]]:
    """Each limit, with the memory that counts against it and that the system cannot reclaim."""
    for folder in _cgroups("memory", root):
        for limit, usage in MEMORY_FILES:
            with suppress(OSError, ValueError):
                allowed, used, statistics = int(_read(folder, limit)), 0, ""
                with suppress(OSError):  # sandboxes such as gVisor lack some of the files
                    used = int(_read(folder, usage))
                    statistics = _read(folder, "memory.stat")
                total = "total_" if "total_active_file" in statistics else ""
                cache = re.findall(rf"(?m)^{total}(?:in)?active_file (\d+)", statistics)
                yield allowed, used - sum(map(int, cache))


def resident_memory() -> int:
    import psutil

    return psutil.Process().memory_info().rss


def total_memory(root: str = ROOT) -> int:
    import psutil

    return min([psutil.virtual_memory().total, *(limit for limit, _ in _memory_limits(root))])


def free_memory(root: str = ROOT) -> int:
    import psutil

    left = (limit - used for limit, used in _memory_limits(root))
    return min([psutil.virtual_memory().available, *left])
