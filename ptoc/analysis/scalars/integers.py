"""Integers and pointers as affine sums, with their ranges.

    scf.for %i = %c8 to %c32 step %c4     # %i is 8 + 4*loop, where loop is 0 to 5
      %row = arith.divui %i, %c4          # %row is 2 + loop

Arithmetic narrower than 64 bits is followed only where its range shows that it cannot wrap.
A pointer is its byte address.
"""

from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue

from ptoc.analysis.scalars.affine import Affine, Bounds, Unknown
from ptoc.analysis.structure import constant_int, definition, trip_count
from ptoc.dialects.loops import Carried, Loop, bits_of, is_loop
from ptoc.dialects.pto.types import PtrType, element_bytes
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import Access

TAIL_OPS = {"pto.plt_b8": 256, "pto.plt_b16": 128, "pto.plt_b32": 64}
"""Each with the lanes that it takes from its count."""

_MOST_TERMS = 8
_SIGNED_CASTS = ("arith.index_cast", "arith.extsi", "arith.trunci")
_UNSIGNED_CASTS = ("arith.index_castui", "arith.extui", "pto.castptr")
_DIVISIONS = ("arith.divui", "arith.divsi", "arith.shrui", "arith.shrsi")
_REMAINDERS = ("arith.remui", "arith.remsi")
_EXTREMES = {"arith.minsi": min, "arith.maxsi": max, "arith.minui": min, "arith.maxui": max}
_FOLLOWED = frozenset(
    (
        *("arith.addi", "arith.subi", "arith.muli", "arith.shli", "arith.andi", "pto.addptr"),
        *(*_SIGNED_CASTS, *_UNSIGNED_CASTS, *_DIVISIONS, *_REMAINDERS, *_EXTREMES),
    )
)


def signed_bounds(type_: Attribute) -> Bounds:
    half = 1 << (bits_of(type_) - 1)
    return -half, half - 1


class Scalars:
    """Answers on demand and remembers, so make a new one after changing a loop."""

    ignores_wrapping = False
    """If set before the first question, narrow arithmetic is followed as if it never wrapped."""

    def __init__(self) -> None:
        self._sums: dict[SSAValue, Affine] = {}
        self._bounds: dict[Unknown, Bounds] = {}
        self._trips: dict[Operation, Bounds] = {}

    def of(self, value: SSAValue) -> Affine:
        """The value of an integer, or the byte address in a pointer."""
        pending = [value]
        while pending:
            current = pending[-1]
            if current in self._sums:
                pending.pop()
            elif missing := [v for v in _inputs(current) if v not in self._sums]:
                pending += missing
            else:
                self._sums[current] = self._checked(current, self._derive(current))
        return self._sums[value]

    def bounds(self, sum_: Affine) -> Bounds:
        low = high = sum_.constant
        for unknown, coefficient in sum_.terms.items():
            ends = [coefficient * end for end in self.bounds_of_unknown(unknown)]
            low, high = low + min(ends), high + max(ends)
        return low, high

    def bounds_of_unknown(self, unknown: Unknown) -> Bounds:
        if isinstance(unknown, Operation):
            if unknown not in self._bounds:
                self._bounds[unknown] = (0, max(0, self.trips(unknown)[1] - 1))
            return self._bounds[unknown]
        return self._bounds.get(unknown) or signed_bounds(unknown.type)

    def trips(self, loop: Operation) -> Bounds:
        """How often an `scf.for` runs, at least and at most."""
        if loop not in self._trips:
            self._trips[loop] = self._count_trips(loop)
        return self._trips[loop]

    def assume_trips(self, loop: Operation, trips: Bounds) -> None:
        self._trips[loop] = trips

    def _count_trips(self, loop: Operation) -> Bounds:
        lower, upper, step = (self.of(value) for value in Loop(loop).bounds)
        ends = [self.value_bounds(value) for value in loop.operands[:2]]
        unsigned = Loop(loop).is_unsigned and min(ends[0][0], ends[1][0]) < 0
        if step.terms or step.constant <= 0 or unsigned or Loop(loop).may_wrap:
            return 0, 1 << bits_of(loop.operands[0].type)
        if ends != [self.bounds(lower), self.bounds(upper)]:
            return 0, 1 << 64
        least, most = (max(0, -(-span // step.constant)) for span in self.bounds(upper - lower))
        return least, most

    def value_bounds(self, value: SSAValue) -> Bounds:
        """Of the value itself: a 64-bit sum is only equal to it modulo 2**64."""
        (low, high), whole = self.bounds(self.of(value)), signed_bounds(value.type)
        return (low, high) if whole[0] <= low and high <= whole[1] else whole

    def _checked(self, value: SSAValue, sum_: Affine | None) -> Affine:
        if sum_ is not None and len(sum_.terms) <= _MOST_TERMS:
            (low, high), (least, most) = self.bounds(sum_), signed_bounds(value.type)
            if least <= low and high <= most:
                return sum_
            if not sum_.terms:
                return Affine((sum_.constant - least) % (most - least + 1) + least)
            if bits_of(value.type) == 64 or self.ignores_wrapping:
                return sum_
        return Affine(0, {value: 1})

    def _derive(self, value: SSAValue) -> Affine | None:
        if (constant := constant_int(value)) is not None:
            return Affine(constant)
        if isinstance(value, BlockArgument):
            return self._argument(value)
        assert isinstance(value, OpResult)
        op = value.op
        if op.name in _FOLLOWED:
            return self._arithmetic(op)
        if op.name in TAIL_OPS and value.index == 1:
            self._bound_tail(value, op.operands[0], TAIL_OPS[op.name], TAIL_OPS[op.name])
        elif (step := _step_back(value)) is not None:
            return self._sums[step[0]] + step[1]
        return None

    def _argument(self, argument: BlockArgument) -> Affine | None:
        owner = argument.block.parent_op()
        if owner is not None and owner.name == "pto.strict_vecscope":
            captured = self._sums[owner.operands[argument.index]]
            return None if captured.terms else captured
        if not is_loop(owner):
            return None
        if argument.index == 0:
            first, step = self._sums[owner.operands[0]], self._sums[owner.operands[2]]
            increment = None if step.terms else step.constant
        else:
            carried = Loop(owner).carrying(argument)
            first, increment = self._sums[carried.initial], _increment(carried)
            if lanes := _tail_lanes(argument):
                taken = lanes * self.bounds_of_unknown(owner)[1]
                if self._outlasts(first, owner, lanes):
                    increment = -lanes
                self._bound_tail(argument, carried.initial, 0, taken)
        return None if increment is None else first + Affine(0, {owner: 1}) * increment

    def _outlasts(self, count: Affine, loop: Operation, lanes: int) -> bool:
        """Whether `count` is a 32-bit number that `plt` cannot use up before the last iteration."""
        low, high = self.bounds(count)
        lower, upper, step = (self.of(value) for value in Loop(loop).bounds)
        if low < -(1 << 31) or high >= 1 << 31 or self.trips(loop)[1] > 1 << 31:
            return False
        spans_it = upper - lower == count and not step.terms and step.constant >= lanes
        return spans_it or low >= lanes * self.bounds_of_unknown(loop)[1]

    def _arithmetic(self, op: Operation) -> Affine | None:
        left, right = self._sums[op.operands[0]], self._sums[op.operands[-1]]
        low, high = self.value_bounds(op.operands[0])
        exact = (low, high) == self.bounds(left)
        if op.name in _SIGNED_CASTS:
            return left
        if op.name in _UNSIGNED_CASTS:
            return left if low >= 0 or bits_of(op.operands[0].type) == 64 else None
        if op.name == "arith.addi":
            return left + right
        if op.name == "arith.subi":
            return left - right
        if op.name == "pto.addptr":
            pointer = op.results[0].type
            assert isinstance(pointer, PtrType)
            return left + right * element_bytes(pointer.element)
        if op.name in _EXTREMES or op.name == "arith.andi":
            self._bound_choice(op)
            return None
        if op.name == "arith.muli" and not left.terms:
            return right * left.constant
        if right.terms:
            return None
        return self._by_constant(op, left, right.constant, (low, high) if exact else None)

    def _bound_choice(self, op: Operation) -> None:
        lows, highs = zip(*map(self.value_bounds, op.operands), strict=True)
        tops = [high for low, high in zip(lows, highs, strict=True) if low >= 0]
        if op.name in _EXTREMES and (op.name.endswith("si") or len(tops) == 2):
            self._bounds[op.results[0]] = (_EXTREMES[op.name](lows), _EXTREMES[op.name](highs))
        elif tops and op.name != "arith.maxui":
            self._bounds[op.results[0]] = (0, min(tops))

    def _bound_tail(self, left: SSAValue, count: SSAValue, least: int, most: int) -> None:
        """`left` is `count` after `plt` has taken from `least` to `most` elements from it."""
        low, high = self.value_bounds(count)
        if low >= 0 and high < 1 << 31:
            self._bounds[left] = (max(low - most, 0), max(high - least, 0))

    def _by_constant(
        self, op: Operation, left: Affine, amount: int, bounds: Bounds | None
    ) -> Affine | None:
        result = op.results[0]
        if op.name == "arith.muli":
            return left * amount
        if op.name.startswith("arith.sh"):
            if not 0 <= amount < bits_of(result.type):
                return None
            amount = 1 << amount
        if op.name == "arith.shli":
            return left * amount
        if amount <= 0:
            return None
        if bounds is None or bounds[0] < 0:
            if op.name == "arith.remui":
                self._bounds[result] = (0, amount - 1)
            return None
        divisible = all(coefficient % amount == 0 for coefficient in left.terms.values())
        if op.name in _REMAINDERS:
            self._bounds[result] = (0, min(bounds[1], amount - 1))
            return Affine(left.constant % amount) if divisible else None
        self._bounds[result] = (bounds[0] // amount, bounds[1] // amount)
        quotients = {unknown: coefficient // amount for unknown, coefficient in left.terms.items()}
        return Affine(left.constant // amount, quotients) if divisible else None


def _inputs(value: SSAValue) -> tuple[SSAValue, ...]:
    """What must be known before `value` can be derived."""
    if isinstance(value, OpResult):
        if value.op.name in _FOLLOWED or value.op.name in TAIL_OPS:
            return tuple(value.op.operands)
        step = _step_back(value)
        return (step[0],) if step else ()
    assert isinstance(value, BlockArgument)
    owner = value.block.parent_op()
    if loop := Loop.of(owner):
        return (*loop.bounds, loop.carrying(value).initial) if value.index else loop.bounds
    if owner is not None and owner.name == "pto.strict_vecscope":
        return (owner.operands[value.index],)
    return ()


def _tail_lanes(argument: BlockArgument) -> int:
    """How many elements `plt` takes from a carried count in each iteration; 0 if it is no such."""
    assert argument.block.last_op is not None
    following = _before_cast(argument.block.last_op.operands[argument.index - 1])
    update = definition(following, *TAIL_OPS)
    return TAIL_OPS[update.name] if update and _before_cast(update.operands[0]) is argument else 0


def _before_cast(value: SSAValue) -> SSAValue:
    """PTOAS carries a count as an index, and casts it for `plt` and back."""
    cast = definition(value, "arith.index_cast")
    return value if cast is None else cast.operands[0]


def _increment(carried: Carried) -> int | None:
    """What each iteration adds to a carried value, if that is a constant."""
    value, total = carried.next, 0
    while value is not carried.argument:
        if (step := _step_back(value)) is None:
            return None
        value, total = step[0], total + step[1]
    return total


def _step_back(value: SSAValue) -> tuple[SSAValue, int] | None:
    """An earlier value and the constant that, added to it, gives `value`."""
    if not isinstance(value, OpResult):
        return None
    op = value.op
    if is_loop(op):
        carried = Loop(op).carrying(value)
        trips, increment = trip_count(op), _increment(carried)
        if trips is None or increment is None:
            return None
        return carried.initial, trips * increment
    if op.name in ("arith.addi", "arith.subi"):
        base, amount, unit = op.operands[0], op.operands[1], 1 if op.name == "arith.addi" else -1
    elif not isinstance(value.type, PtrType):
        return None
    elif op.name == "pto.addptr":
        base, amount, unit = op.operands[0], op.operands[1], element_bytes(value.type.element)
    elif isinstance(access := describe(op), Access) and access.post_update:
        base, amount, unit = op.operands[access.pointer], op.operands[access.offset], access.unit
    else:
        return None
    constant = constant_int(amount)
    return None if constant is None else (base, constant * unit)
