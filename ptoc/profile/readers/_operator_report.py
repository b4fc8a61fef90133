"""Reads what `msprof op` writes: a folder for each launch, a CSV for each group of metrics."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from statistics import fmean

from ptoc.profile.capture import Capture, Kind
from ptoc.profile.dictionary import CORE_NAMES
from ptoc.profile.readers import _columns as columns
from ptoc.profile.readers._builder import Builder, Kernel
from ptoc.support.csv import CsvTable, read_csv

_CORES = {kind: CORE_NAMES[kind][0] for kind in ("vector", "cube", "mix")}
_SUMMED = ("cycles", "fops", "datas", "instructions", "number")
_BLOCK_NUMBER = re.compile(r"\d+([.,]0*)?")
_LONGEST_NS = 10**15


def read_operator_folders(paths: Sequence[Path]) -> Capture:
    builder, notes, start = Builder(), [], 0
    for _, files in groupby(sorted(paths), key=lambda path: path.parent):
        tables = [read_csv(path, [columns.BLOCK_ID + columns.BASIC_INFO]) for path in files]
        summary = next((table for table in tables if table.column(*columns.BLOCK_ID) is None), None)
        metrics: dict[str, float] = {}
        for table in tables:
            metrics |= {} if table is summary else _over_blocks(table)
        kernel = _described(summary, metrics, start, builder) if summary else None
        if kernel is None:
            notes.append("no OpBasicInfo.csv gives the task's time, so a core's mean stands in")
            kernel = _undescribed(metrics, start)
        builder.add_kernel(kernel)
        start = kernel.end_ns
    return Capture(builder.finish(), Kind.OPERATOR, paths, notes, timed=False)


def _over_blocks(table: CsvTable) -> dict[str, float]:
    """Work is summed over the blocks; times and ratios are those of the mean block.

    A row that is no block's, such as a spreadsheet's totals, is left out.
    """
    metrics, block = columns.metric_columns(table.header), table.column("block_id")
    values = defaultdict(list)
    for row in table:
        if block is not None and not _BLOCK_NUMBER.fullmatch(row.text(block) or ""):
            continue
        for column, name, scale in metrics:
            if (value := row.number(column)) is not None:
                values[name].append(value * scale)
    return {name: (sum if name.endswith(_SUMMED) else fmean)(v) for name, v in values.items()}


def _described(
    summary: CsvTable, metrics: dict[str, float], start: int, builder: Builder
) -> Kernel | None:
    """From the first row that has a duration."""
    durations = summary.column(*columns.DURATION)
    for row in summary:
        if (duration := columns.nanoseconds(row, durations)) is not None:
            break
    else:
        return None
    if duration > _LONGEST_NS:
        raise row.error("the task's duration is out of range")
    device = columns.count(row, summary.column(*columns.DEVICE)) or 0
    if clock := row.number(summary.column(*columns.CLOCK)):
        builder.add("AICORE_FREQ", device, start, clock)
    name = row.text(summary.column(*columns.NAME)) or "kernel"
    return Kernel(
        name=name,
        op_type=name,
        core=_CORES.get((row.text(summary.column(*columns.TYPE)) or "").lower()),
        start_ns=start,
        end_ns=start + duration,
        device=device,
        blocks=columns.count(row, summary.column(*columns.BLOCKS)),
        mix_blocks=columns.count(row, summary.column(*columns.MIX_BLOCKS)),
        metrics=metrics,
    )


def _undescribed(metrics: dict[str, float], start: int) -> Kernel:
    cube, vector = metrics.get("aic_total_time", 0), metrics.get("aiv_total_time", 0)
    return Kernel(
        name="kernel",
        op_type=None,
        core=_CORES["mix" if cube and vector else "cube" if cube else "vector"],
        start_ns=start,
        end_ns=start + round(min(max(cube, vector, 0), _LONGEST_NS)),
        device=0,
        metrics=metrics,
    )
