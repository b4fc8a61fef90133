"""One lane's numbers as z3 terms: integers and floats bit for bit, or floats as real numbers.

    f32 = theory_of("f32", context)
    total = f32.to_bits(f32.apply("vadds", f32.from_bits(lane), f32.literal(1.0)))

z3 is slow to import and optional, so import this module only where a proof is asked for.
"""

from collections.abc import Sequence
from math import inf, nan
from typing import Any

import numpy as np
import z3

from ptoc.dialects.pto.constraints import matches_scalar
from ptoc.dialects.pto.isa.lookup import find_spec
from ptoc.dialects.pto.types import element_type
from ptoc.semantics.arithmetic import MEANINGS, Function
from ptoc.semantics.elements import OPERATORS, WORD, element_of

Expression = Any

_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FLOAT_SORTS = {"f16": (5, 11), "bf16": (8, 8), "f32": (8, 24)}


def _sorted(*operands: Expression) -> list[Expression]:
    """z3 is slow to see that a float sum or product commutes, so both sides get one order."""
    return sorted(operands, key=lambda operand: operand.get_id())


class Theory:
    """What all kinds of number have in common. The formulas of `MEANINGS` call its methods."""

    def __init__(self, type_: str, context: z3.Context, saturates: bool = False) -> None:
        self.element = element_of(element_type(type_))
        self.type, self.context, self.bits = type_, context, 8 * self.element.width
        self.saturates = saturates
        self.assumptions: list[Expression] = []
        self.unknown_functions: set[str] = set()

    def apply(self, name: str, *operands: Expression) -> Expression:
        """An active lane of an op such as "vadds". The operands are the op's, less its mask."""
        if name == "vexpdif":
            return self.apply("vexp", self.apply("vsub", *operands))
        spec = find_spec(f"pto.{name}")
        assert spec is not None
        name = spec.traits.scalar_form_of or name
        formula = MEANINGS[name].formula if name in MEANINGS else None
        saturates = self.saturates and matches_scalar(
            element_type(self.type), spec.traits.saturates
        )
        if formula is None:
            return self._unknown(f"saturating {name}" if saturates else name, *operands)
        return self._saturated(formula, operands) if saturates else formula(self, *operands)

    def _saturated(self, formula: Function, operands: Sequence[Expression]) -> Expression:
        return formula(self, *operands)

    def literal(self, number: float) -> Expression:
        raise NotImplementedError

    def _code(self, number: float) -> Any:
        return self.element.encode(np.array([number], np.float64))

    def from_bits(self, bits: Expression) -> Expression:
        return bits

    def to_bits(self, x: Expression) -> Expression:
        return x

    def compare(self, mode: str, x: Expression, y: Expression) -> Expression:
        return OPERATORS[_COMPARISONS.get(mode, mode)](x, y)

    def operate(self, symbol: str, *operands: Expression) -> Expression:
        return OPERATORS[symbol](*(_sorted(*operands) if symbol in ("+", "*") else operands))

    def abs(self, x: Expression) -> Expression:
        return self.by_sign(x, -x, x)

    def by_sign(self, x: Expression, negative: Expression, positive: Expression) -> Expression:
        return z3.If(self.compare("lt", x, self.literal(0)), negative, positive)

    def max(self, x: Expression, y: Expression) -> Expression:
        return z3.If(self.compare("gt", x, y), x, y)

    def min(self, x: Expression, y: Expression) -> Expression:
        return z3.If(self.compare("lt", x, y), x, y)

    def multiply_add(self, x: Expression, y: Expression, addend: Expression) -> Expression:
        return x * y + addend

    def flushing(self, function: Function, *operands: Expression) -> Expression:
        """`function`, with subnormal operands and results taken as zero."""
        return function(*operands)

    def exp(self, x: Expression) -> Expression:
        return self._unknown("exp", x)

    def ln(self, x: Expression) -> Expression:
        return self._unknown("ln", x)

    def sqrt(self, x: Expression) -> Expression:
        return self._unknown("sqrt", x)

    def _unknown(self, name: str, *operands: Expression) -> Expression:
        self.unknown_functions.add(name)
        sorts = [operand.sort() for operand in operands]
        return z3.Function(f"{name} {self.type}", *sorts, sorts[0])(*operands)


class Integers(Theory):
    def literal(self, number: float) -> Expression:
        return z3.BitVecVal(int(number), self.bits, self.context)

    def compare(self, mode: str, x: Expression, y: Expression) -> Expression:
        bits = 1 + max(x.size(), y.size())
        return super().compare(mode, self.widen(x, bits), self.widen(y, bits))

    def operate(self, symbol: str, *operands: Expression) -> Expression:
        # What a division by zero gives is not known.
        return (
            self._unknown("div", *operands) if symbol == "/" else super().operate(symbol, *operands)
        )

    def widen(self, x: Expression, bits: int = WORD) -> Expression:
        return (z3.ZeroExt if self.type[0] == "u" else z3.SignExt)(bits - x.size(), x)

    def shift(self, x: Expression, count: Expression, leftwards: bool) -> Expression:
        """A negative count shifts the other way."""
        bits = 1 + max(x.size(), count.size())
        size, wide = z3.SignExt(bits - count.size(), count), self.widen(x, bits)
        size = size if leftwards else -size
        return z3.Extract(self.bits - 1, 0, z3.If(size >= 0, wide << size, wide >> -size))

    def _saturated(self, formula: Function, operands: Sequence[Expression]) -> Expression:
        """In integers that are wide enough for a product and a sum."""
        exact, limits = Integers("si64", self.context), np.iinfo(self.element.integer or int)
        exact.bits = 2 * self.bits + 2
        result = formula(exact, *(self.widen(each, exact.bits) for each in operands))
        result = exact.min(exact.max(result, exact.literal(limits.min)), exact.literal(limits.max))
        return z3.Extract(self.bits - 1, 0, result)


class Floats(Theory):
    """IEEE 754, rounding to nearest. z3 has one NaN, as ptoc's contract lets payloads differ."""

    @property
    def _sort(self) -> Expression:
        return z3.FPSort(*_FLOAT_SORTS[self.type], self.context)

    def literal(self, number: float) -> Expression:
        bits = z3.BitVecVal(int(self._code(number)[0]), self.bits, self.context)
        return z3.simplify(self.from_bits(bits))

    def from_bits(self, bits: Expression) -> Expression:
        return z3.fpBVToFP(bits, self._sort, self.context)

    def to_bits(self, x: Expression) -> Expression:
        if z3.is_app_of(x, z3.Z3_OP_FPA_TO_FP) and x.num_args() == 1:
            return x.arg(0)
        nan = z3.FreshConst(z3.BitVecSort(self.bits, self.context))
        self.assumptions.append(z3.fpIsNaN(self.from_bits(nan), self.context))
        return z3.If(z3.fpIsNaN(x, self.context), nan, z3.fpToIEEEBV(x, self.context))

    def compare(self, mode: str, x: Expression, y: Expression) -> Expression:
        if _COMPARISONS.get(mode, mode) in ("==", "!="):
            equal = z3.fpEQ(x, y, self.context)
            return equal if mode in ("eq", "==") else z3.Not(equal)
        return super().compare(mode, x, y)

    def operate(self, symbol: str, *operands: Expression) -> Expression:
        if symbol == "neg":
            return z3.fpNeg(operands[0], self.context)
        x, y = operands
        if symbol == "-":
            return self.operate("+", x, z3.simplify(z3.fpNeg(y, self.context)))
        function = {"+": z3.fpAdd, "*": z3.fpMul, "/": z3.fpDiv}[symbol]
        x, y = (x, y) if symbol == "/" else _sorted(z3.simplify(x), z3.simplify(y))
        return function(z3.RNE(self.context), x, y, self.context)

    def holds(self, predicate: str, x: Expression) -> Expression:
        normal = z3.fpIsNormal(x, self.context)
        if predicate == "normal":
            return normal
        return z3.And(normal, z3.Extract(_FLOAT_SORTS[self.type][1] - 2, 0, self.to_bits(x)) == 0)

    def abs(self, x: Expression) -> Expression:
        return z3.fpAbs(x, self.context)

    def by_sign(self, x: Expression, negative: Expression, positive: Expression) -> Expression:
        return z3.If(z3.fpIsNegative(x, self.context), negative, positive)

    def max(self, x: Expression, y: Expression) -> Expression:
        """NaN if either is, and +0.0 is above -0.0."""
        tie = z3.And(self.compare("eq", x, y), z3.fpIsPositive(x, self.context))
        return z3.If(z3.Or(z3.fpIsNaN(x, self.context), x > y, tie), x, y)

    def min(self, x: Expression, y: Expression) -> Expression:
        return self.operate("neg", self.max(self.operate("neg", x), self.operate("neg", y)))

    def multiply_add(self, x: Expression, y: Expression, addend: Expression) -> Expression:
        return z3.fpFMA(z3.RNE(self.context), x, y, addend, self.context)

    def flushing(self, function: Function, *operands: Expression) -> Expression:
        def flush(x: Expression) -> Expression:
            zero = self.by_sign(x, self.literal(-0.0), self.literal(0.0))
            return z3.If(z3.fpIsSubnormal(x, self.context), zero, x)

        return flush(function(*map(flush, operands)))

    def exp(self, x: Expression) -> Expression:
        return self._except_at(x, {0: 1, inf: inf, -inf: 0}, super().exp(x))

    def ln(self, x: Expression) -> Expression:
        elsewhere = self.by_sign(x, self.literal(nan), super().ln(x))
        return self._except_at(x, {0: -inf, inf: inf}, elsewhere)

    def sqrt(self, x: Expression) -> Expression:
        return z3.fpSqrt(z3.RNE(self.context), x, self.context)

    def _except_at(self, x: Expression, known: dict[float, float], value: Expression) -> Expression:
        for argument, result in known.items():
            value = z3.If(
                self.compare("eq", x, self.literal(argument)), self.literal(result), value
            )
        return z3.If(z3.fpIsNaN(x, self.context), x, value)

    def _saturated(self, formula: Function, operands: Sequence[Expression]) -> Expression:
        assert self.element.format is not None
        result = formula(self, *operands)
        most = self.from_bits(z3.BitVecVal(self.element.format.largest, self.bits, self.context))
        finite = self.min(self.max(result, self.operate("neg", most)), most)
        return z3.If(z3.fpIsNaN(result, self.context), self.literal(0), finite)


class Reals(Theory):
    """For fast-math rules: no rounding, no NaN, one zero, and no division by it."""

    def literal(self, number: float) -> Expression:
        rounded = float(self.element.decode(self._code(number))[0])
        if abs(rounded) == float("inf"):
            return z3.Real(str(rounded), self.context)
        return z3.Q(*rounded.as_integer_ratio(), self.context)

    def from_bits(self, bits: Expression) -> Expression:
        return z3.Function(f"value {self.type}", bits.sort(), z3.RealSort(self.context))(bits)

    def to_bits(self, x: Expression) -> Expression:
        return z3.Function(f"bits {self.type}", x.sort(), z3.BitVecSort(self.bits, self.context))(x)

    def operate(self, symbol: str, *operands: Expression) -> Expression:
        if symbol == "/":
            self.assumptions.append(operands[1] != 0)
        return super().operate(symbol, *operands)

    def holds(self, predicate: str, x: Expression) -> Expression:
        return z3.And(x != 0, z3.Function(predicate, x.sort(), z3.BoolSort(self.context))(x))


def theory_of(
    type_: str, context: z3.Context, *, reals: bool = False, saturates: bool = False
) -> Integers | Floats | Reals:
    """For an element type such as "f16" or "ui32". `saturates`: CTRL tells its arithmetic to."""
    kind = Integers if type_ not in _FLOAT_SORTS else Reals if reals else Floats
    return kind(type_, context, saturates)
