"""Overlaps the end of each iteration with the start of the next ones.

A body is cut into stages along its longest chain. With two, A and B, the loop becomes

A(0);  for k: B(k), A(k + 1);  B(last)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import is_register
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.memory.addresses import Addresses
from ptoc.analysis.purity import is_movable
from ptoc.analysis.structure import definitions, ops_between, trip_count
from ptoc.cost_model.vector.forecast import Forecast
from ptoc.dialects.interfaces import is_vector_instruction, is_vector_load, is_vector_store
from ptoc.dialects.loops import Loop
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.edits import Inserter
from ptoc.rewrite.loops import (
    counted_trips,
    counter_at,
    fold_scalars,
    hardware_loop,
    why_not_countable,
)
from ptoc.rewrite.passes import ScopePass
from ptoc.rewrite.scheduling.graph import build_graph
from ptoc.rewrite.scheduling.tuning import Form, obstacle_in, tune_loops

_STAGES = (2, 3, 4)
_LEAST_TRIPS_PER_STAGE = 3

Values = dict[SSAValue, SSAValue]


@dataclass(frozen=True)
class SoftwarePipeline(ScopePass):
    """Overlap the iterations of loops that latency bounds, where the model gains 3%."""

    name = "software-pipeline"

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        tune_loops(cx, lambda loop: _forms(loop, cx.get(Knowledge).addresses), "not pipelined")


def _forms(loop: Loop, addresses: Addresses) -> list[Form] | str:
    if reason := obstacle_in(loop):
        return reason
    if any(op.name == "pto.mem_bar" for op in loop.work):
        return "it holds a barrier"
    if any(each.next in loop.body.args for each in loop.carried):
        return "it passes on a carried value unchanged"
    if reason := why_not_countable(loop):
        return reason
    trips, most = trip_count(loop.op), addresses.trips(loop.op)[1]
    # Two stages need one trip, and a run-time count is only tested for that.
    counts = [
        n for n in _STAGES[: 1 if trips is None else None] if most >= n * _LEAST_TRIPS_PER_STAGE
    ]
    if not counts:
        return "it runs too few times"
    plans = [plan for n in counts if (plan := _Plan(loop, n, addresses)).is_sound(addresses)]
    return [
        Form(
            f"pipelined in {plan.stages} stages",
            plan.stages,
            partial(_pipeline, plan),
            Forecast.without_stalls,
        )
        for plan in plans
    ] or "each iteration waits for the one before, through a register or through memory"


class _Plan:
    """The stage of each op. Scalars and masks that the counter gives are remade in each stage."""

    def __init__(self, loop: Loop, stages: int, addresses: Addresses) -> None:
        self.loop, self.stages = loop, stages
        self.remade: set[Operation] = set()
        for op in loop.work:
            inner = [
                v for v in op.operands if v is not loop.counter and loop.op.is_ancestor(v.owner)
            ]
            is_cheap = is_movable(op) and not is_vector_instruction(op)
            if is_cheap and all(value.owner in self.remade for value in inner):
                self.remade.add(op)
        self.ops = [op for op in loop.work if op not in self.remade]
        self.stage: dict[Operation, int] = dict.fromkeys(self.ops, 0)
        self._follow(self._by_time(addresses))

    def _by_time(self, addresses: Addresses) -> dict[Operation, list[Operation]]:
        """Starts each instruction as late as its users allow, which keeps few registers live."""
        nodes = build_graph(self.loop.work, addresses)
        heights: dict[Operation, int] = {}
        for node in reversed(nodes):
            chains = (delay + heights[later.op] for later, delay in node.after.items())
            heights[node.op] = max(chains, default=0)
        longest = max(heights.values(), default=0) + 1
        for op in self.stage.keys() & heights.keys():
            self.stage[op] = (longest - 1 - heights[op]) * self.stages // longest
        return {node.op: [each.op for each in node.before] for node in nodes}

    def _follow(self, waits: dict[Operation, list[Operation]]) -> None:
        """No op comes before what it waits for, in its own iteration or the one before."""
        makers: Values = {each.argument: each.next for each in self.loop.carried}
        changed = True
        while changed:
            changed = False
            for op in self.ops:
                sources = definitions(makers.get(value, value) for value in op.operands)
                stage = max(self.stage.get(each, 0) for each in (op, *sources, *waits.get(op, ())))
                changed |= stage > self.stage[op]
                self.stage[op] = stage

    def made_in(self, value: SSAValue) -> int:
        """A carried value is taken up in the stage that makes its next one."""
        source = next((each.next for each in self.loop.carried if each.argument is value), value)
        return self.stage.get(source.owner, 0) if isinstance(source.owner, Operation) else 0

    def crossing(self, boundary: int) -> list[SSAValue]:
        """The values that an iteration brings into stage `boundary`."""
        values = [*self.loop.body.args[1:], *(value for op in self.ops for value in op.results)]
        return [
            value
            for value in values
            if self.made_in(value) < boundary
            and any(self.stage.get(use.operation, 0) >= boundary for use in value.uses)
        ]

    def is_sound(self, addresses: Addresses) -> bool:
        busy = {stage for op, stage in self.stage.items() if is_vector_instruction(op)}
        crossing = [v for at in range(1, self.stages) for v in self.crossing(at) if is_register(v)]
        # A register that outlives a stage would need a copy in each trip.
        if len(busy) < self.stages or len(set(crossing)) < len(crossing):
            return False
        accesses = [op for op in self.ops if is_vector_load(op) or is_vector_store(op)]
        return not any(
            self.stage[late] > self.stage[early] + 1
            and (is_vector_store(late) or is_vector_store(early))
            and addresses.may_alias_across(late, early, self.loop.op)
            for late, early in product(accesses, accesses)
        )


class _Emitter:
    """Runs the pipeline one step at a time. In step t, stage s works on iteration t - s."""

    def __init__(self, plan: _Plan, carried: Sequence[SSAValue]) -> None:
        self._plan = plan
        self.carried = list(carried)
        self.in_flight: dict[int, Values] = {}
        """By the stage that an iteration enters next, the values that it brings."""

    def step(self, first: SSAValue, stages: range, inserter: Inserter) -> None:
        """`first` is the counter of the iteration in stage 0. Later stages go first."""
        loop, step = self._plan.loop, self._plan.loop.trips.step
        assert isinstance(step, int)
        for stage in reversed(stages):
            values = self.in_flight.pop(stage, {}) | {
                loop.counter: inserter.plus(first, -stage * step)
            }
            own = [
                (at, c)
                for at, c in enumerate(loop.carried)
                if self._plan.made_in(c.argument) == stage
            ]
            values |= {each.argument: self.carried[at] for at, each in own}
            for op in self._plan.ops:
                if self._plan.stage[op] == stage:
                    self._copy(op, values, inserter)
            for at, each in own:
                self.carried[at] = self._value(each.next, values, inserter)
            if stage + 1 < self._plan.stages:
                self.in_flight[stage + 1] = {v: values[v] for v in self._plan.crossing(stage + 1)}

    def state(self) -> list[SSAValue]:
        brought = (self.in_flight[stage].values() for stage in sorted(self.in_flight))
        return [*self.carried, *(value for values in brought for value in values)]

    def resume(self, state: Sequence[SSAValue]) -> None:
        values = iter(state)
        self.carried = [next(values) for _ in self.carried]
        for stage in sorted(self.in_flight):
            self.in_flight[stage] = {old: next(values) for old in self.in_flight[stage]}

    def _copy(self, op: Operation, values: Values, inserter: Inserter) -> None:
        for operand in op.operands:
            self._value(operand, values, inserter)
        inserter.copy(op, values)

    def _value(self, value: SSAValue, values: Values, inserter: Inserter) -> SSAValue:
        if (
            value not in values
            and isinstance(value.owner, Operation)
            and value.owner in self._plan.remade
        ):
            self._copy(value.owner, values, inserter)
        return values.get(value, value)


def _pipeline(plan: _Plan, loop: Loop, cx: PassContext) -> None:
    editor, stages, start = cx.editor, plan.stages, loop.op.prev_op
    here, initial = editor.before(loop.op), loop.initial
    trips = counted_trips(loop, here)
    guard = None
    if trip_count(loop.op) is None:
        # A loop of no trip or one is the hardware's `if`.
        guard = hardware_loop(here, here.binary(arith.MinUIOp, trips, 1), initial)
        here, initial = editor.before(guard.terminator, loop.op), list(guard.body.args[1:])
    emitter = _Emitter(plan, initial)
    for step in range(stages - 1):
        emitter.step(counter_at(loop, here.integer(step, trips.type), here), range(step + 1), here)
    steady = hardware_loop(here, here.plus(trips, 1 - stages), emitter.state())
    emitter.resume(steady.body.args[1:])
    inside = editor.before(steady.terminator, loop.op)
    ahead = inside.plus(inside.cast(steady.counter, trips.type), stages - 1)
    emitter.step(counter_at(loop, ahead, inside), range(stages), inside)
    editor.set_operands(steady.terminator, emitter.state())
    emitter.resume(steady.op.results)
    for step in range(stages - 1):
        emitter.step(counter_at(loop, here.plus(trips, step), here), range(step + 1, stages), here)
    if guard is not None:
        editor.set_operands(guard.terminator, emitter.carried)
    editor.replace_all(loop.op.results, emitter.carried if guard is None else guard.op.results)
    made = ops_between(start, loop.op)
    editor.remove(loop.op)
    fold_scalars(made, editor)
