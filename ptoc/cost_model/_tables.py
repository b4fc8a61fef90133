"""What a chip table holds. Times are in cycles, sizes in bytes, rates for one core."""

from collections.abc import Mapping
from dataclasses import dataclass

CUBE_EDGE = 16
"""The m and n of the block that the cube multiplies in a cycle."""


@dataclass(frozen=True)
class TransferPath:
    """The engine is held for `cycles(size)`, and the data arrives `latency` later."""

    bytes_per_cycle: float
    overhead: float = 0
    latency: float = 0

    def cycles(self, size: float) -> float:
        return self.overhead + size / self.bytes_per_cycle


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
    estimates: Mapping[str, str]
    """Why each unpublished figure has its value, by key: "paths.gm_to_ub"."""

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
