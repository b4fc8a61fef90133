"""The columns of the profiler's CSV files: the names that each goes by, and its cells' values."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from ptoc.profile.dictionary import metric_of
from ptoc.support.csv import CsvRow, CsvTable, header_key

_NANOSECONDS = {"us": 1000, "ns": 1, "ms": 10**6}


def in_any_unit(*names: str) -> tuple[str, ...]:
    return tuple(f"{name}({unit})" for unit in _NANOSECONDS for name in names)


NAME = ("Name", "Op Name")
TYPE = ("Type", "OP Type")
DURATION = in_any_unit("Duration", "Task Duration")
UNITLESS_START = ("Start Time", "Task Start Time")
START = (*in_any_unit(*UNITLESS_START), *UNITLESS_START)
WAIT = (*in_any_unit("Wait Time", "Task Wait Time"), "Wait Time", "Task Wait Time")
STREAM = ("Stream ID",)
CORE = ("Accelerator Core", "Task Type")
BLOCKS = ("Block Num", "Block Dim")
MIX_BLOCKS = ("Mix Block Num", "Mix Block Dim")
DEVICE = ("Device_id",)
STEP = ("Step Id",)
# Only `msprof op` has these.
BLOCK_ID = ("sub_block_id", "block_id")
CLOCK = ("Current Freq", "Rated Freq")
BASIC_INFO = (*CLOCK, "Pid")
"""Any of these tells OpBasicInfo.csv from a list of kernels."""

COLLECTIVE_CORES = ("HCCL", "COMMUNICATION")
LATEST_NS = 2**63 - 1
_METRIC = re.compile(r"(ai[cv]|mac|vec|scalar|mte\d|fixpipe|cube|vector|total)_|\w+_datas$")


def nanoseconds(row: CsvRow, column: int | None, unit_ns: int | None = None) -> int | None:
    """A cell in its heading's unit. A start time has 19 digits, which a float would round."""
    value = row.decimal(column)
    if value is None or column is None:
        return None
    value *= unit_ns or unit_of(row.table.header[column])
    if not 0 <= value <= LATEST_NS:
        raise row.cell_error(column, "is out of range")
    return round(value)


@lru_cache(maxsize=64)
def unit_of(heading: str) -> int:
    """In ns. A heading that names none is of microseconds."""
    return _NANOSECONDS.get(header_key(heading)[-2:], _NANOSECONDS["us"])


def count(row: CsvRow, column: int | None) -> int | None:
    """A step, a device or a number of blocks. The range has room for -1 and NO_ID."""
    value = row.integer(column)
    if value is not None and not -1 <= value <= 2**32:
        raise row.cell_error(column, "is out of range")
    return value


def metric_columns(header: Sequence[str]) -> list[tuple[int, str, float]]:
    """The index, name and factor of each column that holds a metric."""
    columns = ((index, *metric_of(heading)) for index, heading in enumerate(header))
    return [column for column in columns if _METRIC.match(column[1])]


def left_out_note(table: CsvTable, lines: Sequence[int], lacking: str) -> str:
    """Tells of rows that were not read, such as a spreadsheet's totals."""
    first = f"{Path(table.name).name}:{lines[0]}"
    return f"left out {len(lines)} row(s) without {lacking}, the first at {first}"
