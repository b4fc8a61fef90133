"""Reads kernel_details.csv and op_summary*.csv."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, pairwise
from pathlib import Path
from statistics import median

from ptoc.profile.capture import Capture, Kind
from ptoc.profile.readers._builder import Builder, Kernel
from ptoc.profile.readers._columns import (
    BLOCKS,
    COLLECTIVE_CORES,
    CORE,
    DEVICE,
    DURATION,
    LATEST_NS,
    MIX_BLOCKS,
    NAME,
    START,
    STEP,
    STREAM,
    TYPE,
    UNITLESS_START,
    WAIT,
    count,
    left_out_note,
    metric_columns,
    nanoseconds,
    unit_of,
)
from ptoc.profile.shapes import TENSOR_FIELDS
from ptoc.support.csv import CsvRow, CsvTable, read_csv
from ptoc.support.progress import Progress

_MAX_BYTES = 2 << 30
_NO_VALUE = frozenset({"0", "0.0", "0.000", "N/A", ""})
_ROWS_PER_REPORT = 2000
_ROWS_CHECKED = 1000
_SPACING_IN_NS = 300
"""Starts that are this many times further apart than their kernels last are in a finer unit."""
_UNEXPLAINED_GAPS = 10
"""Gaps this many times as long as the recorded waits mean that rows are missing."""


def read_kernel_csvs(paths: Sequence[Path], progress: Progress | None) -> Capture:
    """Several files are slices of one export."""
    export = _Export()
    for path in paths:
        export.add_file(read_csv(path, [NAME, DURATION], _MAX_BYTES), progress)
    return export.finish(paths)


class _Columns:
    def __init__(self, table: CsvTable) -> None:
        self.name, self.op_type = table.column(*NAME), table.column(*TYPE)
        self.core, self.device = table.column(*CORE), table.column(*DEVICE)
        self.start, self.duration = table.column(*START), table.column(*DURATION)
        self.blocks, self.mix_blocks = table.column(*BLOCKS), table.column(*MIX_BLOCKS)
        self.step, self.wait = table.column(*STEP), table.column(*WAIT)
        self.stream = table.column(*STREAM)
        self.start_unit_ns: int | None = None
        self.tensors = [table.column(name) for name in TENSOR_FIELDS]
        self.metrics = metric_columns(table.header)


class _Export:
    def __init__(self) -> None:
        self._builder = Builder()
        self._steps: dict[int, tuple[int, int]] = {}
        self._notes: list[str] = []
        self._timed = True
        # Without start times, rows are laid end to end, step by step.
        self._next_starts: dict[int | None, int] = {}

    def add_file(self, table: CsvTable, progress: Progress | None) -> None:
        columns = _Columns(table)
        if columns.start is None or _has_rounded_times(table, columns.start):
            problem = "missing" if columns.start is None else "rounded, as by a spreadsheet"
            self._notes.append(f"start times are {problem}, so overlap and idle time are unknown")
            self._timed, columns.start = False, None
            self._reserve_steps(table, columns)
        else:
            if columns.start == table.column(*UNITLESS_START) and _starts_in_ns(table, columns):
                self._notes.append("start times have no unit; by their spacing, they are in ns")
                columns.start_unit_ns = 1
            if _is_filtered(table, columns):
                self._notes.append("rows seem to have been removed, so idle time is overstated")
        skipped = []
        for row in table:
            if not self._add_row(row, columns):
                skipped.append(row.line)
            if progress and row.line % _ROWS_PER_REPORT == 0:
                progress(row.line, table.line_count)
        if skipped:
            self._notes.append(left_out_note(table, skipped, "a name or a time"))

    def finish(self, paths: Sequence[Path]) -> Capture:
        for step, (start, end) in self._steps.items():
            self._builder.add("STEP_TIME", step, start, end)
        for table in ("TASK", "COMPUTE_TASK_INFO"):
            self._builder.create(table)
        connection = self._builder.finish()
        return Capture(connection, Kind.KERNEL_CSV, paths, self._notes, timed=self._timed)

    def _reserve_steps(self, table: CsvTable, columns: _Columns) -> None:
        """Gives each step a stretch of time of its own, since the rows may have been sorted."""
        lengths: Counter[int | None] = Counter()
        for row in table:
            duration = nanoseconds(row, columns.duration)
            if row.text(columns.name) and duration is not None:
                lengths[count(row, columns.step)] += duration
        origin = max(self._next_starts.values(), default=0)
        starts = accumulate(lengths.values(), initial=origin)
        self._next_starts = dict(zip(lengths, starts, strict=False))

    def _add_row(self, row: CsvRow, columns: _Columns) -> bool:
        name, duration = row.text(columns.name), nanoseconds(row, columns.duration)
        start = nanoseconds(row, columns.start, columns.start_unit_ns)
        if name is None or duration is None or (start is None and columns.start is not None):
            return False
        step = count(row, columns.step)
        if start is None:
            start = self._next_starts[step]
            self._next_starts[step] += duration
        end = start + duration
        if end > LATEST_NS:
            raise row.cell_error(columns.duration, "is out of range")
        if step is not None:
            first, last = self._steps.get(step, (start, end))
            self._steps[step] = min(first, start), max(last, end)
        core = (row.text(columns.core) or "").upper()
        kernel = Kernel(
            name=name,
            op_type=row.text(columns.op_type),
            core=core,
            start_ns=start,
            end_ns=end,
            device=count(row, columns.device) or 0,
            stream=_stream(row, columns),
            blocks=count(row, columns.blocks),
            mix_blocks=count(row, columns.mix_blocks),
            tensors=[row.text(column) for column in columns.tensors],
            metrics=dict(_metrics(row, columns)),
        )
        if core in COLLECTIVE_CORES or (not core and name.startswith("hcom_")):
            texts = map(self._builder.string, (name, kernel.op_type, None))
            self._builder.add("COMMUNICATION_OP", start, end, kernel.device, *texts)
        else:
            self._builder.add_kernel(kernel)
        return True


def _stream(row: CsvRow, columns: _Columns) -> int | None:
    text = row.text(columns.stream) or ""
    return int(text[:9]) if text.isdecimal() else None


def _metrics(row: CsvRow, columns: _Columns) -> Iterator[tuple[str, float]]:
    for column, name, scale in columns.metrics:
        if row.cells[column] not in _NO_VALUE and (value := row.number(column)):
            yield name, value * scale


def _has_rounded_times(table: CsvTable, column: int) -> bool:
    """A spreadsheet saves 1764246877073569.640 as 1.76425E+15, the same for every row."""
    first = next(filter(None, (row.decimal(column) for row in table)), None)
    return first is not None and int(first.as_tuple().exponent) > 1


def _first_rows(
    table: CsvTable, columns: _Columns, start_unit_ns: int | None
) -> list[tuple[int, int, float]]:
    """The start, duration and wait of each, in ns and in order of time."""
    return sorted(
        (start, nanoseconds(row, columns.duration) or 0, _wait(row, columns))
        for row in islice(table, _ROWS_CHECKED)
        if (start := nanoseconds(row, columns.start, start_unit_ns)) is not None
    )


def _wait(row: CsvRow, columns: _Columns) -> float:
    """It may be negative where streams overlap."""
    if columns.wait is None:
        return 0
    return (row.number(columns.wait) or 0) * unit_of(row.table.header[columns.wait])


def _starts_in_ns(table: CsvTable, columns: _Columns) -> bool:
    """A kernel starts about one duration and one wait after the one before it."""
    spacings = [
        (later - start) / (duration + wait)
        for (start, duration, _), (later, _, wait) in pairwise(_first_rows(table, columns, 1))
        if duration + wait > 0
    ]
    return bool(spacings) and 1000 * median(spacings) > _SPACING_IN_NS


def _is_filtered(table: CsvTable, columns: _Columns) -> bool:
    """Whether the gaps between the first rows are far longer than the waits that they record."""
    rows = _first_rows(table, columns, columns.start_unit_ns)
    gaps = sum(max(later[0] - start - length, 0) for (start, length, _), later in pairwise(rows))
    return 0 < _UNEXPLAINED_GAPS * sum(wait for *_, wait in rows) < gaps
