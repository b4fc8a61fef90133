"""Operators and casts mean what they mean in Python and NumPy."""

import operator

import numpy as np
import pytest

from ptoc import frontend as pto
from tests.frontend.helpers import element, on_scalars, on_vectors, run

ARITHMETIC = [operator.add, operator.sub, operator.mul]
BITWISE = [operator.and_, operator.or_, operator.xor]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def sample(dtype, seed=0):
    numbers = np.random.default_rng(seed).uniform(-50, 50, 256 // np.dtype(dtype).itemsize)
    return (np.abs(numbers) if np.dtype(dtype).kind == "u" else numbers).astype(dtype)


@pytest.mark.parametrize(
    ("function", "dtype"),
    [(f, dtype) for f in ARITHMETIC for dtype in (np.float32, np.int16, np.uint32)]
    + [(f, np.uint8) for f in (operator.add, *BITWISE)]
    + [(operator.truediv, np.float16)],
)
def test_vector_operators_with_a_number_on_either_side(function, dtype):
    def formula(a, b):
        return function(function(a, b), 3) + function(dtype(7), a)

    a, b = sample(dtype), sample(dtype, 1)
    np.testing.assert_array_equal(on_vectors(formula, a, b), formula(a, b))


@pytest.mark.parametrize("dtype", [np.int32, np.uint16])
def test_shifts_and_unary_operators(dtype):
    def formula(a, counts):
        return (~a >> 3) + (abs(a) << counts) + (1 << counts) + (~a >> counts)

    a, counts = sample(dtype), sample(dtype, 1) % 8
    np.testing.assert_array_equal(on_vectors(formula, a, counts), formula(a, counts))


@pytest.mark.parametrize("compare", COMPARISONS)
def test_masks_choose_lanes(compare):
    def formula(library, a, b):
        chosen = (compare(a, b) & ~compare(a, 1)) | (compare(0, b) ^ compare(b, a))
        return library.where(chosen, library.maximum(2, -a), library.minimum(a, b))

    a, b = sample(np.float32) // 20, sample(np.float32, 1) // 20
    actual = on_vectors(lambda a, b: formula(pto, a, b), a, b)
    np.testing.assert_array_equal(actual, formula(np, a, b))


@pytest.mark.parametrize(("lanes", "count"), [("PAT_VL8", 8), (0, 0), (5, 5), (1000, 64)])
def test_masks_of_the_first_lanes(lanes, count):
    a = sample(np.float32)
    actual = on_vectors(lambda a: pto.where(pto.mask(pto.f32, lanes), a, 0), a)
    np.testing.assert_array_equal(actual, np.where(np.arange(64) < count, a, 0))


def test_a_mask_keeps_its_bits_in_another_view():
    a = sample(np.uint8)
    actual = on_vectors(lambda a: pto.where(pto.mask(pto.f32).view(pto.ui8), a, 0), a)
    np.testing.assert_array_equal(actual, np.where(np.arange(256) % 4 == 0, a, 0))


@pytest.mark.parametrize(
    ("source", "target", "part", "inputs", "outputs"),
    [
        (np.float32, np.int32, None, np.s_[:], np.s_[:]),
        (np.int32, np.float32, None, np.s_[:], np.s_[:]),
        (np.float16, np.float32, "ODD", np.s_[1::2], np.s_[:]),
        (np.float32, np.float16, "EVEN", np.s_[:], np.s_[::2]),
        (np.int32, np.uint8, "P2", np.s_[:], np.s_[2::4]),
    ],
)
def test_astype_rounds_and_wraps_as_numpy(source, target, part, inputs, outputs):
    a = sample(source)
    actual = on_vectors(lambda a: a.astype(element(target), part=part), a, dtype=target)
    np.testing.assert_array_equal(actual[outputs], a[inputs].astype(target))


def test_a_bitwise_operator_takes_a_number_by_its_bits():
    a = sample(np.int32)
    np.testing.assert_array_equal(on_vectors(lambda a: a & 0x80000000, a), (a < 0) * -(2**31))


def test_view_keeps_the_bytes():
    a = sample(np.float32)
    actual = on_vectors(lambda a: a.view(pto.ui16), a, dtype=np.uint16)
    np.testing.assert_array_equal(actual, a.view(np.uint16))


@pytest.mark.parametrize(
    "function", [*ARITHMETIC, *BITWISE, *COMPARISONS, operator.floordiv, operator.mod]
)
def test_scalar_operators_on_mixed_widths_and_signs(function):
    computed = on_scalars(function, [pto.i16, pto.index])
    with_numbers = on_scalars(lambda a: function(function(a, 8).astype(pto.i32), -3), [pto.i32])
    for a, b in [(7, 2), (-7, 2), (7, -2), (-13, -13)]:
        assert computed(a, b) == function(a, b)
        assert with_numbers(a) == function(function(a, 8), -3)


def test_float_scalars():
    def formula(x, n):
        return pto.where(~(x > 0), -x / 4, pto.minimum(x, 2) + n.astype(pto.f32))

    computed = on_scalars(formula, [pto.f32, pto.index], np.float32)
    assert [computed(-1.0, 0), computed(9.0, -3), computed(0.5, 1)] == [0.25, -1, 1.5]


@pytest.mark.parametrize(
    ("source", "target", "number"),
    [
        (np.uint8, np.int32, 200),
        (np.int8, np.uint32, -3),
        (np.int32, np.int8, 300),
        (np.uint32, np.float32, 2**32 - 256),
        (np.float32, np.int16, -2.75),
        (np.float32, np.uint32, 3e9),
        (np.float16, np.float32, 1.5),
    ],
)
def test_scalar_astype(source, target, number):
    def kernel(given, out):
        out[0] = given[0].astype(out.element)

    given, out = np.array([number], source), np.zeros(1, target)
    run(pto.build(kernel, [pto.ptr(element(source)), pto.ptr(element(target))]), given, out)
    assert out == given.astype(target)


def test_zeros_of_either_sign_are_different_constants():
    actual = on_vectors(lambda a: pto.where(a > 0.0, a * 0.0, -0.0), sample(np.float32))
    np.testing.assert_array_equal(np.signbit(actual), sample(np.float32) <= 0)


def test_copies_of_rows():
    @pto.kernel
    def corner(matrix: pto.ptr(pto.i16), out: pto.ptr(pto.i16), rows: pto.i32):
        tile = pto.alloc(pto.i16, 4 * 16)
        pto.copy(matrix + 22 - 1, tile, 5, rows=rows, source_stride=20, destination_stride=16)
        pto.sync("MTE2", "MTE3", event=3)
        pto.copy(tile, out, 5, rows=rows, source_stride=16)

    matrix, out = np.arange(100, dtype=np.int16).reshape(5, 20), np.zeros((3, 5), np.int16)
    run(corner, matrix, out, 3)
    np.testing.assert_array_equal(out, matrix[1:4, 1:6])


def test_a_narrow_numpy_integer_moves_a_pointer_back():
    @pto.kernel
    def kernel(out: pto.ptr(pto.i32)):
        (out + 4 - np.uint8(3))[0] = 7

    out = np.zeros(300, np.int32)
    run(kernel, out)
    assert list(out.nonzero()[0]) == [1]
