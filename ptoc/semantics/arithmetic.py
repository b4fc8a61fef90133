"""Lane-by-lane arithmetic, logic and comparison."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ptoc.dialects.pto.types import VRegType
from ptoc.semantics.elements import Element, scalar_bits, sign_extend
from ptoc.semantics.floats import (
    ROUNDING_MODES,
    Array,
    fused_multiply_add,
    quietly,
    round_to_integral,
)
from ptoc.semantics.form import Describer, Form, dense, mask_lanes
from ptoc.semantics.kinds import CELLS, Lanewise, Move
from ptoc.semantics.moves import duplicate_lane

Function = Callable[..., Any]
Maker = Callable[[Element], Function | None]
"""Gives an op's function on the bits of one element type, or None if it has none."""


def computes(element: Element) -> bool:
    """The 8-bit and 4-bit floats are only stored and converted."""
    return element.integer is not None or (element.format is not None and element.width > 1)


def _numeric(integers: Function | None, floats: Function | None) -> Maker:
    """From functions on numbers."""

    def make(element: Element) -> Function | None:
        function = floats if element.format else integers
        if function is None or not computes(element):
            return None
        decode, encode = element.decode, element.encode
        return quietly(lambda *bits: encode(function(*map(decode, bits))))

    return make


def _wrapping(function: Function) -> Maker:
    """For ops that give the same bits on signed and unsigned integers."""
    return lambda element: function if element.integer else _numeric(None, function)(element)


def _in_double(function: Function) -> Maker:
    """Rounding a float64 result hides how NumPy's last digit varies with the processor."""
    return _numeric(None, lambda x: function(x.astype(np.float64)))


def _on_sign_bit(integers: Function, floats: Callable[[Array, int], Array]) -> Maker:
    def make(element: Element) -> Function | None:
        if element.format is None:
            return _numeric(integers, None)(element)
        sign = element.format.sign
        return lambda bits: floats(bits, sign)

    return make


def maximum(a: Array, b: Array) -> Array:
    """NaN if either is, and +0.0 is above -0.0."""
    return np.where((a == 0) & (b == 0), a + b, np.maximum(a, b))


def minimum(a: Array, b: Array) -> Array:
    return -maximum(-a, -b)


def _divide_integers(a: Array, b: Array) -> Array:
    return np.asarray((a - np.fmod(a, b)) // b)


def _relu(x: Array) -> Array:
    return np.where(x > 0, x, x.dtype.type(0))


def _leaky_relu(x: Array, slope: Array) -> Array:
    return np.where(x >= 0, x, x * slope)


def _shift(element: Element, leftwards: bool) -> Function | None:
    """A negative count shifts the other way, and one past the width shifts everything out."""
    if element.integer is None:
        return None
    limit = 8 * element.width

    def shift(bits: Array, count_bits: Array) -> Array:
        counts = count_bits.view(f"i{count_bits.itemsize}").astype(np.int64)
        values = element.decode(bits)
        sizes = np.minimum(np.abs(counts), limit).astype(values.dtype)
        return element.encode(
            np.where((counts >= 0) == leftwards, values << sizes, values >> sizes)
        )

    return shift


def _comparison(element: Element, test: Function) -> Function | None:
    decode = element.decode
    return quietly(lambda a, b: test(decode(a), decode(b))) if computes(element) else None


def _multiply_wide(element: Element) -> Function | None:
    if element.integer is None or element.width > 4:
        return None

    def multiply(a: Array, b: Array) -> tuple[Array, Array]:
        product = element.decode(a).astype(np.int64) * element.decode(b)
        return element.encode(product), element.encode(product >> (8 * element.width))

    return multiply


_BITWISE: dict[str, Function] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
}

_MAKERS: dict[str, Maker] = {
    "vabs": _on_sign_bit(np.abs, lambda bits, sign: bits & (sign - 1)),
    "vneg": _on_sign_bit(np.negative, lambda bits, sign: bits ^ sign),
    "vexp": _in_double(np.exp),
    "vln": _in_double(np.log),
    "vsqrt": _numeric(None, np.sqrt),
    "vrelu": _numeric(_relu, _relu),
    "vadd": _wrapping(np.add),
    "vsub": _wrapping(np.subtract),
    "vmul": _wrapping(np.multiply),
    "vdiv": _numeric(_divide_integers, np.divide),
    "vmax": _numeric(np.maximum, maximum),
    "vmin": _numeric(np.minimum, minimum),
    "vprelu": _numeric(None, _leaky_relu),
    "vshl": partial(_shift, leftwards=True),
    "vshr": partial(_shift, leftwards=False),
    "vmull": _multiply_wide,
    "vmula": _numeric(lambda c, a, b: a * b + c, lambda c, a, b: fused_multiply_add(a, b, c)),
    "vmadd": _numeric(lambda a, b, c: a * b + c, fused_multiply_add),
    "vaxpy": _numeric(lambda a, c, b: a * b + c, lambda a, c, b: fused_multiply_add(a, b, c)),
}

_VECTOR_FORM_OF = {
    **{f"{name}s": name for name in ("vadd", "vmul", "vmax", "vmin", "vshl", "vshr")},
    "vlrelu": "vprelu",
}
MERGED_OPERAND = {"vmula": 0, "vmadd": 0, "vaxpy": 1}
"""The operand that each merging form overwrites."""
_COMPARISONS: dict[str, Function] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def _masked(form: Form, function: Function | None, *key: object) -> Lanewise | None:
    """The usual shape: vectors of one width, perhaps a scalar, and a mask."""
    if function is None:
        return None
    element, last = form.operand(0), len(form.operands) - 1
    vectors = sum(isinstance(type_, VRegType) for type_ in form.operands)
    if vectors < last:
        function = _taking_scalar(function, form)
    outputs = tuple(
        (dense if isinstance(type_, VRegType) else mask_lanes)(position, element.width)
        for position, type_ in enumerate(form.results)
    )
    merges = MERGED_OPERAND.get(form.name)
    return Lanewise(
        function,
        (form.name, element.name, *key),
        CELLS // element.width,
        tuple(dense(position, element.width) for position in range(vectors)),
        outputs,
        scalars=tuple(range(vectors, last)),
        masks=(mask_lanes(last, element.width),),
        zeroes_inactive=merges is None,
        merges=merges,
    )


def _taking_scalar(function: Function, form: Form) -> Function:
    scalar, is_shift_count = form.operand(-2), form.name.startswith("vsh")
    to_lane = lane_maker(scalar, scalar if is_shift_count else form.operand(0))
    return lambda *values: function(*values[:-1], to_lane(values[-1]))


def lane_maker(scalar: Element, lane: Element) -> Callable[[Any], Array]:
    """Turns a scalar operand into one lane. An integer given for a float lane is its bits."""
    if scalar.format and lane.format:
        return lambda value: scalar_bits(value, lane)
    if scalar.format:
        return lambda value: scalar_bits(value, scalar).astype(lane.storage)
    ones, bits = (1 << 8 * lane.width) - 1, 8 * scalar.width
    if scalar.name.startswith("u"):
        return lambda value: np.array([value & ones], lane.storage)
    return lambda value: np.array([sign_extend(int(value), bits) & ones], lane.storage)


def lane_function(name: str, element: Element) -> Function | None:
    """What an op such as `vadd` does to the bits of its lanes."""
    if name[1:] in _BITWISE:
        return _BITWISE[name[1:]]
    return _MAKERS[_VECTOR_FORM_OF.get(name, name)](element)


def _arithmetic(form: Form) -> Lanewise | None:
    return _masked(form, lane_function(form.name, form.operand(0)))


def _bitwise(form: Form) -> Lanewise | None:
    described = _masked(form, _BITWISE[form.name[1:]])
    return described and replace(described, key=(form.name, form.lane_width), bytewise=True)


def _mask_logic(form: Form) -> Lanewise:
    """Works on all 256 bits, whatever the mask's granularity."""
    *inputs, mask = (mask_lanes(position, 1) for position in range(len(form.operands)))
    function, outputs = _BITWISE[form.name[1:]], (mask_lanes(0, 1),)
    return Lanewise(
        function, (form.name,), CELLS, tuple(inputs), outputs, masks=(mask,), bytewise=True
    )


def _compare(form: Form) -> Lanewise | None:
    mode = form.get("cmp_mode")
    if mode not in _COMPARISONS:
        return None
    return _masked(form, _comparison(form.operand(0), _COMPARISONS[mode]), mode)


def _round(form: Form) -> Lanewise | None:
    mode = form.get("round_mode")
    if mode not in ROUNDING_MODES:
        return None
    maker = _numeric(None, partial(round_to_integral, mode=mode))
    return _masked(form, maker(form.operand(0)), mode)


def _carry(form: Form) -> Lanewise | None:
    """A subtraction adds the complement, so its carry is set when there is no borrow."""
    subtracts, element = form.name.startswith("vsub"), form.operand(0)
    if element.integer is None or element.width > 4:
        return None

    def add(a: Array, b: Array, carry: Array | bool = subtracts) -> tuple[Array, Array]:
        total = a.astype(np.uint64) + (~b if subtracts else b) + carry
        return element.encode(total), total >> (8 * element.width) != 0

    width, last = element.width, len(form.operands) - 1
    inputs = (dense(0, width), dense(1, width), mask_lanes(2, width))[:last]
    outputs = (dense(0, width), mask_lanes(1, width))
    masks = (mask_lanes(last, width),)
    return Lanewise(add, (form.name, width), CELLS // width, inputs, outputs, masks=masks)


def _broadcast(form: Form) -> Lanewise | Move:
    if isinstance(form.operands[0], VRegType):
        return duplicate_lane(form)
    scalar, lane = form.operand(0), form.result()
    to_lane, count = lane_maker(scalar, lane), CELLS // lane.width
    reinterprets = scalar.width == lane.width and (
        scalar is lane or not (scalar.format and lane.format)
    )
    return Lanewise(
        lambda value: to_lane(value).repeat(count),
        ("broadcast", lane.width) if reinterprets else ("broadcast", scalar.name, lane.name),
        count,
        inputs=(),
        outputs=(dense(0, lane.width),),
        scalars=(0,),
        masks=(mask_lanes(1, lane.width),) if form.name == "vdup" else (),
    )


ARITHMETIC: dict[str, Describer] = {
    **dict.fromkeys((*_MAKERS, *_VECTOR_FORM_OF), _arithmetic),
    **{f"v{name}": _bitwise for name in _BITWISE},
    **{f"p{name}": _mask_logic for name in _BITWISE},
    **dict.fromkeys(("vcmp", "vcmps"), _compare),
    **dict.fromkeys(("vaddc", "vsubc", "vaddcs", "vsubcs"), _carry),
    **dict.fromkeys(("vdup", "vbr"), _broadcast),
    "vtrc": _round,
}
