"""Reads measured matmul times, and works out which plan each was measured with."""

import os
import re
from dataclasses import dataclass, replace

from ptoc.matmul._calibration import Calibration
from ptoc.matmul._machine import Machine
from ptoc.matmul._planner import make_pins, parse_tile, rank
from ptoc.matmul._problem import Problem
from ptoc.matmul._search import Pins
from ptoc.matmul.optimizations import OPTIMIZATIONS
from ptoc.matmul.shapes import ShapeColumns, blamed_on
from ptoc.matmul.tiling import Tiling
from ptoc.support.csv import CsvRow, read_csv
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError

_TIME = ("time_us", "time (us)", "duration (us)")
_TILE = re.compile(
    r"(?P<base>base\s*)?(?P<tile>\d+\s*x\s*\d+\s*x\s*\d+)(?:\s*stepK\s*(?P<steps>\d+))?",
    re.IGNORECASE,
)

# The words that published tables use for what a variant does.
_TEMPLATE_WORDS = {
    r"hybrid": "HybridSplitK",
    r"multi\W?core\W?split": "MultiCoreSplitK",
    r"single\W?core\W?split": "SingleCoreSplitK",
}
_OPTIMIZATION_WORDS = {
    r"residen|full\W?load|single\W?core\W?split": "l1_residency",
    r"padd|fixpipe optimi": "padding",
    r"shuffle": "shuffle_k",
    r"preload": "preloading",
    r"constant tiling|scalar": "scalar_elimination",
}
_STAGED_WORDS = r"\+|multi\W?block|buffer"
_TAIL_SPLIT_WORDS = r"aswt|tail\W?split"


@dataclass(frozen=True)
class Measurement:
    problem: Problem
    machine: Machine
    choices: tuple[Pins, ...]
    """The plan is the best that any of these allows."""
    time_us: float
    source: str
    variant: str
    line: int

    def tiling(self, calibration: Calibration) -> Tiling:
        machine = replace(self.machine, calibration=calibration)
        found = (rank(self.problem, machine, pins).best() for pins in self.choices)
        return min(found, key=lambda best: best[1])[0]


def read_measurements(path: str | os.PathLike[str]) -> tuple[list[Measurement], int]:
    """The usable rows, and how many were skipped as microscaled or marked "do not fit"."""
    table = read_csv(path, [("chip",), *ShapeColumns.REQUIRED, _TIME])
    shapes, rows, skipped = ShapeColumns(table), [], 0
    for row in table:
        if "mxfp" in _cell(row, "dtype") or "do not fit" in _cell(row, "note"):
            skipped += 1
            continue
        with blamed_on(row):
            rows.append(_measurement(row, shapes.problem(row)))
    if not rows:
        raise InputError("the file has no row to fit", Location(table.name))
    return rows, skipped


def _measurement(row: CsvRow, problem: Problem) -> Measurement:
    table, variant = row.table, _cell(row, "variant")
    time_us = row.number(table.column(*_TIME))
    if time_us is None or time_us <= 0:
        raise row.error("the time must be a positive number of microseconds")
    # The members of the 950 family that have no table of their own differ in little but HBM.
    chip = re.sub(r"(?i)^(ascend)?950(pr|dt)\w*$", "A5", row.text(table.column("chip")) or "")
    machine = Machine.of(chip, row.integer(table.column("cube_cores", "cores")), Calibration())
    tiling = _cell(row, "tiling_mnk", "tiling", "tile")
    measurement = Measurement(
        problem=replace(problem, fractal_b=bool(re.search(r"\bb (zn|nz)\b", variant))),
        machine=machine,
        choices=_choices(problem, machine, tiling, variant),
        time_us=time_us,
        source=row.text(table.column("source")) or "",
        variant=row.text(table.column("variant")) or "",
        line=row.line,
    )
    # Planned now, so that a row without a legal plan is refused under its own line.
    measurement.tiling(Calibration())
    return measurement


def _choices(problem: Problem, machine: Machine, tiling: str, variant: str) -> tuple[Pins, ...]:
    """A row without a tiling is taken to be a tuned library's, and is planned freely."""
    if not tiling:
        return (Pins(),)
    if not (found := _TILE.search(tiling)):
        raise InputError(f"the tiling '{tiling}' holds no tile such as 128x256x256")
    m1, n1, k1 = parse_tile(found["tile"])
    # A "base" tile is that of L0. L1 holds one, or as many as fit if the loads are staged.
    staged = not found["base"] or bool(found["steps"] or re.search(_STAGED_WORDS, variant))
    if found["base"] and staged:
        slot_bytes = (m1 + n1) * k1 * problem.form.element_bytes
        k1 *= int(found["steps"] or _most_steps(machine, slot_bytes))
    switches = dict.fromkeys(OPTIMIZATIONS, False)
    switches["multi_buffering"] = staged and not re.search(r"single\W?buffer", variant)
    switches |= {
        name: True for word, name in _OPTIMIZATION_WORDS.items() if re.search(word, variant)
    }
    named = (name for word, name in _TEMPLATE_WORDS.items() if re.search(word, variant))
    template = next(named, "Common")
    tiles = [(m1, n1, k1)]
    has_tail = problem.m * problem.n > m1 * n1 * machine.cores
    if has_tail and re.search(_TAIL_SPLIT_WORDS, variant):
        # Cutting the last wave's tiles is not modelled; cutting all of them comes closest.
        tiles += [(m1 // 2, n1, k1), (m1 // 2, n1 // 2, k1)]
    return tuple(make_pins(problem.form, tile, template, None, switches) for tile in tiles)


def _most_steps(machine: Machine, slot_bytes: int) -> int:
    """The largest power of two by which two slots of this size can grow in L1."""
    fitting = machine.l1_bytes // max(2 * slot_bytes, 1)
    return 1 << max(fitting.bit_length() - 1, 0)


def _cell(row: CsvRow, *names: str) -> str:
    return (row.text(row.table.column(*names)) or "").lower()
