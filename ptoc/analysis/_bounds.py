"""The least and the most that an integer scalar can be.

%left = arith.maxsi %n, %c0      # 0 .. 2**31 - 1
%tail = arith.minui %left, %c64  # 0 .. 64
"""

from collections.abc import Callable
from typing import Any

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from ptoc.analysis._cells import lane_width
from ptoc.analysis._flow import incoming_values
from ptoc.analysis._structure import constant_int, definition, trip_count
from ptoc.semantics._elements import bit_width
from ptoc.semantics._evaluate import UndefinedError, evaluator
from ptoc.semantics._kinds import CELLS

Interval = tuple[int, int]

TAIL_OPS = ("pto.plt_b8", "pto.plt_b16", "pto.plt_b32")

_MAX_DEPTH = 12


def integer_bounds(value: SSAValue, depth: int = _MAX_DEPTH) -> Interval:
    """Bounds on the signed reading of `value`. Whatever may wrap gets its type's whole range."""
    half = 1 << (bit_width(value.type) - 1)
    found = _derive(value, depth - 1) if depth else None
    return found if found and -half <= found[0] <= found[1] < half else (-half, half - 1)


def constant_scalar(value: SSAValue) -> Any:
    """The value of a constant, perhaps behind a cast, as the interpreter holds it; or None."""
    op = definition(value, "arith.constant", "builtin.unrealized_conversion_cast")
    function = evaluator(op) if op and len(op.results) == 1 else None
    if op is None or function is None:
        return None
    if not all(definition(operand, "arith.constant") for operand in op.operands):
        return None
    operands = [constant_scalar(operand) for operand in op.operands]
    try:
        return None if any(each is None for each in operands) else function(*operands)[0]
    except UndefinedError:
        return None


def _corners(function: Callable[[int, int], int]) -> Callable[[Interval, Interval], Interval]:
    def bound(a: Interval, b: Interval) -> Interval:
        values = [function(x, y) for x in a for y in b]
        return min(values), max(values)

    return bound


def _unsigned_minimum(a: Interval, b: Interval) -> Interval | None:
    if a[0] >= 0 and b[0] >= 0:
        return min(a[0], b[0]), min(a[1], b[1])
    return _at_most_either(a, b)


def _at_most_either(a: Interval, b: Interval) -> Interval | None:
    limits = [high for low, high in (a, b) if low >= 0]
    return (0, min(limits)) if limits else None


def _quotient(a: Interval, b: Interval) -> Interval | None:
    return (a[0] // b[1], a[1] // b[0]) if a[0] >= 0 and b[0] > 0 else None


_BINARY: dict[str, Callable[[Interval, Interval], Interval | None]] = {
    "arith.addi": _corners(lambda x, y: x + y),
    "arith.subi": _corners(lambda x, y: x - y),
    "arith.muli": _corners(lambda x, y: x * y),
    "arith.minsi": _corners(min),
    "arith.maxsi": _corners(max),
    "arith.minui": _unsigned_minimum,
    "arith.andi": _at_most_either,
    "arith.divui": _quotient,
    "arith.divsi": _quotient,
    "arith.remui": lambda a, b: (0, b[1] - 1) if b[0] > 0 else None,
}


def _derive(value: SSAValue, depth: int) -> Interval | None:
    if isinstance(value, BlockArgument):
        loop = value.block.parent_op()
        if loop is None or loop.name != "scf.for" or "unsignedCmp" in loop.properties:
            return None
        return _carried(loop, value, depth) if value.index else _induction(loop, depth)
    assert isinstance(value, OpResult)
    op = value.op
    if (constant := constant_int(value)) is not None:
        return constant, constant
    if op.name in _BINARY:
        # Two operands could double the work at each level.
        left, right = (integer_bounds(each, depth * 3 // 4) for each in op.operands)
        return _BINARY[op.name](left, right)
    if op.name in ("arith.index_cast", "arith.extsi", "arith.trunci"):
        return integer_bounds(op.operands[0], depth)
    if op.name in ("arith.index_castui", "arith.extui", *TAIL_OPS):
        low, high = integer_bounds(op.operands[0], depth)
        taken = _tail_lanes(op) if op.name in TAIL_OPS else 0
        return (max(low - taken, 0), max(high - taken, 0)) if low >= 0 else None
    return None


def _induction(loop: Operation, depth: int) -> Interval | None:
    lower, upper, step = (integer_bounds(value, depth // 2) for value in loop.operands[:3])
    if trips := trip_count(loop):
        last = lower[0] + (trips - 1) * step[0]
    else:
        last = upper[1] - 1
    wraps = last + step[1] >= 1 << (bit_width(loop.operands[0].type) - 1)
    return (lower[0], last) if step[0] > 0 and not wraps else None


def _carried(loop: Operation, argument: SSAValue, depth: int) -> Interval | None:
    """A count that each iteration lowers by a constant, as the elements left for `plt` are."""
    initial, following = incoming_values(argument) or ()
    update, trips = definition(following, "arith.subi", *TAIL_OPS), trip_count(loop)
    if update is None or update.operands[0] is not argument or not trips:
        return None
    low, high = integer_bounds(initial, depth)
    if update.name in TAIL_OPS:
        return (max(low - (trips - 1) * _tail_lanes(update), 0), high) if low >= 0 else None
    step = constant_int(update.operands[1])
    return (low - (trips - 1) * step, high) if step is not None and step >= 0 else None


def _tail_lanes(op: Operation) -> int:
    return CELLS // lane_width(op.results[0])
