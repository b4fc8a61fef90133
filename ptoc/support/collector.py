"""Spaces out Python's full garbage collections, each of which scans every live object."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = 200
"""Collections of the middle generation between full ones. Python's default is 10."""

_lock = threading.Lock()
_users = 0
_usual = 0


@contextmanager
def rare_full_collections() -> Iterator[None]:
    """The setting belongs to the process, so the last thread to leave puts it back."""
    global _users, _usual
    with _lock:
        if not _users:
            young, middle, _usual = gc.get_threshold()
            gc.set_threshold(young, middle, max(_usual, _RARELY))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                gc.set_threshold(*gc.get_threshold()[:2], _usual)
