"""ARPA text files."""

from collections.abc import Iterator

from hashgram import _core
from hashgram.formats.hgm import blaming, map_file
from hashgram.runtime.files import PathLike, writing
from hashgram.runtime.progress import progress_bar
from hashgram.runtime.threads import in_order
from hashgram.text.lines import is_plain_file, read_chunks

BYTES_PER_THREAD = 96 << 20


def _chunks(path: PathLike, threads: int) -> Iterator[bytes | memoryview]:
    if not is_plain_file(path):
        yield from read_chunks(path)
        return
    content, step = map_file(path), min(threads, 16) * BYTES_PER_THREAD
    for start in range(0, len(content), step):
        yield content[start : start + step]
        _core.release_mapped_pages(content[start : start + step])


def read_arpa(path: PathLike, threads: int, progress: bool) -> tuple[memoryview, list[str]]:
    """Returns the table, and what had to be repaired."""
    reader = _core.ArpaReader(threads)
    read = 0
    with progress_bar(progress, "reading", None, "B") as report:
        for chunk in _chunks(path, threads):
            with blaming(path):
                reader.feed(chunk)
            report(read := read + len(chunk))
        with blaming(path):
            return memoryview(reader.finish()), reader.repairs


def write_arpa(
    table: _core.Table, path: PathLike, threads: int, progress: bool, preamble: bytes = b""
) -> None:
    writer = _core.ArpaWriter(table)
    with writing(path) as write, progress_bar(progress, "writing", len(writer)) as report:

        def finish(numbered: tuple[int, memoryview]) -> None:
            write(numbered[1])
            report(numbered[0] + 1)

        write(preamble)
        in_order(range(len(writer)), lambda part: (part, writer.format(part)), finish, threads)
