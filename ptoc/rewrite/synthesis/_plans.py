"""Sequences of ops that have not been made yet, and what they cost."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.rewrite.prices import Prices
from ptoc.semantics.form import Properties


class Literal(NamedTuple):
    """An integer operand."""

    value: int
    type: Attribute


class Address(NamedTuple):
    """A pointer and an offset operand: `distance` bytes on from where the op `beside` accesses."""

    beside: Operation
    distance: int
    element: Attribute
    shift: SSAValue | None = None
    """If `beside` is a gather, the scalar that it adds to all of its indices."""


class Converted(NamedTuple):
    """A register operand, and the type in which its op wants it."""

    plan: "Plan"
    type: Attribute


Operand = Converted | Literal | Address | SSAValue


@dataclass(eq=False)
class Step:
    """One new op."""

    name: str
    operands: tuple[Operand, ...]
    result_types: tuple[Attribute, ...]
    properties: Properties
    is_constant: bool


Needs = frozenset[Step | Operation]
"""New ops, and old ops that would otherwise be deleted."""


class Plan(NamedTuple):
    """A way to get a register: an existing value, or a `result` of a step."""

    source: Step | SSAValue
    result: int = 0
    needs: Needs = frozenset()

    @property
    def type(self) -> Attribute:
        source = self.source
        return source.result_types[self.result] if isinstance(source, Step) else source.type


class Workbench:
    """Makes steps, one for each distinct op, so that plans share what they have in common."""

    def __init__(
        self, prices: Prices, redundant: Iterable[Operation], constants_are_hoisted: bool
    ) -> None:
        self._prices, self._hoisted = prices, constants_are_hoisted
        self._steps: dict[Hashable, tuple[Step, Needs]] = {}
        self._price_of: dict[Step | Operation, int] = {op: prices(op.name) for op in redundant}
        self.paid: set[Step | Operation] = set()
        """What the plans chosen so far need, and so costs later ones nothing."""

    def step(
        self,
        name: str,
        operands: Sequence[Operand],
        result_types: Sequence[Attribute],
        properties: Properties = (),
        *,
        result: int = 0,
        is_constant: bool = False,
    ) -> Plan:
        key = (name, tuple(operands), tuple(result_types), properties)
        if (known := self._steps.get(key)) is None:
            step = Step(*key, is_constant)
            inherited = [each.plan.needs for each in operands if type(each) is Converted]
            known = self._steps[key] = step, Needs([step]).union(*inherited)
            self._price_of[step] = self._prices(name) // (4 if self._hoisted and is_constant else 1)
        return Plan(known[0], result, known[1])

    def discount(self, step: Step) -> int:
        """What it was taken to save by leaving its loop."""
        return self._prices(step.name) - self._price_of[step]

    def cost(self, needs: Needs) -> int:
        return sum(map(self._price_of.__getitem__, needs - self.paid))
