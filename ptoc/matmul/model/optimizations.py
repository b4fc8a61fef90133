"""The optimizations. Each says how it changes a kernel's volume, instruction count or overlap.

`on` is a switch per candidate, so a piece selects with it and never branches on it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from ptoc.matmul.model.problem import ACCUMULATOR_BYTES
from ptoc.matmul.model.work import Array, Work, ceil_div

# No published time isolates these two, so they are assumed and not fitted.
_SCALAR_WORK_LEFT = 0.25
_COPIES_PER_PADDING = 2


@dataclass(frozen=True)
class Optimization:
    name: str
    effect: str
    apply: Callable[[Work, Array], None]
    emitted: bool
    """Whether the emitter implements it. If not, it is only modelled."""
    free: bool = False
    """It takes no buffer and never costs time, so the fast search does not try it off."""


def _multi_buffering(work: Work, on: Array) -> None:
    m0, n0, _ = work.l0_tile
    work.a.slots = work.b.slots = 1.0 + on
    work.prefetches = on
    work.overlaps_stores = on & (2 * m0 * n0 * ACCUMULATOR_BYTES <= work.machine.l0c_bytes)


def _l1_residency(work: Work, on: Array) -> None:
    tile = work.candidates
    for operand, kept, sweep in (
        (work.a, on & np.logical_not(tile.keeps_b), work.tiles_n),
        (work.b, on & tile.keeps_b, work.tiles_m),
    ):
        if not np.any(kept):
            continue
        # A core's items are consecutive; at worst they start in the middle of a sweep.
        aligned = sweep % work.waves == 0
        panels = np.where(aligned, 1.0, 1 + ceil_div(work.waves - 1, sweep))
        slice_bytes = operand.volume / operand.loads
        work.refills = work.refills + kept * ((panels * work.passes - 1) * slice_bytes)
        share = np.where(kept, panels / work.waves, 1.0)
        operand.loads = operand.loads * share
        operand.volume = operand.volume * share
        operand.rereads = operand.rereads * share
        operand.slots = np.where(kept, work.slices / work.passes, operand.slots)


def _padding(work: Work, on: Array) -> None:
    if not np.any(on):
        return
    for operand in (work.a, work.b):
        padded = on & (operand.rereads * operand.misalignment > _COPIES_PER_PADDING)
        work.prepare_bytes = work.prepare_bytes + padded * float(_COPIES_PER_PADDING * operand.size)
        operand.misalignment = operand.misalignment * np.logical_not(padded)
    work.ragged_stores = work.ragged_stores & np.logical_not(on)


def _shuffle_k(work: Work, on: Array) -> None:
    work.conflict = work.conflict / np.where(on, work.slices, 1.0)


def _preloading(work: Work, on: Array) -> None:
    work.cold_starts = work.cold_starts * np.logical_not(on & work.prefetches)


def _scalar_elimination(work: Work, on: Array) -> None:
    work.scalar_share = np.where(on, _SCALAR_WORK_LEFT, work.scalar_share)


# Applied in this order, which is also that of their bits in a tiling key: add new ones at the end.
_PIECES = (
    Optimization(
        "multi_buffering",
        "overlap: two slots in L1, and in L0C where they fit, so that stages run side by side",
        _multi_buffering,
        emitted=True,
    ),
    Optimization(
        "l1_residency",
        "volume: one operand stays in L1 while a core sweeps its tiles",
        _l1_residency,
        emitted=True,
    ),
    Optimization(
        "padding",
        "volume: the vector cores re-lay misaligned rows once, so later transfers are aligned",
        _padding,
        emitted=False,
    ),
    Optimization(
        "shuffle_k",
        "overlap: cores start at different slices of K, and do not queue for one address",
        _shuffle_k,
        emitted=True,
        free=True,
    ),
    Optimization(
        "preloading",
        "overlap: the next slice, even of the next tile, is requested before this one is used",
        _preloading,
        emitted=True,
        free=True,
    ),
    Optimization(
        "scalar_elimination",
        "instructions: less scalar set-up and address work between cube instructions",
        _scalar_elimination,
        emitted=False,
        free=True,
    ),
)

OPTIMIZATIONS: Mapping[str, Optimization] = MappingProxyType({p.name: p for p in _PIECES})
