"""The search: the cheapest way that it can find to make a register meet a goal.

It works backwards from the goal, through lanewise ops and shuffles, until it reaches registers
that exist, constants or loads. Nothing rests on its being right: what it builds is checked.
"""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from ptoc.analysis._cells import Ids
from ptoc.analysis._origins import Computed, Origin, Page, Tail, origin_numbers
from ptoc.analysis._purity import VIEWS
from ptoc.analysis._structure import definition
from ptoc.dialects._types import MaskType, VRegType
from ptoc.passes._prices import SHUFFLES
from ptoc.passes._rewrite import unsigned_vector
from ptoc.passes.synthesis._constants import WIDTHS, Constants
from ptoc.passes.synthesis._facts import Facts
from ptoc.passes.synthesis._goals import ANY, is_met
from ptoc.passes.synthesis._lanewise import Application, applications
from ptoc.passes.synthesis._plans import Address, Converted, Needs, Operand, Plan, Step, Workbench
from ptoc.passes.synthesis._shuffles import permutation, undone_shuffles, with_plain_lanes
from ptoc.passes.synthesis._spacing import Spacing, at_home, where_made
from ptoc.semantics._kinds import CELLS

_SHUFFLES_IN_A_ROW = 2
"""Enough for a ratio of 4:1."""
_WIDEST_LANE = 4
_GOALS_PER_OP = 20
_MERGES = ("pto.vor", "pto.vxor", "pto.vadd", "pto.vsel", "pto.vdup", "pto.pand", "pto.por")


@dataclass(frozen=True)
class _Budget:
    shuffles: int
    levels: int
    """Of lanewise ops."""


class Search:
    """`doomed` are the ops that go unless a plan needs them, each with its depth among them."""

    def __init__(
        self, facts: Facts, bench: Workbench, doomed: Mapping[Operation, int], first: Operation
    ) -> None:
        self._facts, self._bench, self._doomed = facts, bench, doomed
        self._terms, self._origins = facts.terms, facts.terms.origins
        self._constants = Constants(bench, self._existing_constant)
        self._solved: dict[Hashable, Plan | None] = {}
        self._kept: dict[Operation, Needs] = {}
        self._levels = max(doomed.values(), default=0) + 2
        self._doomed_names = {op.name for op in doomed}
        self._goals_left = _GOALS_PER_OP * (len(doomed) + 8)
        self._at = first

    def solve(
        self, goal: Ids, type_: Attribute, at: Operation, current: SSAValue | None = None
    ) -> Plan | None:
        """A plan for use at `at`. A tie goes to `current`. Ask for later places last."""
        if self._at.parent is not at.parent:
            self._solved.clear()
            self._constants.known.clear()
        self._at = at
        kept = None if current is None else self.keep(current)
        if kept is not None and not self._bench.cost(kept.needs):
            return kept
        return self._cheaper(
            kept, self._solve(goal, type_, _Budget(_SHUFFLES_IN_A_ROW, self._levels))
        )

    def _solve(self, goal: Ids, type_: Attribute, budget: _Budget) -> Plan | None:
        mask = type_ if isinstance(type_, MaskType) else None
        key = (goal.tobytes(), mask, budget.shuffles, budget.levels > 0)
        if key not in self._solved:
            self._goals_left -= 1
            best = None
            for plan in self._plans(goal, mask, budget):
                best = self._cheaper(best, plan)
                if best is not None and not self._bench.cost(best.needs):
                    break
            self._solved[key] = best
        return self._solved[key]

    def _cheaper(self, first: Plan | None, second: Plan | None) -> Plan | None:
        if first is None or second is None:
            return first or second
        return second if self._bench.cost(second.needs) < self._bench.cost(first.needs) else first

    def _plans(self, goal: Ids, mask: MaskType | None, budget: _Budget) -> Iterator[Plan | None]:
        latest = int(goal[goal.argmax()])
        if latest < CELLS:
            yield self._existing_constant(goal, mask)
            if mask:
                yield self._constants.new_mask(goal, mask)
            else:
                yield from self._constants.new_vector(goal)
            return
        holders = list(self._facts.holders(goal, mask is not None, self._at))
        yield from map(self.keep, holders)
        if self._goals_left < 0:
            return
        outermost = self._origins.of(latest)
        if isinstance(outermost, Tail):
            yield from self._tails(goal, outermost)
        if isinstance(outermost, Page) and self._facts.memory:
            loads = self._facts.memory.plans(goal, self._origins, self._bench)
            if load := next(filter(self._is_load_in_reach, loads), None):
                yield load
                return
        shuffled = []
        if budget.shuffles and not any(map(_is_computed_in_place, holders)):
            shuffled = list(filter(None, self._shuffled(goal, outermost, mask, budget)))
        if isinstance(outermost, Computed) and budget.levels and self._may_redo(outermost, goal):
            lanes = np.count_nonzero(goal >= CELLS) // outermost.semantics.outputs[0].width
            for uses in applications(goal, outermost, self._origins):
                # One cast and a pack beat several casts that each have lanes to spare.
                is_sparse = len(uses) > 1 and 2 * lanes <= len(uses) * outermost.semantics.count
                if not (shuffled and is_sparse):
                    yield self._apply(uses, _budget_below(outermost, budget))
        yield from shuffled

    def _may_redo(self, origin: Computed, goal: Ids) -> bool:
        """Whether computing these terms again, in the goal's layout, has any chance to pay."""
        home = int(self._origins.homes[goal.max()])
        is_loaded = home >= 0 and isinstance(self._origins.at_home(home)[0], Page)
        is_cast = origin.function.name == "pto.vcvt"
        if origin.function.name not in self._doomed_names and not (is_cast and is_loaded):
            return False
        made, output = where_made(goal), origin.semantics.outputs[0]
        if made is None or output.width < output.stride:
            return True
        original = at_home(goal, self._origins)
        if is_loaded:
            return original is None or original.present <= 2 * max(original.wanted, _WIDEST_LANE)
        # The shuffle would only move down, unless it meets its inverse or joins several ops.
        joins = len(origin_numbers(goal[goal >= CELLS])) > 1
        if not made.present:
            # A broadcast further down can take in the unpacking that stands there.
            return self._facts.memory is not None and "pto.vzunpack" in self._doomed_names
        return joins or original != made

    def keep(self, value: SSAValue) -> Plan:
        return Plan(value, needs=self._needs_of(value))

    def _needs_of(self, value: SSAValue) -> Needs:
        if not isinstance(value, OpResult) or value.op not in self._doomed:
            return frozenset()
        op = value.op
        if op not in self._kept:
            self._kept[op] = frozenset([op]).union(*map(self._needs_of, op.operands))
        return self._kept[op]

    def _existing_constant(self, goal: Ids, mask: MaskType | None) -> Plan | None:
        """Of equally cheap masks the fullest, since later passes see more through it."""
        values = self._facts.holders(goal, mask is not None, self._at)
        plans = [self.keep(value) for value in values if mask in (None, value.type)]

        def rank(plan: Plan) -> tuple[int, int]:
            assert isinstance(plan.source, SSAValue)
            return self._bench.cost(plan.needs), -int(self._terms.of(plan.source).sum())

        return min(plans, key=rank, default=None)

    def _is_load_in_reach(self, plan: Plan) -> bool:
        assert isinstance(plan.source, Step) and isinstance(plan.source.operands[0], Address)
        return self._facts.dominance.is_available(
            plan.source.operands[0].beside.results[0], self._at
        )

    def _tails(self, goal: Ids, tail: Tail) -> Iterator[Plan]:
        """A `plt` of the same count at any width, with a constant mask to clear the rest."""
        for width in WIDTHS:
            cells, type_ = self._terms.tail(tail.count, width), MaskType(width)
            if not is_met(np.where(goal == 0, ANY, goal), cells):
                continue
            plan = self._bench.step(f"pto.plt_b{8 * width}", [tail.count], [type_, i32])
            if is_met(goal, cells):
                yield plan
            elif limit := self._constants.mask(
                np.where(cells == 0, ANY, np.minimum(goal, 1)), type_
            ):
                operands = [Converted(each, type_) for each in (plan, limit, limit)]
                yield self._bench.step("pto.pand", operands, [type_])

    def _apply(self, uses: list[Application], budget: _Budget) -> Plan | None:
        parts = []
        for use in uses:
            function = use.function
            operands: dict[int, Operand] = dict(function.scalars)
            for position, cells in use.operands.items():
                type_ = function.operand_types[position]
                if (plan := self._solve(cells, type_, budget)) is None:
                    return None
                operands[position] = Converted(plan, type_)
            ordered = [operands[position] for position in sorted(operands)]
            # An unpack's half is an operand, though its description holds it as a property.
            properties = () if function.name == "pto.vsunpack" else use.properties
            parts.append(
                self._bench.step(function.name, ordered, [function.result_type], properties)
            )
        return self._merge(parts)

    def _merge(self, parts: list[Plan]) -> Plan | None:
        """Each part is zero where the others are not."""
        if len(parts) == 1:
            return parts[0]
        if not isinstance(parts[0].type, VRegType):
            return None
        width = min(CELLS // parts[0].type.lanes, 4)
        type_ = unsigned_vector(width)
        while len(parts) > 1:
            pair = [Converted(part, type_) for part in parts[:2]]
            merged = self._bench.step(
                "pto.vor", [*pair, self._constants.everywhere(width)], [type_]
            )
            parts = [*parts[2:], merged]
        return parts[0]

    def _shuffled(
        self, goal: Ids, outermost: Origin | None, mask: MaskType | None, budget: _Budget
    ) -> Iterator[Plan | None]:
        made, grain, levels = where_made(goal), 1, 0
        spacings = [made]
        if isinstance(outermost, Computed):
            output = outermost.semantics.outputs[0]
            grain = 1 if outermost.semantics.bytewise else output.width
            # Above any op but a narrowing one, a shuffle only pays if its operands exist already.
            levels = budget.levels if output.width < output.stride else 0
            spacings += [at_home(goal, self._origins)] if levels else []
        elif isinstance(outermost, Tail):
            # Tails lie nowhere in particular, but several can only be joined by packing them.
            step = int(np.diff(np.flatnonzero(goal >= CELLS)).min(initial=CELLS))
            spacings.append(Spacing(step, 2 * step))
        for spacing in dict.fromkeys(filter(None, spacings)):
            for shuffle, goals in undone_shuffles(goal, spacing, mask is not None, grain):
                # A new cast can take the part that the first result wants.
                below = _Budget(budget.shuffles - 1, 0 if shuffle.index else levels)
                plans = self._solve_all(goals, shuffle.operand_types[0], below)
                yield shuffle.plan(plans, self._bench, self._constants) if plans else None
        if self._facts.memory and not mask and made and not made.present:
            yield self._permuted(goal)

    def _permuted(self, goal: Ids) -> Plan | None:
        if (found := permutation(goal, self._terms)) is None:
            return None
        width, source, indices = found
        type_ = unsigned_vector(width)
        if (plans := self._solve_all([source, indices], type_, _Budget(0, 0))) is None:
            return None
        result = with_plain_lanes(plans[0].type, type_)
        operands = [Converted(plans[0], result), Converted(plans[1], type_)]
        return self._bench.step("pto.vselr", operands, [result])

    def _solve_all(self, goals: list[Ids], type_: Attribute, budget: _Budget) -> list[Plan] | None:
        plans = list(takewhile(bool, (self._solve(goal, type_, budget) for goal in goals)))
        return list(filter(None, plans)) if len(plans) == len(goals) else None


def _budget_below(origin: Computed, budget: _Budget) -> _Budget:
    """Lanes change their spacing at a cast, so shuffles below it are a new run."""
    semantics = origin.semantics
    casts = any(lanes.width != semantics.outputs[0].width for lanes in semantics.inputs)
    return _Budget(_SHUFFLES_IN_A_ROW if casts else budget.shuffles, budget.levels - 1)


def _is_computed_in_place(value: SSAValue) -> bool:
    """Such a value can get cheaper by what feeds it, but not by a shuffle on top."""
    op = definition(value)
    while op is not None and op.name in VIEWS:
        op = definition(op.operands[0])
    return op is None or not (op.name in SHUFFLES or op.name in _MERGES)
