"""The registers that are there already, as plans."""

from collections.abc import Container

from xdsl.ir import Operation, OpResult, SSAValue

from ptoc.analysis.cells import Ids
from ptoc.dialects.pto.types import MaskType
from ptoc.rewrite.synthesis._plans import Address, Needs, Plan, Step, Workbench
from ptoc.rewrite.synthesis.facts import Facts


class Existing:
    """What may be used at the op `at`. A register needs the `redundant` ops that make it."""

    def __init__(
        self, facts: Facts, bench: Workbench, redundant: Container[Operation], at: Operation
    ) -> None:
        self._facts, self._bench, self._redundant = facts, bench, redundant
        self._kept: dict[Operation, Needs] = {}
        self.at = at

    def keep(self, value: SSAValue) -> Plan:
        return Plan(value, needs=self._needs_of(value))

    def _needs_of(self, value: SSAValue) -> Needs:
        if type(value) is not OpResult or value.op not in self._redundant:
            return frozenset()
        op = value.op
        if op not in self._kept:
            self._kept[op] = frozenset([op]).union(*map(self._needs_of, op.operands))
        return self._kept[op]

    def constant(self, goal: Ids, mask: MaskType | None) -> Plan | None:
        """Of equally cheap masks it takes the fullest, since later passes see more through it."""
        values = self._facts.holders(self._facts.goals.of(goal, mask is not None), self.at)
        plans = [self.keep(value) for value in values if mask in (None, value.type)]

        def rank(plan: Plan) -> tuple[int, int]:
            assert isinstance(plan.source, SSAValue)
            return self._bench.cost(plan.needs), -int(self._facts.terms.of(plan.source).sum())

        return plans[0] if len(plans) == 1 else min(plans, key=rank, default=None)

    def is_load_in_reach(self, plan: Plan) -> bool:
        assert isinstance(plan.source, Step) and isinstance(plan.source.operands[0], Address)
        return self._facts.dominance.is_available(
            plan.source.operands[0].beside.results[0], self.at
        )
