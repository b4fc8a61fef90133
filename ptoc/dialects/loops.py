"""The one view of an `scf.for`.

loop = Loop.of(op)
first = loop.carried[0].initial    # not op.operands[3]
"""

from typing import NamedTuple, TypeGuard

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue

from ptoc.dialects.surroundings import constant_int

_SCOPES = ("pto.vecscope", "pto.strict_vecscope")
_CARRIER = "llvm.loop.aivector_scope"
_BOUNDS = 3


def is_scope(op: Operation) -> bool:
    """Whether `op` is a vecscope, or the marked loop that `ptoas` lowers one to."""
    return op.name in _SCOPES or (op.name == "scf.for" and _CARRIER in op.attributes)


def is_loop(op: Operation | None) -> TypeGuard[Operation]:
    return op is not None and op.name == "scf.for"


def bits_of(type_: Attribute) -> int:
    """Of an integer, an index or a pointer."""
    return type_.bitwidth if isinstance(type_, IntegerType) else 64


class Carried(NamedTuple):
    """A value that goes round a loop."""

    initial: SSAValue
    argument: BlockArgument
    next: SSAValue
    result: OpResult


class Trips(NamedTuple):
    """A symbolic trip count: ceil((upper - lower) / step), or 0. Constants are numbers.

    Two loops with equal `Trips` run equally often.
    """

    lower: int | SSAValue
    upper: int | SSAValue
    step: int | SSAValue
    is_unsigned: bool

    @property
    def constant(self) -> int | None:
        lower, upper, step, _ = self
        if isinstance(lower, int) and isinstance(upper, int) and isinstance(step, int) and step > 0:
            return max(0, -((lower - upper) // step))
        return None


class Loop(NamedTuple):
    """It reads the op each time, so it follows edits."""

    op: Operation

    @staticmethod
    def of(op: Operation | None) -> "Loop | None":
        return Loop(op) if is_loop(op) else None

    @property
    def lower(self) -> SSAValue:
        return self.op.operands[0]

    @property
    def upper(self) -> SSAValue:
        return self.op.operands[1]

    @property
    def step(self) -> SSAValue:
        return self.op.operands[2]

    @property
    def bounds(self) -> tuple[SSAValue, ...]:
        """`lower`, `upper` and `step`."""
        return tuple(self.op.operands[:_BOUNDS])

    @property
    def body(self) -> Block:
        return self.op.regions[0].block

    @property
    def counter(self) -> BlockArgument:
        return self.body.args[0]

    @property
    def terminator(self) -> Operation:
        assert self.body.last_op is not None
        return self.body.last_op

    @property
    def work(self) -> list[Operation]:
        """The ops directly in the body, without its terminator."""
        return list(self.body.ops)[:-1]

    @property
    def initial(self) -> list[SSAValue]:
        return list(self.op.operands[_BOUNDS:])

    @property
    def carried(self) -> list[Carried]:
        parts = self.initial, self.body.args[1:], self.terminator.operands, self.op.results
        return [Carried(*each) for each in zip(*parts, strict=True)]

    def carrying(self, value: BlockArgument | OpResult) -> Carried:
        """The entry of `carried` that has `value` as its argument or its result."""
        index = value.index - isinstance(value, BlockArgument)
        initial, argument = self.op.operands[_BOUNDS + index], self.body.args[index + 1]
        return Carried(initial, argument, self.terminator.operands[index], self.op.results[index])

    @property
    def is_unsigned(self) -> bool:
        """Whether the counter is compared as unsigned. The custom form makes that an attribute."""
        return "unsignedCmp" in self.op.properties or "unsignedCmp" in self.op.attributes

    @property
    def trips(self) -> Trips:
        return Trips(
            self._bound(self.lower),
            self._bound(self.upper),
            self._bound(self.step),
            self.is_unsigned,
        )

    @property
    def may_wrap(self) -> bool:
        """Whether a counter with constant bounds steps past the top of its type."""
        lower, _, step, is_unsigned = trips = self.trips
        if not (count := trips.constant) or not isinstance(lower, int) or not isinstance(step, int):
            return False
        return lower + count * step >= 1 << (bits_of(self.lower.type) - (not is_unsigned))

    def _bound(self, value: SSAValue) -> int | SSAValue:
        if (number := constant_int(value)) is None:
            return value
        return number % (1 << bits_of(value.type)) if self.is_unsigned else number
