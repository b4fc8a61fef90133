"""Writes files whole or not at all."""

import os
import stat
from contextlib import suppress

from ptoc.support.diagnostics import Location
from ptoc.support.errors import OutputError


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replaces `path` with `content`. On any failure, an existing file stays as it was."""
    # A file name that is not UTF-8 reaches a report's text as lone surrogates.
    data = content.encode(errors="replace") if isinstance(content, str) else content
    try:
        if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
            # A device or a pipe, such as /dev/null, must be written to and not replaced.
            # `open` refuses a folder, and a name that ends in a slash.
            with open(path, "wb") as file:
                file.write(data)
        else:
            _replace(os.path.realpath(path), data)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise OutputError(f"cannot write the file: {reason}", Location(os.fspath(path))) from None


def would_overwrite(output: str | os.PathLike[str], other: str | os.PathLike[str]) -> bool:
    """Whether both name one file, which need not exist yet. A device, as /dev/null, is no file."""
    if os.path.exists(output):
        return os.path.isfile(output) and os.path.exists(other) and os.path.samefile(output, other)
    return os.path.realpath(output) == os.path.realpath(other)


def _replace(target: str, data: bytes) -> None:
    draft = os.path.join(os.path.dirname(target), f".ptoc-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(data)
        with suppress(FileNotFoundError):
            os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.unlink(draft)
