"""The latency model: a prologue, a main loop and an epilogue over MTE2, MTE1, Cube and FixPipe.

A stage takes `instructions * overhead + volume / (bandwidth * efficiency)`. All times are cycles.
"""

from dataclasses import dataclass

import numpy as np

from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.optimizations import OPTIMIZATIONS
from ptoc.matmul.model.problem import ACCUMULATOR_BYTES, Problem, depth_step
from ptoc.matmul.model.work import Array, Candidates, Work, fits_l0c, template_work
from ptoc.semantics.kinds import CELLS
from ptoc.target.transfers import overlapped

# No published time isolates this, so it is assumed and not fitted.
_CONFLICT_COST = 0.05
FINISH_CHUNK = 2048
"""The most elements of C that a vector core finishes at a time."""
# What `ptoc cost` gives for the finishing vecscope: its start-up, and each register that it reads.
_VECSCOPE_CYCLES, _CYCLES_PER_REGISTER = 60, 2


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
    machine, tile = work.machine, work.candidates
    return {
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
    work = optimized_work(problem, machine, candidates)
    legal = np.True_
    for holds in requirements(work).values():
        legal = legal & holds
    return np.where(legal, latency(work).total, np.inf)


def latency(work: Work) -> Latency:
    machine, fitted, tile = work.machine, work.machine.calibration, work.candidates
    mte2, cycles_per_byte = _mte2(work)
    mte1 = (
        work.mads * machine.mte1_overhead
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
    waits = work.cold_starts * machine.load_latency + work.refills * cycles_per_byte

    copied = work.prepare_bytes / 2
    prepare = _vector_pass(machine, copied, copied, 1) if np.any(copied) else copied
    problem = work.problem
    sums = problem.m * problem.n * ACCUMULATOR_BYTES * tile.splits
    finish = work.stores_accumulators * _vector_pass(
        machine, sums, problem.output_bytes, tile.splits
    )
    launches = fitted.launch_us + problem.form.dequantizes * fitted.dequantize_us
    launches = launches + fitted.vector_pass_us * (1.0 * (copied > 0) + work.stores_accumulators)
    return Latency(
        mte2=mte2,
        mte1=mte1,
        cube=cube,
        fixpipe=fixpipe,
        vector=prepare + finish,
        launch=launches * machine.clock_mhz,
        prologue=prepare + mte2 * edge + machine.load_latency * work.prefetches,
        main_loop=overlapped(producer, consumer, fitted.stall) + waits,
        epilogue=compute * edge + last_store + finish,
    )


def roofline_cycles(problem: Problem, machine: Machine) -> float:
    """The least time that the cube's peak and HBM's allow. L2 may absorb the result."""
    per_cycle = machine.cube_rate(problem.form) * machine.cores
    traffic = problem.input_bytes + problem.output_bytes * _l2_miss_rate(problem, machine)
    return max(problem.m * problem.n * problem.k / per_cycle, traffic / machine.hbm_rate)


def _mte2(work: Work) -> tuple[Array, Array]:
    """The time of the loads from GM, and that of one byte."""
    machine, a, b = work.machine, work.a, work.b
    volume = a.volume + b.volume
    from_hbm = _hbm_reads(work)
    cold = np.minimum(from_hbm * work.waves / work.items / volume, 1)
    engine = machine.loads(machine.load_overhead, 1 + _CONFLICT_COST * work.conflict)
    cycles_per_byte = engine.cycles_per_byte(cold)
    wasted = a.volume * (a.short_rows + a.misalignment) + b.volume * (b.short_rows + b.misalignment)
    loads = a.loads + b.loads
    # A load that nothing is queued behind waits out its latency, which covers the wasted bytes.
    waiting = loads * (machine.load_latency * np.logical_not(work.prefetches))
    lost = np.maximum(wasted * cycles_per_byte, waiting)
    alone = engine.cycles(volume, cold, copies=loads) + lost

    # The cores share HBM. The last wave may have fewer of them, and so more of it each.
    spilled = work.problem.output_bytes * _l2_miss_rate(work.problem, machine)
    shared = machine.memory.cycles(from_hbm + spilled, 1)
    in_full_waves = (work.waves - 1) * machine.cores / work.items
    last_wave = alone / work.waves
    time = np.maximum(alone - last_wave, shared * in_full_waves)
    return time + np.maximum(last_wave, shared * (1 - in_full_waves)), cycles_per_byte


def _hbm_reads(work: Work) -> Array:
    """Bytes that the chip reads from HBM: the operands once, and again when L2 loses them."""
    problem, machine, tile = work.problem, work.machine, work.candidates
    miss_rate = _l2_miss_rate(problem, machine)
    if not miss_rate:
        return float(problem.input_bytes)
    # The tiles of one wave form a block, as square as the result's shape allows.
    tiles = np.maximum(machine.cores / tile.splits, 1)
    area = np.minimum(tiles * tile.m1 * tile.n1, float(problem.m * problem.n))
    short_side = np.minimum(np.sqrt(area), min(problem.m, problem.n))
    blocks = problem.m * problem.n / area
    per_block = (short_side + area / short_side) * (problem.k * problem.form.element_bytes)
    return problem.input_bytes + miss_rate * (blocks * per_block - problem.input_bytes)


def _l2_miss_rate(problem: Problem, machine: Machine) -> float:
    return machine.memory.evicted_share(problem.input_bytes + problem.output_bytes)


def _fixpipe(work: Work) -> Array:
    machine = work.machine
    width = np.where(work.stores_accumulators, ACCUMULATOR_BYTES, work.problem.form.out_bytes)
    per_element = np.maximum(1 / machine.fixpipe_rate, width / machine.l2_rate)
    per_element = per_element * (1 + machine.calibration.ragged_store_cost * work.ragged_stores)
    return work.stores * machine.fixpipe_overhead + work.stored_elements * per_element


def _vector_pass(machine: Machine, read: Array, written: Array, shares: Array) -> Array:
    """All vector cores go through `read` bytes in chunks, of which each has `shares` rows.

    As in the kernel that is emitted for A5, a chunk's write overlaps the next one's read, and no
    more. The published kernels for the 910B overlap their reads as well.
    """
    row = FINISH_CHUNK * ACCUMULATOR_BYTES
    chunks = np.maximum(np.ceil(read / (shares * row)), 1)
    cores = np.minimum(chunks, 2 * machine.cores)
    trips, memory = np.ceil(chunks / cores), machine.memory
    loads, stores = machine.loads(machine.copy_overhead), machine.stores
    each_read, each_written = read / chunks, written / chunks
    load = np.maximum(loads.cycles(each_read, 1), memory.cycles(cores * each_read, 1))
    store = np.maximum(stores.cycles(each_written, 0), memory.cycles(cores * each_written, 0))
    compute = _VECSCOPE_CYCLES + each_read / CELLS * _CYCLES_PER_REGISTER
    waits = trips if machine.architecture == "a5" else 1
    return trips * load + waits * (loads.latency(1) + compute) + store + stores.latency(0)
