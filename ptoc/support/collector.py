"""Spaces out Python's garbage collections, which scan the IR again and again and free little."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = (50_000, 10, 20)
"""New objects between collections, and collections between those of the next generation."""

_lock = threading.Lock()
_users = 0
_usual = gc.get_threshold()


@contextmanager
def rare_collections() -> Iterator[None]:
    """The setting belongs to the process, so the last thread to leave puts it back."""
    global _users, _usual
    with _lock:
        if not _users:
            _usual = gc.get_threshold()
            # A first threshold of zero turns collection off, and stays.
            gc.set_threshold(*(map(max, _usual, _RARELY) if _usual[0] else _usual))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                gc.set_threshold(*_usual)
