"""Ctrl-C, around code that cannot take it.

Python raises KeyboardInterrupt wherever the main thread happens to be. A library that is loading may turn it into
another error, and a callback from C drops it.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def held_back() -> Iterator[None]:
    """Ctrl-C takes effect when the block ends."""
    presses: list[None] = []
    try:
        with _handled_by(lambda: presses.append(None)):
            yield
    finally:
        if presses:
            signal.raise_signal(signal.SIGINT)


class Watch:
    """Remembers Ctrl-C, whatever becomes of its exception."""

    def __init__(self) -> None:
        self.is_pressed = False

    def press(self) -> None:
        self.is_pressed = True
        raise KeyboardInterrupt

    def check(self) -> None:
        if self.is_pressed:
            raise KeyboardInterrupt


@contextmanager
def watched() -> Iterator[Watch]:
    """After Ctrl-C, any error leaves the block as KeyboardInterrupt. `Watch.check` raises one that was dropped."""
    watch, report = Watch(), sys.unraisablehook
    sys.unraisablehook = lambda dropped: None if watch.is_pressed else report(dropped)
    try:
        with _handled_by(watch.press):
            yield watch
    except Exception:
        watch.check()
        raise
    finally:
        sys.unraisablehook = report


@contextmanager
def _handled_by(handler: Callable[[], None]) -> Iterator[None]:
    """Only the main thread hears Ctrl-C, and only while Python handles it."""
    earlier = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(earlier):
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: handler())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
