"""Finds a module's kernels, gives each core its part, and schedules one block of each."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

from xdsl.ir import BlockArgument, Operation

from ptoc.analysis.structure import ancestors, walk
from ptoc.cost_model.kernel.jobs import Engines
from ptoc.cost_model.kernel.scope_runs import ScopeRuns
from ptoc.cost_model.kernel.tasks import Thread
from ptoc.cost_model.kernel.timeline import schedule, total_cycles
from ptoc.cost_model.kernel.walker import Setting, TooLongError, callee_name, least_steps, walk_core
from ptoc.cost_model.notes import Note
from ptoc.cost_model.scalars import Known, is_integer
from ptoc.cost_model.vector.timing import default_core
from ptoc.dialects.build import text_of
from ptoc.dialects.location import location_of
from ptoc.dialects.names import name_of
from ptoc.dialects.pto.isa.scalar import KERNEL_MARKS
from ptoc.dialects.pto.types import element_bits
from ptoc.semantics.evaluate import wrap
from ptoc.support.errors import InputError
from ptoc.target.tables import Chip

Arguments = Mapping[Any, object] | Sequence[object]
Kernels = dict[str, list[Operation]]
"""The functions of each name. A mixed kernel has one for each kind of core."""

# Periods of iterations to walk, each with the most ops to try it for. Deep nests get short ones.
_ATTEMPTS = ((12, 40_000), (4, 80_000), (2, 160_000), (1, 640_000))


class _Core(NamedTuple):
    function: Operation
    name: str
    subblock: int | None
    """None on a cube core."""


@dataclass(frozen=True)
class Launch:
    """One kernel, scheduled."""

    threads: tuple[Thread, ...]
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
        return {n: parts for n, parts in functions.items() if _is_entry(parts[0], n in called)}
    name = str(name).removeprefix("@")
    if name not in functions:
        raise InputError(f"there is no kernel {name!r}; found: {', '.join(functions) or 'none'}")
    return {name: functions[name]}


def _is_entry(function: Operation, is_called: bool) -> bool:
    marked = any(mark in function.attributes for mark in KERNEL_MARKS)
    return marked or not (is_called or "pto.simt_entry" in function.attributes)


def bind_arguments(kernels: Kernels, args: Arguments | None) -> Known:
    """A list is matched by position, and whatever in it is not a number is skipped."""
    if isinstance(args, Sequence) and not isinstance(args, str):
        args = {position: item for position, item in enumerate(args) if isinstance(item, Real)}
    if not isinstance(args, Mapping | None):
        raise InputError("args must be a list, or a dict keyed by position or name")
    parameters = [
        parameter
        for functions in kernels.values()
        for function in functions
        for parameter in function.regions[0].blocks[0].args
    ]
    known: Known = {}
    for key, number in (args or {}).items():
        matches = [p for p in parameters if key in (p.index, name_of(p), name_of(p)[1:])]
        scalars = [parameter for parameter in matches if element_bits(parameter.type)]
        if not scalars:
            names = dict.fromkeys(name_of(p) for p in parameters if is_integer(p))
            choices = ", ".join(names) or "none"
            raise InputError(f"{key!r} is not a scalar argument; the integer ones are: {choices}")
        known.update((p, _integer(p, number)) for p in scalars if is_integer(p))
    return known


def _integer(parameter: BlockArgument, number: object) -> int:
    bits = element_bits(parameter.type)
    if not isinstance(number, Integral) or not -(1 << bits - 1) <= int(number) < 1 << bits:
        raise InputError(f"{name_of(parameter)} is an {parameter.type}, and cannot be {number!r}")
    return wrap(int(number), parameter.type)


def launch(
    functions: Sequence[Operation], arguments: Known, chip: Chip, blocks: int, l2_hit_rate: float
) -> Launch:
    cores = _cores(functions)
    on_cube = any(core.subblock is None for core in cores)
    available = chip.cube_cores if on_cube else chip.vector_cores
    engines = Engines(chip, min(blocks, available), l2_hit_rate)
    scopes = ScopeRuns(chip.vector or default_core())
    subblocks = 2 if on_cube else 1
    threads, setting = _walk(cores, arguments, Setting(engines, scopes, blocks, subblocks))

    notes = list(setting.notes)
    for task in schedule(threads, chip.scalar_cycles):
        notes.append(Note.at(task.op, f"nothing answers this {task.op.name}; it is ignored"))
    if blocks > available:
        notes.append(Note(f"{blocks} blocks take turns on {available} cores; one is modelled"))
    if on_cube and blocks > 1 and not l2_hit_rate:
        notes.append(Note("no read hits L2; set the L2 hit rate if blocks share their inputs"))
    if chip.vector is None and any(task.scope for thread in threads for task in thread.tasks):
        notes.append(Note(f"{chip.name} cannot run a vecscope; A5's vector core stands in"))
    cycles = max(map(total_cycles, threads))
    return Launch(tuple(threads), cycles, tuple(notes), tuple(setting.untimed))


def _walk(cores: Sequence[_Core], arguments: Known, base: Setting) -> tuple[list[Thread], Setting]:
    for period, most_steps in _ATTEMPTS:
        if any(least_steps(core.function, period) > most_steps for core in cores):
            continue
        setting = replace(base, period=period, most_steps=most_steps, notes={}, untimed={})
        with suppress(TooLongError, RecursionError):
            return [walk_core(f, arguments, setting, name, sub) for f, name, sub in cores], setting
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
