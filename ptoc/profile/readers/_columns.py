"""The columns of the profiler's CSV files: the names that each goes by, and its cells' values."""

import re
from collections.abc import Sequence
from pathlib import Path

from ptoc.profile.dictionary import metric_of
from ptoc.support.csv import CsvRow, CsvTable

NAME = ("Name", "Op Name")
TYPE = ("Type", "OP Type")
DURATION = ("Duration(us)", "Task Duration(us)")
START = ("Start Time(us)", "Task Start Time(us)")
WAIT = ("Wait Time(us)", "Task Wait Time(us)")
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

LATEST_NS = 2**63 - 1
_METRIC = re.compile(r"(ai[cv]|mac|vec|scalar|mte\d|fixpipe|cube|vector|total)_|\w+_datas$")


def nanoseconds(row: CsvRow, column: int | None) -> int | None:
    """A cell of microseconds. A start time has 19 digits, which a float would round."""
    value = row.decimal(column)
    if value is not None and not 0 <= value * 1000 <= LATEST_NS:
        raise row.cell_error(column, "is out of range")
    return None if value is None else round(value * 1000)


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
