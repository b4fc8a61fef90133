"""What the timing of a vecscope needs to know of it, whatever its inputs are."""

from collections.abc import Hashable
from functools import cached_property

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from ptoc.analysis.memory.barriers import missing_barriers
from ptoc.analysis.memory.dependence import EvidentDependences
from ptoc.analysis.structure import blocks_of, walk
from ptoc.cost_model.scalars import deciding_values, inputs_of
from ptoc.cost_model.vector import banks
from ptoc.dialects.loops import is_loop
from ptoc.target.tables import VectorCore


class Survey:
    def __init__(self, scope: Operation, core: VectorCore) -> None:
        self.scope, self.core = scope, core
        self._dependences = EvidentDependences(scope, narrow=False)
        self._ops = ops = walk(scope)
        self.control = inputs_of((value for op in ops for value in deciding_values(op)), scope)
        """The integers, from inside the scope or just outside, that steer loops and branches."""
        inputs = {value for value in self.control if not scope.is_ancestor(value.owner)}
        self.inputs = list(inputs | banks.pattern_inputs([*filter(banks.has_pattern, ops)], scope))
        """The integers from outside that its time depends on."""

    @cached_property
    def missing_barriers(self) -> dict[Operation, str]:
        """The kind of `mem_bar` that program order needs before each op that lacks one."""
        return missing_barriers(self.scope, self._dependences)

    @cached_property
    def clashes(self) -> dict[Operation, float]:
        addresses = self._dependences.addresses
        loops = (op for op in self._ops if is_loop(op))
        return {
            load: chance
            for loop in loops
            for load, chance in banks.clashes(loop, addresses, self.core).items()
        }


class Content:
    """What a vecscope consists of, with all that it is computed from. Copies have equal `key`s.

    Attributes count by identity, which is quick to hash: keep `attributes` as long as `key`.
    """

    def __init__(self, scope: Operation) -> None:
        self.numbers: dict[SSAValue, int] = {}
        self.attributes: list[object] = []
        self._parts: list[Hashable] = []
        self._outside: list[SSAValue] = []
        self._add(scope)
        # This list grows as it is read.
        for value in self._outside:
            owner = value.op if isinstance(value, OpResult) else value.owner.parent_op()
            assert isinstance(value, OpResult | BlockArgument)
            self._parts += (type(value), value.index)
            self.attributes.append(value.type)
            if owner is not None:
                self._add_head(owner)
        self.key = (*self._parts, *map(id, self.attributes))

    def _add_head(self, op: Operation) -> None:
        numbers, parts = self.numbers, self._parts
        parts.append(op.name)
        for value in op.operands:
            if value not in numbers:
                numbers[value] = len(numbers)
                self._outside.append(value)
            parts.append(numbers[value])
        parts += (*op.properties, *op.attributes)
        self.attributes += op.properties.values()

    def _add(self, op: Operation) -> None:
        self._add_head(op)
        for block in blocks_of(op) if op.regions else ():
            self._define(block.args)
            for inner in block.ops:
                self._add(inner)
            self._parts.append(None)
        self._define(op.results)

    def _define(self, values: tuple[SSAValue, ...]) -> None:
        for value in values:
            self.numbers.setdefault(value, len(self.numbers))
            self.attributes.append(value.type)
