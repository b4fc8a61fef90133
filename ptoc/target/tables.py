"""What a chip table holds. Times are in cycles, sizes in bytes, rates for one core."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

CUBE_EDGE = 16
"""The m and n of the block that the cube multiplies in a cycle."""


@dataclass(frozen=True)
class TransferPath:
    """The engine is held for `cycles(size)`, and the data arrives `latency` later."""

    bytes_per_cycle: float
    overhead: float = 0
    latency: float = 0
    row_cycles: float = 0
    """On a path from or to GM, the least time of one row."""

    def cycles(self, size: float) -> float:
        return self.overhead + size / self.bytes_per_cycle


@dataclass(frozen=True, eq=False)
class OpTiming:
    port: Literal["either", "port0", "load", "store"]
    latency: int
    unit: str = ""
    """Ops of one unit share `interval` on a port."""
    interval: int = 1
    """Cycles until the unit takes another op; for a load or store, its accesses to UB."""
    forward: int = 0
    """Cycles until a compute op can use the result, where the usual rule does not hold."""
    slow_input: bool = False
    """It cannot take operands from the shortest bypass."""

    @property
    def computes(self) -> bool:
        return self.port in ("either", "port0")

    def gap_to(self, following: "OpTiming") -> int:
        """Cycles from this op's issue to that of the next op of its unit, on one port."""
        if self.unit != "special" or following.latency == self.latency:
            return self.interval
        return self.interval + (2 if following.latency > self.latency else 1)

    def delay_to(self, reader: "OpTiming") -> int:
        """Cycles from this op's issue to the earliest issue of one that reads its result."""
        if reader.port == "store":
            return max(1, self.latency - (2 if self.computes else 1))
        if self.forward:
            return self.forward
        bypassed = self.port == "either" and not (self.slow_input or reader.slow_input)
        return max(2, self.latency - (4 if bypassed else 3))


@dataclass(frozen=True)
class BarrierTiming:
    wait: int
    release: int
    repeat: int


@dataclass(frozen=True, eq=False)
class VectorCore:
    """docs/chips.md says what each figure means."""

    dispatch_width: int
    first_dispatch: int
    drain: int
    body_delay: int
    queue_depth: int
    port_queue_depth: int
    physical_vectors: int
    physical_masks: int
    named_vectors: int
    named_masks: int
    release_delay: int
    ub_ports: int
    sort_overhead: int
    sort_cycles_per_element: float
    loop_gap: int
    idle_vectors: int
    bank_conflict: float
    conflict_window: int
    ub_slack: float
    barriers: Mapping[str, BarrierTiming]
    ops: Mapping[str, OpTiming]
    bank_groups: int = 8
    subbanks: int = 16
    partial_write_cycles: int = 5
    software_loop_cycles: int = 0
    address_cycles: int = 0


@dataclass(frozen=True, eq=False)
class Chip:
    name: str
    architecture: str
    clock_mhz: float
    cube_cores: int
    vector_cores: int
    l2_bytes: int
    hbm_gb_per_s: float
    l2_gb_per_s: float
    dma_alignment: int
    scalar_cycles: float
    sync_cycles: float
    cross_core_cycles: float
    cube_overhead: float
    buffers: Mapping[str, int]
    cube_depth: Mapping[str, int]
    vector_lanes: Mapping[str, int]
    paths: Mapping[str, TransferPath]
    vector: VectorCore | None
    estimates: Mapping[str, str]
    """Why each unpublished figure has its value, by key: "paths.gm_to_ub"."""
    short_row_cost: float = 0
    misaligned_row_cost: float = 0
    row_overhead_bytes: float = 0
    overlap_stall: float = 0
    launch_cycles: float = 0
    block_cycles: float = 0
    scalar_access_cycles: float = 1
    scalar_divide_cycles: float = 1
    scalar_line_bytes: int = 64
    instruction_bytes: float = 0
    icache_bytes: int = 32768

    @property
    def hbm_bytes_per_cycle(self) -> float:
        """For the whole chip."""
        return self.hbm_gb_per_s * 1000 / self.clock_mhz

    @property
    def l2_bytes_per_cycle(self) -> float:
        """For the whole chip."""
        return self.l2_gb_per_s * 1000 / self.clock_mhz

    def cube_flops_per_cycle(self, precision: str) -> int:
        return 2 * CUBE_EDGE * CUBE_EDGE * self.cube_depth[precision]

    def microseconds(self, cycles: float) -> float:
        return cycles / self.clock_mhz
