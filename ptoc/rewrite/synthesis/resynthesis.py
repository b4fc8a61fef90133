"""Replaces the ops that feed some readers, if a cheaper sequence gives them the same bytes."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from xdsl.ir import Operation

from ptoc.analysis.flow import STRUCTURED
from ptoc.analysis.purity import VIEWS
from ptoc.analysis.structure import ancestors, definitions, inputs_of
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import is_removable
from ptoc.rewrite.prices import Prices, by_count
from ptoc.rewrite.synthesis._emit import Emitter
from ptoc.rewrite.synthesis._floors import arithmetic_floor, merge_floor
from ptoc.rewrite.synthesis._goals import is_met
from ptoc.rewrite.synthesis._plans import Needs, Plan, Step, Workbench
from ptoc.rewrite.synthesis._readers import Option, Reader
from ptoc.rewrite.synthesis._search import Search
from ptoc.rewrite.synthesis.facts import Facts

_DEEPEST = 32
_MOST_REDUNDANT = 256
_MOST_REFUSALS = 12
"""After this many edits in a row were taken back, the rest would be too."""
_NOISE = 30
"""A search that could save no more than a predicate op is not worth its time."""


class Policy(NamedTuple):
    prices: Prices = by_count
    fewer_instructions: bool = False
    """Every rewrite must leave fewer vector instructions to run, even in a loop that runs never."""


class _Choice(NamedTuple):
    option: Option
    plans: list[Plan]
    needs: Needs
    cost: int


class Resynthesis:
    def __init__(self, facts: Facts, policy: Policy, editor: Editor) -> None:
        self._facts = facts
        self._policy, self._editor = policy, editor
        self._refusals = 0

    def redundant(self, readers: Sequence[Reader]) -> dict[Operation, int]:
        """The ops of the readers' block that only they need, each with its distance from them."""
        block, rank = readers[0].anchor.parent, self._facts.dominance.rank
        replaced = {slot for reader in readers for slot in reader.uses}
        redundant: dict[Operation, int] = {}
        depths: dict[Operation, int] = {}
        queue: list[tuple[float, int, Operation]] = []

        def consider(ops: Iterable[Operation], depth: int) -> None:
            for op in ops:
                if op.parent is block and self._may_go(op):
                    if op not in depths:
                        heapq.heappush(queue, (-rank(op), len(depths), op))
                    depths[op] = max(depth, depths.get(op, 0))

        for reader in readers:
            consider(definitions(user.operands[position] for user, position in reader.uses), 1)
        # Latest first, so that an op's users are settled before it is.
        while queue and len(redundant) < _MOST_REDUNDANT:
            op = heapq.heappop(queue)[-1]
            uses = (use for result in op.results for use in result.uses)
            if depths[op] <= _DEEPEST and all(
                use.operation in redundant or (use.operation, use.index) in replaced for use in uses
            ):
                redundant[op] = depths[op]
                consider(definitions(op.operands), depths[op] + 1)
        return redundant

    def improve(self, readers: Sequence[Reader], redundant: dict[Operation, int]) -> bool:
        """`readers` stand in one block, in program order. True if they are now served for less."""
        if self._refusals >= _MOST_REFUSALS or self._editor.is_out_of_checks:
            return False
        hoists = not self._policy.fewer_instructions and _is_in_loop(readers[0].anchor)
        self._facts.goals.trim()
        bench = Workbench(self._policy.prices, redundant, hoists)
        search = Search(self._facts, bench, redundant, readers[0].anchor)
        choices = []
        for reader in readers:
            choice = self._choose(reader, search, bench, redundant)
            choices.append(choice)
            bench.paid |= choice.needs
        before = [op.name for op in (*redundant, *(op for reader in readers for op in reader.ops))]
        if self._policy.fewer_instructions:
            after = [each.name for each in bench.paid] + [n for c in choices for n in c.option.ops]
            gain = _instructions(before) - _instructions(after)
        else:
            gain = sum(map(self._policy.prices, before)) - sum(choice.cost for choice in choices)
        if gain <= 0:
            return False
        mark, emitter = self._editor.mark(), Emitter(self._editor, self._facts, hoists)
        is_right = self._install(readers, choices, emitter)
        # A constant that stays in its loop would otherwise be made anew for ever.
        if not is_right or gain <= sum(map(bench.discount, emitter.left_in_place)):
            self._editor.undo(mark)
            return False
        kept = self._editor.keep(mark)
        self._refusals = 0 if kept else self._refusals + 1
        return kept

    def _choose(
        self, reader: Reader, search: Search, bench: Workbench, redundant: dict[Operation, int]
    ) -> _Choice:
        options, prices = list(reader.options()), self._policy.prices
        plans = [search.existing.keep(need.current) for need in options[0].needs if need.current]
        needs = Needs().union(*(plan.needs for plan in plans))
        best = _Choice(
            options[0], plans, needs, bench.cost(needs) + sum(map(prices, options[0].ops))
        )
        unpaid = [op for op in needs - bench.paid if isinstance(op, Operation)]
        # An op that is its own reader may be redundant, which no floor foresees.
        floor = 0 if reader.anchor in redundant else arithmetic_floor(unpaid, self._facts, prices)
        for option in options:
            least = sum(map(prices, option.ops))
            if floor and not option.is_leaner:
                least += floor + merge_floor(option, self._facts, prices) + _NOISE
            if least < best.cost:
                best = self._weigh(option, reader, search, bench, best) or best
        return best

    def _weigh(
        self, option: Option, reader: Reader, search: Search, bench: Workbench, best: _Choice
    ) -> _Choice | None:
        """None unless `option` can be had, and for less than `best`."""
        plans, needs = [], Needs()
        cost = own = sum(map(self._policy.prices, option.ops))
        for need in option.needs:
            plan = search.solve(need.goal, need.type, need.at, need.current)
            if plan is None:
                return None
            # An inner block may run more often, so it gets no new vector instruction.
            is_nested = need.at.parent is not reader.anchor.parent
            if is_nested and _instructions(
                each.name for each in plan.needs if isinstance(each, Step)
            ):
                return None
            plans.append(plan)
            needs |= plan.needs
            cost = own + bench.cost(needs)
            if cost >= best.cost:
                return None
        return _Choice(option, plans, needs, cost)

    def _install(self, readers: Sequence[Reader], choices: list[_Choice], emitter: Emitter) -> bool:
        """False, with the edits half made, if a new register does not meet its goal."""
        feeders = definitions(op.operands[at] for reader in readers for op, at in reader.uses)
        feeders += inputs_of(op for reader in readers for op in reader.ops)
        for choice in choices:
            values = []
            for need, plan in zip(choice.option.needs, choice.plans, strict=True):
                values.append(emitter.value(plan, need.type, need.at))
                if not is_met(need.goal, self._facts.terms.of(values[-1])):
                    return False
            choice.option.install(values, self._editor)
        self._editor.remove_unused(feeders)
        return True

    def _may_go(self, op: Operation) -> bool:
        is_load = op.name in ("pto.vlds", "pto.vldsx2")
        return is_removable(op) and (is_load or self._facts.terms.is_transparent(op))


def _instructions(names: Iterable[str]) -> int:
    return sum(not name.startswith("pto.p") and name not in VIEWS for name in names)


def _is_in_loop(op: Operation) -> bool:
    inside = takewhile(lambda parent: parent.name in STRUCTURED, ancestors(op))
    return any(parent.name != "scf.if" for parent in inside)
