"""Ops that run other blocks: loops, branches, scopes and calls."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation, Region
from xdsl.traits import SymbolTable

from ptoc.dialects.loops import Loop, is_scope
from ptoc.interpreter._body import Body
from ptoc.interpreter._registry import cube_handler_for, handler_for
from ptoc.interpreter.engine.actions import Frame, Resumable, Running, Start
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.hazards.findings import Fault, UnsupportedError
from ptoc.semantics.describe import DESCRIBERS
from ptoc.semantics.elements import bit_width, sign_extend
from ptoc.semantics.scalars import SCALARS

_DEEPEST_CALL = 64
_TERMINATORS = ("scf.yield", "scf.condition", "func.return")


class Bodies:
    """The prepared regions of one module."""

    def __init__(self) -> None:
        self._bodies: dict[Region, Body] = {}

    def of(self, region: Region) -> Body:
        if region not in self._bodies:
            if len(region.blocks) != 1:
                assert region.parent is not None
                raise UnsupportedError(region.parent, "its body must be a single block")
            self._bodies[region] = Body(region.block, self._structured)
        return self._bodies[region]

    def _structured(self, op: Operation) -> Resumable | None:
        prepare = STRUCTURED.get(op.name)
        if prepare is None:
            return None
        start = prepare(op, self)
        return Resumable(_as_vector_scope(start) if is_scope(op) else start)


def _for(op: Operation, bodies: Bodies) -> Start:
    body, bits = bodies.of(op.regions[0]), bit_width(op.operands[0].type)
    ones, is_signed = (1 << bits) - 1, not Loop(op).is_unsigned

    def start(core: Core, frame: Frame, operands: Sequence[Any]) -> Running:
        first, stop, step = (sign_extend(n, bits) if is_signed else n for n in operands[:3])
        carried = operands[3:]
        core.launch.trips.add((op, max(0, -((first - stop) // max(step, 1)))))
        if first >= stop:
            return carried
        if step <= 0:
            raise Fault("limit", op, f"this loop never ends: its step is {step}")
        for index in range(first, stop, step):
            carried = yield from body.run(core, frame, (index & ones, *carried))
        return carried

    return start


def _while(op: Operation, bodies: Bodies) -> Start:
    before, after = map(bodies.of, op.regions)

    def start(core: Core, frame: Frame, carried: Sequence[Any]) -> Running:
        trips = 0
        while True:
            goes_on, *values = yield from before.run(core, frame, carried)
            if not goes_on:
                core.launch.trips.add((op, trips))
                return values
            trips += 1
            carried = yield from after.run(core, frame, values)
            # The loop may be polling memory that another core is yet to write.
            yield None

    return start


def _if(op: Operation, bodies: Bodies) -> Start:
    def start(core: Core, frame: Frame, operands: Sequence[Any]) -> Running:
        region = op.regions[0 if operands[0] else 1]
        if region.first_block is None:
            return ()
        return (yield from bodies.of(region).run(core, frame))

    return start


def _as_vector_scope(inner: Start) -> Start:
    """The accesses of one scope are complete before those of the next begin."""

    def start(core: Core, frame: Frame, operands: Sequence[Any]) -> Running:
        accesses, is_alone = core.accesses, not core.flow.tracked
        accesses.order.restart(core.launch.time)
        results = yield from inner(core, frame, operands)
        accesses.order.restart(core.launch.time)
        if is_alone:
            # Otherwise registers were loaded before it, and may be stored after it.
            accesses.judge_loads()
        return results

    return start


def _enclosed(op: Operation, bodies: Bodies) -> Start:
    """A scope runs on any core, and a section on its own kind."""
    _, is_section, kind = op.name.partition("section.")

    def start(core: Core, frame: Frame, operands: Sequence[Any]) -> Running:
        if (kind == core.kind or not is_section) and op.regions[0].first_block is not None:
            yield from bodies.of(op.regions[0]).run(core, frame, operands)
        return ()

    return start


def _call(op: Operation, bodies: Bodies) -> Start:
    assert isinstance(op, CallOp)
    callee = SymbolTable.lookup_symbol(op, op.callee)
    if not isinstance(callee, FuncOp) or callee.is_declaration:
        raise UnsupportedError(op, f"the body of {op.callee} is not in this file")
    if "pto.simt_entry" in callee.attributes:
        raise UnsupportedError(op, f"{op.callee} is SIMT code, which ptoc does not run")
    body = bodies.of(callee.body)

    def start(core: Core, frame: Frame, operands: Sequence[Any]) -> Running:
        if core.call_depth >= _DEEPEST_CALL:
            raise Fault("limit", op, f"calls are nested more than {_DEEPEST_CALL} deep")
        core.call_depth += 1
        results = yield from body.run(core, {}, operands)
        core.call_depth -= 1
        return results

    return start


STRUCTURED: dict[str, Callable[[Operation, Bodies], Start]] = {
    "scf.for": _for,
    "scf.while": _while,
    "scf.if": _if,
    "func.call": _call,
    **dict.fromkeys(("pto.vecscope", "pto.strict_vecscope"), _enclosed),
    **dict.fromkeys(("pto.section.cube", "pto.section.vector"), _enclosed),
}


def can_run(name: str) -> bool:
    """Whether the interpreter has semantics for the op, in at least one form."""
    tables = (STRUCTURED, DESCRIBERS, SCALARS, _TERMINATORS)
    return any(name in table for table in tables) or bool(
        handler_for(name) or cube_handler_for(name)
    )
