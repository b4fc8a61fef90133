"""Builds the fused forms of a vecscope, and picks the one that the model finds fastest.

A form is built beside its source, in rounds: fuse what is legal, keep values in registers, drop the
stores that are then dead. A dead store may have been all that kept two more loops apart. Barriers
are placed last, and those that land inside a loop suggest the next form to try.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from xdsl.ir import Operation

from ptoc.analysis.memory.barriers import Barrier, Race, Unordered, plan_barriers
from ptoc.analysis.memory.dead_stores import dead_stores
from ptoc.analysis.memory.dependence import Dependences, EvidentDependences
from ptoc.analysis.structure import definitions, walk
from ptoc.cost_model.vector.scope import scope_cycles
from ptoc.dialects.loops import Loop
from ptoc.passes.fuse_loops._emitting import emit
from ptoc.passes.fuse_loops._lifting import lift
from ptoc.passes.fuse_loops._nests import Counters, Node
from ptoc.passes.fuse_loops._planning import Planner, Refusal, Strategy
from ptoc.passes.memory_opt import keep_in_registers
from ptoc.rewrite.barriers import place_barriers
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.dead_code import remove_dead_code
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import detach
from ptoc.rewrite.guard import resource_use

MOST_OPS = 4096
"""In a vecscope that is fused."""
_MOST_ROUNDS = 6
_MOST_FORMS = 8
_LEAST_INSTRUCTIONS = 16

_Pairs = frozenset[tuple[Operation, Operation]]


@dataclass
class Form:
    """A vecscope that does what its source does."""

    scope: Operation
    origins: dict[Operation, Operation] = field(default_factory=dict)
    """The source's op for each of its own."""
    changes: list[tuple[Operation, str]] = field(default_factory=list)
    refusals: dict[Operation, Refusal] = field(default_factory=dict)
    barriers: dict[Operation, Barrier] = field(default_factory=dict)
    cycles: float = 0

    def origin(self, op: Operation) -> Operation:
        return self.origins.get(op, op)

    @cached_property
    def races_in_loops(self) -> list[Race]:
        inside = (each for op, each in self.barriers.items() if op.parent_op() is not self.scope)
        return [race for barrier in inside for race in barrier.races]

    def take_place_of(self, scope: Operation, cx: PassContext) -> None:
        """Run-time trip counts are worked out in front of the vecscope."""
        editor = cx.editor
        detach(self.scope)
        editor.before(scope).insert(self.scope)
        editor.remove(scope)
        loops = filter(None, map(Loop.of, walk(self.scope)))
        counts = {loop.upper for loop in loops if loop.trips.constant is None}
        needed = set(definitions(counts)) if not self.scope.operands else set()
        top = list(self.scope.regions[0].block.ops)
        for op in reversed(top):
            needed.update(definitions(op.operands) if op in needed else ())
        for op in top:
            is_ready = not any(self.scope.is_ancestor(value.owner) for value in op.operands)
            if op in needed and op.name.startswith("arith.") and is_ready:
                editor.move(op, self.scope)
        for op, message in self.changes:
            editor.remark(op, message)

    def explain(self, cx: PassContext) -> None:
        for loop, (reason, blocker, note) in self.refusals.items():
            cx.remarks.add(loop, f"not fused: {reason}", (blocker, note) if blocker else None)


def discard(scope: Operation) -> None:
    """Of a vecscope that no editor knows."""
    if scope.parent is not None:
        detach(scope)
    for op in (scope, *walk(scope)):
        op.operands = ()


def fastest_form(source: Operation, live: int, cx: PassContext) -> Form | None:
    """It stands in front of `source`, until it takes a place or is discarded.

    `live` are the bytes of UB that may be read afterwards. None if no form fits in the registers.
    """
    search = _Search(source, live, cx)
    pending: list[tuple[Strategy, _Pairs]] = [(Strategy(), frozenset())]
    for choice in pending:
        if len(search.forms) < _MOST_FORMS:
            pending += [each for each in search.try_out(*choice) if each not in pending]
    best = min(search.forms, key=lambda form: form.cycles)
    for form in search.forms:
        if form is not best or form.cycles == float("inf"):
            discard(form.scope)
    return best if best.scope.parent else None


class _Search:
    def __init__(self, source: Operation, live: int, cx: PassContext) -> None:
        self._source, self._live, self._cx = source, live, cx
        self._unordered, self._allowed = Unordered(source), resource_use(source)
        self._dependences = Dependences(source)
        self.forms: list[Form] = []

    def try_out(self, strategy: Strategy, apart: _Pairs) -> list[tuple[Strategy, _Pairs]]:
        """Gives the choices that are worth a try after this one."""
        form, facts, passed_up = self._fused(strategy, apart)
        cut = self._cut(form, facts)
        for each in filter(None, (form, cut)):
            self._judge(each)
        if form.cycles == float("inf"):
            shorter = strategy.most_instructions // 2
            smaller = strategy._replace(most_instructions=shorter), apart
            return [smaller] if shorter >= _LEAST_INSTRUCTIONS else []
        best = cut if cut and cut.cycles < form.cycles else form
        pairs = [
            (best.origin(race.first), best.origin(race.second)) for race in best.races_in_loops
        ]
        more = {pair for pair in pairs if pair[0].parent is not pair[1].parent}
        choices = [(strategy, apart | more)]
        if "by_rows" in passed_up:
            choices.append((strategy._replace(by_rows=True), apart))
        if "interchange" in passed_up:
            choices.append((strategy._replace(interchange=True), apart))
        return choices

    def _fused(self, strategy: Strategy, apart: _Pairs) -> tuple[Form, Dependences, set[str]]:
        form, facts = Form(self._source), self._dependences
        passed_up: set[str] = set()

        def kept_apart(one: Operation, other: Operation) -> bool:
            pair = form.origin(one), form.origin(other)
            return pair in apart or pair[::-1] in apart

        for rounds_left in reversed(range(_MOST_ROUNDS)):
            planner = Planner(Counters(facts.addresses), strategy, kept_apart)
            nodes = planner.fuse(planner.collapse(lift(facts, planner.counters)))
            is_last = not planner.fused or not rounds_left
            if is_last:
                nodes = planner.fuse(planner.collapse(nodes), strangers=True)
                nodes = planner.interchange(nodes)
            if planner.fused or planner.reshaped or form.scope is self._source:
                previous, (form, facts) = form, self._emitted(nodes, form, planner)
                if previous.scope is not self._source:
                    discard(previous.scope)
            passed_up |= planner.passed_up
            if is_last:
                form.refusals = planner.refusals
                break
        self._plan_barriers(form, facts)
        return form, facts, passed_up

    def _cut(self, form: Form, facts: Dependences) -> Form | None:
        """With each loop split where its iterations need a barrier."""
        if not any(race.loop for race in form.races_in_loops):
            return None
        planner = Planner(Counters(facts.addresses), Strategy(), lambda one, other: False)
        unordered = Unordered(form.scope)
        nodes = planner.split(lift(facts, planner.counters), unordered.across_iterations)
        if not planner.reshaped:
            return None
        cut, facts = self._emitted(nodes, form, planner)
        cut.refusals = form.refusals
        self._plan_barriers(cut, facts)
        return cut

    def _emitted(
        self, nodes: Sequence[Node], previous: Form, planner: Planner
    ) -> tuple[Form, Dependences]:
        scope, origins = emit(nodes, self._source, planner.counters)
        assert self._source.parent is not None
        self._source.parent.insert_op_before(scope, self._source)
        fused = [(loop, "fused this loop with an earlier one") for loop in planner.fused]
        form = replace(
            Form(scope),
            origins={new: previous.origin(old) for new, old in origins.items()},
            changes=[*previous.changes, *fused, *planner.reshaped],
        )
        editor = Editor()
        facts: Dependences = keep_in_registers(scope, editor)
        mark = editor.mark()
        for store in dead_stores(facts, self._live):
            form.changes.append((store, "dropped a store whose bytes nothing reads"))
            editor.remove_with_inputs(store)
        remove_dead_code(scope, editor)
        return form, facts if editor.mark() == mark else Dependences(scope)

    def _plan_barriers(self, form: Form, facts: Dependences) -> None:
        """For each order that the source had, and each that it lacked but evidently meant."""
        evident = EvidentDependences(form.scope)

        def counts(race: Race) -> bool:
            return not self._unordered.has(race, form.origins) or evident.between(*race)

        form.barriers = plan_barriers(facts, counts)

    def _judge(self, form: Form) -> None:
        place_barriers(form.barriers, Editor())
        fits = resource_use(form.scope).fits(self._allowed)
        launch = self._cx.options.launch(form.scope)
        form.cycles = scope_cycles(form.scope, is_ordered=True, **launch) if fits else float("inf")
        self.forms.append(form)
