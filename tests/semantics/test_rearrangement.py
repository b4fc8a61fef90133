"""Shuffles of vectors and of masks, and the ops that make masks."""

import numpy as np
import pytest

from tests.interpreter.kernels import Operand, apply, mask, mask_type, vector, vreg
from tests.semantics.samples import assert_lanes, sample, some_lanes, zeroed

BITS = [np.random.default_rng(seed).random(256) < 0.5 for seed in range(3)]


@pytest.mark.parametrize("element", ["ui8", "ui16", "ui32"])
def test_interleaving(element):
    a, b = sample(element), sample(element, 1)
    operands, joined = [vector(element, a), vector(element, b)], np.concatenate([a, b])
    for name, halves in (
        ("vintlv", np.stack([a, b], axis=1).reshape(2, -1)),
        ("vdintlv", [joined[0::2], joined[1::2]]),
    ):
        results = apply(name, operands, [vreg(element)] * 2)
        for result, part, half in zip(results, ("LOWER", "HIGHER"), halves, strict=True):
            assert_lanes(result, half)
            assert_lanes(apply(f"{name}v2", operands, [vreg(element)], part=part), half)


@pytest.mark.parametrize("half", [0, 1])
def test_packing_and_unpacking(half):
    x, expected = sample("ui32"), np.zeros((2, 64), np.uint16)
    expected[half] = x.astype(np.uint16)
    part = ("LOWER", "HIGHER")[half]
    assert_lanes(apply("vpack", [vector("ui32", x)], [vreg("ui16")], part=part), expected.ravel())
    for name, narrow, wide, dtype in (
        ("vzunpack", "ui8", "ui16", "u2"),
        ("vsunpack", "i16", "i32", "i4"),
    ):
        x = sample(narrow)
        result = apply(name, [vector(narrow, x), Operand("index", half)], [vreg(wide)])
        assert_lanes(result, x.reshape(2, -1)[half].astype(dtype))


def test_selection():
    a, b, active = sample("f16"), sample("f16", 1), some_lanes(128)
    x, y, results = vector("f16", a), vector("f16", b), [vreg("f16")]
    assert_lanes(apply("vsel", [x, y, mask(active)], results), np.where(active, a, b))
    order = np.random.default_rng(0).integers(0, 128, 128, np.uint16)
    assert_lanes(apply("vselr", [x, vector("ui16", order)], results), a[order])
    assert_lanes(apply("vmov", [x, mask(active)], results), zeroed(a, active))
    for position, lane in (("LOWEST", 0), ("HIGHEST", -1)):
        result = apply("vdup", [x, mask(active)], results, position=position)
        assert_lanes(result, zeroed(np.full(128, a[lane]), active))


def test_squeezing():
    x, active = sample("si16"), some_lanes(128)
    operands, results = [vector("si16", x), mask(active)], [vreg("si16")]
    assert_lanes(apply("vsqz", operands, results), np.pad(x[active], (0, (~active).sum())))
    assert_lanes(
        apply("vusqz", operands, results), np.int16([active[:k].sum() for k in range(128)])
    )


def test_indices():
    rising = apply("vci", [Operand("i8", 100)], [vreg("si8")], order="ASC")
    assert_lanes(rising, np.arange(100, 356).astype(np.int8))
    falling = apply("vci", [Operand("f32", 0.5)], [vreg("f32")], order="DESC")
    assert_lanes(falling, 63.5 - np.arange(64, dtype=np.float32))


def lanes_of(bits, width):
    assert not bits.reshape(-1, width)[:, 1:].any()
    return np.flatnonzero(bits[::width]).tolist()


@pytest.mark.parametrize(
    ("pattern", "lanes"),
    [
        *(("ALL", range(128)), ("ALLF", ()), ("H", range(64)), ("Q", range(32))),
        *(("M3", range(0, 128, 3)), ("M4", range(0, 128, 4)), ("VL3", range(3))),
    ],
)
@pytest.mark.parametrize("name", ["pset_b16", "pge_b16"])
def test_patterns(name, pattern, lanes):
    assert lanes_of(apply(name, [], [mask_type(2)], pattern=f"PAT_{pattern}"), 2) == list(lanes)


@pytest.mark.parametrize(("count", "active"), [(0, 0), (5, 5), (64, 64), (65, 64), (-1, 64)])
def test_tails(count, active):
    bits = apply("plt_b32", [Operand("i32", count)], [mask_type(4), "i32"])
    assert lanes_of(bits, 4) == list(range(active))


@pytest.mark.parametrize(("iteration", "active"), [(0, 64), (1, 6), (2, 0)])
def test_tail_of_an_iteration(iteration, active):
    bits = apply("pltm_b32", [Operand("i16", iteration), Operand("i32", 70)], [mask_type(4)])
    assert lanes_of(bits, 4) == list(range(active))


def test_mask_logic_works_on_every_bit():
    a, b, m = BITS
    for name, expected in (
        ("pand", a & b & m),
        ("por", (a | b) & m),
        ("pxor", (a ^ b) & m),
        ("psel", np.where(m, a, b)),
    ):
        assert (apply(name, [mask(bits, 4) for bits in BITS], [mask_type(4)]) == expected).all()
    assert (apply("pnot", [mask(a, 4), mask(m, 4)], [mask_type(4)]) == ~a & m).all()
    assert (apply("pbitcast", [mask(a, 4)], [mask_type(1)]) == a).all()


@pytest.mark.parametrize("width", [1, 2, 4])
def test_mask_interleaving(width):
    a, b = (bits.reshape(-1, width) for bits in BITS[:2])
    operands, results = [mask(bits, width) for bits in BITS[:2]], [mask_type(width)] * 2
    woven = apply(f"pintlv_b{8 * width}", operands, results)
    assert (np.concatenate(woven) == np.stack([a, b], axis=1).ravel()).all()
    even, odd = apply(f"pdintlv_b{8 * width}", operands, results)
    assert (even == np.concatenate([a, b])[0::2].ravel()).all()
    assert (odd == np.concatenate([a, b])[1::2].ravel()).all()


@pytest.mark.parametrize(("half", "part"), [(0, "LOWER"), (1, "HIGHER")])
def test_mask_packing(half, part):
    packed = apply("ppack", [mask(BITS[0], 2)], [mask_type(2)], part=part).reshape(2, 128)
    assert (packed[half] == BITS[0][::2]).all() and not packed[1 - half].any()
    spread = apply("punpack", [mask(BITS[0], 2)], [mask_type(2)], part=part)
    assert lanes_of(spread, 2) == np.flatnonzero(BITS[0].reshape(2, 128)[half]).tolist()
