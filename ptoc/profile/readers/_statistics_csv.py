"""Reads op_statistic*.csv, which has totals for each type of operator and no single calls."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ptoc.profile.capture import Capture, Kind
from ptoc.profile.readers import _columns as columns
from ptoc.profile.readers._builder import Builder
from ptoc.support.csv import read_csv

_CORE, _CALLS, _TOTAL = ("Core Type",), ("Count",), columns.in_any_unit("Total Time")
# Without the core, these are also the columns of the collectives' statistics.
STATISTICS_COLUMNS = (columns.TYPE, _CORE, _CALLS, _TOTAL)


def read_statistics(paths: Sequence[Path]) -> Capture:
    notes = [
        "op_statistic has only totals by type; kernel_details.csv, op_summary*.csv and the "
        "database have each call, with its start, shapes and pipe metrics"
    ]
    with closing(Builder()) as builder:
        builder.create("OP_STATISTIC")
        for path in paths:
            notes += _add_file(builder, path)
        return Capture(builder.finish(), Kind.STATISTICS, paths, notes, timed=False)


def _add_file(builder: Builder, path: Path) -> list[str]:
    table = read_csv(path, STATISTICS_COLUMNS)
    op_type, core, calls, total = (table.column(*names) for names in STATISTICS_COLUMNS)
    device, longest = table.column(*columns.DEVICE), table.column(*columns.in_any_unit("Max Time"))
    skipped = []
    for row in table:
        # A spreadsheet's totals have no core, and may have a word where the device belongs.
        if not (row.text(op_type) and row.text(core) and row.text(calls) and row.text(total)):
            skipped.append(row.line)
            continue
        count = columns.count(row, calls)
        if count is None or count < 1:
            raise row.cell_error(calls, "is not a number of calls")
        builder.add(
            "OP_STATISTIC",
            columns.count(row, device) or 0,
            builder.string(row.text(op_type)),
            builder.string((row.text(core) or "").upper()),
            *(count, columns.nanoseconds(row, total), columns.nanoseconds(row, longest)),
        )
    lacking = "a type, a core, a count or a time"
    return [columns.left_out_note(table, skipped, lacking)] if skipped else []
