"""The latency model: a prologue, a main loop and an epilogue over MTE2, MTE1, Cube and FixPipe.

A stage takes `instructions * overhead + volume / (bandwidth * efficiency)`. All times are cycles.
"""

from dataclasses import dataclass

import numpy as np

from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.optimizations import OPTIMIZATIONS
from ptoc.matmul.model.problem import ACCUMULATOR_BYTES, Problem, Stack, depth_step
from ptoc.matmul.model.work import (
    LANES,
    Array,
    Candidates,
    Operand,
    Work,
    ceil_div,
    fits_l0c,
    row_loss,
    template_work,
)
from ptoc.target.transfers import overlapped

# No published time isolates this, so it is assumed and not fitted.
_CONFLICT_COST = 0.05
BIAS_SLOT_BYTES = 2048
"""Half of an A5's bias table."""
PADDING_SLOT_BYTES = 32 << 10
"""What a vector core pads at a time."""
_FINISH_CHUNK, _FINISH_SLOT_BYTES = 2048, 64 << 10
# What `ptoc cost` gives for the emitted code: a finishing vecscope's start-up, each register that
# it reads, and the scalar work of finding a group's tiles.
_VECSCOPE_CYCLES, _CYCLES_PER_REGISTER = 60, 2
_CYCLES_PER_GROUP, _CYCLES_PER_FULL_GROUP = 16, 80
_COUNTS_PER_LINE = 8


@dataclass(frozen=True)
class Latency:
    """The busiest core's time in each unit, and the kernel's time in each phase."""

    mte2: Array
    mte1: Array
    cube: Array
    fixpipe: Array
    vector: Array

    launch: Array
    prologue: Array
    main_loop: Array
    epilogue: Array

    @property
    def total(self) -> Array:
        return self.launch + self.epilogue + self.prologue + self.main_loop


def optimized_work(problem: Problem, machine: Machine, candidates: Candidates) -> Work:
    work = template_work(problem, machine, candidates)
    for name, optimization in OPTIMIZATIONS.items():
        optimization.apply(work, candidates.on[name])
    return work


def requirements(work: Work) -> dict[str, Array]:
    """What makes a plan legal, each under the words that say it is broken."""
    machine, tile, form = work.machine, work.candidates, work.problem.form
    bias_columns = min(machine.bias_bytes, BIAS_SLOT_BYTES) // ACCUMULATOR_BYTES
    return {
        "L1 residency does not go with groups, whose tiles are dealt out one by one": (
            form.stack is not Stack.GROUPED or np.logical_not(tile.on["l1_residency"])
        ),
        f"the bias table holds {bias_columns} columns of a tile": (
            not form.cube_adds_bias or work.l0_tile[1] <= bias_columns
        ),
        "the sums cannot go through UB": work.may_stage | np.logical_not(work.relays.c),
        "weights in NZ are not padded": not form.nz_weights or np.logical_not(work.relays.b),
        "the tile's sums do not fit L0C, which only SingleCoreSplitK and HybridSplitK allow": (
            tile.flushes | fits_l0c(machine, tile.m1, tile.n1)
        ),
        "the tile is too wide for L0A or L0B": (work.l0_tile[2] >= depth_step(work.problem.form)),
        "K is too short to give every core of the split a share": (
            (tile.splits - 1) * work.depth < work.problem.k
        ),
        f"the operands' buffers do not fit the {machine.l1_bytes >> 10} KiB of L1": (
            work.l1_bytes <= machine.l1_bytes
        ),
    }


def legal_cycles(problem: Problem, machine: Machine, candidates: Candidates) -> Array:
    """Each candidate's time, which is infinite if it is not legal."""
    return cycles_if_legal(optimized_work(problem, machine, candidates))


def cycles_if_legal(work: Work) -> Array:
    legal = np.True_
    for holds in requirements(work).values():
        legal = legal & holds
    return np.where(legal, latency(work).total, np.inf)


def latency(work: Work) -> Latency:
    machine, fitted, tile = work.machine, work.machine.calibration, work.candidates
    mte2, cycles_per_byte = _mte2(work)
    mte1 = (
        work.l0_loads * machine.mte1_overhead
        + work.l0a_bytes / machine.l0a_rate
        + work.l0b_bytes / machine.l0b_rate
    )
    setup = machine.cube_overhead + fitted.scalar_cycles * work.scalar_share
    cube = work.mad_cycles + work.mads * setup
    fixpipe = _fixpipe(work)

    # The first slice is loaded, and the last one is used and stored, with nothing to overlap.
    edge = np.minimum(tile.k1 / work.depth, 1) / work.tile_loads
    last_store = fixpipe / work.stores
    compute = np.maximum(mte1, cube)
    loads, inner, stores = mte2 * (1 - edge), compute * (1 - edge), fixpipe - last_store
    consumer = np.where(work.overlaps_stores, np.maximum(inner, stores), inner + stores)
    # With one slot, a load waits until MTE1 has drained it: all but the last two L0 tiles.
    drain = np.maximum(mte1 * (1 - edge), consumer * (1 - 2 * work.waves * work.slices / work.mads))
    producer = loads + np.logical_not(work.prefetches) * drain
    drains = _drains(work)
    if np.any(work.relays.c):
        # UB holds one tile, so FixPipe and the vector cores take turns.
        consumer = np.maximum(consumer, (fixpipe + drains) * (1 - 1 / work.stores))
    waits = work.cold_starts * machine.load_latency + work.refills * cycles_per_byte

    main_loop = overlapped(producer, consumer, fitted.stall) + waits
    start = mte2 * edge + machine.load_latency * work.prefetches
    if work.problem.form.stack is Stack.GROUPED:
        main_loop = np.maximum(main_loop, _group_scan(work))
        start = start + machine.hbm_latency

    prepare, finish = _padding_pass(work), _finishing_pass(work)
    launches = fitted.launch_us
    if work.problem.form.dequantizes:
        launches = launches + fitted.dequantize_us + fitted.dequantize_core_us * _busy_cores(work)
    vector = prepare + drains + finish
    if tile.finishes_by_tile:
        finish = finish / work.waves
    else:
        launches = launches + fitted.vector_pass_us * work.stores_accumulators
    return Latency(
        mte2=mte2,
        mte1=mte1,
        cube=cube,
        fixpipe=fixpipe,
        vector=vector,
        launch=launches * machine.clock_mhz,
        prologue=prepare + start,
        main_loop=main_loop,
        epilogue=compute * edge
        + (last_store + finish + machine.store_latency)
        + drains / work.stores,
    )


def roofline_cycles(problem: Problem, machine: Machine) -> float:
    """The least time that the cube's peak and HBM's allow. L2 may absorb the result."""
    per_cycle = machine.cube_rate(problem.form) * machine.cores
    traffic = problem.input_bytes + problem.output_bytes * _l2_miss_rate(problem, machine)
    return max(problem.rows * problem.n * problem.k / per_cycle, traffic / machine.hbm_rate)


def _mte2(work: Work) -> tuple[Array, Array]:
    """The time of the loads from GM, and that of one byte, as `ptoc cost` prices them."""
    machine, problem = work.machine, work.problem
    engine = machine.loads(machine.load_overhead, 1 + _CONFLICT_COST * work.conflict)
    # The cores share the memory. The last wave may have fewer of them, and so more of it each.
    last_wave = 1 / work.waves
    busy_last = work.items - (work.waves - 1) * machine.cores
    per_core = work.waves / work.items
    rereads = _rereads_from_hbm(work)
    unqueued = machine.load_latency * np.logical_not(work.prefetches)

    def loading(operand: Operand) -> tuple[Array, Array]:
        cold = np.minimum(operand.needed * per_core * rereads / operand.volume, 1)
        moved = operand.volume * (1 + operand.loss)
        alone = engine.cycles(moved, cold, operand.rows, operand.loads)
        shared = machine.memory.cycles(moved, cold)
        full = np.maximum(alone, shared * machine.cores)
        return full + last_wave * (np.maximum(alone, shared * busy_last) - full), cold

    times, colds = zip(*map(loading, (work.a, work.b, *work.scales)), strict=True)
    # A slice that nothing is queued behind waits out its latency.
    time = sum(times) + work.waves * work.slices * unqueued
    if problem.form.cube_adds_bias:
        time = time + work.waves * machine.load_overhead
    if spilled := problem.output_bytes * _l2_miss_rate(problem, machine):
        traffic = problem.input_bytes * rereads + spilled
        time = np.maximum(time, machine.memory.cycles(traffic, 1))
    return time, engine.cycles_per_byte(np.minimum(*colds[:2]))


def _rereads_from_hbm(work: Work) -> Array:
    """How often the chip reads an operand from HBM: once, and again when L2 loses it."""
    problem, machine, tile = work.problem, work.machine, work.candidates
    m, n = problem.rows / problem.products, problem.n
    # The products follow each other, so L2 has to hold only one.
    miss_rate = machine.memory.evicted_share(
        (problem.input_bytes + problem.output_bytes) / problem.products
    )
    if not miss_rate:
        return 1.0
    # The tiles of one wave form a block, as square as the result's shape allows.
    tiles = np.maximum(machine.cores / tile.splits, 1)
    area = np.minimum(tiles * tile.m1 * tile.n1, m * n)
    short_side = np.minimum(np.sqrt(area), min(m, n))
    reads = m * n / area * (short_side + area / short_side) / (m + n)
    return 1 + miss_rate * (reads - 1)


def _l2_miss_rate(problem: Problem, machine: Machine) -> float:
    return machine.memory.evicted_share(problem.input_bytes + problem.output_bytes)


def _busy_cores(work: Work) -> Array:
    return np.minimum(work.items, work.machine.cores)


def _fixpipe(work: Work) -> Array:
    machine = work.machine
    width = np.where(work.stores_accumulators, ACCUMULATOR_BYTES, work.problem.form.out_bytes)
    shared = width * work.items / work.waves / machine.shared_l2_rate
    per_element = np.maximum(1 / machine.fixpipe_rate, shared)
    per_element = per_element * (1 + machine.calibration.ragged_store_cost * work.ragged_stores)
    if machine.handover_rate:
        per_element = np.where(work.relays.c, 1 / machine.handover_rate, per_element)
    return work.stores * machine.fixpipe_overhead + work.stored_elements * per_element


def _drains(work: Work) -> Array:
    """What the two vector cores take to scale, cast and store the tiles that go through UB."""
    if not np.any(work.relays.c):
        return 0.0
    machine, form, n = work.machine, work.problem.form, work.problem.n
    loss = row_loss(machine, n * form.out_bytes, work.candidates.n1 * form.out_bytes)
    each = work.stored_elements / 2
    moved, rows = each * form.out_bytes * (1 + loss), each / np.minimum(work.candidates.n1, n)
    alone = machine.stores.cycles(moved, 0, rows, work.stores)
    time = np.maximum(alone, machine.memory.cycles(2 * moved * work.items / work.waves, 0))
    if form.dequantizes or form.out_bytes != ACCUMULATOR_BYTES:
        time = time + work.stores * _VECSCOPE_CYCLES + each / LANES * _CYCLES_PER_REGISTER
    return work.relays.c * (
        time + work.stores * (machine.store_latency + 2 * machine.signal_latency)
    )


def _group_scan(work: Work) -> float:
    """The scalar unit goes through all groups, ahead of the other units."""
    each = _CYCLES_PER_GROUP + work.machine.hbm_latency / _COUNTS_PER_LINE
    return work.problem.count * each + work.problem.products * _CYCLES_PER_FULL_GROUP


def _padding_pass(work: Work) -> Array:
    """The vector cores copy the operands to the workspace, and then meet."""
    if not np.any(work.padded_bytes):
        return 0.0
    machine, memory, size = work.machine, work.machine.memory, work.padded_bytes
    each = size / (2 * _busy_cores(work))
    loads = machine.loads(machine.copy_overhead)
    alone = loads.cycles(each, 1, copies=ceil_div(each, PADDING_SLOT_BYTES))
    streaming = np.maximum(alone, memory.cycles(size, 1) + memory.cycles(size, 0))
    last = machine.stores.cycles(np.minimum(each, PADDING_SLOT_BYTES), 0)
    waits = machine.hbm_latency + machine.store_latency + 2 * machine.signal_latency
    return (size > 0) * (streaming + last + waits)


def finish_chunk(splits: Array) -> Array:
    """The most elements of C that a vector core finishes at a time."""
    fitting = _FINISH_SLOT_BYTES // (splits * ACCUMULATOR_BYTES * LANES) * LANES
    return np.minimum(fitting, _FINISH_CHUNK)


def _finishing_pass(work: Work) -> Array:
    """A second kernel, on as many blocks, goes through the sums in double-buffered chunks."""
    machine, problem, splits = work.machine, work.problem, work.candidates.splits
    elements, chunk = problem.rows * problem.n, finish_chunk(splits)
    by_row = problem.form.finishes_by_row
    chunks = problem.rows * ceil_div(problem.n, chunk) if by_row else ceil_div(elements, chunk)
    cores = np.minimum(chunks, _busy_cores(work))
    trips, memory = ceil_div(chunks, cores), machine.memory
    first = np.minimum(chunk, problem.n if by_row else elements)
    taken = first + (trips - 1) * (elements / chunks)
    read, written = taken * splits * ACCUMULATOR_BYTES, taken * problem.form.out_bytes
    copies = trips * (1 + by_row * problem.form.bias + len(problem.form.scale_vectors))
    loading = machine.loads(machine.copy_overhead).cycles(read, 1, copies=copies)
    loading = np.maximum(loading, memory.cycles(cores * read, 1))
    storing = np.maximum(
        machine.stores.cycles(written, 0, copies=trips), memory.cycles(cores * written, 0)
    )
    compute = trips * _VECSCOPE_CYCLES + taken * splits / LANES * _CYCLES_PER_REGISTER
    shared = memory.cycles(cores * read, 1) + memory.cycles(cores * written, 0)
    # With two slots, a chunk's way from its load to the end of its vecscope takes two trips.
    round_trips = (loading + compute + trips * machine.hbm_latency) / 2
    pace = np.maximum(np.maximum(loading, shared), np.maximum(compute, round_trips))
    one = (loading + compute + storing) / trips + machine.hbm_latency + machine.store_latency
    return work.stores_accumulators * (one + pace * (1 - 1 / trips))
