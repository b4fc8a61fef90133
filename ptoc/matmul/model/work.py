"""What a template asks of each unit, before any optimization: volumes, counts and buffers.

Every field is a number or an array over candidates. Counts and volumes are those of the busiest
core.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.problem import (
    ACCUMULATOR_BYTES,
    FRACTAL_BYTES,
    FRACTAL_ROWS,
    Form,
    Problem,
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


@dataclass
class Operand:
    """The loads of A or of B, from GM to L1."""

    size: int
    """Bytes of the whole matrix."""
    rereads: Array
    """How many tiles need each element."""
    slot_bytes: Array
    slots: Array
    """L1 holds this many slices of `slot_bytes`."""
    loads: Array
    volume: Array
    short_rows: Array
    """Time lost to rows that are shorter than a memory line, as a share of the useful time."""
    misalignment: Array
    """The same, for rows that start inside a line."""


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
    mads: Array
    mad_cycles: Array
    l0a_bytes: Array
    l0b_bytes: Array
    stores: Array
    stored_elements: Array
    stores_accumulators: Array
    """FixPipe writes 4-byte sums, and not the result type. The vector cores then finish C."""
    ragged_stores: Array
    """The rows of C do not start on 32 bytes."""

    prepare_bytes: Array = 0.0
    """What the vector cores read and write before the cube starts."""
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
        return self.a.slots * self.a.slot_bytes + self.b.slots * self.b.slot_bytes


def fits_l0c(machine: Machine, m1: Array, n1: Array) -> Array:
    return m1 * n1 * ACCUMULATOR_BYTES <= machine.l0c_bytes


def _l0_tile(machine: Machine, form: Form, tile: Candidates) -> tuple[Array, Array, Array]:
    """m0, n0, k0. L0A and L0B always hold two; a tile too large for L0C is cut so that it does."""
    fits = fits_l0c(machine, tile.m1, tile.n1)
    fitting = machine.l0c_bytes // (2 * ACCUMULATOR_BYTES * _SUBTILE_ROWS)
    columns = max(fitting // _SUBTILE_COLUMN_STEP, 1) * _SUBTILE_COLUMN_STEP
    m0: Array = np.where(fits, tile.m1, np.minimum(tile.m1, _SUBTILE_ROWS))
    n0: Array = np.where(fits, tile.n1, np.minimum(tile.n1, columns))
    room = np.minimum(machine.l0a_bytes / m0, machine.l0b_bytes / n0) / (2 * form.element_bytes)
    return m0, n0, np.minimum(tile.k1, np.exp2(np.floor(np.log2(room))))


def template_work(problem: Problem, machine: Machine, tile: Candidates) -> Work:
    form, step = problem.form, depth_step(problem.form)
    m, n, k = problem.m, problem.n, problem.k
    tiles_m, tiles_n = ceil_div(m, tile.m1), ceil_div(n, tile.n1)
    items = tiles_m * tiles_n * tile.splits
    waves = ceil_div(items, machine.cores)
    depth = np.minimum(round_up(k / tile.splits, step), k)
    slices = ceil_div(depth, tile.k1)
    passes = np.where(tile.flushes, slices, 1.0)

    # The busiest core has one full tile. Its others are of average size, edges included.
    others = waves - 1
    full_m, full_n = np.minimum(tile.m1, m), np.minimum(tile.n1, n)
    rows, columns = full_m + others * (m / tiles_m), full_n + others * (n / tiles_n)
    padded_m, padded_n = round_up(m, FRACTAL_ROWS), round_up(n, FRACTAL_ROWS)
    first_m, first_n = np.minimum(tile.m1, padded_m), np.minimum(tile.n1, padded_n)
    mean_m, mean_n = padded_m / tiles_m, padded_n / tiles_n
    area = first_m * first_n + others * mean_m * mean_n

    m0, n0, k0 = _l0_tile(machine, form, tile)
    parts_m, parts_n = ceil_div(first_m, m0), ceil_div(first_n, n0)
    subtiles = waves * parts_m * parts_n
    last_slice = depth - (slices - 1) * tile.k1
    k_steps = (slices - 1) * ceil_div(tile.k1, k0) + ceil_div(last_slice, k0)
    padded_depth = round_up(depth, FRACTAL_BYTES // form.element_bytes)

    loads, depth_bytes = waves * slices, depth * form.element_bytes

    def operand(
        extent: int, side: Array, loaded: Array, rereads: Array, losses: tuple[Array, Array]
    ) -> Operand:
        """`extent` is M or N. A tile covers `side` of it, and the busiest core `loaded`."""
        return Operand(
            size=extent * k * form.element_bytes,
            rereads=rereads,
            slot_bytes=side * (tile.k1 * form.element_bytes),
            slots=1.0,
            loads=loads,
            volume=loaded * depth_bytes,
            short_rows=losses[0],
            misalignment=losses[1],
        )

    a_row = (m, tile.m1) if form.transpose_a else (k, tile.k1)
    b_row = (k, tile.k1) if form.transpose_b else (n, tile.n1)
    a_losses = _row_losses(machine, form, *a_row)
    b_losses = (0.0, 0.0) if problem.fractal_b else _row_losses(machine, form, *b_row)
    casts = tile.flushes & (form.out_bytes != ACCUMULATOR_BYTES)
    finishes = (tile.splits > 1) | casts | form.dequantizes
    sharers = np.minimum(np.maximum(tiles_m, tiles_n), machine.cores)
    return Work(
        problem=problem,
        machine=machine,
        candidates=tile,
        tiles_m=tiles_m,
        tiles_n=tiles_n,
        items=items,
        waves=waves,
        tile_loads=area / (first_m * first_n),
        depth=depth,
        slices=slices,
        passes=passes,
        l0_tile=(m0, n0, k0),
        a=operand(m, tile.m1, rows, tiles_n, a_losses),
        b=operand(n, tile.n1, columns, tiles_m, b_losses),
        mads=subtiles * k_steps,
        mad_cycles=area * padded_depth / machine.cube_rate(form),
        l0a_bytes=(first_m + others * mean_m) * parts_n * padded_depth * form.element_bytes,
        l0b_bytes=(first_n + others * mean_n) * parts_m * padded_depth * form.element_bytes,
        stores=subtiles * passes,
        stored_elements=(full_m * full_n + others * (m / tiles_m) * (n / tiles_n)) * passes,
        stores_accumulators=finishes,
        ragged_stores=np.logical_not(finishes) & (n * form.out_bytes % FRACTAL_BYTES != 0),
        cold_starts=waves - 1,
        conflict=1 - 1 / sharers,
    )


def _row_losses(machine: Machine, form: Form, stride: int, length: Array) -> tuple[Array, Array]:
    """What it costs to read rows of `length` elements that lie `stride` apart.

    The two losses are those of an Operand: `short_rows` and `misalignment`.
    """
    stride_bytes = stride * form.element_bytes
    row = np.minimum(length * form.element_bytes, stride_bytes)
    # Whole rows follow each other in memory, and make one long burst.
    broken = row < stride_bytes
    # A tile's rows start at multiples of both their length and their stride.
    grain = np.gcd(row.astype(np.int64), math.gcd(stride_bytes, machine.line_bytes))
    short, misaligned = machine.memory.row_losses(row, grain)
    return broken * short, broken * misaligned
