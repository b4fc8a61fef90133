"""Remembers on disk what became of each lowered file.

An entry is one file, named by a hash of all that decides the result, and written whole under that
name. So parallel builds need no lock, and trouble with the cache is never more than a miss.
"""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ptoc._version import __version__
from ptoc.support.errors import Error
from ptoc.support.files import write_atomically

_MOST_BYTES = 256 << 20
_ENTRIES = "[0-9a-f]" * 64 + ".json"


@dataclass(frozen=True, kw_only=True)
class Request:
    """All that the optimizer is told."""

    lowered: str
    name: str
    """Of the lowered file, for messages."""
    passes: tuple[str, ...] | None
    no_alias: bool
    verify: bool
    prove: bool
    expects_sync: bool
    """`ptoas` was asked to insert synchronization."""
    has_peers: bool
    """Other modules may call its public functions."""
    opted_out: tuple[str, ...]


@dataclass
class Result:
    """The new file, and lines about its kernels."""

    text: str = ""
    scores: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was skipped, and the hazards of the input."""
    failures: list[str] = field(default_factory=list)


class Cache:
    def __init__(self, folder: Path, request: Request) -> None:
        self._folder = folder
        self._path = folder / f"{_digest([_installation(), asdict(request)])}.json"

    def load(self) -> Result | None:
        try:
            entry = json.loads(self._path.read_bytes())
            if entry["digest"] != _digest(entry["result"]):
                return None
            result = Result(**entry["result"])
        except (OSError, ValueError, LookupError, TypeError):
            return None
        with suppress(OSError):
            self._path.touch()
        return result

    def store(self, result: Result) -> None:
        with suppress(OSError, Error):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            entry = {"digest": _digest(asdict(result)), "result": asdict(result)}
            write_atomically(self._path, json.dumps(entry))
            self._evict()

    def _evict(self) -> None:
        """Keeps the entries that were used last. Another build may be removing them too."""
        entries = []
        for path in self._folder.glob(_ENTRIES):
            with suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            if (total := total + size) > _MOST_BYTES:
                path.unlink(missing_ok=True)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _installation() -> list[object]:
    """The version, and the files too: in a checkout, they change while the version stays."""
    found: list[object] = [__version__]
    for folder, subfolders, names in os.walk(Path(__file__).parents[1]):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        for name in sorted(names):
            status = os.stat(os.path.join(folder, name))
            found.append((name, status.st_size, status.st_mtime_ns))
    return found
