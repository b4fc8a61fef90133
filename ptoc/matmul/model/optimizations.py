"""The optimizations. Each says how it changes a kernel's volume, instruction count or overlap.

`on` is a switch per candidate, so a piece selects with it and never branches on it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from ptoc.matmul.model.problem import ACCUMULATOR_BYTES
from ptoc.matmul.model.work import Array, Operand, Relays, Work, ceil_div

# No published time isolates this, so it is assumed and not fitted.
_SCALAR_WORK_LEFT = 0.25


@dataclass(frozen=True)
class Optimization:
    name: str
    effect: str
    apply: Callable[[Work, Array], None]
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
        (work.b, on & tile.keeps_b, work.tiles_m / work.problem.products),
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
        operand.rows = operand.rows * share
        operand.rereads = operand.rereads * share
        operand.slots = np.where(kept, work.slices / work.passes, operand.slots)


def _padding(work: Work, on: Array) -> None:
    if work.candidates.relays is None:
        stages = work.relays.c | (on & work.ragged_stores & work.may_stage)
        (a_helps, a_pays), (b_helps, b_pays) = _gain(work, work.a, on), _gain(work, work.b, on)
        # Where nothing clearly pays, whoever asks for padding gets all that helps the loads.
        insists = np.logical_not(a_pays | b_pays | stages)
        work.relays = Relays(a_pays | (insists & a_helps), b_pays | (insists & b_helps), stages)
    for operand, padded in (work.a, work.relays.a), (work.b, work.relays.b):
        if np.any(padded):
            work.padded_bytes = work.padded_bytes + padded * float(operand.size)
            operand.loss = np.where(padded, operand.padded_loss, operand.loss)


def _gain(work: Work, operand: Operand, on: Array) -> tuple[Array, Array]:
    """Whether padding saves the reads anything, and more than a copy from HBM into L2 takes."""
    if operand.padded_loss is operand.loss or not np.any(on):
        return np.False_, np.False_
    copy = 1 + work.machine.shared_l2_rate / work.machine.hbm_rate
    saved = operand.rereads * (operand.needed / operand.size) * (operand.loss - operand.padded_loss)
    return on & (saved > 0), on & (saved > copy)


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
    ),
    Optimization(
        "l1_residency",
        "volume: one operand stays in L1 while a core sweeps its tiles",
        _l1_residency,
    ),
    Optimization(
        "padding",
        "volume: the vector cores re-lay misaligned rows once, so later transfers are aligned",
        _padding,
    ),
    Optimization(
        "shuffle_k",
        "overlap: cores start at different slices of K, and do not queue for one address",
        _shuffle_k,
        free=True,
    ),
    Optimization(
        "preloading",
        "overlap: the next slice, even of the next tile, is requested before this one is used",
        _preloading,
        free=True,
    ),
    Optimization(
        "scalar_elimination",
        "instructions: a tile is placed once and not for each slice, and flags need no branch",
        _scalar_elimination,
        free=True,
    ),
)

OPTIMIZATIONS: Mapping[str, Optimization] = MappingProxyType({p.name: p for p in _PIECES})
