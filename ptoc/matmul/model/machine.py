"""The figures of a chip that the planner uses. Times are cycles, rates are per core and cycle."""

import os
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from ptoc.matmul.model.calibration import Calibration, load_calibration
from ptoc.matmul.model.problem import (
    ACCUMULATOR_BYTES,
    FP8_TYPES,
    OUTPUT_TYPES,
    Form,
    positive_integer,
)
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.target.chips import ChipLike, load_chip
from ptoc.target.tables import CUBE_EDGE
from ptoc.target.transfers import Engine, Figure, Memory

_PATHS = ("gm_to_l1", "l2_to_l1", "l1_to_l0a", "l1_to_l0b", "l0c_to_gm")
_SMALLEST, _LARGEST = 1e-12, 1e15
_MAY_BE_ZERO = (
    "overhead",
    "latency",
    "row_cycles",
    "overhead_bytes",
    "bias_bytes",
    "handover_rate",
)


@dataclass(frozen=True)
class Machine:
    """Plain numbers, so that a launch map can hold them and a worker process can receive them."""

    name: str
    architecture: str
    clock_mhz: float
    cores: int
    l1_bytes: int
    l0a_bytes: int
    l0b_bytes: int
    l0c_bytes: int
    l2_bytes: int
    line_bytes: int
    hbm_rate: float
    """For the whole chip."""
    l2_rate: float
    load_overhead: float
    load_latency: float
    l0a_rate: float
    l0b_rate: float
    mte1_overhead: float
    """Of one load to L0A and one to L0B."""
    cube_depths: dict[str, int]
    cube_overhead: float
    fixpipe_rate: float
    """In elements."""
    fixpipe_overhead: float
    calibration: Calibration
    # A version-1 launch map lacks the rest.
    hbm_latency: float = 475
    shared_l2_rate: float = 3030
    """For the whole chip."""
    copy_overhead: float = 35
    """Of a vector core's transfers."""
    store_rate: float = 64
    store_latency: float = 188
    row_cycles: float = 0
    row_overhead_bytes: float = 0
    bias_bytes: int = 4096
    handover_rate: float = 0
    """From L0C to UB, in elements. Zero where FixPipe has no such path."""
    signal_latency: float = 100
    """Between a cube core and its vector cores."""

    @classmethod
    def of(
        cls,
        chip: ChipLike,
        cores: int | None = None,
        calibration: Calibration | str | os.PathLike[str] | None = None,
    ) -> "Machine":
        table = load_chip(chip)
        if missing := [name for name in _PATHS if name not in table.paths]:
            raise InputError(f"the chip {table.name} lacks the path(s) {', '.join(missing)}")
        from_hbm, from_l2, to_l0a, to_l0b, fixpipe = (table.paths[name] for name in _PATHS)
        if cores is not None:
            cores = positive_integer(f"the cube cores of {table.name}", cores, table.cube_cores)
        if not isinstance(calibration, Calibration):
            calibration = load_calibration(calibration, table.architecture)
        precisions = {name: "fp8" if name in FP8_TYPES else name for name in OUTPUT_TYPES}
        depths = {name: table.cube_depth.get(precision) for name, precision in precisions.items()}
        handover = table.paths.get("l0c_to_ub")
        to_ub, from_ub = table.paths["gm_to_ub"], table.paths["ub_to_gm"]
        return cls(
            name=table.name,
            architecture=table.architecture,
            clock_mhz=table.clock_mhz,
            cores=cores or table.cube_cores,
            l1_bytes=table.buffers["l1"],
            l0a_bytes=table.buffers["l0a"],
            l0b_bytes=table.buffers["l0b"],
            l0c_bytes=table.buffers["l0c"],
            l2_bytes=table.l2_bytes,
            line_bytes=table.dma_alignment,
            hbm_rate=table.hbm_bytes_per_cycle,
            l2_rate=from_l2.bytes_per_cycle,
            load_overhead=from_l2.overhead,
            load_latency=from_l2.latency or from_hbm.latency,
            l0a_rate=to_l0a.bytes_per_cycle,
            l0b_rate=to_l0b.bytes_per_cycle,
            mte1_overhead=to_l0a.overhead + to_l0b.overhead,
            cube_depths={name: depth for name, depth in depths.items() if depth},
            cube_overhead=table.cube_overhead,
            fixpipe_rate=fixpipe.bytes_per_cycle / ACCUMULATOR_BYTES,
            fixpipe_overhead=fixpipe.overhead,
            calibration=calibration,
            hbm_latency=to_ub.latency,
            shared_l2_rate=table.l2_bytes_per_cycle,
            copy_overhead=to_ub.overhead,
            store_rate=from_ub.bytes_per_cycle,
            store_latency=from_ub.latency,
            row_cycles=from_hbm.row_cycles,
            row_overhead_bytes=table.row_overhead_bytes,
            bias_bytes=table.buffers.get("bias", 0),
            handover_rate=handover.bytes_per_cycle / ACCUMULATOR_BYTES if handover else 0,
            signal_latency=table.cross_core_cycles,
        )

    @classmethod
    def from_json(cls, figures: dict[str, Any], place: Location) -> "Machine":
        """The reverse of `dataclasses.asdict`, with every figure checked."""
        calibration = Calibration.from_figures(figures["calibration"], place)
        machine = replace(cls(**figures), calibration=calibration)
        entries = [(field.name, field.type, getattr(machine, field.name)) for field in fields(cls)]
        entries += [("cube_depths", int, depth) for depth in machine.cube_depths.values()]
        for name, kind, value in entries:
            if not _is_sound(name, kind, value):
                raise InputError(f"the chip's {name} cannot be {value!r:.40}", place)
        return machine

    @cached_property
    def memory(self) -> Memory:
        """With the efficiencies that the calibration found."""
        fitted = self.calibration
        return Memory(
            self.hbm_rate * fitted.hbm_efficiency,
            self.shared_l2_rate,
            self.l2_bytes,
            self.line_bytes,
            fitted.short_row_cost,
            fitted.misaligned_row_cost,
            self.row_overhead_bytes,
        )

    def loads(self, overhead: float, slowdown: Figure = 1) -> Engine:
        """A core's reads from GM. Those that hit L2 take `slowdown` times as long as usual."""
        fitted = self.calibration
        from_l2 = self.l2_rate * fitted.l2_efficiency / slowdown
        latencies = self.hbm_latency, self.load_latency
        return Engine(fitted.cold_bytes_per_cycle, from_l2, overhead, self.row_cycles, *latencies)

    @property
    def stores(self) -> Engine:
        """A vector core's writes to GM."""
        rate, latency = self.store_rate, self.store_latency
        return Engine(rate, rate, self.copy_overhead, self.row_cycles, latency, latency)

    def cube_rate(self, form: Form) -> int:
        """Multiply-adds."""
        if form.dtype not in self.cube_depths:
            known = ", ".join(self.cube_depths)
            raise InputError(
                f"the cube of {self.name} does not multiply {form.dtype}, only {known}"
            )
        return CUBE_EDGE * CUBE_EDGE * self.cube_depths[form.dtype]


def _is_sound(name: str, kind: object, value: Any) -> bool:
    if kind not in (int, float):
        return kind is not str or isinstance(value, str)
    least = 0 if name.endswith(_MAY_BE_ZERO) else _SMALLEST
    return type(value) in (int, kind) and bool(least <= value <= _LARGEST)
