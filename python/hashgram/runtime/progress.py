"""Progress bars on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    shown: bool, label: str, total: int | None = None, unit: str = ""
) -> Iterator[Callable[[int], object]]:
    """Yield a function that takes how much is done so far. Quick work draws no bar."""
    if not shown:
        yield lambda done: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=total, unit=unit, unit_scale=True, delay=0.3, leave=False) as bar:
        yield lambda done: bar.update(done - bar.n)


def running_total(report: Callable[[int], object]) -> Callable[[int], object]:
    """Turn a function that takes a total into one that takes each new amount."""
    total = 0

    def add(amount: int) -> None:
        nonlocal total
        report(total := total + amount)

    return add
