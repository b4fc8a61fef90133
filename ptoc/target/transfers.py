"""The one model of transfers between GM and a core, for `ptoc cost` and `ptoc matmul`.

A transfer ends when two things are done with it: the core's own engine, and the memory that all
busy cores share. Times are cycles. Any figure may be a NumPy array, as the matmul search prices a
whole mesh of plans at once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ptoc.target.tables import Chip, TransferPath

Figure = Any
"""A number, or an array of them."""


@dataclass(frozen=True)
class Engine:
    """A core's end of a path from or to GM. Rates are in bytes a cycle."""

    hbm_rate: Figure
    l2_rate: Figure
    overhead: Figure
    row_cycles: Figure
    hbm_latency: Figure
    l2_latency: Figure

    @classmethod
    def of(cls, chip: Chip, path: TransferPath, *, writes: bool) -> "Engine":
        """A write ends in L2, so its path has one rate and one latency."""
        from_l2 = path if writes else chip.paths.get("l2_to_l1", path)
        return cls(
            path.bytes_per_cycle,
            from_l2.bytes_per_cycle,
            path.overhead,
            path.row_cycles,
            path.latency,
            from_l2.latency or path.latency,
        )

    def cycles_per_byte(self, misses: Figure) -> Figure:
        """`misses` is the share of the bytes that L2 does not hold."""
        return misses / self.hbm_rate + (1 - misses) / self.l2_rate

    def cycles(self, size: Figure, misses: Figure, rows: Figure = 0, copies: Figure = 1) -> Figure:
        """How long `copies` transfers hold the engine, if they move `size` and `rows` in all."""
        moving = np.maximum(size * self.cycles_per_byte(misses), rows * self.row_cycles)
        return copies * self.overhead + moving

    def latency(self, misses: Figure) -> Figure:
        """From the engine's release until the data is there. The next transfer need not wait."""
        return misses * self.hbm_latency + (1 - misses) * self.l2_latency


@dataclass(frozen=True)
class Memory:
    """L2 and HBM. They serve the reads and the writes of all cores, one after another."""

    hbm_rate: Figure
    l2_rate: Figure
    l2_bytes: int
    line_bytes: int
    short_row_cost: Figure
    misaligned_row_cost: Figure
    row_overhead_bytes: float = 0

    @classmethod
    def of(cls, chip: Chip) -> "Memory":
        return cls(
            chip.hbm_bytes_per_cycle,
            chip.l2_bytes_per_cycle,
            chip.l2_bytes,
            chip.dma_alignment,
            chip.short_row_cost,
            chip.misaligned_row_cost,
            chip.row_overhead_bytes,
        )

    def cycles(self, size: Figure, misses: Figure) -> Figure:
        """The time of `size` bytes, of which the share `misses` goes to or comes from HBM."""
        return size * (misses / self.hbm_rate + (1 - misses) / self.l2_rate)

    def evicted_share(self, allocated: float) -> float:
        """Of the bytes that a launch puts into L2, the share that is gone again by its end.

        What is written reaches HBM only then, so a small result costs HBM nothing.
        """
        return max(0.0, 1 - self.l2_bytes / allocated) if allocated else 0.0

    def row_losses(self, length: Figure, grain: Figure, offset: int = 0) -> tuple[Figure, Figure]:
        """What a row loses by being short, and by being misaligned, as shares of its length.

        Memory moves whole lines. Rows start `offset` after multiples of `grain`, which divides
        the line, and are spread evenly over those places.
        """
        line = self.line_bytes
        needed = -(-length // line) * line
        touched = -(-(offset + length) // grain) * grain + line - grain
        unused, straddled = (needed - length) / length, (touched - needed) / length
        short = self.short_row_cost * unused + self.row_overhead_bytes / length
        return short, self.misaligned_row_cost * straddled


def overlapped(transfers: Figure, compute: Figure, stall: Figure) -> Figure:
    """The slower side sets the pace, and stalls on the other the more, the closer the two are."""
    slower = np.maximum(np.maximum(transfers, compute), 1e-9)
    return slower * (1 + stall * np.square(np.square(np.minimum(transfers, compute) / slower)))
