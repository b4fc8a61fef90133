import numpy as np
import pytest

from tests.interpreter.kernels import Operand, apply, mask, mask_type, vector, vreg
from tests.semantics.samples import DTYPES, assert_lanes, sample, some_lanes, zeroed


def reduce(name, element, lanes, active, result=None):
    return apply(name, [vector(element, lanes), mask(active)], [vreg(result or element)])


def at_front(values):
    return np.pad(values, (0, 256 // values.itemsize - len(values)))


@pytest.mark.parametrize(("element", "wide"), [("si8", "si16"), ("ui16", "ui32"), ("i32", "i32")])
def test_integer_sums_widen(element, wide):
    x = sample(element)
    active = some_lanes(len(x))
    blocks = zeroed(x, active).reshape(8, -1).sum(axis=1)
    total = blocks.sum(keepdims=True).astype(DTYPES[wide])
    assert_lanes(reduce("vcadd", element, x, active, wide), at_front(total))
    assert_lanes(reduce("vcgadd", element, x, active), at_front(blocks.astype(total.dtype)))


@pytest.mark.parametrize(("name", "groups"), [("vcadd", 1), ("vcgadd", 8), ("vcpadd", 32)])
def test_float_sums(name, groups):
    x, active = np.arange(64, dtype=np.float32), some_lanes(64)
    x[np.flatnonzero(~active)[0]] = np.nan
    expected = zeroed(x, active).reshape(groups, -1).sum(axis=1)
    assert_lanes(reduce(name, "f32", x, active), at_front(expected))


@pytest.mark.parametrize("element", ["f16", "si8", "ui32"])
@pytest.mark.parametrize("name", ["max", "min"])
def test_extremes(name, element):
    x = np.nan_to_num(sample(element))
    x[1::2] = x[0::2]
    active = some_lanes(len(x))
    pick = getattr(np, name)
    best = pick(x[active], keepdims=True)
    places = active & (x == best)
    expected = at_front(best)
    with_places = apply(
        f"vcb{name}", [vector(element, x), mask(active)], [vreg(element), mask_type(x.itemsize)]
    )
    assert_lanes(with_places[0], expected)
    assert (with_places[1][:: x.itemsize] == places).all()
    expected.view(f"u{x.itemsize}")[1] = places.argmax()
    assert_lanes(reduce(f"vc{name}", element, x, active), expected)
    by_block = np.array([pick(x[rows][active[rows]]) for rows in np.arange(len(x)).reshape(8, -1)])
    assert_lanes(reduce(f"vcg{name}", element, x, active), at_front(by_block))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("vcgmax", [0.0, 0.0, -0.0, np.nan, -np.inf]), ("vcgmin", [-0.0, -0.0, -0.0, np.nan, np.inf])],
)
def test_float_extremes_of_zeros_nans_and_nothing(name, expected):
    x, active = np.zeros((8, 8), np.float32), np.ones((8, 8), bool)
    x[0, 0] = x[1, 1:] = x[2] = -0.0
    x[3, 5], active[4] = np.nan, False
    result = reduce(name, "f32", x.ravel(), active.ravel())
    assert_lanes(result[:20], np.float32(expected))


@pytest.mark.parametrize("half", [0, 1])
@pytest.mark.parametrize(("name", "counted"), [("dhistv2", np.equal), ("chistv2", np.less_equal)])
def test_histograms(name, counted, half):
    totals, samples, active = sample("ui16"), sample("ui8", 1), some_lanes(256)
    counts = np.uint16([counted(samples[active], 128 * half + k).sum() for k in range(128)])
    operands = [vector("ui16", totals), vector("ui8", samples), mask(active), Operand("i32", half)]
    assert_lanes(apply(name, operands, [vreg("ui16")]), totals + counts)
