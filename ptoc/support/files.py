"""Writes files whole or not at all, and never over an input or a read-only file."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from ptoc.support.diagnostics import Location
from ptoc.support.errors import OutputError

_Path = str | os.PathLike[str]


def write_atomically(path: _Path, content: str | bytes) -> None:
    """Replaces `path` with `content`. On any failure, an existing file stays as it was."""
    check_outputs([path])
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


def check_outputs(outputs: Iterable[_Path | None], inputs: Iterable[_Path | None] = ()) -> None:
    """Refuses an output that is an input, another output, or read-only. Call it before the work.

    `-` is a standard stream, and an input that names no file is passed over.
    """
    sources = ("/dev/stdin" if path == "-" else path for path in inputs if path)
    taken = {_identity(path): "an input" for path in sources if os.path.isfile(path)}
    for path in outputs:
        # A device, such as /dev/null, is not replaced.
        if not path or path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
            continue
        place, identity = Location(os.fspath(path)), _identity(path)
        if identity in taken:
            reason = f"that would overwrite {taken[identity]} of this command"
            raise OutputError(f"cannot write the file: {reason}", place)
        if os.path.isfile(path) and not _is_writable(path):
            raise OutputError("cannot write the file: it is read-only", place)
        taken[identity] = "another output"


def is_same_file(one: _Path, other: _Path) -> bool:
    return _identity(one) == _identity(other)


def _is_writable(path: _Path) -> bool:
    """Renaming over a file needs no permission of that file, and root has every permission."""
    return os.access(path, os.W_OK) and bool(os.stat(path).st_mode & 0o222)


def _identity(path: _Path) -> object:
    """The same for every link to a file, and every spelling of one that does not exist yet."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    except ValueError:
        return path
    return status.st_dev, status.st_ino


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
