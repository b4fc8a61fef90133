"""One rank's profile as a SQLite connection. Every reader gives the profiler's own tables.

Schemas differ between releases, so queries ask a capture which tables and columns it has.
"""

import os
import sqlite3
import textwrap
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from functools import cached_property
from pathlib import Path

from ptoc.profile.answer import Row
from ptoc.profile.dictionary import FORMER_NAMES, NOT_RECORDED, documented
from ptoc.support.csv import header_key
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.progress import Progress

_STEPS_PER_CALLBACK = 100_000
# SQLite counts steps, not rows. This is about what a query here spends on a task.
_STEPS_PER_TASK = 50


class Kind(Enum):
    """In order of preference, where one run was exported in several forms."""

    DATABASE = "profiler database"
    KERNEL_CSV = "kernel CSV"
    OPERATOR = "msprof op report"
    CORE_TRACE = "trace of a core"
    TIMELINE = "timeline"
    STATISTICS = "summary by operator type"


class Capture:
    """`timed` is False where the kernels' durations are known, but not when they ran."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        kind: Kind,
        paths: Sequence[Path],
        notes: Sequence[str] = (),
        *,
        timed: bool = True,
    ) -> None:
        self.connection = connection
        self.kind = kind
        self.paths = tuple(paths)
        self.notes = tuple(notes)
        self.timed = timed
        self.rank: int | None = None
        self.device: int | None = None
        self.progress: Progress | None = None
        self.statements: list[str] = []

    @property
    def location(self) -> Location:
        return Location(os.fspath(self.paths[0]))

    @cached_property
    def tables(self) -> dict[str, tuple[str, ...]]:
        """Each table's columns, as the file spells them."""
        names = self.lookup("SELECT name FROM main.sqlite_master WHERE type = 'table' ORDER BY 1")
        return {
            name: tuple(row[1] for row in self.lookup(f"PRAGMA main.table_info({quoted(name)})"))
            for (name,) in names
        }

    @cached_property
    def devices(self) -> tuple[int, ...]:
        table = "OP_STATISTIC" if self.kind is Kind.STATISTICS else "TASK"
        if not self.has(table, "deviceId"):
            return ()
        rows = self.lookup(
            f"SELECT DISTINCT deviceId FROM {table} WHERE typeof(deviceId) = 'integer'"
        )
        return tuple(sorted(device for (device,) in rows))

    @cached_property
    def chip_name(self) -> str | None:
        rows = self.lookup("SELECT name FROM NPU_INFO") if self.has("NPU_INFO", "name") else []
        return next((str(name) for (name,) in rows if name), None)

    def table(self, name: str) -> str | None:
        """What this file calls a table, if it has it."""
        return _spelling(name, tuple(self.tables))

    def column(self, table: str, name: str) -> str | None:
        """What this file calls a column, if it has it."""
        return _spelling(name, self.tables.get(self.table(table) or "", ()))

    def has(self, table: str, *columns: str) -> bool:
        return self.lack(table, *columns) is None

    def lack(self, table: str, *columns: str) -> str | None:
        """None if the columns are there. Otherwise what is missing, and how to collect it."""
        absent = [f"{table}.{name}" for name in columns if not self.column(table, name)]
        if self.table(table):
            return f"no column {', '.join(absent)} in this schema version" if absent else None
        entry = documented(table)
        assert entry is not None
        holder = "" if self.kind is Kind.DATABASE else f" in a {self.kind.value}"
        return f"no table {table} ({entry.meaning}){holder}; collect it with {entry.setting}"

    def field(self, alias: str, table: str, name: str) -> str:
        """SQL for a column, which is NULL if the file lacks it."""
        column = self.column(table, name)
        return f"{alias}.{column}" if column else "NULL"

    def on_device(self, alias: str, table: str = "TASK") -> str:
        """An SQL condition that keeps the chosen device's rows."""
        if self.device is None or not self.has(table, "deviceId"):
            return "TRUE"
        return f"{self.field(alias, table, 'deviceId')} = {self.device}"

    def lookup(self, sql: str) -> list[Row]:
        """Runs a query about the file itself, which is no part of an answer's evidence."""
        with self.translating_errors():
            return self.connection.execute(sql).fetchall()

    def query(self, sql: str) -> list[Row]:
        with self.cursor(sql) as rows:
            return rows.fetchall()

    @contextmanager
    def cursor(self, sql: str) -> Iterator[sqlite3.Cursor]:
        """Runs a query, reports its progress, and keeps its text for `--show-sql`."""
        sql = textwrap.dedent(sql).strip()
        self.statements.append(sql)
        with self.translating_errors(), self.watched():
            yield self.connection.execute(sql)

    @contextmanager
    def watched(self, deadline: float = float("inf")) -> Iterator[None]:
        """Lets a running query report progress, and end at Ctrl-C or at the `deadline`."""
        total = self._task_count if self.progress else 0
        steps = 0

        def on_steps() -> bool:
            nonlocal steps
            steps += _STEPS_PER_CALLBACK
            if self.progress:
                self.progress(min(steps // _STEPS_PER_TASK, total), total)
            return time.monotonic() > deadline

        self.connection.set_progress_handler(on_steps, _STEPS_PER_CALLBACK)
        try:
            yield
        except sqlite3.OperationalError as error:
            if str(error) != "interrupted":
                raise
            # SQLite swallows what the handler raises, and reports only that it stopped.
            raise (TimeoutError if time.monotonic() > deadline else KeyboardInterrupt) from None
        finally:
            self.connection.set_progress_handler(None, 0)

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(f"cannot read the database: {error}", self.location) from None

    @cached_property
    def _task_count(self) -> int:
        return int(self.lookup("SELECT COUNT(*) FROM TASK")[0][0]) if self.has("TASK") else 0


def _spelling(name: str, present: Sequence[str]) -> str | None:
    spellings = {header_key(other): other for other in present if other.isidentifier()}
    keys = map(header_key, (name, *FORMER_NAMES.get(name, ())))
    return next((spellings[key] for key in keys if key in spellings), None)


# A kernel is a row of TASK (`t`) that has a row in COMPUTE_TASK_INFO (`c`). Waits, copies and the
# second TASK row of a MIX launch have none, so the join leaves them out.
def kernels_lack(capture: Capture) -> str | None:
    """What keeps this capture from listing its kernels, if anything."""
    if capture.kind is Kind.STATISTICS:
        return "this needs each call, which op_statistic does not list"
    return capture.lack("COMPUTE_TASK_INFO", "globalTaskId", "name") or capture.lack(
        "TASK", "globalTaskId", "startNs", "endNs"
    )


def info(capture: Capture, column: str) -> str:
    return capture.field("c", "COMPUTE_TASK_INFO", column)


def task(capture: Capture, column: str) -> str:
    return capture.field("t", "TASK", column)


def text_of(key: str) -> str:
    """SQL for the text that a key of STRING_IDS stands for."""
    return "NULL" if key == "NULL" else f"(SELECT value FROM STRING_IDS WHERE id = {key})"


def recorded_or(text: str, fallback: str) -> str:
    """SQL for `text`, or for `fallback` where the profiler did not record it."""
    return f"COALESCE(NULLIF({text}, '{NOT_RECORDED}'), {fallback})"


def all_of(conditions: Sequence[str]) -> str:
    return " AND ".join(condition for condition in conditions if condition != "TRUE") or "TRUE"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
