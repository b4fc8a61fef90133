"""Finds the line of the user's Python that is being traced."""

import contextlib
import linecache
import os
import sys
from collections.abc import Iterator
from itertools import islice
from types import FrameType

from ptoc.support.diagnostics import Diagnostic, Location
from ptoc.support.errors import InputError

_BUILDER = os.path.dirname(__file__) + os.sep
_TRACER = f"{_BUILDER}kernels.py"
_MAX_CALLERS = 8


def user_frames() -> Iterator[FrameType]:
    """The callers of the builder, innermost first, up to the kernel's function."""
    frame: FrameType | None = sys._getframe(1)
    found = False
    while frame and not (found and frame.f_code.co_filename == _TRACER):
        file = frame.f_code.co_filename
        if not file.startswith(_BUILDER) and file != contextlib.__file__:
            found = True
            yield frame
        frame = frame.f_back


def locate(frame: FrameType) -> Location:
    """The start of the expression that the frame is evaluating."""
    file = frame.f_code.co_filename
    line, _, offset, _ = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
    line = line or frame.f_lineno
    text = linecache.getline(file, line, frame.f_globals).rstrip("\n")
    # Python counts columns in UTF-8 bytes.
    column = len(text.encode()[:offset].decode(errors="ignore")) + 1 if text and offset else 0
    return Location(file, line, column, text)


def here() -> Location:
    return locate(next(user_frames()))


def refusal(message: str, *notes: Diagnostic) -> InputError:
    """An error, to be raised, at the user's line, with the lines that called it."""
    place, *callers = map(locate, islice(user_frames(), _MAX_CALLERS))
    calls = (Diagnostic("note", "called from here", caller) for caller in callers)
    return InputError(message, place, [*notes, *calls])


@contextlib.contextmanager
def at_users_line() -> Iterator[None]:
    """Gives a place to the dialect's errors, which have none."""
    try:
        yield
    except InputError as error:
        if error.diagnostic.location:
            raise
        raise refusal(error.diagnostic.message) from None
