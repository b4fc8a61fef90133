"""Turns whatever stops a command into a message and an exit status."""

import io
import os
import sys
from collections.abc import Callable

from ptoc.support.errors import Error

_INTERRUPTED = 130
_PIPE_CLOSED = 141


def guarded(command: Callable[[], int]) -> int:
    _prepare_streams()
    try:
        status = command()
        sys.stdout.flush()
    except Error as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_stdout()
        return _PIPE_CLOSED
    except OSError as error:
        _discard_stdout()
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}error: {error.strerror or error}")
    except MemoryError:
        return _fail("error: out of memory")
    except Exception as error:
        return _fail(internal_error(error))
    return status


def internal_error(error: Exception) -> str:
    """The message for a bug. `PTOC_TRACEBACK=1` lets the error through instead, for bug reports."""
    if os.environ.get("PTOC_TRACEBACK"):
        raise error
    return (
        f"error: internal error ({type(error).__name__}: {error}); this is a bug in ptoc, "
        "and PTOC_TRACEBACK=1 shows where"
    )


def _prepare_streams() -> None:
    """A stream that the caller closed is None, and a name may not fit the locale's encoding."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, io.TextIOWrapper(io.BytesIO()))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _fail(message: str) -> int:
    print(message, file=sys.stderr)
    return 1


def _discard_stdout() -> None:
    """Python flushes stdout again at exit, which would fail a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
