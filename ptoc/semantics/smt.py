"""One lane's numbers as z3 terms: integers and floats bit for bit, or floats as real numbers.

    f32 = theory_of("f32", context)
    total = f32.to_bits(f32.apply("vadds", f32.from_bits(lane), f32.literal(1.0)))

z3 is slow to import and optional, so import this module only where a proof is asked for.
"""

from typing import Any

import numpy as np
import z3

from ptoc.dialects.pto.types import element_type
from ptoc.semantics.elements import OPERATORS, WORD, element_of

Expression = Any

_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FLOAT_SORTS = {"f16": (5, 11), "bf16": (8, 8), "f32": (8, 24)}
_SYMBOLS = {
    "vadd": "+",
    "vsub": "-",
    "vmul": "*",
    "vdiv": "/",
    "vneg": "neg",
    "vand": "&",
    "vor": "|",
    "vxor": "^",
    "vnot": "~",
}
_VECTOR_FORMS = {
    **{f"{name}s": name for name in ("vadd", "vmul", "vmax", "vmin", "vshl", "vshr")},
    "vlrelu": "vprelu",
}


def _sorted(*operands: Expression) -> list[Expression]:
    """z3 is slow to see that a float sum or product commutes, so both sides get one order."""
    return sorted(operands, key=lambda operand: operand.get_id())


class Theory:
    """What all kinds of number have in common. Each method is named after the op that it gives."""

    def __init__(self, type_: str, context: z3.Context) -> None:
        self.element = element_of(element_type(type_))
        self.type, self.context, self.bits = type_, context, 8 * self.element.width
        self.assumptions: list[Expression] = []
        self.unknown_functions: set[str] = set()

    def apply(self, name: str, *operands: Expression) -> Expression:
        """An active lane of an op such as "vadds". The operands are the op's, less its mask."""
        name = _VECTOR_FORMS.get(name, name)
        if name in _SYMBOLS:
            return self.operate(_SYMBOLS[name], *operands)
        return getattr(self, name)(*operands)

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

    def vabs(self, x: Expression) -> Expression:
        return z3.If(self.compare("lt", x, self.literal(0)), -x, x)

    def vmax(self, x: Expression, y: Expression) -> Expression:
        return z3.If(self.compare("gt", x, y), x, y)

    def vmin(self, x: Expression, y: Expression) -> Expression:
        return z3.If(self.compare("lt", x, y), x, y)

    def vrelu(self, x: Expression) -> Expression:
        return z3.If(self.compare("gt", x, self.literal(0)), x, self.literal(0))

    def vprelu(self, x: Expression, slope: Expression) -> Expression:
        return z3.If(self.compare("ge", x, self.literal(0)), x, self.operate("*", x, slope))

    def vmula(self, addend: Expression, x: Expression, y: Expression) -> Expression:
        return x * y + addend

    def vaxpy(self, x: Expression, addend: Expression, y: Expression) -> Expression:
        return self.vmula(addend, x, y)

    def vexp(self, x: Expression) -> Expression:
        return self._unknown("exp", x)

    def vln(self, x: Expression) -> Expression:
        return self._unknown("ln", x)

    def vsqrt(self, x: Expression) -> Expression:
        return self._unknown("sqrt", x)

    def vexpdif(self, x: Expression, y: Expression) -> Expression:
        return self.vexp(self.operate("-", x, y))

    def _unknown(self, name: str, x: Expression) -> Expression:
        self.unknown_functions.add(name)
        return z3.Function(f"{name} {self.type}", x.sort(), x.sort())(x)


class Integers(Theory):
    def literal(self, number: float) -> Expression:
        return z3.BitVecVal(int(number), self.bits, self.context)

    def compare(self, mode: str, x: Expression, y: Expression) -> Expression:
        return super().compare(mode, self.widen(x), self.widen(y))

    def widen(self, x: Expression) -> Expression:
        return (z3.ZeroExt if self.type[0] == "u" else z3.SignExt)(WORD - x.size(), x)

    def vshl(self, x: Expression, count: Expression, *, reverse: bool = False) -> Expression:
        """A negative count shifts the other way."""
        size = z3.SignExt(WORD - count.size(), count)
        size = -size if reverse else size
        shifted = z3.If(size >= 0, self.widen(x) << size, self.widen(x) >> -size)
        return z3.Extract(self.bits - 1, 0, shifted)

    def vshr(self, x: Expression, count: Expression) -> Expression:
        return self.vshl(x, count, reverse=True)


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

    def vabs(self, x: Expression) -> Expression:
        return z3.fpAbs(x, self.context)

    def vmax(self, x: Expression, y: Expression) -> Expression:
        """NaN if either is, and +0.0 is above -0.0."""
        tie = z3.And(self.compare("eq", x, y), z3.fpIsPositive(x, self.context))
        return z3.If(z3.Or(z3.fpIsNaN(x, self.context), x > y, tie), x, y)

    def vmin(self, x: Expression, y: Expression) -> Expression:
        return self.operate("neg", self.vmax(self.operate("neg", x), self.operate("neg", y)))

    def vmula(self, addend: Expression, x: Expression, y: Expression) -> Expression:
        return z3.fpFMA(z3.RNE(self.context), x, y, addend, self.context)

    def vsqrt(self, x: Expression) -> Expression:
        return z3.fpSqrt(z3.RNE(self.context), x, self.context)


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


def theory_of(type_: str, context: z3.Context, *, reals: bool = False) -> Integers | Floats | Reals:
    """For an element type such as "f16" or "ui32"."""
    if type_ not in _FLOAT_SORTS:
        return Integers(type_, context)
    return (Reals if reals else Floats)(type_, context)
