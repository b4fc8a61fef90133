"""A chosen tiling, and what the model says about it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ptoc.matmul.emit.kernel_plan import Argument, KernelPlan, Sizes
from ptoc.matmul.model.latency import (
    Latency,
    latency,
    legal_cycles,
    optimized_work,
    roofline_cycles,
)
from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.problem import Groups, Problem, Shape
from ptoc.matmul.model.tiling import Tiling, encode_key
from ptoc.matmul.model.work import Array, Work
from ptoc.matmul.search.mesh import Pins, as_candidates, search
from ptoc.matmul.search.planner import default_tiling, make_pins, rank, without
from ptoc.support.signatures import checks_types

REPORT_VERSION = 1
_RUNNERS_UP = 3


class Plan:
    """One way to run one matmul on one chip. Every time is modelled, in microseconds."""

    def __init__(self, problem: Problem, machine: Machine, tiling: Tiling, pins: Pins) -> None:
        self._problem, self._machine, self._tiling, self._pins = problem, machine, tiling, pins

    @property
    def shape(self) -> Shape:
        return self._problem.shape

    @property
    def chip(self) -> str:
        return self._machine.name

    @property
    def template(self) -> str:
        return self._tiling.template.name

    @property
    def tile(self) -> tuple[int, int, int]:
        """m1, n1, k1: what is loaded into L1 at a time."""
        return self._tiling.tile

    @property
    def l0_tile(self) -> tuple[int, int, int]:
        """m0, n0, k0: what one cube instruction multiplies."""
        m0, n0, k0 = (int(_scalar(side)) for side in self._work.l0_tile)
        return m0, n0, k0

    @property
    def splits(self) -> int:
        """How many cores share the K of one tile."""
        return self._tiling.splits

    @property
    def cores(self) -> int:
        """The cube cores that have work: the blocks of the launch."""
        return min(int(_scalar(self._work.items)), self._machine.cores)

    @property
    def optimizations(self) -> tuple[str, ...]:
        return self._tiling.ordered_optimizations

    @property
    def modelled_only(self) -> tuple[str, ...]:
        """The optimizations that `time_us` counts on and `emit` leaves out. There are none."""
        return ()

    @property
    def relayed(self) -> tuple[str, ...]:
        """Of "a", "b" and "c", those that the vector cores relay for the cube."""
        return tuple(name for name, on in self._tiling.relays._asdict().items() if on)

    @property
    def kernels(self) -> tuple[str, ...]:
        """Those of the emitted module to launch, in order, each on `cores` blocks."""
        return self._kernel.kernels

    @property
    def arguments(self) -> tuple[Argument, ...]:
        """The name, type and shape of what the kernels take. Dynamic ones take the sizes too."""
        return tuple(self._kernel.arguments(self._sizes))

    @property
    def workspace_bytes(self) -> int:
        """The GM that the emitted kernels need for sums and padded operands."""
        return int(self._kernel.workspace(self._sizes)[1])

    @property
    def key(self) -> int:
        """The 64-bit name of the kernel, which holds all of the plan but the sizes."""
        return encode_key(self._tiling, self._problem.form)

    @property
    def time_us(self) -> float:
        return self._microseconds(self._latency.total)

    @property
    def stages_us(self) -> dict[str, float]:
        """How long each unit of the busiest core works."""
        times = self._latency
        return {
            "MTE2": self._microseconds(times.mte2),
            "MTE1": self._microseconds(times.mte1),
            "Cube": self._microseconds(times.cube),
            "FixPipe": self._microseconds(times.fixpipe),
            "Vector": self._microseconds(times.vector),
        }

    @property
    def phases_us(self) -> dict[str, float]:
        """The parts of `time_us`, in order."""
        names = "launch", "prologue", "main_loop", "epilogue"
        return {name: self._microseconds(getattr(self._latency, name)) for name in names}

    @property
    def bottleneck(self) -> str:
        """The busiest stage."""
        stages = self.stages_us
        return max(stages, key=stages.__getitem__)

    @property
    def roofline_us(self) -> float:
        """The least time that the cube's peak and HBM's allow."""
        return self._microseconds(roofline_cycles(self._problem, self._machine))

    @property
    def roofline_share(self) -> float:
        return self.roofline_us / self.time_us

    @cached_property
    def default_time_us(self) -> float | None:
        """The time of the fixed default tiling; None on a custom chip that it does not fit."""
        return self._time_of(default_tiling(self._problem.form))

    @cached_property
    def gains(self) -> dict[str, float | None]:
        """For each optimization in use, how many times slower the best plan without it is.

        That plan keeps the pins. None means that there is none.
        """
        rivals = {
            name: search(self._problem, self._machine, without(self._pins, name)).cycles.min()
            for name in self.optimizations
        }
        return {
            name: self._microseconds(cycles) / self.time_us if np.isfinite(cycles) else None
            for name, cycles in rivals.items()
        }

    @cached_property
    def runners_up(self) -> tuple["Plan", ...]:
        """The next best plans under the same pins, each with another tile, template or split."""
        ranking = search(self._problem, self._machine, self._pins)
        layouts = np.argsort(ranking.by_layout(), kind="stable")[: _RUNNERS_UP + 1]
        rivals = [
            Plan(self._problem, self._machine, tiling, self._pins)
            for tiling, cycles in ranking.best_of_layouts(layouts)
            if tiling != self._tiling and np.isfinite(cycles)
        ]
        return tuple(rivals[:_RUNNERS_UP])

    @checks_types
    def emit(self, *, dynamic: bool = False) -> str:
        """The plan as the text of an A5 VPTO module.

        With `dynamic`, the sizes are arguments, and the kernel serves every shape of this key.
        """
        from ptoc.matmul.emit.module import emit

        kernel = replace(self._kernel, cores=self._machine.cores) if dynamic else self._kernel
        return emit(self._sizes, self._machine, kernel, dynamic=bool(dynamic))

    def to_json(self) -> dict[str, Any]:
        default, fixed = self.default_time_us, default_tiling(self._problem.form)
        shape, groups = self.shape, self.shape.groups
        return {
            "version": REPORT_VERSION,
            "modelled": True,
            **shape._asdict(),
            "bias": shape.bias,
            "batch": shape.batch,
            "groups": list(groups) if isinstance(groups, Sequence) else groups,
            "scales": self._problem.form.scales,
            "nz_weights": shape.nz_weights,
            "chip": self.chip,
            **self._summary(),
            "l0_tile": list(self.l0_tile),
            "relayed": list(self.relayed),
            "kernels": list(self.kernels),
            "arguments": [each._asdict() | {"shape": list(each.shape)} for each in self.arguments],
            "workspace_bytes": self.workspace_bytes,
            "stages_us": self.stages_us,
            "phases_us": self.phases_us,
            "bottleneck": self.bottleneck,
            "roofline_us": self.roofline_us,
            "roofline_share": self.roofline_share,
            "default_tile": list(fixed.tile),
            "default_time_us": default,
            "speedup_over_default": default and default / self.time_us,
            "gains": self.gains,
            "modelled_only": list(self.modelled_only),
            "emitted_time_us": self.time_us,
            "runners_up": [rival._summary() for rival in self.runners_up],
        }

    def __repr__(self) -> str:
        return (
            f"<Plan {self.template} {'x'.join(map(str, self.tile))} on {self.cores} cores of "
            f"{self.chip}: {self.time_us:.2f} us, modelled>"
        )

    def _summary(self) -> dict[str, Any]:
        return {
            "template": self.template,
            "time_us": self.time_us,
            "tile": list(self.tile),
            "splits": self.splits,
            "cores": self.cores,
            "optimizations": list(self.optimizations),
            "key": f"{self.key:#018x}",
        }

    @property
    def _sizes(self) -> Sizes:
        return Sizes(self._problem.m, self._problem.n, self._problem.k, self._problem.count)

    @cached_property
    def _kernel(self) -> KernelPlan:
        return KernelPlan(
            form=self._problem.form,
            tiling=self._tiling,
            l0_tile=self.l0_tile,
            l0c_slots=1 + int(_scalar(self._work.overlaps_stores)),
            l1_bytes=self._machine.l1_bytes,
            cores=self.cores,
            finishes=bool(_scalar(self._work.stores_accumulators)),
        )

    @cached_property
    def _work(self) -> Work:
        return optimized_work(self._problem, self._machine, as_candidates([self._tiling]))

    @cached_property
    def _latency(self) -> Latency:
        return latency(self._work)

    def _microseconds(self, cycles: Array) -> float:
        return _scalar(cycles) / self._machine.clock_mhz

    def _time_of(self, tiling: Tiling) -> float | None:
        cycles = legal_cycles(self._problem, self._machine, as_candidates([tiling]))
        return self._microseconds(cycles) if np.isfinite(cycles).all() else None


@checks_types
def plan(
    m: int,
    n: int,
    k: int,
    *,
    chip: str | os.PathLike[str] = "A5",
    dtype: str = "f16",
    out_dtype: str | None = None,
    transpose_a: bool = False,
    transpose_b: bool = False,
    bias: bool = False,
    batch: int = 1,
    groups: Groups = None,
    scales: str | None = None,
    nz_weights: bool = False,
    cores: int | None = None,
    tile: str | Sequence[int] | None = None,
    template: str | None = None,
    splits: int | None = None,
    optimizations: Mapping[str, bool] | None = None,
    calibration: str | os.PathLike[str] | None = None,
) -> Plan:
    """The fastest plan for C[m, n] = A[m, k] @ B[k, n], by the model.

    `batch` makes that many such products. `groups` shares the m rows out among several Bs: it is
    their number, or the rows that each is expected to get. `scales` is "mx", "tensor", "channel",
    "token", "channel+token" or "none", and `nz_weights` says that B is stored in fractals.

    `cores` is how many cube cores may be used. `tile`, `template`, `splits` and `optimizations`
    (such as `{"padding": False}`) pin those parts of the plan, and the rest is searched.
    """
    shape = Shape(
        *(m, n, k, dtype, out_dtype, transpose_a, transpose_b),
        bias=bias,
        batch=batch,
        groups=groups,
        scales=scales,
        nz_weights=nz_weights,
    )
    problem, machine = Problem.of(shape), Machine.of(chip, cores, calibration)
    pins = make_pins(problem.form, tile, template, splits, optimizations)
    return Plan(problem, machine, rank(problem, machine, pins).best()[0], pins)


def _scalar(value: Array) -> float:
    return float(np.asarray(value).item())
