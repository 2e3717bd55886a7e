"""Ctrl-C and SIGTERM end a command in one line, with the shell's usual exit code, and leave
no process behind."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_received: list[int] = []


class Stopped(BaseException):
    """Not a KeyboardInterrupt, which Lightning would turn into an exit code of 1."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.signal = signal.Signals(number)


@contextmanager
def raising_on_signals() -> Iterator[None]:
    def stop(number: int, _: object) -> NoReturn:
        _received.append(number)
        raise Stopped(number)

    previous = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number, handler in previous.items():
        if handler is not signal.SIG_IGN:  # A shell's background job is meant to outlive Ctrl-C.
            signal.signal(number, stop)
    try:
        yield
    finally:
        _received.clear()
        for number, handler in previous.items():
            signal.signal(number, handler)


def raise_if_stopped() -> None:
    """A library that a signal interrupts can swallow `Stopped`, or turn it into its own error."""
    if _received:
        raise Stopped(_received[0])


def end_with_parent(parent: int) -> None:
    """End this process soon after the one that started it, even if that one was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
