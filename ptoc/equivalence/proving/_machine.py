"""Runs a kernel on symbols, through its loops and branches.

A loop whose bounds are known is unrolled. Where a condition is a symbol, both arms run, and what
they leave is joined by selects. Where a bound is, one trip runs, from symbols for all that the
loop changes: an induction. AFTER follows BEFORE's trace, and must meet the same branches and
loops in the same order. Where it does not, the proof splits on the condition.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Block, Operation, Region
from xdsl.traits import IsTerminator, SymbolTable

from ptoc.dialects.interfaces import is_pure
from ptoc.dialects.loops import is_scope
from ptoc.equivalence.proving._accesses import Action
from ptoc.equivalence.proving._actions import choose, prepare
from ptoc.equivalence.proving._core import Core, World
from ptoc.equivalence.proving._global_memory import History, Replay
from ptoc.equivalence.proving._obstacles import (
    FaultError,
    MismatchError,
    NoProofError,
    SplitError,
    UnsupportedError,
)
from ptoc.equivalence.proving._pipes import unfinished
from ptoc.equivalence.proving._scalars import Sum, combine
from ptoc.equivalence.proving._terms import Input
from ptoc.equivalence.proving._trace import Branch, Changes, Loop, Stretch, Trace
from ptoc.semantics.elements import bit_width, element_of, sign_extend
from ptoc.semantics.floats import Array
from ptoc.semantics.scalars import is_scalar_type

_DEEPEST_CALL = 64
_STEPS_TO_A_CHECK = 500
_WORD = 4
"""Bytes that a branch changes are selected in words, so that floats stay whole."""


class Run(NamedTuple):
    trace: Trace
    ub: Array
    returned: Array


class _Step(NamedTuple):
    op: Operation
    action: Action
    operands: tuple[int, ...]
    results: tuple[int, ...]


class Machine(Core):
    def __init__(self, world: World, side: str, ctrl: int) -> None:
        super().__init__(world, side, ctrl)
        self._blocks: dict[Block, tuple[list[_Step], tuple[int, ...], tuple[int, ...]]] = {}
        self._values: dict[int, Any] = {}
        self._steps = self._calls = 0
        self._trace: Trace = []
        self._model: Iterator[Stretch | Branch | Loop] | None = None
        """For AFTER, what is left of BEFORE's trace."""

    def launch(self, function: FuncOp, arguments: Sequence[Any], model: Trace | None) -> Run:
        def whole() -> Sequence[Any]:
            results = self._run(function.body, arguments)
            for key, reason in unfinished(self):
                self.risk(function, key, reason)
            self.has_bare_accesses = False
            return results

        try:
            trace, results = self._traced(whole, model)
        except NoProofError as error:
            error.op = error.op or function
            raise
        types = function.function_type.outputs.data
        if not all(map(is_scalar_type, types)):
            raise UnsupportedError("it returns what is no scalar", function)
        cells = [self.scalars.cells(*each) for each in zip(results, types, strict=True)]
        return Run(trace, self.ub, np.concatenate([np.zeros(0, np.int64), *cells]))

    def _run(self, region: Region, arguments: Sequence[Any] = ()) -> Sequence[Any]:
        """Gives the operands of the terminator."""
        if (block := region.first_block) is None:
            return ()
        if block not in self._blocks:
            self._blocks[block] = self._prepare(region, block)
        steps, parameters, returned = self._blocks[block]
        values, terms = self._values, self.terms
        self._steps += len(steps) + 1
        if self._steps > _STEPS_TO_A_CHECK:
            self._steps = 0
            self.world.budget.check(region.parent)
        values.update(zip(parameters, arguments, strict=True))
        for op, action, operands, keys in steps:
            terms.op = op
            try:
                results = action(self, *[values[key] for key in operands])
            except NoProofError as error:
                error.op = error.op or op
                raise
            if len(keys) == 1:
                values[keys[0]] = results[0]
            elif keys:
                values.update(zip(keys, results, strict=True))
        return [values[key] for key in returned]

    def _prepare(
        self, region: Region, block: Block
    ) -> tuple[list[_Step], tuple[int, ...], tuple[int, ...]]:
        if len(region.blocks) != 1:
            raise UnsupportedError("its body is not a single block")
        ops = list(block.ops)
        ends = bool(ops) and ops[-1].has_trait(IsTerminator, value_if_unregistered=False)
        returned = tuple(map(id, ops.pop().operands)) if ends else ()
        steps = [
            _Step(op, self._action(op), tuple(map(id, op.operands)), tuple(map(id, op.results)))
            for op in ops
        ]
        return steps, tuple(map(id, block.args)), returned

    def _action(self, op: Operation) -> Action:
        if (control := _CONTROL.get(op.name)) is None:
            try:
                return prepare(self, op)
            except NoProofError as error:
                error.op = op
                raise
        if is_scope(op):
            return lambda core, *operands: self._in_vecscope(lambda: control(self, op, operands))
        return lambda core, *operands: control(self, op, operands)

    def _in_vecscope(self, run: Callable[[], Sequence[Any]]) -> Sequence[Any]:
        if self.in_vecscope or self.guard:
            raise UnsupportedError("it is called from another vecscope")
        self._settle()
        self.in_vecscope = True
        results = run()
        self.in_vecscope = False
        self._settle()
        return results

    def _settle(self) -> None:
        if self.has_bare_accesses:
            raise UnsupportedError("vector code before this is in no vecscope")
        self.scope.finish(self.stretch)

    def _enclosed(self, op: Operation, operands: Sequence[Any]) -> Sequence[Any]:
        self._run(op.regions[0], operands)
        return ()

    def _call(self, op: Operation, operands: Sequence[Any]) -> Sequence[Any]:
        assert isinstance(op, CallOp)
        callee = SymbolTable.lookup_symbol(op, op.callee)
        if not isinstance(callee, FuncOp) or callee.is_declaration:
            raise UnsupportedError(f"the body of {op.callee} is not in this file")
        if "pto.simt_entry" in callee.attributes or self._calls >= _DEEPEST_CALL:
            raise UnsupportedError(f"{op.callee} is SIMT code, or calls nest too deeply")
        values, self._values = self._values, {}
        self._calls += 1
        self.position.append(id(op))
        results = self._run(callee.body, operands)
        self.position.pop()
        self._calls -= 1
        self._values = values
        return results

    def _decided(self, condition: Any) -> tuple[int, bool | None]:
        """The cell of a condition, and its truth if that is known here."""
        if not isinstance(condition, Sum):
            return condition, bool(condition)
        cell = self.scalars.lane(condition, 1)
        return cell, self.conditions.get(cell)

    def _while(self, op: Operation, carried: Sequence[Any]) -> Sequence[Any]:
        self.position.append(trip := 0)
        while True:
            condition, *values = self._run(op.regions[0], carried)
            cell, goes_on = self._decided(condition)
            if goes_on is None:
                raise SplitError(cell, "whether it goes on is only known at run time")
            if not goes_on:
                self.position.pop()
                return values
            carried = self._run(op.regions[1], values)
            self.position[-1] = (trip := trip + 1)

    def _for(self, op: Operation, operands: Sequence[Any]) -> Sequence[Any]:
        bits, is_signed = bit_width(op.operands[0].type), op.get_attr_or_prop("unsignedCmp") is None
        bounds, carried = operands[:3], operands[3:]
        if Sum in map(type, bounds):
            if self.in_vecscope or self.guard:
                raise NoProofError("its trip count is only known at run time")
            return _Induction(self, op, bounds, is_signed, carried).run()
        first, stop, step = (sign_extend(each, bits) if is_signed else each for each in bounds)
        if first >= stop:
            return carried
        if step <= 0:
            raise FaultError("this loop never ends")
        self.position.append(first)
        for index in range(first, stop, step):
            self.position[-1] = index
            carried = self._run(op.regions[0], (index & ((1 << bits) - 1), *carried))
        self.position.pop()
        return carried

    def _if(self, op: Operation, operands: Sequence[Any]) -> Sequence[Any]:
        cell, truth = self._decided(operands[0])
        if truth is not None:
            return self._run(op.regions[not truth])
        is_local = self.in_vecscope or bool(self.guard) or _only_computes(op)
        model = None if is_local else self._next_in_model(op, cell)
        ub, settings, ctrl, outer = self.ub, self.settings, self.ctrl, self.conditions
        traces, ends = [], []
        for number, region in enumerate(op.regions):
            self.ub, self.settings, self.ctrl = ub.copy(), dict(settings), ctrl
            self.conditions = {**outer, cell: not number}
            try:
                if is_local:
                    self.guard += ((cell, not number),)
                    results = self._run(region)
                    self.guard = self.guard[:-1]
                else:
                    arm = model.arms[number] if isinstance(model, Branch) else None
                    trace, results = self._traced(lambda body=region: self._run(body), arm)  # type: ignore[misc]
                    traces.append(trace)
            except FaultError as fault:
                raise SplitError(cell, fault.reason, fault.op) from None
            ends.append((self.ub, (self.settings, self.ctrl), results))
        self.conditions = outer
        (yes, yes_state, yes_values), (no, no_state, no_values) = ends
        if yes_state != no_state:
            raise SplitError(cell, "its arms leave other flags, locks or settings")
        self._join_ub(cell, yes, no)
        if not is_local:
            self._continue_after(Branch(op, cell, (traces[0], traces[1])))
        values = zip(yes_values, no_values, op.result_types, strict=True)
        return [choose(self, cell, *each) for each in values]

    def _join_ub(self, cell: int, yes: Array, no: Array) -> None:
        words = np.unique(np.flatnonzero(yes != no) // _WORD)
        if len(words):
            ours, theirs = (each.reshape(-1, _WORD)[words] for each in (yes, no))
            chosen = self.terms.select(np.full(len(words), cell), ours, theirs)
            no.reshape(-1, _WORD)[words] = np.where(ours == theirs, ours, chosen)
        self.ub = no

    def _traced(
        self, run: Callable[[], Sequence[Any]], model: Trace | None
    ) -> tuple[Trace, Sequence[Any]]:
        """Runs something that has a trace of its own."""
        outer = self._trace, self._model
        self._trace, self._model = [], None if model is None else iter(model)
        self._open()
        results = run()
        self._next_in_model(None, None)
        trace = self._trace
        self._trace, self._model = outer
        return trace, results

    def _open(self) -> None:
        self.stretch = Stretch()
        self._trace.append(self.stretch)
        if self._model is None:
            self.gm = self.stretch.gm = History(self.world.no_alias)
        else:
            model = next(self._model)
            assert isinstance(model, Stretch)
            self.gm = Replay(model.gm)

    def _next_in_model(self, op: Operation | None, key: Hashable) -> Branch | Loop | None:
        """Ends the stretch: at the end of a trace, or at the branch or loop `op`.

        `key` is its condition or its bounds. For AFTER, gives the same step of BEFORE's.
        """
        self._settle()
        if self._model is None:
            return None
        step = next(self._model, None)
        assert not isinstance(step, Stretch) and isinstance(self.gm, Replay)
        if key != (step and (step.condition if isinstance(step, Branch) else step.bounds)):
            if isinstance(key, int):
                raise SplitError(key, "BEFORE has no branch on this condition here")
            if isinstance(step, Branch):
                raise SplitError(step.condition, "AFTER has no such branch here", step.op)
            reason = "the other kernel has no loop with these run-time bounds here"
            raise MismatchError(reason, op or (step.op if step else None))
        self.gm.finish()
        return step

    def _continue_after(self, step: Branch | Loop) -> None:
        self._trace.append(step)
        self._open()


def _only_computes(op: Operation) -> bool:
    inner = (each for region in op.regions for each in region.walk())
    return all(is_pure(each) or each.name in ("scf.if", "scf.yield") for each in inner)


_CONTROL: dict[str, Callable[[Machine, Operation, Sequence[Any]], Sequence[Any]]] = {
    "scf.for": Machine._for,
    "scf.while": Machine._while,
    "scf.if": Machine._if,
    "func.call": Machine._call,
    **dict.fromkeys(("pto.vecscope", "pto.strict_vecscope"), Machine._enclosed),
    "pto.section.vector": Machine._enclosed,
}


class _Induction:
    """Finds a state that holds at the start of each trip of a loop, and so at its end.

    It starts from the hope that nothing changes, and runs a trip until that gives no more news. A
    byte or a value that changes becomes a symbol, unless it only steps. AFTER uses BEFORE's symbol
    wherever the two are proved equal on entry, and again after a trip.
    """

    def __init__(
        self,
        machine: Machine,
        op: Operation,
        bounds: Sequence[Any],
        is_signed: bool,
        carried: Sequence[Any],
    ) -> None:
        self._machine, self._op, self._bounds, self._is_signed = machine, op, bounds, is_signed
        self._first, self._entry = list(carried), machine.ub
        self._types = op.result_types
        if not all(map(is_scalar_type, self._types)):
            raise NoProofError("it carries registers, and its trip count is not known")
        self._width = element_of(op.operands[0].type).width
        self._changes = np.zeros(len(machine.ub), np.bool_)
        self._steps: list[int | None] = [0] * len(carried)
        """What each carried value grows by in a trip, or None if it is a symbol."""
        self._own_ub, self._own_values = (
            machine.symbols(op, what, Input("unknown", varies=True))() for what in ("ub", "values")
        )

    def run(self) -> Sequence[Any]:
        machine = self._machine
        key = (*self._bounds, self._width, self._is_signed)
        model = machine._next_in_model(self._op, key)
        assert not isinstance(model, Branch)
        if model:
            trips = model.trips_done
        else:
            counter = machine.symbols(self._op, "trips", Input("unknown", None, True, True))()
            trips = Sum(8, 0, ((counter, 1),))
        if model is None or self._first:
            body, start, end = self._settle_alone(trips)
        if model:
            body, start, end = self._settle_beside(model)
        addresses = np.flatnonzero(self._changes)
        states = ((self._entry, self._first), start, end)
        changes = (Changes(addresses, ub[addresses], list(values)) for ub, values in states)
        machine.ub = start[0]
        machine._continue_after(Loop(self._op, key, trips, body, *changes))
        return list(start[1])

    def _settle_alone(self, trips: Sum) -> tuple[Trace, Any, Any]:
        while True:
            start = self._start(trips)
            body, end = self._trip(trips, start, None)
            if not self._learn(start, end):
                return body, start, end

    def _settle_beside(self, model: Loop) -> tuple[Trace, Any, Any]:
        equal, addresses = self._machine.world.comparison.equal, model.start.addresses
        shared = equal(model.first.cells, self._entry[addresses])
        partners = {
            position: position
            for position, step in enumerate(self._steps[: len(model.first.carried)])
            if step is None and self._same(model, model.first, self._first, position)
        }
        while True:
            self._changes[addresses[shared]] = True
            ub, values = self._start(model.trips_done)
            ub[addresses[shared]] = model.start.cells[shared]
            for position in partners:
                values[position] = model.start.carried[position]
            body, end = self._trip(model.trips_done, (ub, values), model.body)
            if self._learn((ub, values), end):
                continue
            still = equal(model.end.cells[shared], end[0][addresses[shared]])
            parted = [each for each in partners if not self._same(model, model.end, end[1], each)]
            if still.all() and not parted:
                return body, (ub, values), end
            shared[shared] = still
            partners = {each: each for each in partners if each not in parted}

    def _same(self, model: Loop, theirs: Changes, ours: Sequence[Any], position: int) -> bool:
        type_, scalars = self._types[position], self._machine.scalars
        if model.op.result_types[position] != type_:
            return False
        old, new = (scalars.cells(each[position], type_) for each in (theirs.carried, ours))
        return bool(self._machine.world.comparison.equal(old, new).all())

    def _start(self, trips: Sum) -> tuple[Array, list[Any]]:
        scalars, values = self._machine.scalars, []
        for position, (first, step) in enumerate(zip(self._first, self._steps, strict=True)):
            type_ = self._types[position]
            width = element_of(type_).width
            if step is None:
                first = scalars.value(self._own_values + 16 * position + np.arange(width), type_)
            elif step:
                first = combine(width, (first, 1), (scalars.resize(trips, 8, width), step))
            values.append(first)
        own = self._own_ub + np.arange(len(self._entry))
        return np.where(self._changes, own, self._entry), values

    def _trip(self, trips: Sum, start: Any, model: Trace | None) -> tuple[Trace, Any]:
        machine, width, (lower, upper, step) = self._machine, self._width, self._bounds
        scalars = machine.scalars
        index = combine(
            width, (lower, 1), (scalars.product(width, scalars.resize(trips, 8, width), step), 1)
        )
        element = f"{'si' if self._is_signed else 'ui'}{8 * width}"
        tests = scalars.test("le", lower, index, element), scalars.test("lt", index, upper, element)
        outer, state = machine.conditions, (dict(machine.settings), machine.ctrl)
        machine.conditions = {**outer, **{each: True for each in tests if each > 1}}
        machine.ub = start[0].copy()
        machine.open_loops += 1
        machine.position.append("any trip")
        try:
            region = self._op.regions[0]
            body, values = machine._traced(lambda: machine._run(region, (index, *start[1])), model)
        except FaultError as fault:
            # It is no certain fault, as the loop may have no trip.
            raise NoProofError(fault.reason, fault.op) from None
        machine.position.pop()
        machine.open_loops -= 1
        machine.conditions = outer
        if (machine.settings, machine.ctrl) != state:
            raise NoProofError("a trip of this loop changes flags, locks or settings", self._op)
        return body, (machine.ub, values)

    def _learn(self, start: Any, end: Any) -> bool:
        """Whether the trip changed what was taken to stay, or to step."""
        news = (start[0] != end[0]) & ~self._changes
        self._changes |= news
        steps, scalars = list(self._steps), self._machine.scalars
        for position, (old, new, type_) in enumerate(
            zip(start[1], end[1], self._types, strict=True)
        ):
            element = element_of(type_)
            if element.format or bit_width(type_) != 8 * element.width:
                stays = (scalars.cells(old, type_) == scalars.cells(new, type_)).all()
                growth: Any = 0 if stays else None
            else:
                growth = combine(element.width, (new, 1), (old, -1))
            if steps[position] not in (None, growth):
                is_first_guess = steps[position] == 0 and isinstance(growth, int)
                self._steps[position] = growth if is_first_guess else None
        return bool(news.any()) or steps != self._steps
