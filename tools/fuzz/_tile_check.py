"""Runs a tile kernel and its optimized form on the kernel's launches, and compares them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ptoc.analysis.structure import ancestors, enclosing_scope, trip_count
from ptoc.dialects.loops import is_loop
from ptoc.dialects.names import name_of
from ptoc.interpreter.arguments import is_buffer
from ptoc.interpreter.hazards.findings import Fault, Hazard
from ptoc.interpreter.program import Program
from ptoc.interpreter.result import DetailedResult
from ptoc.semantics.elements import element_of
from ptoc.semantics.floats import Array
from tools.fuzz._tile_program import Launch

_BUFFER_BYTES = 1 << 16
_SPECIAL = (np.nan, -0.0, 0.0, np.inf, -np.inf, 1e-41)
_NAN_BITS = ((np.uint32, 0x7F800000), (np.uint16, 0x7C00))
"""Above these, without the sign. Those of f16 include the NaNs of bf16."""


class Contract(NamedTuple):
    keeps_ub: bool
    may_alias: bool
    repairs: tuple[str, ...] = ()
    """The kinds of hazard that the result must be rid of."""


class Mismatch(NamedTuple):
    cause: str
    detail: str


class Run(NamedTuple):
    arguments: list[Any]
    result: DetailedResult


def run(program: Program, arguments: Sequence[Any], blocks: int, ub: Array | None = None) -> Run:
    copies = {id(each): each.copy() for each in arguments if isinstance(each, np.ndarray)}
    own = [copies.get(id(each), each) for each in arguments]
    result = program.launch(own, blocks=blocks, ub=ub, run_misaligned=True, strict_flags=True)
    return Run(own, result)


def arguments_for(program: Program, launch: Launch, rng: np.random.Generator) -> list[Any]:
    found: dict[str, Any] = {}
    is_special = rng.random() < 0.2
    for argument in program.kernel().arguments:
        name = name_of(argument)
        if not is_buffer(argument.type):
            found[name] = launch.scalars[name]
            continue
        # A prime length, repeated, is quicker than drawing it all.
        numbers = rng.standard_normal(1021, np.float32)
        if is_special:
            numbers[::13] = rng.choice(_SPECIAL, len(numbers[::13]))
        bits = element_of(argument.type.element).encode(numbers)
        found[name] = np.resize(bits.view(np.uint8), _BUFFER_BYTES)
    if launch.in_place and {"%in0", "%out0"} <= found.keys():
        found["%out0"] = found["%in0"]
    return list(found.values())


def compare(
    before: ModuleOp, after: ModuleOp, launches: Iterable[Launch], contract: Contract, seed: int
) -> Mismatch | None:
    """Leaves out a launch on which BEFORE faults, races, or reads what the contract lets change."""
    old, new, rng = Program(before), Program(after), np.random.default_rng(seed)
    noise = np.resize(rng.standard_normal(1031, np.float32).view(np.uint8), 1 << 18)
    undefined = {"race", "out-of-bounds", *(() if contract.keeps_ub else ("unwritten",))}
    if _might_alias(old):
        contract = contract._replace(repairs=tuple(set(contract.repairs) - {"mem-bar"}))
    for launch in _distinct(old, launches, contract):
        arguments = arguments_for(old, launch, rng)
        try:
            expected = run(old, arguments, launch.blocks, noise)
        except Fault:
            continue
        if any(hazard.kind in undefined for hazard in expected.result.hazards):
            continue
        # Buffers end where BEFORE stops, so that fetching ahead too far is a hazard.
        cut = {id(arguments[k]): arguments[k][:end] for k, end in expected.result.reach.items()}
        try:
            actual = run(new, [cut.get(id(each), each) for each in arguments], launch.blocks, noise)
        except Fault as fault:
            return Mismatch("fault", f"{launch}\n{fault}")
        if mismatch := next(_mismatches(expected, actual, contract), None):
            return mismatch._replace(detail=f"{launch}\n{mismatch.detail}")
    return None


def _might_alias(program: Program) -> bool:
    """Whether some vector accesses overlap only for certain shapes or indices."""
    takes_cols = "%cols" in map(name_of, program.kernel().arguments)
    return takes_cols or any(op.name == "pto.vgather2" for op in program.module.walk())


def _distinct(program: Program, launches: Iterable[Launch], contract: Contract) -> Iterable[Launch]:
    """A kernel with few scalars makes several launches the same."""
    names = [name_of(argument) for argument in program.kernel().arguments]
    asks_for_block = any(op.name == "pto.get_block_idx" for op in program.module.walk())
    distinct = {}
    for scalars, blocks, in_place in launches:
        taken = {name: value for name, value in scalars.items() if name in names}
        launch = Launch(taken, blocks if asks_for_block else 1, in_place and contract.may_alias)
        distinct.setdefault((taken.get("%n"), taken.get("%cols"), *launch[1:]), launch)
    return distinct.values()


def _mismatches(expected: Run, actual: Run, contract: Contract) -> Iterator[Mismatch]:
    memories = [
        (f"argument {position}", old[: len(new)], new)
        for position, (old, new) in enumerate(
            zip(expected.arguments, actual.arguments, strict=True)
        )
        if isinstance(new, np.ndarray)
    ]
    if contract.keeps_ub:
        ubs = actual.result.ubs
        memories += [(f"UB {core}", old, ubs[core]) for core, old in expected.result.ubs.items()]
    for name, old, new in memories:
        if len(wrong := _wrong_bytes(old, new)):
            yield Mismatch("bytes", f"{len(wrong)} bytes of {name} differ, from {wrong[0]} on")
    for hazard in actual.result.hazards:
        if _is_new(hazard, expected.result.hazards, contract):
            yield Mismatch(f"hazard {hazard.kind}", str(hazard))
        elif hazard.kind in contract.repairs and not _depends_on_trips(hazard):
            yield Mismatch(f"{hazard.kind} left", str(hazard))


def _depends_on_trips(hazard: Hazard) -> bool:
    """A loop that runs past its tile meets accesses which it only might alias."""
    scope = enclosing_scope(hazard.op)
    loops = (op for op in ancestors(hazard.op) if is_loop(op) and scope and scope.is_ancestor(op))
    return hazard.kind == "mem-bar" and any(trip_count(op) is None for op in loops)


def _wrong_bytes(old: Array, new: Array) -> Array:
    """A NaN may have another payload."""
    wrong = np.flatnonzero(old != new)
    for storage, infinity in _NAN_BITS if len(wrong) else ():
        size = storage().itemsize
        places = (wrong - wrong % size)[:, None] + np.arange(size)
        first, second = (each.take(places, mode="clip").view(storage)[:, 0] for each in (old, new))
        magnitude = np.iinfo(storage).max >> 1
        wrong = wrong[(first & magnitude <= infinity) | (second & magnitude <= infinity)]
    return wrong


def _is_new(hazard: Hazard, known: Sequence[Hazard], contract: Contract) -> bool:
    """Ops move and multiply, so a hazard is known by its kind, pipes and, if UB stays, bytes."""
    alike = [old for old in known if (old.kind, old.pipes) == (hazard.kind, hazard.pipes)]
    if not (alike and contract.keeps_ub):
        return not alike
    spans = set().union(*(old.ranges for old in alike))
    return not all(any(map(span.overlaps, spans)) for span in hazard.ranges - spans)
