"""The search: the cheapest way that it can find to make a register meet a goal.

It works backwards from the goal, through lanewise ops and shuffles, until it reaches registers
that exist, constants or loads. Nothing rests on its being right: what it builds is checked.
"""

from collections.abc import Hashable, Iterator, Mapping
from math import inf
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import IndexType, i16, i32
from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.analysis.cells import Ids
from ptoc.analysis.purity import GATHERS
from ptoc.analysis.registers.origins import Computed, Page, Tail
from ptoc.analysis.structure import definition
from ptoc.dialects.interfaces import is_view
from ptoc.dialects.pto.types import MaskType, VRegType
from ptoc.rewrite.edits import unsigned_vector
from ptoc.rewrite.prices import SHUFFLES
from ptoc.rewrite.shuffles import WIDTHS, Shuffle, with_plain_lanes
from ptoc.rewrite.synthesis._constants import Constants
from ptoc.rewrite.synthesis._existing import Existing
from ptoc.rewrite.synthesis._goals import ANY, is_met
from ptoc.rewrite.synthesis._plans import Converted, Literal, Operand, Plan, Workbench
from ptoc.rewrite.synthesis._subgoals import Goal, Use
from ptoc.rewrite.synthesis.facts import Facts
from ptoc.semantics.form import CELL
from ptoc.semantics.kinds import CELLS

_SHUFFLES_IN_A_ROW = 2
"""Enough for a ratio of 4:1."""
_GOALS_PER_OP = 20
_LOOKUPS = ("pto.vselr", *GATHERS)
_SHIFTS = ("pto.vshls", "pto.vshrs")
_MERGES = ("pto.vor", "pto.vxor", "pto.vadd", "pto.vsel", "pto.vdup", "pto.pand", "pto.por")


class _Budget(NamedTuple):
    shuffles: int
    levels: int
    """Of lanewise ops."""


class Search:
    """`redundant` are the ops that go unless a plan needs them, each with its depth among them."""

    def __init__(
        self, facts: Facts, bench: Workbench, redundant: Mapping[Operation, int], first: Operation
    ) -> None:
        self._facts, self._bench = facts, bench
        self._terms = facts.terms
        self.existing = Existing(facts, bench, redundant, first)
        self._constants = Constants(bench, self.existing)
        self._solved: dict[Hashable, Plan | None] = {}
        self._levels = max(redundant.values(), default=0) + 2
        self._redundant_names = {op.name for op in redundant}
        self._goals_left = _GOALS_PER_OP * (len(redundant) + 8)

    def solve(
        self, cells: Ids, type_: Attribute, at: Operation, current: SSAValue | None = None
    ) -> Plan | None:
        """A plan for use at `at`. A tie goes to `current`. Ask for later places last."""
        if self.existing.at.parent is not at.parent:
            self._solved.clear()
            self._constants.known.clear()
        self.existing.at = at
        kept = None if current is None else self.existing.keep(current)
        if kept is not None and not self._cost(kept):
            return kept
        goal = self._facts.goals.of(cells, type(type_) is MaskType)
        found = self._solve(goal, type_, _Budget(_SHUFFLES_IN_A_ROW, self._levels))
        return min(filter(None, (kept, found)), key=self._cost, default=None)

    def _cost(self, plan: Plan) -> int:
        return self._bench.cost(plan.needs)

    def _solve(self, goal: Goal, type_: Attribute, budget: _Budget) -> Plan | None:
        mask = type_ if type(type_) is MaskType else None
        key = (goal, mask and mask.width, budget.shuffles, budget.levels > 0)
        if key not in self._solved:
            self._goals_left -= 1
            best, least = None, inf
            for plan in self._plans(goal, mask, budget):
                if plan is not None and (cost := self._cost(plan)) < least:
                    best, least = plan, cost
                    if not cost:
                        break
            self._solved[key] = best
        return self._solved[key]

    def _plans(self, goal: Goal, mask: MaskType | None, budget: _Budget) -> Iterator[Plan | None]:
        outermost = goal.outermost
        if outermost is None:
            yield self.existing.constant(goal.cells, mask)
            if mask:
                yield self._constants.new_mask(goal.cells, mask)
            else:
                yield from self._constants.new_vector(goal.cells)
            return
        holders = self._facts.holders(goal, self.existing.at)
        yield from map(self.existing.keep, holders)
        if self._goals_left < 0:
            return
        if isinstance(outermost, Tail):
            yield from self._tails(goal.cells, outermost)
        if isinstance(outermost, Page):
            if load := self._load(goal):
                yield load
                return
            if not self._redundant_names.isdisjoint(_LOOKUPS):
                yield self._selected_loads(goal)
        if budget.shuffles and not goal.is_mask and not self._redundant_names.isdisjoint(_SHIFTS):
            yield from self._shifted(goal, budget)
        shuffled = []
        if budget.shuffles and not any(map(_is_computed_in_place, holders)):
            shuffled = list(filter(None, self._shuffled(goal, budget)))
        if isinstance(outermost, Computed) and budget.levels and self._may_redo(outermost, goal):
            for uses in goal.applications:
                # One cast and a pack beat several casts that each have lanes to spare.
                if not (shuffled and _is_sparse(goal, len(uses), outermost)):
                    yield self._apply(uses, _budget_below(outermost, budget))
        yield from shuffled

    def _load(self, goal: Goal) -> Plan | None:
        loads = filter(None, (load.plan(self._bench) for load in goal.loads))
        return next(filter(self.existing.is_load_in_reach, loads), None)

    def _selected_loads(self, goal: Goal) -> Plan | None:
        """A load for each half of the register."""
        halves = [self._load(half) for half in goal.halves if isinstance(half.outermost, Page)]
        loads = list(filter(None, halves))
        if len(loads) < 2:
            return None
        type_ = with_plain_lanes(loads[0].type, unsigned_vector(4))
        is_low = np.where(CELL % 4, ANY, CELL < CELLS // 2)
        if (mask := self._constants.mask(is_low, MaskType(4))) is None:
            return None
        operands = [*(Converted(load, type_) for load in loads), Converted(mask, MaskType(4))]
        return self._bench.step("pto.vsel", operands, [type_])

    def _shifted(self, goal: Goal, budget: _Budget) -> Iterator[Plan]:
        for shift, before in goal.unshifted:
            type_ = unsigned_vector(shift.width)
            if shift.name in self._redundant_names and (plan := self._solve(before, type_, budget)):
                count, mask = Literal(shift.bits, i16), self._constants.everywhere(shift.width)
                yield self._bench.step(shift.name, [Converted(plan, type_), count, mask], [type_])

    def _may_redo(self, origin: Computed, goal: Goal) -> bool:
        """Whether computing these terms again, in the goal's layout, has any chance to pay."""
        name = origin.function.name
        if name not in self._redundant_names and not (
            name == "pto.vcvt" and goal.comes_from_memory
        ):
            return False
        if _narrows(origin) or (made := goal.where_made) is None:
            return True
        original = goal.at_source
        if goal.comes_from_memory:
            return original is None or original.present <= 2 * max(original.wanted, *WIDTHS)
        if not made.present:
            # A broadcast further down can take in the unpacking that stands there.
            return self._facts.memory is not None and "pto.vzunpack" in self._redundant_names
        # The shuffle would only move down, unless it meets its inverse or joins several ops.
        return original != made or goal.joins_origins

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

    def _apply(self, uses: list[Use], budget: _Budget) -> Plan | None:
        parts = []
        for use in uses:
            function = use.function
            operands: dict[int, Operand] = dict(function.scalars)
            for position, goal in use.operands.items():
                type_ = function.operand_types[position]
                if (plan := self._solve(goal, type_, budget)) is None:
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

    def _shuffled(self, goal: Goal, budget: _Budget) -> Iterator[Plan | None]:
        # Unless it packs lanes that were narrowed, a shuffle only pays if its operands exist.
        origin = goal.outermost
        narrows = isinstance(origin, Computed) and (
            _narrows(origin)
            or (
                not origin.semantics.bytewise
                and goal.bytes_of_a_lane < origin.semantics.outputs[0].width
            )
        )
        levels = budget.levels if narrows else 0
        for shuffle, goals in goal.undone_shuffles(casts_anew=levels > 0):
            # A new cast can take the part that the first result wants.
            is_settled = shuffle.index and isinstance(origin, Computed) and _narrows(origin)
            below = _Budget(budget.shuffles - 1, 0 if is_settled else levels)
            if plans := self._solve_all(goals, shuffle.source_type, below):
                yield self._shuffle(shuffle, plans)
        made = goal.where_made
        if self._facts.memory and not goal.is_mask and made and not made.present:
            yield self._permuted(goal)

    def _shuffle(self, shuffle: Shuffle, inputs: list[Plan]) -> Plan:
        """An operand that nothing reads has no input, and may as well be the other one."""
        count, (source, result) = shuffle.inputs, shuffle.types(inputs[0].type)
        operands: list[Operand] = [Converted(plan, source) for plan in (inputs * count)[:count]]
        if shuffle.move.mask is not None:
            operands.append(self._constants.everywhere(shuffle.width))
        if shuffle.half is not None:
            operands.append(Literal(shuffle.half, IndexType()))
        types = [result] * count
        return self._bench.step(
            shuffle.name, operands, types, shuffle.properties, result=shuffle.index
        )

    def _permuted(self, goal: Goal) -> Plan | None:
        if (found := goal.permutation) is None:
            return None
        type_ = unsigned_vector(found.width)
        if (plans := self._solve_all([found.source, found.indices], type_, _Budget(0, 0))) is None:
            return None
        result = with_plain_lanes(plans[0].type, type_)
        operands = [Converted(plans[0], result), Converted(plans[1], type_)]
        return self._bench.step("pto.vselr", operands, [result])

    def _solve_all(self, goals: list[Goal], type_: Attribute, budget: _Budget) -> list[Plan] | None:
        plans = []
        for goal in goals:
            if (plan := self._solve(goal, type_, budget)) is None:
                return None
            plans.append(plan)
        return plans


def _narrows(origin: Computed) -> bool:
    output = origin.semantics.outputs[0]
    return output.width < output.stride


def _is_sparse(goal: Goal, uses: int, origin: Computed) -> bool:
    """Whether the goal takes several uses of a function, and at most half of their lanes."""
    lanes = goal.variable_cells // origin.semantics.outputs[0].width
    return uses > 1 and 2 * lanes <= uses * origin.semantics.count


def _budget_below(origin: Computed, budget: _Budget) -> _Budget:
    """Lanes change their spacing at a cast, so shuffles below it are a new run."""
    semantics = origin.semantics
    casts = any(lanes.width != semantics.outputs[0].width for lanes in semantics.inputs)
    return _Budget(_SHUFFLES_IN_A_ROW if casts else budget.shuffles, budget.levels - 1)


def _is_computed_in_place(value: SSAValue) -> bool:
    """Such a value can get cheaper by what feeds it, but not by a shuffle on top."""
    op = definition(value)
    while op is not None and is_view(op):
        op = definition(op.operands[0])
    return op is None or not (op.name in SHUFFLES or op.name in _MERGES)
