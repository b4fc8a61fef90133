"""The log of `ptoc-ptoas`. A DSL that hides stderr leaves no other trace of what ptoc did."""

import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from ptoc.support.diagnostics import Location
from ptoc.support.errors import OutputError


def append_to_log(path: Path, source: str, entries: Sequence[str]) -> None:
    """Adds a line for each entry, in one write, so that parallel builds do not mix theirs."""
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    source = "<stdin>" if source == "-" else os.path.abspath(source)
    lines = (f"{now} {source}: {entry}".replace("\n", "\n    ") + "\n" for entry in entries)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "ab", buffering=0) as log:
            log.write("".join(lines).encode(errors="replace"))
    except OSError as error:
        raise OutputError(f"cannot write the log: {error.strerror}", Location(str(path))) from None
