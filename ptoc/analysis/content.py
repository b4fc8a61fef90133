"""What a vecscope consists of, so that an answer about it also holds for its copies.

answers[Content(scope).key] = answer     # found again after an undo, or in another kernel
"""

from collections.abc import Hashable

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from ptoc.analysis.structure import trip_count, walk
from ptoc.dialects.loops import is_loop


class Content:
    """It includes all that the vecscope is computed from, and the loops around it."""

    def __init__(self, scope: Operation) -> None:
        self.numbers: dict[SSAValue, int] = {}
        self.ops: list[Operation] = []
        """Those inside, in program order."""
        self._parts: list[Hashable] = []
        self._outside: list[SSAValue] = []
        self._add(scope)
        # This list grows as it is read.
        for value in self._outside:
            owner = value.op if isinstance(value, OpResult) else value.owner.parent_op()
            assert isinstance(value, OpResult | BlockArgument)
            self._parts += (type(value), value.index, value.type)
            if owner is not None:
                self._add_head(owner)
        self.key = tuple(self._parts)

    def _add_head(self, op: Operation) -> None:
        numbers, parts = self.numbers, self._parts
        parts.append(op.name)
        for value in op.operands:
            if (number := numbers.get(value)) is None:
                number = numbers[value] = len(numbers)
                self._outside.append(value)
            parts.append(number)
        if op.properties:
            parts += op.properties.items()
        if op.attributes:
            parts += op.attributes.items()

    def _add(self, op: Operation) -> None:
        self._add_head(op)
        for region in op.regions:
            for block in region.blocks:
                self._define(block.args)
                inner = block.first_op
                while inner is not None:
                    self.ops.append(inner)
                    self._add(inner)
                    inner = inner.next_op
                self._parts.append(None)
        self._define(op.results)

    def _define(self, values: tuple[SSAValue, ...]) -> None:
        for value in values:
            self.numbers.setdefault(value, len(self.numbers))
            self._parts.append(value.type)


def shape_of(nest: Operation, loop: Operation) -> Hashable:
    """Equal for nests that differ only in their addresses and constants, with `loop` alike."""
    numbers: dict[SSAValue, int] = {}
    return tuple(
        (
            op.name,
            *(numbers.setdefault(value, len(numbers)) for value in (*op.operands, *op.results)),
            *op.result_types,
            *(() if op.name == "arith.constant" else op.properties.values()),
            *((trip_count(op), op is loop) if is_loop(op) else ()),
        )
        for op in (nest, *walk(nest))
    )
