"""Where PyTorch runs, and in what precision."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

from hashgram.runtime.checks import DeviceError
from hashgram.runtime.system import around_fork, busy_threads


def choose_device(name: str | None = None) -> torch.device:
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if str(name).partition(":")[0] not in ("cpu", "cuda"):
        raise DeviceError(f"the device must be cpu, cuda or cuda:N, not {name!r}")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise DeviceError(f"cannot use the device {name!r}: {error}") from None


def gains_from_bfloat16(device: torch.device) -> bool:
    """bfloat16 is slower than float32 on a processor that has no instructions for it."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def seed_generators(device: torch.device, seed: int) -> None:
    """Seed the generators of the processor and of this device, and leave other devices alone."""
    torch.default_generator.manual_seed(seed % (1 << 64))
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed % (1 << 64))


class _Threads:
    """PyTorch's number of threads is set for the caller, and for every thread that starts later."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._own = threading.local()
        self._users = 0
        self._usual = 1  # what it was before the first of the present users
        self._forked = False

    def after_fork(self) -> None:
        """A child uses one thread, since OpenMP would wait for threads that only the parent has."""
        self._lock, self._users, self._forked = threading.Lock(), 0, True
        torch.set_num_threads(1)

    @contextmanager
    def using(self, threads: int) -> Iterator[None]:
        with self._lock:
            present = torch.get_num_threads()  # a thread's first call resets its own
            self._usual = self._usual if self._users else present
            self._users += 1
        outer = getattr(self._own, "threads", None)
        self._own.threads = 1 if self._forked else threads
        torch.set_num_threads(self._own.threads)
        try:
            yield
        finally:
            with self._lock:
                self._own.threads = outer
                torch.set_num_threads(outer or self._usual)
                self._users -= 1


def _let_threads_end() -> None:
    """Wait, for a quarter of a second at most, until only Python's own threads are at work.

    A thread goes on after `join` has returned, and cleans up PyTorch's matrix library (MKL) under
    a lock. A child that was forked at that moment would wait for the lock forever.
    """
    deadline, quiet_looks = time.monotonic() + 0.25, 0
    while quiet_looks < 2 and time.monotonic() < deadline:  # one thread may just wake another
        own = {threading.get_native_id(), *(thread.native_id for thread in threading.enumerate())}
        quiet_looks = 0 if busy_threads() - own else quiet_looks + 1
        time.sleep(0 if quiet_looks else 0.001)


_THREADS = _Threads()
using_threads = _THREADS.using
around_fork(_let_threads_end, _THREADS.after_fork)

_CUDNN_LOCK = threading.Lock()


@contextmanager
def _cudnn_without_tf32() -> Iterator[None]:
    # The older switch, allow_tf32, raises an error once a program has used fp32_precision.
    recurrent: Any = torch.backends.cudnn.rnn
    with _CUDNN_LOCK:
        usual, recurrent.fp32_precision = recurrent.fp32_precision, "ieee"
        try:
            yield
        finally:
            recurrent.fp32_precision = usual


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """For scoring. cuDNN would round to ten bits, and differently for each size of batch."""
    with torch.inference_mode(), _cudnn_without_tf32() if device.type == "cuda" else nullcontext():
        yield
