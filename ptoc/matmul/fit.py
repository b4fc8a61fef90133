"""Fits the calibration to measured times, and measures its error on rows that it has not seen.

The fit is Gauss-Newton on the logarithms of both figures and times. A Cauchy loss keeps an odd
row from bending the model, and each figure's prior holds it where the rows say nothing.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, fields, replace

import numpy as np

from ptoc.matmul.model.calibration import SMALLEST_FIGURE, Calibration
from ptoc.matmul.model.latency import latency, optimized_work
from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.optimizations import OPTIMIZATIONS
from ptoc.matmul.model.problem import Problem
from ptoc.matmul.model.tiling import Tiling
from ptoc.matmul.model.work import Array
from ptoc.matmul.search.mesh import Pins, as_candidates
from ptoc.matmul.search.planner import make_pins, parse_tile, rank
from ptoc.matmul.shapes import ShapeColumns, blamed_on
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
    pins: Pins
    time_us: float
    source: str
    variant: str
    line: int
    cuts_last_wave: bool

    def tiling(self, calibration: Calibration) -> Tiling:
        machine = replace(self.machine, calibration=calibration)
        return rank(self.problem, machine, self.pins).best()[0]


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
    machine = Machine.of(chip, row.integer(table.column("cube_cores", "cores")))
    if re.search(r"\bb (zn|nz)\b", variant):
        problem = replace(problem, form=replace(problem.form, nz_weights=True))
    tiling = _cell(row, "tiling_mnk", "tiling", "tile")
    measurement = Measurement(
        problem=problem,
        machine=machine,
        pins=_pins(problem, machine, tiling, variant),
        time_us=time_us,
        source=row.text(table.column("source")) or "",
        variant=row.text(table.column("variant")) or "",
        line=row.line,
        cuts_last_wave=bool(re.search(_TAIL_SPLIT_WORDS, variant)),
    )
    # Planned now, so that a row without a legal plan is refused under its own line.
    measurement.tiling(machine.calibration)
    return measurement


def _pins(problem: Problem, machine: Machine, tiling: str, variant: str) -> Pins:
    """A row without a tiling is taken to be a tuned library's, and is planned freely."""
    if not tiling:
        return Pins()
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
    return make_pins(problem.form, (m1, n1, k1), template, None, switches)


def _most_steps(machine: Machine, slot_bytes: int) -> int:
    """The largest power of two by which two slots of this size can grow in L1."""
    fitting = machine.l1_bytes // max(2 * slot_bytes, 1)
    return 1 << max(fitting.bit_length() - 1, 0)


def _cell(row: CsvRow, *names: str) -> str:
    return (row.text(row.table.column(*names)) or "").lower()


_ROUNDS = 3
"""Rows that leave part of the plan open are planned again before each."""
_STEPS = 4
_LONGEST_STEP = 0.5
_NUDGE = 0.02
_NOISE = 0.15
"""How far single runs on boards of unknown clocks are expected to be from any model."""

_SPREAD = np.log([figure.metadata["spread"] for figure in fields(Calibration)])
_MOST = np.log([figure.metadata["most"] for figure in fields(Calibration)])


@dataclass(frozen=True)
class Prediction:
    row: Measurement
    time_us: float

    @property
    def error(self) -> float:
        """Relative, and positive if the model is too slow."""
        return self.time_us / self.row.time_us - 1


def fit(
    rows: Sequence[Measurement], architectures: Iterable[str] | None = None
) -> dict[str, Calibration]:
    """For each architecture, by default those of the rows, from its own rows alone."""
    wanted = sorted(architectures or {row.machine.architecture for row in rows})
    return {
        name: _fit(
            [row for row in rows if row.machine.architecture == name], Calibration.prior(name)
        )
        for name in wanted
    }


def _fit(rows: Sequence[Measurement], start: Calibration) -> Calibration:
    point = prior = np.log(astuple(start))
    for _ in range(_ROUNDS if rows else 0):
        tilings = [row.tiling(_calibration(point)) for row in rows]
        for _ in range(_STEPS):
            point = np.minimum(point + _step(rows, tilings, point, prior), _MOST)
    return _calibration(point)


def predict(
    rows: Sequence[Measurement], calibrations: Mapping[str, Calibration]
) -> list[Prediction]:
    figures = [calibrations[row.machine.architecture] for row in rows]
    return [
        Prediction(row, float(_times(row, row.tiling(each), each)[0]))
        for row, each in zip(rows, figures, strict=True)
    ]


def cross_validate(rows: Sequence[Measurement], groups: Sequence[object]) -> list[Prediction]:
    """Predicts the rows of each group from a fit on those of the other groups."""
    predictions = []
    for held_out in dict.fromkeys(groups):
        seen = [row for row, group in zip(rows, groups, strict=True) if group != held_out]
        unseen = [row for row, group in zip(rows, groups, strict=True) if group == held_out]
        predictions += predict(unseen, fit(seen, {row.machine.architecture for row in unseen}))
    return predictions


def _calibration(point: Array) -> Calibration:
    return Calibration(*np.maximum(np.exp(point), SMALLEST_FIGURE).tolist())


def _step(
    rows: Sequence[Measurement], tilings: Sequence[Tiling], point: Array, prior: Array
) -> Array:
    # Each figure is an array here, so that one pass over a row gives all of its derivatives.
    nudges = np.hstack([np.zeros((len(point), 1)), _NUDGE * np.eye(len(point))])
    probes = Calibration(*np.exp(point[:, None] + nudges))
    errors = np.log(
        [
            _times(row, tiling, probes) / row.time_us
            for row, tiling in zip(rows, tilings, strict=True)
        ]
    )
    residuals, jacobian = errors[:, 0], (errors[:, 1:] - errors[:, :1]) / _NUDGE
    weighted = jacobian.T / (_NOISE**2 + residuals**2)
    curvature = weighted @ jacobian + np.diag(_SPREAD**-2.0)
    slope = weighted @ residuals + (point - prior) / _SPREAD**2
    return np.clip(-np.linalg.solve(curvature, slope), -_LONGEST_STEP, _LONGEST_STEP)


def _times(row: Measurement, tiling: Tiling, calibration: Calibration) -> Array:
    machine = replace(row.machine, calibration=calibration)
    candidates = replace(as_candidates([tiling]), cuts_last_wave=row.cuts_last_wave)
    # The published kernels that scale their sums do so within the cube's own launch.
    by_tile = row.problem.form.dequantizes and tiling.splits == 1 and bool(row.pins.tile)
    work = optimized_work(row.problem, machine, replace(candidates, finishes_by_tile=by_tile))
    return latency(work).total / machine.clock_mhz
