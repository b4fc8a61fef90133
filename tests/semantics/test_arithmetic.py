import operator
from fractions import Fraction

import numpy as np
import pytest

from tests.interpreter.kernels import Operand, apply, mask, mask_type, vector, vreg
from tests.semantics.samples import DTYPES, assert_lanes, sample, some_lanes, zeroed

FLOATS = ("f32", "f16")
INTEGERS = ("si8", "ui16", "i32")

quietly = np.errstate(all="ignore")


def in_double(function):
    return lambda x: function(x.astype(np.float64)).astype(x.dtype)


def leaky(x, slope):
    return np.where(np.signbit(x), x * slope, x)


def flushing(function):
    def flush(x):
        return np.where(np.abs(x) < np.finfo(x.dtype).smallest_normal, x * 0, x)

    return lambda *operands: flush(function(*map(flush, operands)))


ON_VECTORS = {
    "vabs": (1, np.abs, (*FLOATS, "si8", "i32")),
    "vneg": (1, np.negative, (*FLOATS, "si16")),
    "vexp": (1, flushing(in_double(np.exp)), FLOATS),
    "vln": (1, flushing(in_double(np.log)), FLOATS),
    "vsqrt": (1, flushing(np.sqrt), FLOATS),
    "vrelu": (1, lambda x: zeroed(x, ~(x <= 0)), (*FLOATS, "i32")),
    "vnot": (1, np.invert, INTEGERS),
    "vadd": (2, np.add, (*FLOATS, "bf16", *INTEGERS)),
    "vsub": (2, np.subtract, (*FLOATS, "bf16", *INTEGERS)),
    "vmul": (2, np.multiply, (*FLOATS, "bf16", "ui16", "i32")),
    "vdiv": (2, flushing(np.divide), FLOATS),
    "vmax": (2, np.maximum, (*FLOATS, "bf16", *INTEGERS)),
    "vmin": (2, np.minimum, (*FLOATS, "bf16", *INTEGERS)),
    "vand": (2, np.bitwise_and, INTEGERS),
    "vor": (2, np.bitwise_or, INTEGERS),
    "vxor": (2, np.bitwise_xor, INTEGERS),
    "vprelu": (2, leaky, FLOATS),
}


@pytest.mark.parametrize(
    ("name", "element"), [(name, each) for name, row in ON_VECTORS.items() for each in row[2]]
)
def test_op_on_vectors(name, element):
    count, reference, _ = ON_VECTORS[name]
    inputs = [sample(element, seed) for seed in range(count)]
    active = some_lanes(len(inputs[0]))
    result = apply(name, [*(vector(element, x) for x in inputs), mask(active)], [vreg(element)])
    assert_lanes(result, zeroed(quietly(reference)(*inputs), active))


@pytest.mark.parametrize(
    ("name", "reference", "element", "scalar"),
    [
        ("vadds", np.add, "bf16", Operand("bf16", 1.5)),
        ("vadds", np.add, "si8", Operand("i8", -7)),
        ("vmuls", np.multiply, "f16", Operand("f16", 0.1)),
        ("vmuls", np.multiply, "i32", Operand("i32", -3)),
        ("vmaxs", np.maximum, "ui16", Operand("i16", 40000)),
        ("vmins", np.minimum, "si16", Operand("i16", -5)),
        ("vmins", np.minimum, "f32", Operand("f32", 0.5)),
        ("vlrelu", leaky, "f32", Operand("f32", 0.25)),
        ("vshls", np.left_shift, "ui8", Operand("i16", 3)),
        ("vshrs", np.right_shift, "si32", Operand("i16", 7)),
        ("vshrs", np.right_shift, "ui32", Operand("i16", 7)),
    ],
)
def test_op_with_scalar(name, reference, element, scalar):
    x = sample(element)
    active = some_lanes(len(x))
    result = apply(name, [vector(element, x), scalar, mask(active)], [vreg(element)])
    assert_lanes(result, zeroed(quietly(reference)(x, x.dtype.type(scalar.value)), active))


@pytest.mark.parametrize(("name", "sign"), [("vmax", 0.0), ("vmin", -0.0)])
def test_positive_zero_is_above_negative_zero(name, sign):
    zeros = np.tile(np.float32([0.0, -0.0]), 32)
    operands = [vector("f32", zeros), vector("f32", -zeros), mask([True] * 64)]
    assert_lanes(apply(name, operands, [vreg("f32")]), np.full(64, sign, np.float32))


@pytest.mark.parametrize("element", ["si16", "ui16"])
@pytest.mark.parametrize(("name", "sign"), [("vshl", 1), ("vshr", -1)])
def test_shifts_by_any_count(name, sign, element):
    x, counts = sample(element), np.arange(-64, 64, dtype=np.int16)
    pairs = zip(x.tolist(), (sign * counts).tolist(), strict=True)
    expected = np.uint16([(a << n if n >= 0 else a >> -n) & 0xFFFF for a, n in pairs])
    operands = [vector(element, x), vector("si16", counts), mask([True] * 128)]
    assert_lanes(apply(name, operands, [vreg(element)]), expected)


def test_integer_division_truncates():
    a, b = sample("si32"), np.resize(np.int32([3, -3, 7, -1000]), 64)
    expected = np.int32([int(Fraction(x, y)) for x, y in zip(a.tolist(), b.tolist(), strict=True)])
    operands = [vector("si32", a), vector("si32", b), mask([True] * 64)]
    assert_lanes(apply("vdiv", operands, [vreg("si32")]), expected)


@pytest.mark.parametrize("name", ["vmula", "vmadd", "vaxpy"])
def test_multiply_add_rounds_once_and_keeps_inactive_lanes(name):
    # The product is a tie in f32, and the addend is too small for even f64 to keep.
    factor, tiny = 1 + 2.0**-12, 2.0**-90
    a, c = (vector("f32", np.full(64, x, np.float32)) for x in (factor, tiny))
    operands, kept = {
        "vmula": ([c, a, a], tiny),
        "vmadd": ([a, a, c], factor),
        "vaxpy": ([a, c, Operand("f32", factor)], tiny),
    }[name]
    active = some_lanes(64)
    expected = np.where(active, 1 + 2.0**-11 + 2.0**-23, kept).astype(np.float32)
    assert_lanes(apply(name, [*operands, mask(active)], [vreg("f32")]), expected)


@pytest.mark.parametrize("element", ["i32", "ui32"])
def test_wide_multiply(element):
    a, b, active = sample(element), sample(element, 1), some_lanes(64)
    products = [x * y % 2**64 for x, y in zip(a.tolist(), b.tolist(), strict=True)]
    halves = zeroed(np.uint64(products), active).view(np.uint32)
    operands = [vector(element, a), vector(element, b), mask(active)]
    low, high = apply("vmull", operands, [vreg(element)] * 2)
    assert_lanes(low, halves[0::2])
    assert_lanes(high, halves[1::2])


@pytest.mark.parametrize("name", ["vaddc", "vsubc", "vaddcs", "vsubcs"])
def test_carries(name):
    a, b, active = sample("ui32"), sample("ui32", 1), some_lanes(64)
    b[:8] = a[:8]
    adds, chained = "add" in name, name.endswith("s")
    carry = some_lanes(64, 3) if chained else np.full(64, not adds)
    total = a.astype(np.int64) + b + carry if adds else a.astype(np.int64) - b - ~carry
    operands = [vector("ui32", a), vector("ui32", b), *[mask(carry)] * chained, mask(active)]
    result, carry_out = apply(name, operands, [vreg("ui32"), mask_type(4)])
    assert_lanes(result, zeroed(total.astype(np.uint32), active))
    assert (carry_out[::4] == active & (total >= 2**32 if adds else total >= 0)).all()


@pytest.mark.parametrize("element", ["f16", "i32", "ui8"])
@pytest.mark.parametrize("mode", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_comparisons(mode, element):
    a, b = sample(element), sample(element, 1)
    b[::3] = a[::3]
    active, width = some_lanes(len(a)), DTYPES[element].itemsize
    operands = [vector(element, a), vector(element, b), mask(active)]
    expected = np.zeros(256, bool)
    expected[::width] = getattr(operator, mode)(a, b) & active
    assert (apply("vcmp", operands, [mask_type(width)], cmp_mode=mode) == expected).all()


def test_comparison_with_scalar():
    x = sample("ui8")
    operands = [vector("ui8", x), Operand("i8", -56), mask([True] * 256)]
    assert (apply("vcmps", operands, [mask_type(1)], cmp_mode="gt") == (x > 200)).all()


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("R", [0.0, 2, 2, -0.0, -2, 1]),
        ("A", [1, 2, 3, -0.0, -3, 1]),
        ("F", [0.0, 1, 2, -1, -3, 1]),
        ("C", [1, 2, 3, -0.0, -2, 2]),
        ("Z", [0.0, 1, 2, -0.0, -2, 1]),
    ],
)
@pytest.mark.parametrize("element", ["f32", "bf16"])
def test_rounding_to_whole_numbers(mode, expected, element):
    dtype = DTYPES[element]
    count = 256 // dtype.itemsize
    x = np.resize([0.5, 1.5, 2.5, -0.25, -2.5, 1.25, np.inf], count).astype(dtype)
    result = apply(
        "vtrc", [vector(element, x), mask([True] * count)], [vreg(element)], round_mode=mode
    )
    assert_lanes(result, np.resize([*expected, np.inf], count).astype(dtype))


@pytest.mark.parametrize(
    ("element", "literal", "bits"),
    [("f32", "0xFFFFFFFF", np.uint32(2**32 - 1)), ("bf16", "0xFF81", np.uint16(0xFF81))],
)
def test_broadcast_keeps_the_bits_of_a_nan(element, literal, bits):
    active = some_lanes(256 // bits.itemsize)
    result = apply("vdup", [Operand(element, literal), mask(active)], [vreg(element)])
    assert_lanes(result, active * bits)


def test_broadcast_without_mask():
    assert_lanes(apply("vbr", [Operand("i8", -2)], [vreg("si8")]), np.full(256, -2, np.int8))


@pytest.mark.parametrize(("part", "first"), [("EVEN", 0), ("ODD", 1)])
def test_exp_of_difference_widens_a_part(part, first):
    a, b, active = sample("f16"), sample("f16", 1), some_lanes(128)
    operands = [vector("f16", a), vector("f16", b), mask(active)]
    with np.errstate(all="ignore"):
        expected = zeroed(flushing(in_double(np.exp))(a.astype(np.float32) - b), active)[first::2]
    assert_lanes(apply("vexpdif", operands, [vreg("f32")], part=part), expected)
