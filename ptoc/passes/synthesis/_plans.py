"""Sequences of ops that have not been made yet, and what they cost."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.passes._prices import Prices
from ptoc.semantics._form import Properties


@dataclass(frozen=True)
class Literal:
    """An integer operand."""

    value: int
    type: Attribute


@dataclass(frozen=True)
class Address:
    """A pointer and an offset operand: `distance` bytes on from where the op `beside` accesses."""

    beside: Operation
    distance: int
    element: Attribute


@dataclass(frozen=True)
class Converted:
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
    needs: "Needs" = frozenset()


Needs = frozenset[Step | Operation]
"""New ops, and old ops that would otherwise be deleted."""


@dataclass(frozen=True)
class Plan:
    """A way to get a register: an existing value, or result `index` of a step."""

    source: Step | SSAValue
    index: int = 0
    needs: Needs = field(default=frozenset(), compare=False)

    @property
    def type(self) -> Attribute:
        source = self.source
        return source.result_types[self.index] if isinstance(source, Step) else source.type


class Workbench:
    """Makes steps, one for each distinct op, so that plans share what they have in common."""

    def __init__(self, prices: Prices, constants_are_hoisted: bool) -> None:
        self._prices, self._hoisted = prices, constants_are_hoisted
        self._steps: dict[Hashable, Step] = {}
        self.paid: set[Step | Operation] = set()
        """What the plans chosen so far need, and so costs later ones nothing."""

    def step(
        self,
        name: str,
        operands: Sequence[Operand],
        result_types: Sequence[Attribute],
        properties: Properties = (),
        *,
        index: int = 0,
        is_constant: bool = False,
    ) -> Plan:
        key = (name, tuple(operands), tuple(result_types), properties)
        if key not in self._steps:
            step = self._steps[key] = Step(*key, is_constant)
            inherited = [each.plan.needs for each in operands if isinstance(each, Converted)]
            step.needs = frozenset([step]).union(*inherited)
        return Plan(self._steps[key], index, self._steps[key].needs)

    def price(self, item: Step | Operation) -> int:
        hoisted = self._hoisted and isinstance(item, Step) and item.is_constant
        return self._prices(item.name) // (4 if hoisted else 1)

    def cost(self, needs: Needs) -> int:
        return sum(map(self.price, needs - self.paid))
