"""Lane-by-lane arithmetic, logic and comparison.

`MEANINGS` says what each op does to a lane twice: in NumPy, and as a formula for z3. The tests hold
the two against each other, and both against the device's documented values.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ptoc.dialects.interfaces import vector_ops_with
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
    exact = _numeric(function, function)
    return lambda element: function if element.integer and not element.saturates else exact(element)


def _flushing(maker: Maker) -> Maker:
    """For ops that take subnormal operands and results as zero."""

    def make(element: Element) -> Function | None:
        function = maker(element)
        if function is None or element.format is None:
            return function
        flush = element.format.flush
        return lambda *bits: flush(function(*map(flush, bits)))

    return make


def _in_double(function: Function) -> Maker:
    """Rounding a float64 result hides how NumPy's last digit varies with the processor."""
    return _flushing(_numeric(None, lambda x: function(x.astype(np.float64))))


def _on_sign_bit(numbers: Function, floats: Callable[[Array, int], Array]) -> Maker:
    def make(element: Element) -> Function | None:
        if element.format is None or element.saturates:
            return _numeric(numbers, numbers)(element)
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
    return np.where(x <= 0, x.dtype.type(0), x)


def _leaky_relu(x: Array, slope: Array) -> Array:
    """It goes by the sign bit, so -0.0 is multiplied and +0.0 is not."""
    return np.where(np.signbit(x), x * slope, x)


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


class Meaning(NamedTuple):
    on_bits: Maker
    formula: Function | None = None
    """Takes a theory of `smt.py`, then the operands. Without it, z3 knows nothing of the op."""


def _operator(on_bits: Maker, symbol: str) -> Meaning:
    return Meaning(on_bits, lambda t, *operands: t.operate(symbol, *operands))


def _bits_only(name: str, symbol: str) -> Meaning:
    return _operator(lambda element: _BITWISE[name], symbol)


def _multiply_add(a: int, b: int, c: int) -> Meaning:
    """Takes the positions of the two factors and the addend."""
    return Meaning(
        _numeric(lambda *x: x[a] * x[b] + x[c], lambda *x: fused_multiply_add(x[a], x[b], x[c])),
        lambda t, *x: t.multiply_add(x[a], x[b], x[c]),
    )


MEANINGS: dict[str, Meaning] = {
    "vabs": Meaning(_on_sign_bit(np.abs, lambda x, sign: x & (sign - 1)), lambda t, x: t.abs(x)),
    "vneg": _operator(_on_sign_bit(np.negative, lambda bits, sign: bits ^ sign), "neg"),
    "vexp": Meaning(_in_double(np.exp), lambda t, x: t.flushing(t.exp, x)),
    "vln": Meaning(_in_double(np.log), lambda t, x: t.flushing(t.ln, x)),
    "vsqrt": Meaning(_flushing(_numeric(None, np.sqrt)), lambda t, x: t.flushing(t.sqrt, x)),
    "vrelu": Meaning(_numeric(_relu, _relu), lambda t, x: t.max(x, t.literal(0))),
    "vadd": _operator(_wrapping(np.add), "+"),
    "vsub": _operator(_wrapping(np.subtract), "-"),
    "vmul": _operator(_wrapping(np.multiply), "*"),
    "vdiv": Meaning(
        _flushing(_numeric(_divide_integers, np.divide)),
        lambda t, a, b: t.flushing(partial(t.operate, "/"), a, b),
    ),
    "vmax": Meaning(_numeric(np.maximum, maximum), lambda t, a, b: t.max(a, b)),
    "vmin": Meaning(_numeric(np.minimum, minimum), lambda t, a, b: t.min(a, b)),
    "vprelu": Meaning(
        _numeric(None, _leaky_relu), lambda t, x, a: t.by_sign(x, t.operate("*", x, a), x)
    ),
    "vshl": Meaning(partial(_shift, leftwards=True), lambda t, x, n: t.shift(x, n, True)),
    "vshr": Meaning(partial(_shift, leftwards=False), lambda t, x, n: t.shift(x, n, False)),
    "vand": _bits_only("and", "&"),
    "vor": _bits_only("or", "|"),
    "vxor": _bits_only("xor", "^"),
    "vnot": _bits_only("not", "~"),
    "vmull": Meaning(_multiply_wide),
    "vmula": _multiply_add(1, 2, 0),
    "vmadd": _multiply_add(0, 1, 2),
    "vaxpy": _multiply_add(0, 2, 1),
}

_VECTOR_FORM_OF = {
    name.removeprefix("pto."): str(spec.traits.scalar_form_of)
    for name, spec in vector_ops_with(lambda traits: traits.scalar_form_of in MEANINGS).items()
}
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
    merges = form.spec.overwritten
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
    return MEANINGS[_VECTOR_FORM_OF.get(name, name)].on_bits(element)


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
    **dict.fromkeys((*MEANINGS, *_VECTOR_FORM_OF), _arithmetic),
    **{f"v{name}": _bitwise for name in _BITWISE},
    **{f"p{name}": _mask_logic for name in _BITWISE},
    **dict.fromkeys(("vcmp", "vcmps"), _compare),
    **dict.fromkeys(("vaddc", "vsubc", "vaddcs", "vsubcs"), _carry),
    **dict.fromkeys(("vdup", "vbr"), _broadcast),
    "vtrc": _round,
}
