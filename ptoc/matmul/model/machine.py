"""The figures of a chip that the planner uses. Times are cycles, rates are per core and cycle."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from ptoc.matmul.model.calibration import SMALLEST_FIGURE, Calibration, load_calibration
from ptoc.matmul.model.problem import ACCUMULATOR_BYTES, OUTPUT_TYPES, Form, positive_integer
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.target.chips import ChipLike, load_chip
from ptoc.target.tables import CUBE_EDGE
from ptoc.target.transfers import Engine, Figure, Memory

_PATHS = ("gm_to_l1", "l2_to_l1", "l1_to_l0a", "l1_to_l0b", "l0c_to_gm")
_SMALLEST, _LARGEST = 1e-12, 1e15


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
    # A launch map of the first release lacks the rest, and gets the figures of A5.
    hbm_latency: float = 475
    shared_l2_rate: float = 3030
    """For the whole chip."""
    copy_overhead: float = 35
    """Of a vector core's transfers."""
    store_rate: float = 64
    store_latency: float = 188

    @classmethod
    def of(cls, chip: ChipLike, cores: int | None, calibration: Calibration) -> "Machine":
        table = load_chip(chip)
        if missing := [name for name in _PATHS if name not in table.paths]:
            raise InputError(f"the chip {table.name} lacks the path(s) {', '.join(missing)}")
        from_hbm, from_l2, to_l0a, to_l0b, fixpipe = (table.paths[name] for name in _PATHS)
        if cores is not None:
            cores = positive_integer(f"the cube cores of {table.name}", cores, table.cube_cores)
        if table.architecture == "a5" and calibration == load_calibration():
            # Only kernels for the 910B were measured to have this cost.
            calibration = replace(calibration, dequantize_us=SMALLEST_FIGURE)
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
            cube_depths={name: k for name, k in table.cube_depth.items() if name in OUTPUT_TYPES},
            cube_overhead=table.cube_overhead,
            fixpipe_rate=fixpipe.bytes_per_cycle / ACCUMULATOR_BYTES,
            fixpipe_overhead=fixpipe.overhead,
            calibration=calibration,
            hbm_latency=to_ub.latency,
            shared_l2_rate=table.l2_bytes_per_cycle,
            copy_overhead=to_ub.overhead,
            store_rate=from_ub.bytes_per_cycle,
            store_latency=from_ub.latency,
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
        )

    def loads(self, overhead: float, slowdown: Figure = 1) -> Engine:
        """A core's reads from GM. Those that hit L2 take `slowdown` times as long as usual."""
        fitted = self.calibration
        from_l2 = self.l2_rate * fitted.l2_efficiency / slowdown
        latencies = self.hbm_latency, self.load_latency
        return Engine(fitted.cold_bytes_per_cycle, from_l2, overhead, 0, *latencies)

    @property
    def stores(self) -> Engine:
        """A vector core's writes to GM."""
        rate, latency = self.store_rate, self.store_latency
        return Engine(rate, rate, self.copy_overhead, 0, latency, latency)

    def cube_rate(self, form: Form) -> int:
        """Multiply-adds."""
        if form.dtype not in self.cube_depths:
            raise InputError(f"the cube of {self.name} does not multiply {form.dtype}")
        return CUBE_EDGE * CUBE_EDGE * self.cube_depths[form.dtype]


def _is_sound(name: str, kind: object, value: Any) -> bool:
    if kind not in (int, float):
        return kind is not str or isinstance(value, str)
    least = 0 if name.endswith(("overhead", "latency")) else _SMALLEST
    return type(value) in (int, kind) and bool(least <= value <= _LARGEST)
