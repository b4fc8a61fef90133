"""The user's own queries, kept read-only, with the three views that Huawei publishes."""

import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice

from ptoc.profile.answer import Answer, Row, Table
from ptoc.profile.capture import Capture, text_of
from ptoc.profile.dictionary import documented
from ptoc.support.errors import InputError

_MAX_CELLS = 30_000_000
_MAX_VALUE_BYTES = 1 << 24
_READING = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
_LISTING_PRAGMAS = re.compile(
    r"(table|index)_(list|x?info)|foreign_key_list|(integrity|quick)_check", re.IGNORECASE
)
_SETTING_PRAGMAS = ("user_version", "schema_version", "page_count", "page_size", "encoding")
_UNSAFE_FUNCTIONS = ("load_extension", "fts3_tokenizer")


def _duration(table: str) -> str:
    """A float, as in the published views."""
    return f"CAST({table}.endNs - {table}.startNs AS REAL)"


_VIEWS = {
    "compute_view": f"""
        SELECT globalTaskId, {_duration("TASK")} AS duration_ns,
          {text_of("COMPUTE_TASK_INFO.name")} AS op_name,
          {text_of("COMPUTE_TASK_INFO.opType")} AS op_type
        FROM COMPUTE_TASK_INFO LEFT JOIN TASK USING (globalTaskId)""",
    "comm_view": f"""
        SELECT {_duration("COMMUNICATION_OP")} AS duration_ns,
          {text_of("COMMUNICATION_OP.opName")} AS op_name,
          {text_of("COMMUNICATION_OP.opType")} AS op_type,
          {text_of("COMMUNICATION_OP.groupName")} AS group_name
        FROM COMMUNICATION_OP""",
    "dispatch_view": f"""
        SELECT {_duration("TASK")} AS task_duration_ns,
          {_duration("CANN_API")} AS cann_duration_ns,
          {_duration("PYTORCH_API")} AS pytorch_duration_ns,
          {text_of("CANN_API.name")} AS cann_api_name,
          {text_of("PYTORCH_API.name")} AS pytorch_api_name,
          {text_of("TASK.taskType")} AS task_type
        FROM TASK LEFT JOIN CANN_API USING (connectionId)
          LEFT JOIN CONNECTION_IDS USING (connectionId)
          LEFT JOIN PYTORCH_API ON CONNECTION_IDS.id = PYTORCH_API.connectionId""",
}


def sql(captures: Sequence[Capture], query: str, limit: int | None, timeout: float) -> Answer:
    """With several ranks, the query runs on each, and a first column says on which."""
    deadline = time.monotonic() + timeout
    columns: list[str] = []
    rows: list[Row] = []
    notes = []
    for capture in captures:
        try:
            names, found = _run(capture, query, limit, deadline)
        except TimeoutError:
            raise InputError(f"the query ran past its limit of {timeout:g} s (--timeout)") from None
        if columns not in ([], names):
            raise InputError(
                "the query gives other columns here than on the first rank", capture.location
            )
        columns = names
        rows += [(capture.rank, *row) if len(captures) > 1 else row for row in found[:limit]]
        if limit and len(found) > limit:
            notes = [f"only the first {limit} rows are shown; --limit or --csv gives more"]
    if "dispatch_view" in query.lower():
        notes.append(
            "dispatch_view repeats a host call for each task that it launched; "
            "`dispatch` counts each call once"
        )
    columns = _unique(["rank"] * (len(captures) > 1) + columns)
    table = Table("rows", "", tuple(columns), tuple(rows))
    return Answer(tables=(table,), notes=tuple(notes), sql=(query,))


def _run(
    capture: Capture, query: str, limit: int | None, deadline: float
) -> tuple[list[str], list[Row]]:
    """The columns, and up to one row more than `limit`."""
    for name, select in _VIEWS.items():
        capture.lookup(f"CREATE TEMP VIEW IF NOT EXISTS {name} AS {select}")
    try:
        with (
            capture.watched(deadline),
            _read_only(capture.connection),
            closing(capture.connection.execute(query)) as cursor,
        ):
            if cursor.description is None:
                raise InputError("there is no query to run: give a SELECT statement")
            most = _MAX_CELLS // len(cursor.description)
            rows = list(islice(cursor, min(limit or most, most) + 1))
            if len(rows) > most:
                raise InputError(f"the result has over {most:,} rows; aggregate or limit it")
            return [column[0] for column in cursor.description], rows
    except (sqlite3.Error, ValueError) as error:
        raise InputError(_explained(capture, str(error)), capture.location) from None


@contextmanager
def _read_only(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("PRAGMA query_only = ON")
    longest = connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
    connection.set_authorizer(_authorize)
    try:
        yield
    finally:
        connection.set_authorizer(None)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest)
        connection.execute("PRAGMA query_only = OFF")


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        reads_setting = second is None and str(first).lower() in _SETTING_PRAGMAS
        allowed = reads_setting or bool(_LISTING_PRAGMAS.fullmatch(str(first)))
    elif action == sqlite3.SQLITE_UPDATE:
        # SQLite asks for this to declare a table-valued function, and refuses it from a statement.
        allowed = first == "sqlite_master"
    else:
        is_unsafe = action == sqlite3.SQLITE_FUNCTION and second in _UNSAFE_FUNCTIONS
        allowed = action in _READING and not is_unsafe
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _explained(capture: Capture, message: str) -> str:
    if re.search(r"not authorized|authorization denied|readonly|may not be|cannot modify", message):
        return "the profile is read-only: only SELECT and pragmas that list things are allowed"
    if found := re.fullmatch(r"no such table: (?:main\.)?(\w+)", message):
        table = found[1]
        if former := capture.table(table):
            return f"no such table: {table}; this schema version calls it {former}"
        if entry := documented(table):
            return f"no such table: {table} ({entry.meaning}); collect it with {entry.setting}"
    if message.startswith("no such"):
        return f"{message}; `ptoc profile schema` lists what this file has"
    return f"the query failed: {message}"


def _unique(names: Sequence[str]) -> list[str]:
    """A repeated name gets a number, since JSON would keep only one of its columns."""
    unique: list[str] = []
    for name in names:
        candidates = (f"{name}:{n}" if n else name for n in range(len(names) + 1))
        unique.append(next(candidate for candidate in candidates if candidate not in unique))
    return unique
