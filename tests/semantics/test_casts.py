import ml_dtypes
import numpy as np
import pytest

from ptoc.semantics.floats import FORMATS, PAIR_FORMATS, ROUNDING_MODES
from tests.interpreter.kernels import Operand, apply, mask, vector, vreg
from tests.semantics.samples import DTYPES, assert_lanes, sample, some_lanes, zeroed

SMALL_FORMATS = {**{n: f for n, f in FORMATS.items() if f.bits <= 16}, **PAIR_FORMATS}


def convert(source, target, lanes, active=None, before="", **properties):
    active = np.ones(len(lanes), bool) if active is None else active
    governing = mask(np.repeat(active, 2) if len(active) == 32 else active)
    return apply("vcvt", [vector(source, lanes), governing], [vreg(target)], before, **properties)


def all_values(format_):
    with np.errstate(all="ignore"):
        return format_.decode(np.arange(2**format_.bits).astype(format_.storage)).astype(float)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *((n, DTYPES[n]) for n in ("bf16", "f8E4M3FN", "f8E5M2")),
        ("f4E2M1x2", ml_dtypes.float4_e2m1fn),
    ],
)
def test_formats_agree_with_ml_dtypes(name, dtype):
    format_ = SMALL_FORMATS[name]
    codes = np.arange(2**format_.bits).astype(format_.storage)
    every_half = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        assert_lanes(format_.decode(codes), codes.view(dtype).astype(np.float32))
        numbers = every_half[~np.isnan(every_half)].astype(np.float32)
        assert_lanes(format_.encode(numbers), numbers.astype(dtype))


def test_formats_that_ml_dtypes_lacks():
    assert all_values(PAIR_FORMATS["f4E1M2x2"])[:8].tolist() == [k / 4 for k in range(8)]
    hif8 = all_values(FORMATS["hif8"])
    assert hif8[[0, 1, 7, 8, 0x10, 0x18, 0x6E, 0x6F, 0xEF]].tolist() == [
        *(0, 2.0**-22, 2.0**-16, 1, 2, 0.5, 2.0**15, np.inf, -np.inf)
    ]
    assert np.flatnonzero(np.isnan(hif8)).tolist() == [0x80]
    assert len(np.unique(hif8)) == 256


# hif8's codes are not in the order of its values, so it has no rounding to even or to odd.
@pytest.mark.parametrize(
    ("name", "mode"),
    [
        (name, mode)
        for name in SMALL_FORMATS
        for mode in ("AFCZ" if name == "hif8" else ROUNDING_MODES)
    ],
)
def test_rounding_picks_the_right_neighbour(name, mode):
    format_ = SMALL_FORMATS[name]
    grid = np.unique(np.abs(all_values(format_)))
    grid = grid[np.isfinite(grid)]
    below, above, odd_below = grid[:-1], grid[1:], np.arange(len(grid) - 1) % 2 == 1
    for share in (0, 0.25, 0.5, 0.75):
        for sign in (1, -1):
            goes_up = {
                "R": (share > 0.5) | ((share == 0.5) & odd_below),
                "A": share >= 0.5,
                "F": sign < 0,
                "C": sign > 0,
                "Z": False,
                "O": ~odd_below,
            }[mode] & (share > 0)
            codes = format_.encode(sign * (below + share * (above - below)), mode)
            assert (format_.decode(codes) == sign * np.where(goes_up, above, below)).all()


@pytest.mark.parametrize(
    ("rnd", "sat", "expected"),
    [
        ("R", "NOSAT", [np.inf, -np.inf, np.inf, np.nan]),
        ("R", "SAT", [65504, -65504, 65504, 0]),
        ("A", "SAT", [65504, -65504, 65504, 0]),
        ("Z", "NOSAT", [65504, -65504, np.inf, np.nan]),
        ("F", "NOSAT", [65504, -np.inf, np.inf, np.nan]),
        ("C", "NOSAT", [np.inf, -65504, np.inf, np.nan]),
    ],
)
def test_float_overflow(rnd, sat, expected):
    x = np.tile(np.float32([1e6, -1e6, np.inf, np.nan]), 16)
    result = convert("f32", "f16", x, rnd=rnd, sat=sat, part="EVEN")
    assert_lanes(result.view(np.float16)[::2], np.tile(np.float16(expected), 16))


PARTS = {2: ("EVEN", "ODD"), 4: ("P0", "P1", "P2", "P3")}


@pytest.mark.parametrize(
    ("source", "target", "rnd"),
    [
        *(("f32", target, "R") for target in ("f16", "bf16", "f8E4M3FN", "f8E5M2")),
        ("bf16", "f8E5M2", "R"),
        *(("si32", target, None) for target in ("ui8", "si16")),
        ("ui16", "ui8", None),
    ],
)
def test_narrowing_fills_one_part(source, target, rnd):
    x, ratio = sample(source), DTYPES[source].itemsize // DTYPES[target].itemsize
    active = some_lanes(len(x))
    for k, part in enumerate(PARTS[ratio]):
        expected = np.zeros(len(x) * ratio, DTYPES[target])
        with np.errstate(all="ignore"):
            expected[k::ratio] = zeroed(x, active).astype(expected.dtype)
        assert_lanes(convert(source, target, x, active, rnd=rnd, sat="NOSAT", part=part), expected)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *((source, "f32") for source in ("f16", "bf16", "f8E4M3FN", "f8E5M2", "si16")),
        *(("si8", "si32"), ("ui8", "ui16"), ("ui8", "f16"), ("si32", "si64")),
    ],
)
def test_widening_takes_one_part(source, target):
    x, ratio = sample(source), DTYPES[target].itemsize // DTYPES[source].itemsize
    active = some_lanes(len(x))
    for k, part in enumerate(PARTS[ratio]):
        expected = zeroed(x, active)[k::ratio].astype(DTYPES[target])
        assert_lanes(convert(source, target, x, active, part=part), expected)


@pytest.mark.parametrize(
    ("source", "target"), [("si32", "ui16"), ("ui32", "si16"), ("si16", "ui8")]
)
def test_integer_saturation(source, target):
    x, limits = sample(source), np.iinfo(DTYPES[target])
    expected = np.clip(x.astype(np.int64), limits.min, limits.max).astype(DTYPES[target])
    result = convert(source, target, x, sat="SAT", part="EVEN")
    assert_lanes(result.view(expected.dtype)[::2], expected)


@pytest.mark.parametrize(
    ("sat", "expected"), [("SAT", [32767, -32768]), ("NOSAT", [40000 - 65536, 65536 - 40000])]
)
def test_float_to_integer(sat, expected):
    x = np.tile(np.float32([40000, -40000, np.inf, -np.inf, np.nan, 2.5, -3.5, 0.75]), 8)
    result = convert("f32", "si16", x, rnd="R", sat=sat, part="EVEN").view(np.int16)[::2]
    assert result[:8].tolist() == [*expected, 32767, -32768, 0, 2, -4, 1]


def test_64_bit_integers_round_once():
    # As a float64 this is a tie between two float32s; in truth it is just above.
    x = np.resize(np.int64([2**60 + 2**36 + 1, -(2**63), -5]), 32)
    result = convert("si64", "f32", x, rnd="R", part="EVEN").view(np.float32)
    assert result[:6:2].tolist() == [2**60 + 2**37, -(2**63), -5]


def test_fp4_comes_two_to_a_byte_with_a_mask_bit_for_each():
    x, active = np.resize([0.5, -6, 1.5, 100], 128).astype(DTYPES["bf16"]), some_lanes(128)
    halves = np.resize(np.uint8([1, 15, 3, 7]), 128) * active
    packed = convert("bf16", "f4E2M1x2", x, active, rnd="R", part="P2")
    assert (packed.reshape(64, 4) == np.outer(halves[0::2] | halves[1::2] << 4, [0, 0, 1, 0])).all()
    expected = zeroed(np.resize([0.5, -6, 1.5, 6], 128), active).astype(x.dtype)
    assert_lanes(convert("f4E2M1x2", "bf16", packed, part="P2"), expected)


@pytest.mark.parametrize(
    ("ctrl", "sat", "expected"),
    [(1 << 60, "NOSAT", 255), (1 << 60 | 1 << 59, "SAT", 44), (1 << 59, "SAT", 255)],
)
def test_ctrl_overrides_saturation(ctrl, sat, expected):
    before = f"pto.set_ctrl %c{ctrl}_i64 : i64"
    x = np.full(64, 300, np.int32)
    assert convert("si32", "ui8", x, before=before, sat=sat, part="P0")[0] == expected


def test_scale_and_convert():
    x = np.arange(64, dtype=np.float32)
    operands = [vector("f32", x), Operand("f32", 0.5), mask([True] * 64)]
    result = apply("vmulscvt", operands, [vreg("f16")], rnd="A", part="ODD").view(np.float16)
    assert (result.reshape(64, 2) == np.outer(x, [0, 0.5])).all()
