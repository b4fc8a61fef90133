"""Scalar ops: all of `arith`, PTOAS's own, and pointer arithmetic. A pointer is its address."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects.builtin import FloatAttr, IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Block, Operation

from ptoc.dialects.build import int_of, text_of
from ptoc.dialects.host.floats import float_to_bits
from ptoc.dialects.location import location_of
from ptoc.dialects.pto.isa.newer import ROUNDINGS
from ptoc.dialects.pto.types import PtrType, element_name
from ptoc.dialects.syntax.twins import HAVE_TWINS, twin_of
from ptoc.semantics.arithmetic import maximum, minimum
from ptoc.semantics.casts import floats_to_integers
from ptoc.semantics.elements import (
    Element,
    bit_width,
    element_of,
    float_scalar,
    scalar_bits,
    scalar_from_bits,
    sign_extend,
)
from ptoc.semantics.execute import Executor
from ptoc.semantics.floats import (
    FORMATS,
    ROUNDING_MODES,
    fused_multiply_add,
    integers_as_floats,
    quietly,
    round_to_integral,
)
from ptoc.support.errors import Error

Function = Callable[..., Any]


class UndefinedError(Error):
    """The op has no defined result for these operands, as in a division by zero."""


def _truncating_divide(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _ceiling_divide(a: int, b: int) -> int:
    return -(-a // b)


_LONGEST_SHIFT = 128

_UNSIGNED: dict[str, Function] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.minui": min,
    "arith.maxui": max,
    "arith.shli": lambda a, b: a << min(b, _LONGEST_SHIFT),
    "arith.shrui": lambda a, b: a >> min(b, _LONGEST_SHIFT),
    "arith.divui": operator.floordiv,
    "arith.remui": operator.mod,
    "arith.ceildivui": _ceiling_divide,
    "pto.sbitset0": lambda word, bit: word & ~(1 << bit % 64),
    "pto.sbitset1": lambda word, bit: word | (1 << bit % 64),
}
_SIGNED: dict[str, Function] = {
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.shrsi": lambda a, b: a >> (b if 0 <= b < _LONGEST_SHIFT else _LONGEST_SHIFT),
    "arith.divsi": _truncating_divide,
    "arith.remsi": lambda a, b: a - b * _truncating_divide(a, b),
    "arith.floordivsi": operator.floordiv,
    "arith.ceildivsi": _ceiling_divide,
}
_FLOAT: dict[str, Function] = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.negf": np.negative,
    "arith.maximumf": maximum,
    "arith.minimumf": minimum,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
    "arith.extf": np.positive,
    "arith.truncf": np.positive,
    "pto.absf": np.abs,
    "pto.sqrt": np.sqrt,
    "pto.exp": np.exp,
    "pto.log": np.log,
    "pto.pow": np.power,
    "pto.sin": np.sin,
    "pto.cos": np.cos,
    "pto.fmax": np.fmax,
    "pto.fmin": np.fmin,
    "pto.ceil": np.ceil,
    "pto.floor": np.floor,
    "pto.rint": np.rint,
    "pto.round": partial(round_to_integral, mode="A"),
    "pto.fma": lambda *values: fused_multiply_add(*map(np.atleast_1d, values))[0],
}
_EQUALITIES = (operator.eq, operator.ne)
_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
# In the order of MLIR's predicate numbers.
_INTEGER_TESTS = (*_EQUALITIES, *_ORDERS, *_ORDERS)
_FLOAT_TESTS = (operator.eq, operator.gt, operator.ge, operator.lt, operator.le, operator.ne)


def _ones(type_: Attribute) -> int:
    return (1 << bit_width(type_)) - 1


def _constant(op: Operation) -> Executor | None:
    value, type_ = op.properties["value"], op.results[0].type
    if isinstance(value, IntegerAttr):
        results: tuple[Any] = (value.value.data & _ones(type_),)
    elif isinstance(value, FloatAttr):
        element, bits = element_of(type_), float_to_bits(value.value.data, value.type)
        results = (scalar_from_bits(np.array([bits], element.storage), element),)
    else:
        return None
    return lambda: results


def _integer_binary(op: Operation) -> Executor:
    bits, ones = bit_width(op.results[0].type), _ones(op.results[0].type)
    is_signed = op.name in _SIGNED
    function = _SIGNED[op.name] if is_signed else _UNSIGNED[op.name]

    def execute(a: int, b: int) -> tuple[int]:
        if is_signed:
            a, b = sign_extend(a, bits), sign_extend(b, bits)
        try:
            return (function(a, b) & ones,)
        except ZeroDivisionError:
            raise UndefinedError(f"'{op.name}' divides by zero", location_of(op)) from None

    return execute


def _extended(op: Operation) -> Executor:
    """The low half of a sum or product, and the high half or the carry."""
    bits, ones = bit_width(op.results[0].type), _ones(op.results[0].type)
    function = operator.add if "add" in op.name else operator.mul

    def execute(a: int, b: int) -> tuple[int, int]:
        if op.name == "arith.mulsi_extended":
            a, b = sign_extend(a, bits), sign_extend(b, bits)
        return function(a, b) & ones, function(a, b) >> bits & ones

    return execute


def _compare_integers(op: Operation) -> Executor:
    predicate = int_of(op, "predicate") or 0
    test = _INTEGER_TESTS[predicate]
    # Flipping the sign bit puts two's complement numbers in unsigned order.
    flip = 1 << (bit_width(op.operands[0].type) - 1) if 2 <= predicate <= 5 else 0
    return lambda a, b: (int(test(a ^ flip, b ^ flip)),)


def _compare_floats(op: Operation) -> Executor:
    """Predicates 0 to 7 are false on NaN, and 8 to 15 true."""
    predicate = int_of(op, "predicate") or 0

    def execute(a: Any, b: Any) -> tuple[int]:
        if a != a or b != b:
            return (int(predicate >= 8),)
        if predicate in (0, 7, 14, 15):
            return (int(predicate in (7, 15)),)
        return (int(_FLOAT_TESTS[(predicate - 1) % 7](a, b)),)

    return execute


def _float_arithmetic(op: Operation) -> Executor:
    function, element = _FLOAT[op.name], element_of(op.results[0].type)
    return quietly(lambda *values: (float_scalar(function(*map(np.float64, values)), element),))


def _resize(op: Operation) -> Executor:
    bits, ones = bit_width(op.operands[0].type), _ones(op.results[0].type)
    if op.name in ("arith.extsi", "arith.index_cast"):
        return lambda value: (sign_extend(value, bits) & ones,)
    return lambda value: (value & ones,)


def _integer_to_float(op: Operation) -> Executor:
    bits, element = bit_width(op.operands[0].type), element_of(op.results[0].type)

    def execute(value: int) -> tuple[Any]:
        number = sign_extend(value, bits) if op.name == "arith.sitofp" else value
        wide = number if element.width == 8 else integers_as_floats(np.array([number]))[0]
        return (float_scalar(wide, element),)

    return execute


def _float_to_integer(op: Operation) -> Executor:
    width, ones = element_of(op.results[0].type).width, _ones(op.results[0].type)
    target = Element("", width, None, np.dtype(f"{'i' if op.name.endswith('si') else 'u'}{width}"))
    return lambda value: (int(floats_to_integers(np.array([value]), target, "Z", True)[0]) & ones,)


def _reinterpret(op: Operation) -> Executor | None:
    if len(op.operands) != 1 or len(op.results) != 1:
        return None
    source, target = element_of(op.operands[0].type), element_of(op.results[0].type)
    if source.width != target.width:
        return None
    if source.format or target.format:
        return lambda value: (scalar_from_bits(scalar_bits(value, source), target),)
    return _resize(op)


def _add_pointer(op: Operation) -> Executor | None:
    pointer = op.operands[0].type
    if not isinstance(pointer, PtrType):
        return None
    unit, ones = element_of(pointer.element).width, _ones(pointer)
    bits = bit_width(op.operands[1].type)
    return lambda address, offset: ((address + sign_extend(offset, bits) * unit) & ones,)


def _integer_unary(op: Operation) -> Executor:
    bits, ones = bit_width(op.results[0].type), _ones(op.results[0].type)
    if text_of(op, "signedness") == "unsigned":
        return lambda value: (value,)
    function: Function = abs if op.name == "pto.absi" else operator.neg
    return lambda value: (function(sign_extend(value, bits)) & ones,)


def _as_twin(op: Operation) -> Executor | None:
    """One of PTOAS's newer ops that the parser left as it was, as one with flags."""
    twin = twin_of(op, Block(arg_types=op.operand_types).args)
    if twin is None:
        return _rounding_cast(op)
    twin.location = op.location
    return scalar_executor(twin)


def _rounding_cast(op: Operation) -> Executor | None:
    source, target = element_of(op.operands[0].type), element_of(op.results[0].type)
    number, is_signed = int_of(op, "roundingmode"), text_of(op, "signedness") == "signed"
    mode = "RZ"[op.name == "pto.ftoi"] if number is None else ROUNDINGS[number].upper()
    saturates, bits = text_of(op, "saturation") == "sat", bit_width(op.operands[0].type)
    # What saturation does between floats is not documented for these ops.
    if mode not in ROUNDING_MODES or (saturates and target.format):
        return None
    if (into := target.format) is None:
        lanes = replace(target, integer=np.dtype(f"{'i' if is_signed else 'u'}{target.width}"))
        ones = _ones(op.results[0].type)
        return lambda x: (int(floats_to_integers(np.array([x]), lanes, mode, saturates)[0]) & ones,)

    def execute(value: Any) -> tuple[Any]:
        exact = np.array([sign_extend(value, bits) if is_signed else value])
        numbers = exact if source.format else integers_as_floats(exact)
        return (scalar_from_bits(into.encode(numbers, mode), target),)

    return execute


_RESIZES = ("extsi", "extui", "trunci", "index_cast", "index_castui")

SCALARS: dict[str, Callable[[Operation], Executor | None]] = {
    **dict.fromkeys((*_UNSIGNED, *_SIGNED), _integer_binary),
    **dict.fromkeys(_FLOAT, _float_arithmetic),
    **{f"arith.{name}": _resize for name in _RESIZES},
    **{f"arith.{name}_extended": _extended for name in ("addui", "mului", "mulsi")},
    **dict.fromkeys(("pto.castptr", "pto.ptrtoint", "pto.inttoptr"), _resize),
    **dict.fromkeys(("arith.sitofp", "arith.uitofp"), _integer_to_float),
    **dict.fromkeys(("arith.fptosi", "arith.fptoui"), _float_to_integer),
    **dict.fromkeys(("arith.bitcast", "builtin.unrealized_conversion_cast"), _reinterpret),
    **dict.fromkeys(HAVE_TWINS, _as_twin),
    **dict.fromkeys(("pto.negi", "pto.absi"), _integer_unary),
    "arith.constant": _constant,
    "arith.cmpi": _compare_integers,
    "arith.cmpf": _compare_floats,
    "arith.select": lambda op: lambda test, a, b: (a if test else b,),
    "pto.addptr": _add_pointer,
}


def is_scalar_type(type_: Attribute) -> bool:
    """Whether ptoc computes with values of this type: integers, pointers and floats."""
    if isinstance(type_, IntegerType):
        return bit_width(type_) <= 64
    return isinstance(type_, IndexType | PtrType) or element_name(type_) in FORMATS


def scalar_executor(op: Operation) -> Executor | None:
    types = op.operand_types[:1] if op.name == "arith.select" else op.operand_types
    results = () if op.name == "arith.select" else op.result_types
    if op.name not in SCALARS or not all(map(is_scalar_type, (*types, *results))):
        return None
    return SCALARS[op.name](op)
