"""Fits the calibration to measured times, and measures its error on rows that it has not seen.

The fit is Gauss-Newton on the logarithms of both figures and times. A Cauchy loss keeps an odd
row from bending the model, and each figure's prior holds it where the rows say nothing.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, replace

import numpy as np

from ptoc.matmul._arrays import Array
from ptoc.matmul._calibration import Calibration
from ptoc.matmul._latency import latency, optimized_work
from ptoc.matmul._measurements import Measurement
from ptoc.matmul._search import as_candidates
from ptoc.matmul.tiling import Tiling

_ROUNDS = 3
"""Rows that leave part of the plan open are planned again before each."""
_STEPS = 4
_LONGEST_STEP = 0.5
_NUDGE = 0.02
_NOISE = 0.15
"""How far single runs on boards of unknown clocks are expected to be from any model."""

_PRIOR = np.log(astuple(Calibration()))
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


def fit(rows: Sequence[Measurement]) -> Calibration:
    point = _PRIOR
    for _ in range(_ROUNDS):
        tilings = [row.tiling(_calibration(point)) for row in rows]
        for _ in range(_STEPS):
            point = np.minimum(point + _step(rows, tilings, point), _MOST)
    return _calibration(point)


def predict(rows: Sequence[Measurement], calibration: Calibration) -> list[Prediction]:
    return [
        Prediction(row, float(_times(row, row.tiling(calibration), calibration)[0])) for row in rows
    ]


def cross_validate(rows: Sequence[Measurement], groups: Sequence[object]) -> list[Prediction]:
    """Predicts the rows of each group from a fit on those of the other groups."""
    predictions = []
    for held_out in dict.fromkeys(groups):
        seen = [row for row, group in zip(rows, groups, strict=True) if group != held_out]
        unseen = [row for row, group in zip(rows, groups, strict=True) if group == held_out]
        predictions += predict(unseen, fit(seen) if seen else Calibration())
    return predictions


def _calibration(point: Array) -> Calibration:
    return Calibration(*np.exp(point).tolist())


def _step(rows: Sequence[Measurement], tilings: Sequence[Tiling], point: Array) -> Array:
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
    slope = weighted @ residuals + (point - _PRIOR) / _SPREAD**2
    return np.clip(-np.linalg.solve(curvature, slope), -_LONGEST_STEP, _LONGEST_STEP)


def _times(row: Measurement, tiling: Tiling, calibration: Calibration) -> Array:
    machine = replace(row.machine, calibration=calibration)
    work = optimized_work(row.problem, machine, as_candidates([tiling]))
    return latency(work).total / machine.clock_mhz
