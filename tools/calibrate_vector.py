"""Fits the vector core's free parameters to measured kernels, and cross-validates the fit.

    python -m tools.calibrate_vector FOLDER [--no-fit] [--chip FILE]

FOLDER holds NAME.pto files with one vecscope each, and an index.csv with the columns name, family
and measured_cycles, and optionally group (variants of one computation) and vfsim_cycles (a peer).
"""

import argparse
import dataclasses
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from statistics import fmean

import ptoc
from ptoc.analysis.structure import vector_scopes
from ptoc.cli.guard import guarded
from ptoc.cost_model.kernel.scope_runs import ScopeRuns
from ptoc.cost_model.scalars import Sample
from ptoc.cost_model.vector.program import Body
from ptoc.cost_model.vector.steady_state import time_program
from ptoc.cost_model.vector.survey import Survey
from ptoc.support.csv import read_csv
from ptoc.target.chips import load_chip
from ptoc.target.tables import VectorCore

# A search starts from each parameter's first value, so that no fold begins at the answer.
CHOICES = {
    "loop_gap": (4, 5, 6),
    "bank_conflict": (0.2, 0.25, 0.3, 0.35),
    "conflict_window": (1, 2, 3),
    "ub_slack": (0, 4, 8, 12),
    "idle_vectors": (0, 4, 8, 12),
}
FOLDS = 5
CLEAR_DIFFERENCE = 1.03

Setting = tuple[float, ...]
Predictions = dict[str, float]


@dataclass(frozen=True)
class Kernel:
    name: str
    family: str
    group: str
    measured: float
    peer: float | None
    program: Body


def read_kernels(folder: Path, core: VectorCore) -> list[Kernel]:
    table = read_csv(folder / "index.csv", [("name",), ("family",), ("measured_cycles",)])
    kernels = []
    for row in table:
        name, family, group = (
            row.text(table.column(key)) or "" for key in ("name", "family", "group")
        )
        measured, peer = (
            row.number(table.column(key)) for key in ("measured_cycles", "vfsim_cycles")
        )
        if not name or measured is None or measured <= 0:
            raise row.error("a row needs a name, and measured cycles above 0")
        scopes = vector_scopes(ptoc.parse(folder / f"{name}.pto"))
        if len(scopes) != 1:
            raise row.error(f"{name}.pto must have one vecscope, not {len(scopes)}")
        constants = Sample({}).known(Survey(scopes[0], core).inputs)
        program = ScopeRuns(core).run(scopes[0], constants).body
        kernels.append(Kernel(name, family, group, measured, peer, program))
    if not kernels:
        raise ptoc.InputError(f"{table.name} lists no kernels")
    return kernels


def mean_error(kernels: Sequence[Kernel], predictions: Predictions) -> float:
    return fmean(abs(predictions[kernel.name] / kernel.measured - 1) for kernel in kernels)


def families(kernels: Sequence[Kernel]) -> dict[str, list[Kernel]]:
    names = dict.fromkeys(kernel.family for kernel in kernels)
    return {name: [kernel for kernel in kernels if kernel.family == name] for name in names}


def ranked_pairs(kernels: Sequence[Kernel], predictions: Predictions) -> tuple[int, int]:
    """Of the pairs of variants that clearly differ: how many are ranked right, and how many."""
    verdicts = [
        predictions[slow.name] > predictions[fast.name]
        for slow, fast in permutations(kernels, 2)
        if slow.group
        and slow.group == fast.group
        and slow.measured > CLEAR_DIFFERENCE * fast.measured
    ]
    return sum(verdicts), len(verdicts)


class Fitter:
    def __init__(self, kernels: Sequence[Kernel], core: VectorCore) -> None:
        self._kernels, self._core = kernels, core
        self._tried: dict[Setting, Predictions] = {}

    def predict(self, setting: Setting) -> Predictions:
        if setting not in self._tried:
            core = dataclasses.replace(self._core, **dict(zip(CHOICES, setting, strict=True)))
            self._tried[setting] = {
                k.name: time_program(k.program, core).cycles for k in self._kernels
            }
        return self._tried[setting]

    def fit(self, training: Sequence[Kernel]) -> Setting:
        """Coordinate descent. Half of the loss weighs families equally, as some are very large."""
        groups = families(training).values()

        def loss(setting: Setting) -> float:
            predictions = self.predict(setting)
            by_family = fmean(mean_error(group, predictions) for group in groups)
            return by_family + mean_error(training, predictions)

        best, previous = tuple(choices[0] for choices in CHOICES.values()), None
        while best != previous:
            previous = best
            for position, choices in enumerate(CHOICES.values()):
                options = [(*best[:position], c, *best[position + 1 :]) for c in choices]
                best = min([best, *options], key=loss)
        return best

    def held_out(self, fold_of: Callable[[int, Kernel], object]) -> Predictions:
        """Each kernel, predicted from a fit on the other folds."""
        folds = {k.name: fold_of(index, k) for index, k in enumerate(self._kernels)}
        predictions = {}
        for fold in dict.fromkeys(folds.values()):
            training = [kernel for kernel in self._kernels if folds[kernel.name] != fold]
            fitted = self.predict(self.fit(training or self._kernels))
            predictions |= {name: fitted[name] for name in folds if folds[name] == fold}
        return predictions


def print_table(kernels: Sequence[Kernel], columns: dict[str, Predictions]) -> None:
    peer = {kernel.name: kernel.peer for kernel in kernels if kernel.peer}
    groups = families(kernels) | {"all": list(kernels)}
    if peer:
        groups["those with a peer figure"] = [kernel for kernel in kernels if kernel.peer]
    print(f"{'mean absolute error':26}{'kernels':>8}", *(f"{c:>16}" for c in [*columns, "peer"]))
    for name, group in groups.items():
        cells = [f"{mean_error(group, predictions):.1%}" for predictions in columns.values()]
        covered = [kernel for kernel in group if kernel.peer]
        cells.append(f"{mean_error(covered, peer):.1%}" if covered else "")
        print(f"{name:26}{len(group):8}", *(f"{cell:>16}" for cell in cells))
    ranks = ("{} of {}".format(*ranked_pairs(kernels, p)) for p in columns.values())
    print(f"{'faster variant picked':34}", *(f"{rank:>16}" for rank in ranks))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--chip", default="A5", help="a chip's name, or a chip file")
    parser.add_argument("--no-fit", action="store_true", help="only test the chip's table")
    arguments = parser.parse_args()
    core = load_chip(arguments.chip).vector
    if core is None:
        raise ptoc.InputError(f"{arguments.chip} has no [vector] table")
    kernels = read_kernels(arguments.folder, core)
    fitter = Fitter(kernels, core)
    columns = {"chip table": fitter.predict(tuple(getattr(core, name) for name in CHOICES))}
    if not arguments.no_fit:
        setting = fitter.fit(kernels)
        print(
            "[vector]", *(f"{n} = {v}" for n, v in zip(CHOICES, setting, strict=True)), "", sep="\n"
        )
        columns["fit on all"] = fitter.predict(setting)
        columns[f"{FOLDS}-fold"] = fitter.held_out(lambda index, _: index % FOLDS)
        columns["family left out"] = fitter.held_out(lambda _, kernel: kernel.family)
    print_table(kernels, columns)
    return 0


if __name__ == "__main__":
    sys.exit(guarded(main))
