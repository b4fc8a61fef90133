"""Scalar constants, conversions and arithmetic, on bare SSA values."""

import math
from collections.abc import Callable
from numbers import Integral, Real

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    AnyFloat,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    UnrealizedConversionCastOp,
)
from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.dialects.build import create
from ptoc.dialects.pto.type_queries import is_unsigned
from ptoc.dialects.pto.types import element_bits, element_name
from ptoc.frontend._elements import f32, i1, i64, index, is_float, is_integer, signless
from ptoc.frontend._places import refusal
from ptoc.frontend._trace import current

Operand = SSAValue | float
"""A Python number becomes a constant of the type that its place calls for."""

_Binary = Callable[[SSAValue, SSAValue], Operation]

# Each operator's op for integers and for floats.
_OPERATORS: dict[str, tuple[_Binary | None, _Binary | None]] = {
    "+": (arith.AddiOp, arith.AddfOp),
    "-": (arith.SubiOp, arith.SubfOp),
    "*": (arith.MuliOp, arith.MulfOp),
    "/": (None, arith.DivfOp),
    "//": (arith.FloorDivSIOp, None),
    "&": (arith.AndIOp, None),
    "|": (arith.OrIOp, None),
    "^": (arith.XOrIOp, None),
    "<<": (arith.ShLIOp, None),
    ">>": (arith.ShRSIOp, None),
    "min": (arith.MinSIOp, arith.MinimumfOp),
    "max": (arith.MaxSIOp, arith.MaximumfOp),
}
BITWISE = ("&", "|", "^")
_PREDICATES = {
    "==": ("eq", "oeq"),
    "!=": ("ne", "une"),
    "<": ("slt", "olt"),
    "<=": ("sle", "ole"),
    ">": ("sgt", "ogt"),
    ">=": ("sge", "oge"),
}


def _add(op: Operation) -> SSAValue:
    return current().add(op).results[0]


def literal(number: float, type: Attribute) -> SSAValue:
    """A constant for a value of `type`. An integer one is signless."""
    top = current().reachable[0]
    key = repr(number), type
    if key not in top.shared:
        top.add_shared(key, arith.ConstantOp(_attribute(number, type)))
    return top.shared[key].results[0]


def constant(number: float, type: Attribute) -> SSAValue:
    """A constant of `type` itself, with its signedness."""
    return convert(literal(number, type), type)


def _attribute(number: float, type: Attribute) -> IntegerAttr | FloatAttr:
    name = element_name(type)
    if isinstance(type, AnyFloat) and isinstance(number, Real):
        try:
            rounded = FloatAttr(float(number), type)
            if math.isfinite(rounded.value.data) or not math.isfinite(number):
                return rounded
        except OverflowError:
            pass
    elif isinstance(type, IntegerType | IndexType) and isinstance(number, Integral):
        bits, plain = element_bits(type), signless(type)
        # A signless constant may be given by its bits, as in 0x80000000.
        lowest = 0 if is_unsigned(type) else -(2 ** (bits - 1))
        is_signed = name.startswith("si") or type == index
        limit = 2 ** (bits - 1 if is_signed else bits)
        if lowest <= int(number) < limit:
            assert isinstance(plain, IntegerType | IndexType)
            return IntegerAttr(int(number), plain)
    else:
        raise refusal(f"{number!r} is not a value of type {name}")
    raise refusal(f"{number!r} does not fit in {name}")


def check_number(symbol: str, operand: Operand, type: Attribute) -> None:
    """Refuses a number that an integer operator would take for another."""
    if not isinstance(operand, Integral) or not is_integer(type) or symbol in BITWISE or type == i1:
        return
    bits = element_bits(type)
    if int(operand) >= 2 ** (bits if is_unsigned(type) else bits - 1):
        raise refusal(f"{operand} does not fit in {element_name(type)}")


def check_shift(symbol: str, count: Operand, type: Attribute) -> None:
    is_known = symbol in ("<<", ">>") and isinstance(count, Integral)
    if is_known and count not in range(element_bits(type)):
        raise refusal(f"cannot shift {element_name(type)} by {count}")


def typed(operand: Operand, type: Attribute) -> SSAValue:
    """`operand` where a `type` is needed. Only integers of other widths are converted."""
    if not isinstance(operand, SSAValue):
        return literal(operand, type)
    if is_integer(operand.type) and is_integer(type) and i1 not in (operand.type, type):
        return operand if operand.type == type else convert(operand, signless(type))
    return operand


def convert(value: SSAValue, target: Attribute) -> SSAValue:
    """As NumPy's `astype`: integers wrap, and a float goes to an integer toward zero."""
    source = value.type
    if source == target:
        return value
    if not all(is_integer(type) or is_float(type) for type in (source, target)):
        raise refusal(f"cannot convert a scalar of {source} to {target}")
    if target == i1:
        return operate("!=", _retype(value, signless(source)), 0)
    unsigned = source == i1 or is_unsigned(target if is_float(source) else source)
    return _retype(_convert(_retype(value, signless(source)), signless(target), unsigned), target)


def _retype(value: SSAValue, type: Attribute) -> SSAValue:
    return value if value.type == type else _add(UnrealizedConversionCastOp.get([value], [type]))


def _convert(value: SSAValue, target: Attribute, unsigned: bool) -> SSAValue:
    source = value.type
    if source == target:
        return value
    widens = element_bits(target) > element_bits(source)
    kind: type[Operation]
    if index in (source, target):
        if is_float(source) or is_float(target):
            return _convert(_convert(value, i64, unsigned), target, unsigned)
        if unsigned:
            return _add(create("arith.index_castui", [value], [target]))
        kind = arith.IndexCastOp
    elif is_float(source) and is_float(target):
        if element_bits(source) == element_bits(target):
            return _convert(_convert(value, f32, unsigned), target, unsigned)
        kind = arith.ExtFOp if widens else arith.TruncFOp
    elif is_float(source):
        kind = arith.FPToUIOp if unsigned else arith.FPToSIOp
    elif is_float(target):
        kind = arith.UIToFPOp if unsigned else arith.SIToFPOp
    else:
        kind = (arith.ExtUIOp if unsigned else arith.ExtSIOp) if widens else arith.TruncIOp
    return _add(kind.create(operands=[value], result_types=[target]))


def natural_type(number: float) -> Attribute:
    """The type of a number that nothing else decides."""
    return i1 if isinstance(number, bool) else index if isinstance(number, Integral) else f32


def unify(*operands: Operand, symbol: str = "") -> list[SSAValue]:
    """The operands in one type. Integers take the widest, and `index` before i64."""
    types = {operand.type for operand in operands if isinstance(operand, SSAValue)}
    if not types:
        numbers = {natural_type(each) for each in operands if not isinstance(each, SSAValue)}
        types = {f32} if f32 in numbers else numbers
    names = " and ".join(sorted(map(element_name, types)))
    if any(type != signless(type) for type in types):
        raise refusal(f"scalar arithmetic is on signless integers, got {names}; use astype")
    if len(types) > 1 and (i1 in types or not all(map(is_integer, types))):
        raise refusal(f"the operands' types differ: {names}; use astype")
    common = max(types, key=lambda type: (element_bits(type), type == index))
    for operand in operands:
        check_number(symbol, operand, common)
    return [typed(operand, common) for operand in operands]


def operate(symbol: str, left: Operand, right: Operand) -> SSAValue:
    """A binary operator, with Python's meaning: `//` and `%` round down."""
    if symbol in ("//", "%") and not isinstance(right, SSAValue):
        if right == 0:
            raise refusal("division by zero")
        if _is_power_of_two(right) and isinstance(left, SSAValue) and is_integer(left.type):
            check_number(symbol, right, left.type)
            shift = int(right).bit_length() - 1
            return operate(">>", left, shift) if symbol == "//" else operate("&", left, right - 1)
    a, b = unify(left, right, symbol=symbol)
    check_shift(symbol, right, a.type)
    if a.type == i1 and symbol not in (*BITWISE, "==", "!="):
        raise refusal(f"'{symbol}' is not defined on i1; use astype")
    if symbol == "%":
        if is_float(a.type):
            raise refusal(f"'%' is not defined on {element_name(a.type)}")
        return operate("-", a, operate("*", operate("//", a, b), b))
    if symbol in _PREDICATES:
        compare = arith.CmpfOp if is_float(a.type) else arith.CmpiOp
        return _add(compare(a, b, _PREDICATES[symbol][is_float(a.type)]))
    make = _OPERATORS[symbol][is_float(a.type)]
    if make is None:
        raise refusal(f"'{symbol}' is not defined on {element_name(a.type)}")
    return _add(make(a, b))


def negate(value: SSAValue) -> SSAValue:
    return _add(arith.NegfOp(value)) if is_float(value.type) else operate("-", 0, value)


def select(condition: SSAValue, if_true: Operand, if_false: Operand) -> SSAValue:
    return _add(arith.SelectOp(condition, *unify(if_true, if_false)))


def _is_power_of_two(number: float) -> bool:
    return isinstance(number, Integral) and int(number) > 0 and int(number).bit_count() == 1
