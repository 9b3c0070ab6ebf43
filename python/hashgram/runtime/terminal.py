"""Showing other people's text on a terminal, or sending it down a pipe."""

import io
import re
import sys

# Control characters could move the cursor, set the window's title or write to the clipboard.
CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def escaped(text: str) -> str:
    """The text with each control character written as an escape, such as \\x1b."""
    return CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def one_line(text: str) -> str:
    """`escaped`, with tabs and line ends escaped too."""
    return escaped(text.replace("\t", "\\t").replace("\r", "\\r").replace("\n", "\\n"))


def has_terminal() -> bool:
    """Whether standard error is a terminal, on which progress bars can be drawn."""
    return bool(sys.stderr) and sys.stderr.isatty()


def write_utf8() -> None:
    """Make standard output and error UTF-8, as files are. A terminal keeps its own encoding."""
    if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # Under PYTHONUNBUFFERED, print would drop the rest of a write that the system cuts short.
        sys.stdout = open(sys.stdout.fileno(), "w", 1, sys.stdout.encoding, closefd=False)  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if stream.isatty():
            stream.reconfigure(errors="backslashreplace")
        else:  # a file's name that is not UTF-8 comes out as the bytes that it has
            errors = "surrogateescape" if stream is sys.stdout else "backslashreplace"
            stream.reconfigure(encoding="utf-8", errors=errors, newline="\n")


def show(text: object, *, err: bool = False) -> None:
    """Print a line. Control characters are escaped on a terminal, and unchanged elsewhere."""
    if stream := sys.stderr if err else sys.stdout:
        print(escaped(str(text)) if stream.isatty() else text, file=stream, flush=err)
