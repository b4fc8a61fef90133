"""Forecasts a launch from the scalar ops that steer it, far faster than running it.

A long loop is followed through a few trips only, so a forecast may err. It only chooses what to
try: the report says what the real runs reached.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from xdsl.dialects import func, scf
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator, SymbolTable

from ptoc.analysis.structure import SCOPES, trip_count, walk
from ptoc.dialects.build import int_of
from ptoc.dialects.interfaces import is_pure
from ptoc.dialects.loops import is_loop
from ptoc.dialects.pto.types import MaskType, PtrType
from ptoc.equivalence.testing._buffers import LARGEST_BUFFER
from ptoc.equivalence.testing._steering import (
    BLOCK_QUERIES,
    SCALAR_LOADS,
    Steering,
    deciding_operands,
)
from ptoc.equivalence.testing._subject import STEPS_PER_BLOCK, Subject
from ptoc.interpreter.arguments import is_buffer
from ptoc.interpreter.engine.machine import split_gm_address
from ptoc.interpreter.hazards.memory import UB_BYTES
from ptoc.semantics.describe import describe
from ptoc.semantics.elements import bit_width, element_of, sign_extend
from ptoc.semantics.evaluate import UndefinedError, evaluator
from ptoc.semantics.kinds import CELLS, Access

Trouble = Literal["fault", "misaligned", "overflow", "unsigned overflow"]

Event = tuple[Operation, int | Trouble | Operation]
"""An op with its outcome, or with its trouble; or a loop with what a later trip of it runs.

A loop's outcome is its trips, up to MOST_TRIPS; a branch's is its condition; a comparison's is the
difference of its operands, within ±2; and a tail's is 0 if empty, else the kind of its remainder.
"""

SEVERAL = 3
"""Trips. A double-buffered loop first reuses a buffer in its third."""
MOST_TRIPS = 4
COMPARISONS = ("arith.cmpi", "arith.minsi", "arith.maxsi", "arith.minui", "arith.maxui")

Loader = Callable[[Operation, int], int | None]
"""What a scalar load finds at an address, or None if that is not known."""

_EXACT: dict[str, Callable[..., int]] = {
    "arith.addi": lambda a, b: a + b,
    "arith.subi": lambda a, b: a - b,
    "arith.muli": lambda a, b: a * b,
    "arith.shli": lambda a, b: a << (b & 63),
    "arith.trunci": int,
    "arith.index_cast": int,
    "arith.index_castui": int,
}
_SCALAR_ACCESSES = (*SCALAR_LOADS, "pto.store_scalar", "pto.store")
_HURRY = 5000
"""After so many ops in one forecast, each loop is followed through one trip."""
_LONGEST_WHILE = 300
_DEEPEST_CALL = 8


@dataclass(slots=True)
class Forecast:
    steps: int = 0
    events: set[Event] = field(default_factory=set)
    effort: int = 0
    """The ops that were evaluated to make it."""


@dataclass(slots=True)
class _State(Forecast):
    values: dict[SSAValue, Any] = field(default_factory=dict)
    """None or absent where unknown."""
    load: Loader = lambda op, address: None
    queries: tuple[int, int] = (0, 1)
    depth: int = 0


_Step = Callable[[_State], None]


@dataclass(frozen=True)
class _Plan:
    """What is evaluated of a block."""

    block: Block
    steps: list[_Step]
    cost: int
    """The interpreter's steps, but for those that `steps` count."""
    results: Sequence[SSAValue]

    def run(self, state: _State, arguments: Sequence[Any] = ()) -> list[Any]:
        state.steps += self.cost
        state.effort += len(self.steps) + 1
        values = state.values
        values.update(zip(self.block.args, arguments, strict=False))
        for step in self.steps:
            step(state)
        return [values.get(each) for each in self.results]


class DryRun:
    def __init__(self, subject: Subject, steering: Steering, guessed: Iterable[SSAValue]) -> None:
        """`guessed` are the arguments and loaded values that will be varied."""
        self._subject, self._steering = subject, steering
        guessed = list(guessed)
        queries = [op.results[0] for op in subject.ops if op.name in BLOCK_QUERIES]
        self._varying = steering.reached_from([*guessed, *queries])
        self.guessed_addresses = steering.reached_from(guessed, control=False)
        self.sites = {op: values for op in subject.ops if (values := self._watched(op))}
        """The ops that have events, with the operands that decide them."""
        self._needed = steering.behind(value for each in self.sites.values() for value in each)
        self._constants: dict[SSAValue, Any] = {}
        self._plans: dict[Block, _Plan] = {}
        for function in subject.functions:
            self._plan(function.regions[0].blocks[0])

    def forecast(self, arguments: Sequence[int | None], blocks: int, load: Loader) -> Forecast:
        state = _State(values=dict(self._constants), load=load)
        kernel, sampled = self._subject.kernel, {0, min(1, blocks - 1), blocks - 1}
        for block in sorted(sampled):
            state.queries = (block, blocks)
            for function in dict.fromkeys(kernel.functions.values()):
                self._plan(function.body.blocks[0]).run(state, arguments)
        steps = state.steps * blocks // len(sampled) + STEPS_PER_BLOCK * blocks
        return Forecast(steps, state.events, state.effort)

    def _watched(self, op: Operation) -> Sequence[SSAValue]:
        if op.regions:
            return () if is_loop(op) and trip_count(op) is not None else deciding_operands(op)
        if self._varying.isdisjoint(op.operands):
            return ()
        if op.name in COMPARISONS or op.name in _EXACT:
            narrow = op.name in COMPARISONS or bit_width(op.result_types[0]) < 64
            return op.operands if narrow and op.results[0] in self._varying else ()
        if op.name.startswith("pto.plt_"):
            return op.operands
        if isinstance(access := describe(op), Access):
            address = [op.operands[access.pointer], op.operands[access.offset]]
            return () if self.guessed_addresses.isdisjoint(address) else address
        if op.name in _SCALAR_ACCESSES and is_buffer(op.operands[0].type):
            return op.operands[:2]
        if is_pure(op) or op.has_trait(IsTerminator):
            return ()
        return [value for value in op.operands if is_buffer(value.type) and value in self._varying]

    def _plan(self, block: Block) -> _Plan:
        if block not in self._plans:
            ops, steps = list(block.ops), []
            cost = len(ops)
            for op in ops:
                if op.regions or isinstance(op, func.CallOp):
                    inner = self._structured(op)
                    cost += inner if isinstance(inner, int) else 0
                    steps += [] if isinstance(inner, int) else [inner]
                    continue
                if op in self.sites:
                    steps.append(_watcher(op, self.sites[op]))
                if not self._needed.isdisjoint(op.results):
                    steps += self._evaluation(op)
            ends = ops and ops[-1].has_trait(IsTerminator)
            self._plans[block] = _Plan(block, steps, cost, ops[-1].operands if ends else ())
        return self._plans[block]

    def _evaluation(self, op: Operation) -> list[_Step]:
        results, operands = op.results, tuple(op.operands)
        if op.name in BLOCK_QUERIES:
            which = BLOCK_QUERIES.index(op.name)
            return [lambda state: state.values.update({results[0]: state.queries[which]})]
        if op.name in SCALAR_LOADS:
            return [_load(op)]
        function = evaluator(op)
        if function is None:
            return []
        if op.name == "arith.constant":
            self._constants[results[0]] = function()[0]
            return []

        def evaluate(state: _State) -> None:
            values = state.values
            inputs = [values.get(each) for each in operands]
            outputs: Sequence[Any] = [None] * len(results)
            if all(type(each) is int for each in inputs):
                try:
                    outputs = function(*inputs)
                except UndefinedError:
                    state.events.add((op, "fault"))
            values.update(zip(results, outputs, strict=True))

        return [evaluate]

    def _structured(self, op: Operation) -> _Step | int:
        """A step, or just the cost if nothing inside is of interest."""
        if isinstance(op, func.CallOp):
            return self._call(op)
        plans = [self._plan(each.blocks[0]) if each.blocks else None for each in op.regions]
        if (body := plans[0]) is None:
            return 0
        is_plain = not body.steps and op not in self.sites and self._needed.isdisjoint(op.results)
        if isinstance(op, scf.ForOp):
            return body.cost * (trip_count(op) or 0) if is_plain else _for(op, body)
        if isinstance(op, scf.IfOp):
            return _if(op, body, plans[1])
        if isinstance(op, scf.WhileOp) and plans[1]:
            return _while(op, body, plans[1])
        return body.cost if is_plain else self._scope(op, body)

    def _call(self, op: func.CallOp) -> _Step | int:
        callee = SymbolTable.lookup_symbol(op, op.callee)
        if not isinstance(callee, func.FuncOp) or callee.is_declaration:
            return 0

        def call(state: _State) -> None:
            if state.depth < _DEEPEST_CALL and state.effort < 10 * _HURRY:
                state.depth += 1
                results = self._plan(callee.body.blocks[0]).run(state, _operands(op, state))
                state.values.update(zip(op.results, results, strict=True))
                state.depth -= 1

        return call

    def _scope(self, op: Operation, body: _Plan) -> _Step:
        """A vecscope mostly sees the same few tile sizes, so its forecast is remembered."""
        inside = walk(op)
        used = dict.fromkeys(value for each in (op, *inside) for value in each.operands)
        outer = [v for v in used if v in self._needed and not op.is_ancestor(v.owner)]
        impure = (*SCALAR_LOADS, *BLOCK_QUERIES, "func.call")
        remembers = op.name in SCOPES and not any(each.name in impure for each in inside)
        known: dict[tuple[Any, ...], tuple[int, set[Event]]] = {}

        def scope(state: _State) -> None:
            key = tuple([state.values.get(value) for value in outer])
            if not (remembers and key in known):
                steps, events = state.steps, state.events
                state.steps, state.events = 0, set()
                body.run(state, _operands(op, state))
                known[key] = state.steps, state.events
                state.steps, state.events = steps, events
            state.steps += known[key][0]
            state.events |= known[key][1]

        return scope


def _operands(op: Operation, state: _State) -> list[Any]:
    return [state.values.get(each) for each in op.operands]


def _for(op: scf.ForOp, body: _Plan) -> _Step:
    bits, is_signed = bit_width(op.lb.type), op.get_attr_or_prop("unsignedCmp") is None

    def loop(state: _State) -> None:
        operands = _operands(op, state)
        bounds, carried = operands[:3], operands[3:]
        if None in bounds:
            results = body.run(state, [None, *carried])
            state.values.update(zip(op.results, results, strict=True))
            return
        first, stop, step = (sign_extend(n, bits) for n in bounds) if is_signed else bounds
        if first < stop and step <= 0:
            state.events.add((op, "fault"))
        trips = max(0, -((first - stop) // max(step, 1)))
        state.events.add((op, min(trips, MOST_TRIPS)))
        # Each trip that is followed stands for those up to the next.
        wanted = {0} if state.effort > _HURRY else {0, 1, trips - 1}
        followed = sorted(trip for trip in wanted if 0 <= trip < trips)
        for trip, following in zip(followed, [*followed[1:], trips], strict=False):
            steps, events = state.steps, state.events
            state.steps, state.events = 0, set()
            carried = body.run(state, [(first + trip * step) % (1 << bits), *carried])
            if trip >= SEVERAL - 1:
                events.update(
                    [(op, site) for site, outcome in state.events if is_work(site, outcome)]
                )
            events |= state.events
            state.steps, state.events = steps + state.steps * (following - trip), events
        state.values.update(zip(op.results, carried, strict=True))

    return loop


def is_work(site: Operation, outcome: object) -> bool:
    """Whether the event is a body that runs, or a tail that is not empty."""
    return type(outcome) is int and outcome > 0 and site.name not in COMPARISONS


def _if(op: scf.IfOp, then: _Plan, otherwise: _Plan | None) -> _Step:
    def branch(state: _State) -> None:
        condition = state.values.get(op.cond)
        if condition is not None:
            state.events.add((op, condition))
        if plan := otherwise if condition == 0 else then:
            state.values.update(zip(op.results, plan.run(state), strict=True))

    return branch


def _while(op: scf.WhileOp, before: _Plan, after: _Plan) -> _Step:
    def loop(state: _State) -> None:
        carried = _operands(op, state)
        for trips in range(_LONGEST_WHILE if state.effort < 10 * _HURRY else 1):
            goes_on, *passed = before.run(state, carried)
            if not goes_on:
                state.events.update([] if goes_on is None else [(op, min(trips, MOST_TRIPS))])
                break
            carried = after.run(state, passed)
        else:
            state.events.add((op, "fault"))
        state.values.update(zip(op.results, passed, strict=True))

    return loop


def _load(op: Operation) -> _Step:
    width = element_of(op.result_types[0]).width

    def load(state: _State) -> None:
        pointer, offset = _operands(op, state)
        known = pointer is not None and offset is not None
        value = state.load(op, pointer + sign_extend(offset, 64) * width) if known else None
        state.values[op.results[0]] = value

    return load


def _watcher(op: Operation, operands: Sequence[SSAValue]) -> _Step:
    outcome_of, watched = _outcome(op), tuple(operands)

    def watch(state: _State) -> None:
        values = [state.values.get(each) for each in watched]
        if None not in values and (outcome := outcome_of(*values)) is not None:
            state.events.add((op, outcome))

    return watch


def _outcome(op: Operation) -> Callable[..., int | Trouble | None]:
    bits = bit_width(op.operands[0].type)
    if op.name in COMPARISONS:
        is_unsigned = op.name.endswith("ui") or (int_of(op, "predicate") or 0) > 5
        flip = 0 if is_unsigned else 1 << (bits - 1)
        return lambda a, b: max(-2, min(2, (a ^ flip) - (b ^ flip)))
    if op.name in _EXACT:
        exact, half = _EXACT[op.name], 1 << (bit_width(op.result_types[0]) - 1)

        def overflow(*values: int) -> Trouble | None:
            number = exact(*[sign_extend(value, bits) for value in values])
            if -half <= number < half:
                return None
            return "overflow" if half <= number < 2 * half else "unsigned overflow"

        return overflow
    if op.results and isinstance(mask := op.result_types[0], MaskType):
        lanes = CELLS // mask.width
        return lambda count: count and {1: 1, lanes - 1: 2, 0: 3}.get(count % lanes, 4)
    if isinstance(access := describe(op), Access):
        unit, size, alignment = (
            0 if access.post_update else access.unit,
            access.size,
            access.alignment,
        )

        def trouble(pointer: int, offset: int) -> Trouble | None:
            address = sign_extend(pointer, 64) + sign_extend(offset, 64) * unit
            if not 0 <= address <= UB_BYTES - (alignment if access.is_store else size):
                return "fault"
            return "misaligned" if address % alignment else None

        return trouble
    if op.name in _SCALAR_ACCESSES and isinstance(type_ := op.operands[0].type, PtrType):
        width = element_of(type_.element).width
        return lambda pointer, offset: _gm_trouble(pointer + sign_extend(offset, 64) * width)
    return _gm_trouble


def _gm_trouble(*addresses: int) -> Trouble | None:
    offsets = (split_gm_address(address)[1] for address in addresses)
    return None if all(0 <= offset < LARGEST_BUFFER for offset in offsets) else "fault"
