"""Finds a module's kernels, gives each core its part, and schedules one block of each wave."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from xdsl.ir import Operation

from ptoc.analysis.structure import ancestors, constant_int, walk
from ptoc.cost_model.arguments import Bound
from ptoc.cost_model.kernel import memory
from ptoc.cost_model.kernel.jobs import Engines
from ptoc.cost_model.kernel.scope_runs import ScopeRuns
from ptoc.cost_model.kernel.tasks import Thread
from ptoc.cost_model.kernel.timeline import schedule, total_cycles
from ptoc.cost_model.kernel.walker import (
    Setting,
    TooLongError,
    callee_name,
    code_size,
    least_steps,
    walk_core,
)
from ptoc.cost_model.notes import Note
from ptoc.cost_model.roofline import CUBE, VECTOR
from ptoc.cost_model.scalars import block_queries
from ptoc.cost_model.vector.timing import core_of
from ptoc.dialects.build import text_of
from ptoc.dialects.location import location_of
from ptoc.semantics.control import is_entry
from ptoc.support.errors import InputError
from ptoc.target.tables import Chip
from ptoc.target.transfers import overlapped

Kernels = dict[str, list[Operation]]
"""The functions of each name. A mixed kernel has one for each kind of core."""

# Periods of iterations to walk, each with the most steps to try it for. Deep nests get short ones.
_ATTEMPTS = ((12, 60_000), (4, 120_000), (2, 240_000), (1, 960_000))
_QUICK_ATTEMPTS = ((4, 6_000), (2, 60_000), _ATTEMPTS[-1])
_QUICK_ATTEMPTS_IN_THREES = ((6, 12_000), (3, 60_000), _ATTEMPTS[-1])


class _Core(NamedTuple):
    function: Operation
    name: str
    subblock: int | None
    """None on a cube core."""


@dataclass(frozen=True)
class Wave:
    """One block, scheduled beside the others that run at the same time."""

    threads: tuple[Thread, ...]
    times: int
    """How many such waves there are."""
    cycles: float
    load: memory.SharedTime


@dataclass(frozen=True)
class Launch:
    """One kernel, scheduled."""

    waves: tuple[Wave, ...]
    """Those that fill the cores, and the one that is left."""
    cycles: float
    notes: tuple[Note, ...]
    untimed: tuple[Operation, ...]


def find_kernels(module: Operation, name: str | None) -> Kernels:
    """The functions that nothing calls, or else the one named."""
    ops = walk(module)
    called = {callee_name(op) for op in ops}
    functions: Kernels = {}
    for op in ops:
        if op.name == "func.func" and op.regions[0].blocks:
            functions.setdefault(text_of(op, "sym_name") or "", []).append(op)
    if name is None:
        return {n: parts for n, parts in functions.items() if _is_launched(parts[0], n in called)}
    name = str(name).removeprefix("@")
    if name not in functions:
        raise InputError(f"there is no kernel {name!r}; found: {', '.join(functions) or 'none'}")
    return {name: functions[name]}


def _is_launched(function: Operation, is_called: bool) -> bool:
    return is_entry(function) or not (is_called or "pto.simt_entry" in function.attributes)


def launch(
    functions: Sequence[Operation],
    arguments: Bound,
    chip: Chip,
    blocks: int,
    l2_hit_rate: float | None = None,
    *,
    detailed: bool = True,
) -> Launch:
    """Without `detailed`, only the cycles are meaningful, and they come sooner."""
    cores = _cores(functions)
    available = chip.cube_cores if cores[0].subblock is None else chip.vector_cores
    scopes = ScopeRuns(core_of(chip))
    base = Setting(Engines(chip), scopes, arguments, detailed)
    threads, setting = _walk(cores, base, _attempts(functions, detailed), blocks, 0)
    notes = [*arguments.notes(functions), *setting.notes]

    working, last_block = _working_blocks(cores, threads, base, blocks)
    if working < blocks:
        notes.append(Note(f"only {working} of the {blocks} blocks move any data"))
    for thread in threads:
        memory.find_reuse(thread, chip, min(working, available))
    if l2_hit_rate is not None:
        memory.set_hit_rate(threads, l2_hit_rate)
    elif working > 1 and memory.find_sharing(threads, last_block, chip, working):
        notes.append(Note("the blocks share more than L2 holds, so its hit rate is a guess"))

    full, rest = divmod(working, available)
    waves: list[Wave] = []
    for busy, times in ((available, full), (rest, 1)):
        if busy and times:
            own = [thread.copy() for thread in threads] if waves else threads
            load = memory.price(own, chip, working, busy)
            for task in schedule(own, chip.scalar_cycles):
                notes.append(
                    Note.at(task.op, f"nothing answers this {task.op.name}; it is ignored")
                )
            waves.append(Wave(tuple(own), times, _wave_cycles(own, load, chip), load))
    count = -(-blocks // available)
    if count > 1:
        message = f"{blocks} blocks run on {available} cores in {count} waves, each like block 0"
        notes.append(Note(message))
    if chip.vector is None and any(task.scope for thread in threads for task in thread.tasks):
        notes.append(Note(f"{chip.name} cannot run a vecscope; A5's vector core stands in"))
    code = max(map(code_size, functions)) * chip.instruction_bytes
    cycles = code / chip.paths["gm_to_ub"].bytes_per_cycle + (count - 1) * chip.block_cycles
    cycles += sum(wave.times * wave.cycles for wave in waves)
    return Launch(tuple(waves), cycles, tuple(notes), tuple(setting.untimed))


def _wave_cycles(threads: Sequence[Thread], load: memory.SharedTime, chip: Chip) -> float:
    """The timeline has all cores in step. They drift, and so leave the memory idle at times."""
    computing: defaultdict[tuple[str, str], float] = defaultdict(float)
    for thread in threads:
        for task in thread.tasks:
            if task.component in (VECTOR, CUBE):
                computing[thread.core, task.component] += task.weight * task.active
    drifting = overlapped(load.cycles, max(computing.values(), default=0), chip.overlap_stall)
    return max(float(drifting) if load.cycles else 0, *map(total_cycles, threads))


def _working_blocks(
    cores: Sequence[_Core], threads: Sequence[Thread], base: Setting, blocks: int
) -> tuple[int, memory.Spans]:
    """How many blocks come before those that have nothing to do, and what the last one reads.

    A kernel that never asks which block it is stands for one block's work on its own data.
    """
    names = (op.name for core in cores for op in walk(core.function))
    if blocks == 1 or "pto.get_block_idx" not in names or not memory.has_traffic(threads):
        return blocks, {}

    @cache
    def outline(block: int) -> list[Thread]:
        setting = replace(base, scopes=None, detailed=False)
        return _walk(cores, setting, _ATTEMPTS[-1:], blocks, block)[0]

    def is_idle(block: int) -> bool:
        return not memory.has_traffic(outline(block))

    try:
        working = (
            bisect_left(range(blocks), True, 1, key=is_idle) if is_idle(blocks - 1) else blocks
        )
        return working, memory.read_spans(outline(working - 1))
    except InputError:
        return blocks, {}


def _attempts(functions: Sequence[Operation], detailed: bool) -> Sequence[tuple[int, int]]:
    if detailed:
        return _ATTEMPTS
    in_threes = any(constant_int(op.operands[1]) in (3, 6) for op in _remainders(functions))
    return _QUICK_ATTEMPTS_IN_THREES if in_threes else _QUICK_ATTEMPTS


def _remainders(functions: Sequence[Operation]) -> Iterator[Operation]:
    return (op for function in functions for op in walk(function) if "arith.rem" in op.name)


def _walk(
    cores: Sequence[_Core],
    base: Setting,
    attempts: Sequence[tuple[int, int]],
    blocks: int,
    block: int,
) -> tuple[list[Thread], Setting]:
    pairs = cores[0].subblock is None
    for period, most_steps in attempts:
        if any(least_steps(core.function, period) > most_steps for core in cores):
            continue
        setting = replace(base, period=period, most_steps=most_steps, notes={}, untimed={})
        with suppress(TooLongError, RecursionError):
            return [
                walk_core(function, setting, name, sub, block_queries(blocks, block, sub, pairs))
                for function, name, sub in cores
            ], setting
    message = "the kernel's loops or calls are nested too deeply to model"
    raise InputError(message, location_of(cores[0].function))


def _cores(functions: Sequence[Operation]) -> list[_Core]:
    """A cube core works with two vector cores."""
    cube = next((f for f in functions if "cube" in _kinds(f)), None)
    vector = next((f for f in functions if "vector" in _kinds(f)), None)
    if cube is None:
        return [_Core(functions[0], "vector core", 0)]
    partners = [_Core(vector, f"vector core {index}", index) for index in (0, 1) if vector]
    return [_Core(cube, "cube core", None), *partners]


def _kinds(function: Operation) -> set[str]:
    for op in (function, *ancestors(function)):
        if kind := text_of(op, "pto.kernel_kind"):
            return {kind}
    names = (op.name for op in walk(function) if op.name.startswith("pto.section."))
    return {name.removeprefix("pto.section.") for name in names} or {"vector"}
