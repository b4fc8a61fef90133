"""Builds the profiler's tables from what a text file holds, in a private temporary database."""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ptoc.profile.dictionary import NOT_RECORDED
from ptoc.profile.shapes import TENSOR_FIELDS

_COLUMNS = {
    "STRING_IDS": "id INTEGER PRIMARY KEY, value TEXT",
    "TASK": "globalTaskId INTEGER PRIMARY KEY, startNs, endNs, deviceId, taskType, streamId",
    "COMPUTE_TASK_INFO": "globalTaskId INTEGER PRIMARY KEY, blockNum, mixBlockNum, name, opType, "
    f"taskType, {', '.join(TENSOR_FIELDS)}",
    "TASK_PMU_INFO": "globalTaskId, name, value",
    "COMMUNICATION_OP": "startNs, endNs, deviceId, opName, opType, groupName",
    "STEP_TIME": "id, startNs, endNs",
    "AICORE_FREQ": "deviceId, timestampNs, freq",
    "CANN_API": "startNs, endNs, connectionId, name",
    "ENUM_HCCL_DATA_TYPE": "id, name",
    "OP_STATISTIC": "deviceId, opType, taskType, calls, totalNs, maxNs",
    "CORE_EVENT": "core, unit, name, tick, calls, cycles",
}
_BATCH_ROWS = 10_000
_REMEMBERED_STRINGS = 200_000


@dataclass(frozen=True, kw_only=True)
class Kernel:
    name: str
    op_type: str | None
    core: str | None
    start_ns: int
    end_ns: int
    device: int
    stream: int | None = None
    blocks: int | None = None
    mix_blocks: int | None = None
    tensors: Sequence[str | None] = (None,) * len(TENSOR_FIELDS)
    metrics: Mapping[str, float] = field(default_factory=dict)


class Builder:
    """As in the profiler's own files, a table exists only if something was put into it."""

    def __init__(self, more_columns: Mapping[str, str] | None = None) -> None:
        self._more_columns = more_columns or {}
        self._connection = sqlite3.connect("", check_same_thread=False, isolation_level=None)
        self._connection.execute("BEGIN")
        self._pending: dict[str, list[Sequence[object]]] = {}
        self._strings: dict[str, int] = {}
        self._string_count = self._task_count = 0
        self.create("STRING_IDS")

    def create(self, table: str) -> None:
        if table not in self._pending:
            columns = filter(None, (_COLUMNS[table], self._more_columns.get(table)))
            self._connection.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            self._pending[table] = []

    def add(self, table: str, *values: object) -> None:
        self._extend(table, [values])

    def string(self, text: str | None) -> int:
        """The text's key in STRING_IDS."""
        text = text or NOT_RECORDED
        if text not in self._strings:
            # Names may all differ. A text that is forgotten gets a second key, which is harmless.
            if len(self._strings) == _REMEMBERED_STRINGS:
                self._strings.clear()
            self._strings[text] = self._string_count
            self._string_count += 1
            self.add("STRING_IDS", self._strings[text], text)
        return self._strings[text]

    def add_task(
        self, start: int, end: int, device: int, kind: str | None, stream: int | None, *more: object
    ) -> int:
        """Returns the task's key."""
        self.add("TASK", self._task_count, start, end, device, self.string(kind), stream, *more)
        self._task_count += 1
        return self._task_count - 1

    def add_kernel(self, kernel: Kernel, *more: object) -> None:
        place = kernel.device, kernel.core, kernel.stream
        key = self.add_task(kernel.start_ns, kernel.end_ns, *place, *more)
        texts = map(self.string, (kernel.name, kernel.op_type, kernel.core, *kernel.tensors))
        self.add("COMPUTE_TASK_INFO", key, kernel.blocks, kernel.mix_blocks, *texts)
        if metrics := kernel.metrics.items():
            self._extend(
                "TASK_PMU_INFO", [(key, self.string(name), value) for name, value in metrics]
            )

    def renumber(self, table: str, column: str, numbers: Mapping[int, int]) -> None:
        """Replaces each value of a column, if there is such a table."""
        if table in self._pending and any(old != new for old, new in numbers.items()):
            self._flush(table)
            self._connection.create_function("renumbered", 1, numbers.__getitem__)
            self._connection.execute(f"UPDATE {table} SET {column} = renumbered({column})")

    def close(self) -> None:
        """Discards what was not finished."""
        if self._connection.in_transaction:
            self._connection.close()

    def finish(self) -> sqlite3.Connection:
        for table in self._pending:
            self._flush(table)
        self._connection.execute("COMMIT")
        return self._connection

    def _extend(self, table: str, rows: list[Sequence[object]]) -> None:
        self.create(table)
        self._pending[table] += rows
        if len(self._pending[table]) >= _BATCH_ROWS:
            self._flush(table)

    def _flush(self, table: str) -> None:
        if rows := self._pending[table]:
            marks = ", ".join("?" * len(rows[0]))
            self._connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
            rows.clear()
