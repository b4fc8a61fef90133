"""Works out the integers that decide how long a kernel runs. Data in memory is never known."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from ptoc.analysis.structure import constant_int
from ptoc.dialects.names import name_of
from ptoc.semantics.evaluate import UndefinedError, evaluator, signed, wrap
from ptoc.support.errors import Error

ASSUMED_TRIPS = 32

Known = dict[SSAValue, int | None]
"""Unsigned and wrapped, as in the interpreter. A missing value is unknown too."""


def is_integer(value: SSAValue) -> bool:
    return isinstance(value.type, IntegerType | IndexType)


def deciding_values(op: Operation) -> Sequence[SSAValue]:
    """The bounds of a loop, or the condition of a branch."""
    if op.name == "scf.for":
        return op.operands[:3]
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
                work.extend(_sources(value))
    return found


def _sources(value: SSAValue) -> Sequence[SSAValue]:
    if isinstance(value, OpResult):
        op = value.op
        if op.name == "scf.for":
            return [op.regions[0].block.args[value.index + 1]]
        if op.name == "scf.if":
            return [op.operands[0], *(yielded(r.block.last_op)[value.index] for r in op.regions)]
        return op.operands
    assert isinstance(value, BlockArgument)
    owner = value.block.parent_op()
    if owner is None:
        return ()
    if owner.name != "scf.for":
        return owner.operands[value.index : value.index + 1]
    if value.index == 0:
        return owner.operands[:3]
    return [owner.operands[value.index + 2], yielded(value.block.last_op)[value.index - 1]]


def yielded(last: Operation | None) -> Sequence[SSAValue]:
    return last.operands if last is not None and last.name == "scf.yield" else ()


def assumed(what: str, values: Iterable[SSAValue]) -> str:
    """Says that `what` is assumed, and which of the kernel's arguments would settle it."""
    sources = (value for value in inputs_of(values) if isinstance(value, BlockArgument))
    arguments = [value for value in sources if isinstance(value.block.parent_op(), FuncOp)]
    names = ", ".join(sorted(map(name_of, arguments)))
    return f"assumed {what}" + (f"; it depends on {names}" if names else "")


def compute(op: Operation, known: Known) -> None:
    """Sets the integer results of an op without regions."""
    results: Sequence[object] = [None] * len(op.results)
    operands = [known.get(value) for value in op.operands]
    if op.name == "arith.constant":
        number = constant_int(op.results[0])
        results = [None if number is None else wrap(number, op.results[0].type)]
    elif None not in operands:
        try:
            function = evaluator(op)
            results = tuple(function(*operands)) if function else results
        except (UndefinedError, Error):
            pass  # The interpreter reports these; here the result is merely unknown.
    for result, number_or_other in zip(op.results, results, strict=True):
        known[result] = number_or_other if isinstance(number_or_other, int) else None


def constants_behind(values: Iterable[SSAValue]) -> Known:
    """Those of `values` that are computed from constants alone."""
    known: Known = {}
    work = list(values)
    while work:
        value = work[-1]
        if value in known or not isinstance(value, OpResult) or value.op.regions:
            known.setdefault(work.pop(), None)
        elif missing := [operand for operand in value.op.operands if operand not in known]:
            work.extend(missing)
        else:
            compute(value.op, known)
    return known


@dataclass(frozen=True)
class Trips:
    """The values that a loop's counter takes."""

    count: int
    assumed: bool
    first: int | None
    step: int | None

    @classmethod
    def of(cls, loop: Operation, known: Known) -> "Trips":
        bounds = [known.get(value) for value in loop.operands[:3]]
        if "unsignedCmp" not in loop.properties:
            kind = loop.operands[0].type
            bounds = [None if bound is None else signed(bound, kind) for bound in bounds]
        first, last, step = bounds
        if first is None or last is None or step is None or step <= 0:
            return cls(ASSUMED_TRIPS, True, first, step)
        return cls(max(0, -((first - last) // step)), False, first, step)

    def counter(self, iteration: int, variable: SSAValue) -> int | None:
        if self.first is None or self.step is None:
            return None
        return wrap(self.first + iteration * self.step, variable.type)
