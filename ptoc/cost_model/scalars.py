"""Works out the integers and addresses that decide how long a kernel runs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from ptoc.analysis.scalars.integers import Scalars
from ptoc.dialects.loops import Loop, is_loop
from ptoc.dialects.names import name_of
from ptoc.dialects.pto.types import PtrType
from ptoc.semantics.evaluate import evaluator, signed, wrap
from ptoc.support.errors import Error

ASSUMED_TRIPS = 32

Known = dict[SSAValue, int | None]
"""Unsigned and wrapped, as in the interpreter. A missing value is unknown too."""


def is_integer(value: SSAValue) -> bool:
    return type(value.type) in (IntegerType, IndexType)


def is_number(value: SSAValue) -> bool:
    """A pointer counts as its address."""
    return type(value.type) in (IntegerType, IndexType, PtrType)


def deciding_values(op: Operation) -> Sequence[SSAValue]:
    """The bounds of a loop, or the condition of a branch."""
    if is_loop(op):
        return Loop(op).bounds
    return op.operands[:1] if op.name == "scf.if" else ()


def inputs_of(values: Iterable[SSAValue], inside: Operation | None = None) -> set[SSAValue]:
    """The integers that `values` are computed from, themselves included.

    The search stops at values that are defined outside `inside`.
    """
    found: set[SSAValue] = set()
    work = list(values)
    while work:
        value = work.pop()
        if value not in found and is_integer(value):
            found.add(value)
            if inside is None or inside.is_ancestor(value.owner):
                work.extend(sources_of(value))
    return found


def sources_of(value: SSAValue) -> Sequence[SSAValue]:
    """What `value` is directly computed from, or chosen by."""
    if isinstance(value, OpResult):
        op = value.op
        if is_loop(op):
            return [Loop(op).carrying(value).argument]
        if op.name == "scf.if":
            return [op.operands[0], *(yielded(r.block.last_op)[value.index] for r in op.regions)]
        return op.operands
    assert isinstance(value, BlockArgument)
    owner = value.block.parent_op()
    if owner is None:
        return ()
    if not is_loop(owner):
        return owner.operands[value.index : value.index + 1]
    if value.index == 0:
        return Loop(owner).bounds
    carried = Loop(owner).carrying(value)
    return [carried.initial, carried.next]


def yielded(last: Operation | None) -> Sequence[SSAValue]:
    return last.operands if last is not None and last.name == "scf.yield" else ()


def is_likely(branch: Operation) -> bool:
    """A pass marks the branch to the fast version of some code, which most launches take."""
    return "ptoc.likely" in branch.attributes


def is_parameter(value: SSAValue) -> bool:
    return isinstance(value, BlockArgument) and isinstance(value.block.parent_op(), FuncOp)


def assumed(what: str, values: Iterable[SSAValue]) -> str:
    """Says that `what` is assumed, and which of the kernel's arguments would settle it."""
    inputs = inputs_of(values)
    arguments = set(filter(is_parameter, inputs))
    for value in inputs:
        if isinstance(value, OpResult) and value.op.name in ("pto.load_scalar", "pto.load"):
            arguments.add(_base(value.op.operands[0]))
    names = ", ".join(sorted(map(name_of, filter(is_parameter, arguments))))
    return f"assumed {what}" + (f"; it depends on {names}" if names else "")


def _base(pointer: SSAValue) -> SSAValue:
    while isinstance(pointer, OpResult) and pointer.op.name in ("pto.addptr", "pto.castptr"):
        pointer = pointer.op.operands[0]
    return pointer


def _results(op: Operation, function: Callable[..., Any] | None, operands: list[Any]) -> Any:
    if function is not None and all(operand is not None for operand in operands):
        try:
            return function(*operands)
        except Error:
            pass  # The interpreter reports these; here the result is merely unknown.
    return [None] * len(op.results)


def computer(op: Operation) -> Callable[[Known], None]:
    """A function that sets the integer and pointer results of an op without regions."""
    function, operands, results = _evaluator(op), tuple(op.operands), op.results

    def compute(known: Known) -> None:
        numbers = _results(op, function, [known.get(value) for value in operands])
        for result, number in zip(results, numbers, strict=True):
            known[result] = number if isinstance(number, int) else None

    return compute


def _evaluator(op: Operation) -> Callable[..., Any] | None:
    try:
        return evaluator(op)
    except Error:
        return None


def block_queries(blocks: int, block: int, subblock: int | None, pairs: bool) -> dict[str, int]:
    """What a core is told of the launch, by op. `subblock` is None on a cube core."""
    return {
        "pto.get_block_idx": block,
        "pto.get_block_num": blocks,
        "pto.get_subblock_idx": subblock or 0,
        "pto.get_subblock_num": 2 if pairs and subblock is not None else 1,
    }


class Sample:
    """Values on one trip of the loops around them, without a walk. Registers are followed too.

    A counter has its middle value, and a carried value its first. Without `queries`, which are
    those of `block_queries`, only what constants and `known` fix has a value: no counter does.
    """

    def __init__(
        self, known: Mapping[SSAValue, Any], queries: Mapping[str, int] | None = None
    ) -> None:
        self._values = dict(known)
        self._queries = queries

    def of(self, value: SSAValue) -> Any:
        pending = [value]
        while pending:
            current = pending[-1]
            if current in self._values:
                pending.pop()
            elif missing := [each for each in self._inputs(current) if each not in self._values]:
                pending += missing
            else:
                self._values[current] = self._derive(current)
        return self._values[value]

    def known(self, values: Iterable[SSAValue]) -> Known:
        numbers = {value: self.of(value) for value in values}
        return {v: number if isinstance(number, int) else None for v, number in numbers.items()}

    def operands(self, op: Operation) -> list[Any]:
        return [self._values[value] for value in op.operands]

    def _inputs(self, value: SSAValue) -> Sequence[SSAValue]:
        if isinstance(value, OpResult):
            return () if value.op.regions else value.op.operands
        return sources_of(value)[: 3 if _is_counter(value) else 1]

    def _derive(self, value: SSAValue) -> Any:
        if isinstance(value, OpResult):
            op = value.op
            if self._queries and op.name in self._queries:
                return self._queries[op.name]
            if op.regions:
                return None
            return _results(op, _evaluator(op), self.operands(op))[value.index]
        assert isinstance(value, BlockArgument)
        owner, inputs = value.block.parent_op(), self._inputs(value)
        if self._queries is None or owner is None or not inputs:
            return None
        if not _is_counter(value):
            return self._values[inputs[0]]
        trips = Trips.of(owner, self._values)
        return trips.counter(0 if trips.assumed else max(0, trips.count - 1) // 2, value)


def _is_counter(value: SSAValue) -> bool:
    if not isinstance(value, BlockArgument) or value.index:
        return False
    return is_loop(value.block.parent_op())


@dataclass(frozen=True)
class Trips:
    """The values that a loop's counter takes."""

    count: int
    assumed: bool
    first: int | None
    step: int | None

    @classmethod
    def of(cls, loop: Operation, known: Known) -> "Trips":
        bounds = [known.get(value) for value in Loop(loop).bounds]
        if not Loop(loop).is_unsigned:
            kind = loop.operands[0].type
            bounds = [None if bound is None else signed(bound, kind) for bound in bounds]
        first, last, step = bounds
        if first is None or last is None or step is None or step <= 0:
            return cls(min(ASSUMED_TRIPS, Scalars().trips(loop)[1]), True, first, step)
        return cls(max(0, -((first - last) // step)), False, first, step)

    def counter(self, iteration: int, variable: SSAValue) -> int | None:
        if self.first is None or self.step is None:
            return None
        return wrap(self.first + iteration * self.step, variable.type)
