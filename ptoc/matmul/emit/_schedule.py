"""Which slice of which tile a core works on at each step, as the kernel computes it."""

import math
from dataclasses import dataclass

from ptoc import frontend as pto
from ptoc.matmul.emit._traced import Integer, Span, ceil_div, part, smaller
from ptoc.matmul.model.problem import Form, depth_step
from ptoc.matmul.model.tiling import Tiling


def share_depth(k: Integer, tiling: Tiling, form: Form) -> Integer:
    """How much of K one core of a split takes."""
    step = depth_step(form)
    return k if tiling.splits == 1 else ceil_div(k, tiling.splits * step) * step


@dataclass(frozen=True)
class Step:
    """One slice of one tile. A short last share of K has steps that are not `live`."""

    number: Integer
    live: Integer
    turn: Integer
    """How many tiles this core has had before this one."""
    share: Integer
    m: Span
    n: Span
    k: Span
    slice: Integer
    is_first_slice: Integer
    is_last_slice: Integer
    starts_sweep: Integer
    """The resident operand changes before this tile."""
    ends_sweep: Integer


class Schedule:
    """Items, which are tiles times shares of K, are dealt to however many blocks there are."""

    def __init__(self, sizes: tuple[Integer, ...], tiling: Tiling, form: Form, cores: int) -> None:
        self._m, self._n, self._k = sizes
        self._tiling = tiling
        self._sweeps = "l1_residency" in tiling.optimizations
        self._band = max(1, round(math.sqrt(cores * tiling.n1 / tiling.m1)))
        self._tiles_m, self._tiles_n = ceil_div(self._m, tiling.m1), ceil_div(self._n, tiling.n1)
        self._tiles = self._tiles_m * self._tiles_n
        self._depth = share_depth(self._k, tiling, form)
        self.slices = ceil_div(self._depth, tiling.k1)

        block, blocks = pto.ops.get_block_idx(), pto.ops.get_block_num()
        items = self._tiles * tiling.splits
        if self._sweeps:
            each = ceil_div(items, blocks)
            self._first, self._stride = block * each, 1
            turns = pto.minimum(each, items - self._first)
        else:
            self._first, self._stride = block, blocks
            turns = ceil_div(items - block, blocks)
        self._block, self._turns = block, turns
        self.steps = turns * self.slices

    def step(self, number: Integer) -> Step:
        tiling = self._tiling
        # A flushing kernel takes each slice through all of its tiles, so that one can stay in L1.
        if tiling.flushes:
            visit, turn = number // self._turns, number % self._turns
        else:
            turn, visit = number // self.slices, number % self.slices
        item = self._first + turn * self._stride
        share, tile = (item // self._tiles, item % self._tiles) if tiling.splits > 1 else (0, item)
        depth = smaller(self._depth, self._k - share * self._depth)
        slices, slice_ = ceil_div(depth, tiling.k1), visit
        if "shuffle_k" in tiling.optimizations:
            divisor = slices if isinstance(slices, int) else pto.maximum(slices, 1)
            slice_ = (visit + self._block) % divisor
        row, column, starts_sweep, ends_sweep = self._place(tile, turn)
        k = part(slice_, tiling.k1, depth)
        return Step(
            number=number,
            live=visit < slices if tiling.splits > 1 else True,
            turn=turn,
            share=share,
            m=part(row, tiling.m1, self._m),
            n=part(column, tiling.n1, self._n),
            k=Span(k.start + share * self._depth, k.size) if tiling.splits > 1 else k,
            slice=slice_,
            is_first_slice=visit == 0,
            is_last_slice=visit == slices - 1,
            starts_sweep=starts_sweep,
            ends_sweep=ends_sweep,
        )

    def _place(self, tile: Integer, turn: Integer) -> tuple[Integer, Integer, Integer, Integer]:
        """The tile's row and column, and whether it starts and ends a sweep of this core."""
        if self._sweeps:
            length = self._tiles_m if self._tiling.keeps_b else self._tiles_n
            fixed, moving = tile // length, tile % length
            row, column = (moving, fixed) if self._tiling.keeps_b else (fixed, moving)
            starts = (turn == 0) | (moving == 0)
            ends = (turn == self._turns - 1) | (moving == length - 1)
            return row, column, starts, ends
        # Down bands of rows, so that the tiles of one wave form a square and share their operands.
        in_band = self._band * self._tiles_n
        top, offset = tile // in_band * self._band, tile % in_band
        height = smaller(self._band, self._tiles_m - top)
        return top + offset % height, offset // height, False, False
