"""What the command says and how it ends: text that is safe on a terminal, a line of progress, and the exit status."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from planner.interrupts import Watch
from planner.ir.errors import PlanError

FITS, DOES_NOT_FIT, BAD_INPUT, OUR_FAULT, INTERRUPTED = 0, 1, 2, 3, 130
QUIET_SECONDS = 1.0
"""Progress shows only after this long."""


def shown(message: str) -> str:
    """Its lines, without anything that a terminal would obey."""
    from planner.report.words import printable

    return "\n".join(map(printable, message.split("\n")))


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def print_out(text: str) -> None:
    """A reader that leaves early, as `head` does, changes neither the files nor the exit status."""
    try:
        print(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding), flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise PlanError(f"cannot write to standard output: {error.strerror}") from error


@contextmanager
def progress_line(ctrl_c: Watch) -> Iterator[Callable[[str], None]]:
    """Keeps one line of a terminal up to date with the latest message, and clears it at the end."""
    latest, finished, start = "starting", threading.Event(), time.monotonic()

    def tell(message: str) -> None:
        nonlocal latest
        ctrl_c.check()
        latest = message

    def show() -> None:
        if finished.wait(QUIET_SECONDS):
            return
        while not finished.is_set():
            width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
            line = f"{time.monotonic() - start:.0f} s: {latest}"
            print(f"\r{line[:width]}\x1b[K", end="", file=sys.stderr, flush=True)
            finished.wait(0.2)
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show if is_terminal(sys.stderr) else None, daemon=True)
    thread.start()
    try:
        yield tell
    finally:
        finished.set()
        thread.join()
