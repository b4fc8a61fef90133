"""Which values steer a kernel: those that reach an address, a size, a trip count or a tail.

%n = pto.load_scalar %p[%c0]
scf.for %i = %c0 to %n step %c1     # %n steers, so random bits there would test nothing
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from ptoc.dialects.interfaces import is_pure
from ptoc.dialects.pto.types import PtrType, VRegType, element_bytes
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.elements import element_of

_INDEX_OPERAND = {"pto.vgather2": 1, "pto.vgather2_bc": 1, "pto.vgatherb": 1, "pto.vscatter": 2}
_SCALAR_STORES = ("pto.store_scalar", "pto.st_dev", "pto.store")
_HANDING_ON = ("scf.yield", "scf.while", "func.call", "func.return", "pto.struct_set", "pto.print")
"""An operand of these steers only if what it becomes does."""

BLOCK_QUERIES = ("pto.get_block_idx", "pto.get_block_num")
SCALAR_LOADS = ("pto.load_scalar", "pto.ld_dev", "pto.load")

COUNT = 0
"""The `step` of a scalar. An index vector's step is what its lanes must be multiples of."""


class Steering:
    """A backward slice from every operand that steers, to arguments and loads."""

    def __init__(self, ops: Sequence[Operation]) -> None:
        self._calls = [op for op in ops if isinstance(op, func.CallOp)]
        self._returns = [op for op in ops if isinstance(op, func.ReturnOp)]
        self._field_writes = [op for op in ops if op.name == "pto.struct_set"]
        self.steps: dict[SSAValue, int] = {}
        for op in ops:
            self.add(_steering_scalars(op), COUNT)
            if op.name in _INDEX_OPERAND:
                step = BLOCK if op.name == "pto.vgatherb" else 1
                self.add([op.operands[_INDEX_OPERAND[op.name]]], step)

    def add(self, values: Iterable[SSAValue], step: int) -> None:
        pending = list(values)
        while pending:
            value = pending.pop()
            if value not in self.steps and is_integral(value):
                self.steps[value] = step if isinstance(value.type, VRegType) else COUNT
                pending += self._inputs(value)

    def behind(self, values: Iterable[SSAValue]) -> set[SSAValue]:
        """All that `values` are computed from, with the bounds of loops and addresses of loads."""
        found, pending = set(), list(values)
        while pending:
            value = pending.pop()
            if value not in found and is_integral(value):
                found.add(value)
                pending += [*self._inputs(value), *_control_of(value)]
        return found

    def reached_from(self, roots: Iterable[SSAValue], *, control: bool = True) -> set[SSAValue]:
        """The steering values that any of `roots` is `behind`; without `control`, as data only."""
        users = defaultdict(list)
        for value in self.steps:
            for each in (*self._inputs(value), *(_control_of(value) if control else ())):
                users[each].append(value)
        found, pending = set(), list(roots)
        while pending:
            value = pending.pop()
            if value not in found:
                found.add(value)
                pending += users[value]
        return found

    def loaded_by(self, op: Operation) -> tuple[int, int] | None:
        """The width in bytes and the step of what `op` loads, if that steers."""
        for result in op.results:
            if result in self.steps and not isinstance(result.type, PtrType) and _is_load(op):
                type_ = result.type
                width = element_bytes(type_.element if isinstance(type_, VRegType) else type_)
                return width, self.steps[result]
        return None

    def _inputs(self, value: SSAValue) -> Sequence[SSAValue]:
        if isinstance(value, BlockArgument):
            return list(self._bound_to(value))
        assert isinstance(value, OpResult)
        op = value.op
        if isinstance(op, func.CallOp):
            ends = [end for end in self._returns if _calls(op, end.parent_op())]
            return [end.operands[value.index] for end in ends]
        if op.name == "pto.struct_get":
            path = op.properties["path"]
            return [
                set_.operands[1] for set_ in self._field_writes if set_.properties["path"] == path
            ]
        if op.regions:
            return _carried(op, value.index - len(op.results))
        return op.operands if is_pure(op) else ()

    def _bound_to(self, argument: BlockArgument) -> Iterator[SSAValue]:
        owner = argument.block.parent_op()
        if isinstance(owner, func.FuncOp):
            yield from (op.operands[argument.index] for op in self._calls if _calls(op, owner))
        elif isinstance(owner, scf.ForOp) and not argument.index:
            yield from (owner.lb, owner.step)
        elif owner is not None:
            yield from _carried(owner, argument.index - len(argument.block.args))


def deciding_operands(op: Operation) -> Sequence[SSAValue]:
    """Those that choose a loop's trips or a branch's way."""
    if isinstance(op, scf.ForOp):
        return op.operands[:3]
    if isinstance(op, scf.WhileOp):
        end = op.before_region.block.last_op
        return end.operands[:1] if end else ()
    return op.operands if isinstance(op, scf.IfOp) else ()


def _control_of(value: SSAValue) -> Sequence[SSAValue]:
    if isinstance(value, OpResult) and value.op.name in SCALAR_LOADS:
        return value.op.operands
    owner = value.owner if isinstance(value.owner, Operation) else value.owner.parent_op()
    return deciding_operands(owner) if owner else ()


def _carried(op: Operation, from_end: int) -> list[SSAValue]:
    """What a region op's operands and terminators pass along, counted from their last value."""
    ends = [block.last_op for region in op.regions for block in region.blocks]
    lists = [op.operands, *(end.operands for end in ends if end is not None)]
    return [values[from_end] for values in lists if len(values) >= -from_end]


def _calls(call: func.CallOp, function: Operation | None) -> bool:
    return isinstance(function, func.FuncOp) and call.callee.root_reference == function.sym_name


def _is_load(op: Operation) -> bool:
    takes_pointer = any(isinstance(type_, PtrType) for type_ in op.operand_types)
    return takes_pointer and not (op.regions or is_pure(op) or isinstance(op, func.CallOp))


def is_integral(value: SSAValue) -> bool:
    type_ = value.type
    if isinstance(type_, VRegType):
        return element_of(type_.element).integer is not None
    return isinstance(type_, IntegerType | IndexType | PtrType)


def _steering_scalars(op: Operation) -> Sequence[SSAValue]:
    if isinstance(op, scf.ForOp):
        return op.operands[:3]
    if isinstance(op, scf.ConditionOp):
        return op.operands[:1]
    if op.name in _HANDING_ON or (is_pure(op) and not op.name.startswith("pto.plt")):
        return ()
    scalars = [value for value in op.operands if not isinstance(value.type, VRegType)]
    if op.name in _SCALAR_STORES:
        return [value for value in scalars if isinstance(value.type, PtrType | IndexType)]
    return scalars
