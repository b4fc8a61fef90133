"""What a template asks of each unit, before any optimization: volumes, counts and buffers.

Every field is a number or an array over candidates. Counts and volumes are those of the busiest
core.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.problem import (
    ACCUMULATOR_BYTES,
    FRACTAL_BYTES,
    FRACTAL_ROWS,
    MX_DEPTH,
    MX_GROUP,
    Form,
    Problem,
    Stack,
    depth_step,
)

Array: TypeAlias = Any
"""A number, or a NumPy array of them that broadcasts against the other candidates' fields."""


def ceil_div(dividend: Array, divisor: Array) -> Array:
    # In floats: NumPy's integer division is several times slower, and sizes are below 2**53.
    return np.ceil(dividend / divisor)


def round_up(value: Array, step: Array) -> Array:
    return ceil_div(value, step) * step


# A tile that is too large for L0C is multiplied in parts of these rows, and as many columns as fit.
_SUBTILE_ROWS = 128
_SUBTILE_COLUMN_STEP = 32


PADDED_ROW_BYTES = 512
"""The rows of a padded operand start at multiples of this."""
SLICES_PER_SCALE_LOAD = 4
"""A row of one slice's MX scales is a few bytes, so those of several slices are loaded at once."""
BIAS_BURST_BYTES = 64
"""The bias table is filled in multiples of this."""
LANES = 64
"""The sums in a vector register."""
STAGING_BYTES = 248 << 10
"""The UB of an A5's vector core."""


class Relays(NamedTuple):
    """Which matrices the vector cores handle on their way to or from the cube."""

    a: Array
    """It is copied to the workspace with padded rows."""
    b: Array
    c: Array
    """Each tile's sums go through UB, where they are scaled and cast."""


NO_RELAYS = Relays(False, False, False)


@dataclass(frozen=True)
class Candidates:
    """The fields of a Tiling, as arrays that broadcast. `on` has a switch per optimization."""

    m1: Array
    n1: Array
    k1: Array
    splits: Array
    flushes: Array
    keeps_b: Array
    on: Mapping[str, Array]
    relays: Relays | None = None
    """None leaves them to the model."""
    cuts_last_wave: bool = False
    """Its tiles are cut up for the idle cores. Some published kernels do so, and ptoc's do not."""
    finishes_by_tile: bool = False
    """The vector cores finish a tile from the workspace while the cube makes the next. Likewise."""


@dataclass
class Operand:
    """The loads of A, of B, or of their scales, from GM to L1."""

    size: float
    """Bytes of the whole tensor."""
    needed: float
    """Without the weights of empty groups."""
    rereads: Array
    """How many tiles need each element."""
    slot_bytes: Array
    slots: Array
    """L1 holds this many slices of `slot_bytes`."""
    loads: Array
    rows: Array
    volume: Array
    loss: Array
    """What short and misaligned rows add, as a share of the volume."""
    padded_loss: Array
    """The same, once it is padded."""


@dataclass
class Work:
    """One kernel's work. An optimization rebinds fields, and never changes an array in place."""

    problem: Problem
    machine: Machine
    candidates: Candidates

    tiles_m: Array
    tiles_n: Array
    items: Array
    """Tiles times shares of K: what is dealt out to the cores."""
    waves: Array
    tile_loads: Array
    """The busiest core's items, with the tiles on the edge counted by their size."""
    depth: Array
    """One share of K."""
    slices: Array
    """Slices of k1 in one share."""
    passes: Array
    """How often a tile is written to GM by one core."""
    l0_tile: tuple[Array, Array, Array]

    a: Operand
    b: Operand
    scales: tuple[Operand, ...]
    bias_slot_bytes: Array
    mads: Array
    l0_loads: Array
    """Pairs of instructions on MTE1."""
    mad_cycles: Array
    l0a_bytes: Array
    l0b_bytes: Array
    stores: Array
    stored_elements: Array
    stores_accumulators: Array
    """FixPipe writes 4-byte sums, and not the result type. The vector cores then finish C."""
    ragged_stores: Array
    """The rows that are stored do not start on 32 bytes."""
    may_stage: Array
    """The sums can go through UB."""
    relays: Relays

    padded_bytes: Array = 0.0
    """What the vector cores copy before the cube starts."""
    prefetches: Array = False
    """MTE2 fills one slot while MTE1 drains another."""
    overlaps_stores: Array = False
    cold_starts: Array = 0.0
    """How often the pipeline waits for a load that was issued late."""
    refills: Array = 0.0
    """Bytes whose load nothing overlaps, as their only slot was in use."""
    conflict: Array = 0.0
    """The share of loads that meet another core's load of the same address."""
    scalar_share: Array = 1.0
    """The share of the scalar set-up work that is left."""

    @property
    def l1_bytes(self) -> Array:
        fixed = 2 * self.bias_slot_bytes + sum(each.slots * each.slot_bytes for each in self.scales)
        return self.a.slots * self.a.slot_bytes + self.b.slots * self.b.slot_bytes + fixed


def fits_l0c(machine: Machine, m1: Array, n1: Array) -> Array:
    return m1 * n1 * ACCUMULATOR_BYTES <= machine.l0c_bytes


def tiles_down(problem: Problem, m1: Array) -> Array:
    """The rows of tiles, over the whole batch or all groups."""
    return sum(ceil_div(rows, m1) * times for rows, times in problem.heights.items())


def _l0_tile(machine: Machine, form: Form, tile: Candidates) -> tuple[Array, Array, Array]:
    """m0, n0, k0. L0A and L0B always hold two; a tile too large for L0C is cut so that it does."""
    fits = fits_l0c(machine, tile.m1, tile.n1)
    fitting = machine.l0c_bytes // (2 * ACCUMULATOR_BYTES * _SUBTILE_ROWS)
    columns = max(fitting // _SUBTILE_COLUMN_STEP, 1) * _SUBTILE_COLUMN_STEP
    m0: Array = np.where(fits, tile.m1, np.minimum(tile.m1, _SUBTILE_ROWS))
    n0: Array = np.where(fits, tile.n1, np.minimum(tile.n1, columns))
    room = np.minimum(machine.l0a_bytes / m0, machine.l0b_bytes / n0) / (2 * form.element_bytes)
    return m0, n0, np.minimum(tile.k1, np.exp2(np.floor(np.log2(room))))


@dataclass(frozen=True)
class _Share:
    """How much of M or of N the busiest core's tiles cover."""

    first: Array
    """Its largest tile."""
    mean: Array
    """Each of its others."""


def _rows_of_tiles(
    problem: Problem, cores: int, tile: Candidates, tiles_m: Array, tiles_n: Array, step: int
) -> _Share:
    """Rounded up to `step`. The busiest core has one full tile, and others of average size."""
    total = sum(round_up(rows, step) * times for rows, times in problem.heights.items())
    first, mean = np.minimum(tile.m1, round_up(max(problem.heights), step)), total / tiles_m
    if problem.form.stack is not Stack.SINGLE:
        return _Share(first, mean)
    # The short tiles on the lower edge come last, so the cores' shares of them are known.
    tall = ceil_div(np.floor(problem.m / tile.m1) * tiles_n, cores)
    others = ceil_div(tiles_m * tiles_n, cores) - 1
    short = others + 1 - np.maximum(tall, 1)
    exact = first - short / np.maximum(others, 1) * (first - (total - (tiles_m - 1) * tile.m1))
    return _Share(first, np.where(tile.splits > 1, mean, exact))


def template_work(problem: Problem, machine: Machine, tile: Candidates) -> Work:
    form, step = problem.form, depth_step(problem.form)
    n, k, size = problem.n, problem.k, form.element_bytes
    tiles_m, tiles_n = tiles_down(problem, tile.m1), ceil_div(n, tile.n1)
    items = tiles_m * tiles_n * tile.splits
    waves = ceil_div(items, machine.cores)
    depth = np.minimum(round_up(k / tile.splits, step), k)
    slices = ceil_div(depth, tile.k1)
    passes = np.where(tile.flushes, slices, 1.0)

    others = waves - 1
    if tile.cuts_last_wave:
        # A part is bound by its loads, which shrink with its sides.
        parts = np.floor(machine.cores / (items - others * machine.cores))
        others = np.maximum(others - 1 + parts**-0.5, 0)
    true_m, cube_m = (
        _rows_of_tiles(problem, machine.cores, tile, tiles_m, tiles_n, each)
        for each in (1, FRACTAL_ROWS)
    )
    true_n, cube_n = (
        _Share(np.minimum(tile.n1, each), each / tiles_n) for each in (n, round_up(n, FRACTAL_ROWS))
    )

    def covered(side: _Share) -> Array:
        return side.first + others * side.mean

    area = cube_m.first * cube_n.first + others * cube_m.mean * cube_n.mean
    m0, n0, k0 = _l0_tile(machine, form, tile)
    parts_m, parts_n = ceil_div(cube_m.first, m0), ceil_div(cube_n.first, n0)
    subtiles = waves * parts_m * parts_n
    last_slice = depth - (slices - 1) * tile.k1
    mads = subtiles * ((slices - 1) * ceil_div(tile.k1, k0) + ceil_div(last_slice, k0))
    padded_depth = round_up(depth, MX_DEPTH if form.microscaled else FRACTAL_BYTES // size)
    l0_depth = padded_depth * (size + form.microscaled / MX_GROUP)

    loads = _Loads(problem, machine, tile, waves, depth, slices)
    sides = (
        _Side(problem.m, problem.rows, problem.rows, tile.m1, covered(true_m), tiles_n),
        _Side(
            *(n, n * problem.count, n * problem.products),
            *(tile.n1, covered(true_n), tiles_m / problem.products),
        ),
    )
    along_k = not form.transpose_a, form.transpose_b

    casts = tile.flushes & (form.out_bytes != ACCUMULATOR_BYTES)
    whole = (tile.splits == 1) & np.logical_not(tile.flushes)
    may_stage = whole & (_staging_bytes(form, tile) <= STAGING_BYTES) & (machine.handover_rate > 0)
    # PTOAS 0.60 lowers a copy from L0C to UB for floats alone.
    may_stage = may_stage & (form.dtype != "int8")
    relays = tile.relays or Relays(np.False_, np.False_, may_stage & form.dequantizes)
    finishes = (tile.splits > 1) | casts | (form.dequantizes & np.logical_not(relays.c))
    stored_row = n * np.where(finishes, ACCUMULATOR_BYTES, form.out_bytes)
    sharers = np.minimum(np.maximum(tiles_m / problem.products, tiles_n), machine.cores)
    return Work(
        problem=problem,
        machine=machine,
        candidates=tile,
        tiles_m=tiles_m,
        tiles_n=tiles_n,
        items=items,
        waves=waves,
        tile_loads=area / (cube_m.first * cube_n.first),
        depth=depth,
        slices=slices,
        passes=passes,
        l0_tile=(m0, n0, k0),
        a=loads.of_operand(sides[0], along_k[0], is_nz=False),
        b=loads.of_operand(sides[1], along_k[1], is_nz=form.nz_weights),
        scales=tuple(map(loads.of_scales, sides, along_k)) if form.microscaled else (),
        bias_slot_bytes=form.cube_adds_bias * round_up(tile.n1 * form.out_bytes, BIAS_BURST_BYTES),
        mads=mads,
        l0_loads=2 * mads if form.microscaled else mads,
        mad_cycles=area * padded_depth / machine.cube_rate(form),
        l0a_bytes=covered(cube_m) * parts_n * l0_depth,
        l0b_bytes=covered(cube_n) * parts_m * l0_depth,
        stores=subtiles * passes,
        stored_elements=(true_m.first * true_n.first + others * true_m.mean * true_n.mean) * passes,
        stores_accumulators=finishes,
        ragged_stores=stored_row % FRACTAL_BYTES != 0,
        may_stage=may_stage,
        relays=relays,
        cold_starts=waves - 1,
        conflict=1 - 1 / sharers,
    )


def _staging_bytes(form: Form, tile: Candidates) -> Array:
    """Half a tile's sums, their cast, and the scales and bias of its rows and columns."""
    pitch, cast = round_up(tile.n1, LANES), form.out_bytes % ACCUMULATOR_BYTES
    vectors = (2 * pitch + tile.m1 + 2 * LANES) * ACCUMULATOR_BYTES
    return tile.m1 / 2 * pitch * (ACCUMULATOR_BYTES + cast) + vectors


class _Side(NamedTuple):
    """M for A, or N for B."""

    extent: int
    total: int
    """Over the whole batch, or all groups."""
    needed: int
    tile: Array
    loaded: Array
    """By the busiest core."""
    rereads: Array


class _Loads(NamedTuple):
    problem: Problem
    machine: Machine
    tile: Candidates
    waves: Array
    depth: Array
    slices: Array

    def of_operand(self, side: _Side, along_k: bool, *, is_nz: bool) -> Operand:
        size, k, k1 = self.problem.form.element_bytes, self.problem.k, self.tile.k1
        if not is_nz:
            stride, length = (k, k1) if along_k else (side.extent, side.tile)
            rows = side.loaded * self.slices if along_k else self.waves * self.depth
            return self._operand(side, size, k1, 1, rows, stride * size, length * size)
        # A column of fractals is one run of bytes.
        height, taken = (side.extent, side.tile) if along_k else (k, k1)
        runs = (self.waves * self.depth if along_k else side.loaded * self.slices) * size
        stride = int(round_up(height, FRACTAL_ROWS)) * FRACTAL_BYTES
        operand = self._operand(
            side, size, k1, 1, runs / FRACTAL_BYTES, stride, taken * FRACTAL_BYTES
        )
        operand.padded_loss = operand.loss
        return operand

    def of_scales(self, side: _Side, along_k: bool) -> Operand:
        together = np.where(self.tile.flushes, 1, SLICES_PER_SCALE_LOAD)
        depth, pairs = self.tile.k1 * together, -(-self.problem.k // MX_DEPTH)
        stride, length = (pairs, depth / MX_DEPTH) if along_k else (side.extent, side.tile)
        if along_k:
            rows = side.loaded * ceil_div(self.slices, together)
        else:
            rows = self.waves * ceil_div(self.depth, MX_DEPTH)
        scales = self._operand(side, 1 / MX_GROUP, depth, together, rows, 2 * stride, 2 * length)
        scales.slots = 2.0
        return scales

    def _operand(
        self,
        side: _Side,
        size: float,
        depth: Array,
        slices: Array,
        rows: Array,
        stride: int,
        length: Array,
    ) -> Operand:
        """A load brings `slices` slices, `depth` in all, in rows of `length` bytes."""
        loss = row_loss(self.machine, stride, length)
        is_aligned = stride % self.machine.line_bytes == 0
        pitch = int(round_up(stride, PADDED_ROW_BYTES))
        return Operand(
            size=side.total * self.problem.k * size,
            needed=side.needed * self.problem.k * size,
            rereads=side.rereads,
            slot_bytes=side.tile * (depth * size),
            slots=1.0,
            loads=self.waves * ceil_div(self.slices, slices),
            rows=rows,
            volume=side.loaded * (self.depth * size),
            loss=loss,
            padded_loss=loss if is_aligned else row_loss(self.machine, pitch, length),
        )


def row_loss(machine: Machine, stride: int, length: Array) -> Array:
    """What it adds to move rows of `length` bytes that lie `stride` apart, as a share of them."""
    row = np.minimum(length, stride)
    # A tile's rows start at multiples of both their length and their stride.
    grain = np.gcd(row.astype(np.int64), math.gcd(stride, machine.line_bytes))
    short, misaligned = machine.memory.row_losses(row, grain)
    # Whole rows follow each other in memory, and make one long burst.
    return (row < stride) * (short + misaligned)
