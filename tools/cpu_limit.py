"""Stops code that computes for too long, so that a fuzzer can report a hang and go on."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(BaseException):
    """Not an Exception, so that no catch-all in the code under test takes it."""


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Works in the main thread only, and sets no limit on Windows."""

    def stop(*_: object) -> None:
        raise OutOfTime(f"no answer in {seconds} CPU seconds")

    if not hasattr(signal, "setitimer"):
        yield
        return
    previous = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
