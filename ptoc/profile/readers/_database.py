"""Opens a profiler database without changing it, or anything beside it."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from ptoc.profile.capture import Capture, Kind
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError

MAGIC = b"SQLite format 3\0"

_HEADER_BYTES = 100


class NotAProfile(InputError):
    """A sound database of some other kind, as profile directories hold by the dozen."""


def read_database(path: Path) -> Capture:
    try:
        connection = _connect(path)
    except (sqlite3.Error, OSError) as error:
        raise InputError(f"cannot open the database: {error}", Location(str(path))) from None
    connection.text_factory = lambda data: data.decode(errors="replace")
    capture = Capture(connection, Kind.DATABASE, [path])
    try:
        _require_profile(capture)
        _index_strings(capture)
    except BaseException:
        connection.close()
        raise
    return capture


def _connect(path: Path) -> sqlite3.Connection:
    path = path.resolve()
    log = Path(f"{path}-wal")
    if not (log.exists() and log.stat().st_size):
        _require_whole(path)
        return _open(path, "immutable=1")
    if os.path.exists(f"{path}-shm"):
        return _open(path, "readonly_shm=1")
    # To read the log, SQLite would create its index beside the user's file.
    with tempfile.TemporaryDirectory() as folder:
        shutil.copyfile(path, Path(folder, "copy"))
        shutil.copyfile(log, Path(folder, "copy-wal"))
        private = sqlite3.connect("", check_same_thread=False, isolation_level=None)
        with closing(sqlite3.connect(Path(folder, "copy"))) as copy:
            copy.backup(private)
        return private


def _open(path: Path, option: str) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?mode=ro&{option}"
    return sqlite3.connect(uri, uri=True, check_same_thread=False, isolation_level=None)


def _require_whole(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    page_size, pages = int.from_bytes(header[16:18]), int.from_bytes(header[28:32])
    count_is_current = header[24:28] == header[92:96]
    expected = (65536 if page_size == 1 else page_size) * pages if count_is_current else 0
    size = path.stat().st_size
    if size < max(expected, _HEADER_BYTES):
        whole = f" of {expected:,}" if expected else ""
        message = f"the database is truncated: it has {size:,}{whole} bytes; copy it again"
        raise InputError(message, Location(str(path)))


def _require_profile(capture: Capture) -> None:
    if not any(map(capture.has, ("STRING_IDS", "COMPUTE_TASK_INFO"))):
        raise NotAProfile(
            "this database is not an Ascend profile: it has no table STRING_IDS; "
            "use ascend_pytorch_profiler*.db or msprof_*.db",
            capture.location,
        )


def _index_strings(capture: Capture) -> None:
    """Every query looks text up by id, which takes quadratic time if that is no key."""
    columns = capture.lookup("PRAGMA table_info(STRING_IDS)")
    if any(name == "id" and is_key for _, name, *_, is_key in columns):
        return
    capture.lookup("CREATE TEMP TABLE STRING_IDS (id INTEGER PRIMARY KEY, value TEXT)")
    if lack := capture.lack("STRING_IDS", "id", "value"):
        capture.notes += (f"names are missing: {lack}",)
    else:
        capture.lookup(
            "INSERT OR IGNORE INTO temp.STRING_IDS SELECT id, value FROM main.STRING_IDS"
        )
