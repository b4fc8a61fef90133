"""Operators and casts of vectors and masks, on bare SSA values."""

from xdsl.ir import Attribute, SSAValue

from ptoc.dialects.pto.isa.conversion import cast_options
from ptoc.dialects.pto.type_queries import is_unsigned
from ptoc.dialects.pto.types import VRegType, element_bits, element_name, element_type
from ptoc.frontend._elements import bf16, is_float, is_integer
from ptoc.frontend._emit import emit
from ptoc.frontend._places import refusal
from ptoc.frontend._scalars import BITWISE, Operand, check_number, check_shift

_OPS = {
    "+": "vadd",
    "-": "vsub",
    "*": "vmul",
    "/": "vdiv",
    "&": "vand",
    "|": "vor",
    "^": "vxor",
    "<<": "vshl",
    ">>": "vshr",
    "min": "vmin",
    "max": "vmax",
}
_COMMUTATIVE = ("+", "*", "min", "max")
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


def lanes_of(operand: Operand) -> Attribute | None:
    """The element type of a vector; None for anything else."""
    type = operand.type if isinstance(operand, SSAValue) else None
    return type.element if isinstance(type, VRegType) else None


def broadcast(operand: Operand, element: Attribute) -> SSAValue:
    if isinstance(operand, SSAValue) and lanes_of(operand):
        return operand
    return emit("vbr", operand, to=element)


def operate(symbol: str, left: Operand, right: Operand) -> SSAValue:
    """A binary operator on all lanes. One side may be a scalar."""
    element = lanes_of(left) or lanes_of(right)
    assert element is not None
    _check_defined(symbol, element)
    check_shift(symbol, right, element)
    for operand in (left, right):
        check_number(symbol, operand, element)
    if symbol in _COMMUTATIVE and not lanes_of(left):
        left, right = right, left
    if symbol in _COMPARISONS:
        name = "vcmp" if lanes_of(right) else "vcmps"
        return emit(name, broadcast(left, element), right, cmp_mode=_COMPARISONS[symbol])
    if not lanes_of(right) and _has_scalar_form(symbol, element):
        return emit(f"{_OPS[symbol]}s", left, right)
    if symbol in ("<<", ">>") and isinstance(right, SSAValue):
        right = view(right, element_type(f"si{element_bits(element)}"), only_sign=True)
    return emit(_OPS[symbol], broadcast(left, element), broadcast(right, element))


def _check_defined(symbol: str, element: Attribute) -> None:
    """ptoas's verifier lets these through, but the hardware has no such instruction."""
    needs_integers = symbol in ("<<", ">>", *BITWISE)
    is_defined = symbol in _OPS or symbol in _COMPARISONS
    if symbol == "/":
        is_defined = is_float(element) and element != bf16
    if not is_defined or (needs_integers and not is_integer(element)):
        raise refusal(f"'{symbol}' is not defined on vectors of {element_name(element)}")


def _has_scalar_form(symbol: str, element: Attribute) -> bool:
    # The vendor's tools have failed on the scalar forms for bf16 and 8-bit lanes.
    is_reliable = element != bf16 and element_bits(element) > 8
    return symbol in ("<<", ">>") or (symbol in _COMMUTATIVE and is_reliable)


def view(vector: SSAValue, element: Attribute, *, only_sign: bool = False) -> SSAValue:
    """The same bytes as other lanes. With `only_sign`, any greater change is left undone."""
    source = lanes_of(vector)
    assert source is not None
    differs_more = not is_integer(source) or element_bits(source) != element_bits(element)
    if source == element or (only_sign and differs_more):
        return vector
    return emit("vbitcast", vector, to=element)


def absolute(vector: SSAValue) -> SSAValue:
    element = lanes_of(vector)
    return vector if element and is_unsigned(element) else emit("vabs", vector)


def cast(
    vector: SSAValue,
    target: Attribute,
    mask: SSAValue | None,
    rnd: str | None,
    sat: str | None,
    part: str | None,
) -> SSAValue:
    """A `vcvt`, rounding and overflowing as NumPy's `astype` unless told otherwise."""
    source = lanes_of(vector)
    assert source is not None
    if options := cast_options(source, target):
        to_integer = is_integer(target) and not is_integer(source)
        usual_rounding = "Z" if to_integer else "R"
        rnd = rnd or (usual_rounding if usual_rounding in options.rnd else None)
        sat = sat or (("SAT" if to_integer else "NOSAT") if options.sat else None)
    return emit("vcvt", vector, mask, to=target, rnd=rnd, sat=sat, part=part)
