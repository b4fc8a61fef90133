import json
from itertools import product

import numpy as np
import pytest

import ptoc
from ptoc.matmul import Shape, plan
from ptoc.matmul.model.calibration import load_calibration
from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.optimizations import OPTIMIZATIONS
from ptoc.matmul.model.problem import ELEMENT_BYTES, Form, Problem
from ptoc.matmul.model.tiling import Template, Tiling, decode_key, encode_key
from ptoc.matmul.search.mesh import Pins, search, search_exhaustively

NONE = dict.fromkeys(OPTIMIZATIONS, False)
BASIC = NONE | {"multi_buffering": True}
L0C_KIB = {"A5": 256, "910B1": 128, "910B2": 128, "910B3": 128}


def random_shapes(count, seed):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        sizes = np.exp(rng.uniform(0, 11, 3)).astype(int).tolist()
        dtype = str(rng.choice(["f16", "bf16", "f32", "int8"]))
        yield Shape(*sizes, dtype, None, *(rng.random(2) < 0.5)), str(rng.choice(list(L0C_KIB)))


def test_a_deep_skinny_shape_splits_k_across_all_cores():
    best = plan(3, 256, 87087, chip="910B2", cores=24)
    assert (best.template, best.cores) == ("MultiCoreSplitK", 24)
    assert best.default_time_us > 10 * best.time_us


def test_a_large_cube_is_cube_bound_near_its_published_time():
    best = plan(8192, 8192, 8192, chip="A5")
    assert best.bottleneck == "Cube"
    assert best.time_us == pytest.approx(2558, rel=0.1)
    assert best.roofline_us == pytest.approx(2542, rel=0.001)


def test_the_fast_search_finds_the_exhaustive_best():
    for shape, chip in random_shapes(60, seed=1):
        case = Problem.of(shape), Machine.of(chip, None, load_calibration()), Pins()
        assert search(*case).cycles.min() == pytest.approx(search_exhaustively(*case).cycles.min())


def test_plans_fit_the_buffers_and_beat_the_default_but_not_the_roofline():
    for shape, chip in random_shapes(150, seed=2):
        best = plan(chip=chip, **shape._asdict())
        (m1, n1, k1), (m0, n0, k0) = best.tile, best.l0_tile
        size = ELEMENT_BYTES[shape.dtype]
        assert all(side % 16 == 0 for side in (*best.tile, *best.l0_tile))
        assert (m1 + n1) * k1 * size <= 512 << 10
        assert 2 * max(m0, n0) * k0 * size <= 64 << 10
        assert m0 * n0 * 4 <= L0C_KIB[chip] << 10
        assert best.roofline_us <= best.time_us <= best.default_time_us * (1 + 1e-9)
        assert sum(best.phases_us.values()) == pytest.approx(best.time_us)
        assert all(rival.time_us >= best.time_us * (1 - 1e-9) for rival in best.runners_up)


def test_pinning_a_plan_reproduces_it():
    for shape, chip in random_shapes(20, seed=3):
        best = plan(chip=chip, **shape._asdict())
        switches = {name: name in best.optimizations for name in OPTIMIZATIONS}
        pins = {"tile": best.tile, "template": best.template, "splits": best.splits}
        again = plan(chip=chip, optimizations=switches, **pins, **shape._asdict())
        assert (again.key, again.time_us) == (best.key, best.time_us)


@pytest.mark.parametrize("template", Template.__members__)
def test_every_template_can_be_pinned(template):
    assert plan(500, 700, 3000, template=template).template == template


@pytest.mark.parametrize("name", [name for name, each in OPTIMIZATIONS.items() if each.free])
def test_a_free_optimization_never_costs_time(name):
    for shape, chip in random_shapes(15, seed=4):
        problem, machine = Problem.of(shape), Machine.of(chip, None, load_calibration())
        on, off = (
            search_exhaustively(problem, machine, Pins(optimizations={name: setting})).cycles
            for setting in (True, False)
        )
        assert (on <= off * (1 + 1e-12)).all()


@pytest.mark.parametrize(
    ("name", "sizes", "stage"),
    [
        ("l1_residency", (4096, 4096, 512), "MTE2"),
        ("padding", (4096, 4095, 4095), "MTE2"),
        ("shuffle_k", (4096, 4096, 4096), "MTE2"),
        ("scalar_elimination", (4096, 4096, 4096), "Cube"),
        ("preloading", (4096, 4096, 256), None),
    ],
)
def test_each_optimization_changes_what_it_says(name, sizes, stage):
    pins = {"chip": "910B2", "tile": "128x256x256", "template": "Common"}
    off, on = (plan(*sizes, optimizations=BASIC | {name: v}, **pins) for v in (False, True))
    assert on.time_us < off.time_us
    changed = [s for s in ("MTE2", "MTE1", "Cube") if on.stages_us[s] != off.stages_us[s]]
    assert changed == ([stage] if stage else [])


def test_multi_buffering_turns_a_sum_into_nearly_a_maximum():
    pins = {"tile": "256x256x256", "template": "Common"}
    off, on = (plan(8192, 8192, 8192, optimizations=each, **pins) for each in (NONE, BASIC))
    assert off.time_us > off.stages_us["MTE2"] + off.stages_us["MTE1"]
    assert on.time_us < 1.1 * on.stages_us["Cube"]


def test_a_gain_is_measured_against_the_best_plan_without():
    pins = {"chip": "910B2", "template": "Common"}
    best = plan(4096, 4095, 4095, **pins)
    without = plan(4096, 4095, 4095, **pins, optimizations={"padding": False})
    assert best.gains["padding"] == pytest.approx(without.time_us / best.time_us)
    assert best.gains["padding"] > 1.1
    assert best.relayed and not without.relayed


def test_chip_aliases_types_and_layouts():
    def time(**options):
        return plan(4096, 4096, 4001, **options).time_us

    assert time(chip="A3") == time(chip="910B1") < time(chip="910B2") < time(chip="910B3")
    assert time(chip="950PR") == time(chip="Ascend950") == time(chip="A5")
    assert time(dtype="int8") < time(dtype="bf16") == time(dtype=np.float16) < time(dtype="f32")
    assert time(chip="A3", transpose_a=True) < time(chip="A3") < time(chip="A3", transpose_b=True)


def test_the_extreme_sizes_give_finite_reports():
    for sizes in (1, 1, 1), (2**31 - 1, 1, 1), (1, 1, 2**31 - 1), (700_000,) * 3:
        json.dumps(plan(*sizes).to_json(), allow_nan=False)


def test_keys_round_trip_and_are_stable():
    form = Form.of("int8", "bf16", True, False)
    for flushes, keeps_b, name in product((False, True), (False, True), OPTIMIZATIONS):
        tiling = Tiling(4080, 16, 16368, 255, flushes, keeps_b, frozenset({name}))
        assert decode_key(encode_key(tiling, form)) == (tiling, form)
    default = Tiling(128, 256, 256, optimizations=frozenset({"multi_buffering"}))
    assert encode_key(default, Form.of("f16")) == 0x0000400004101008


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ((0, 1, 1), {}, "M must be between 1"),
        ((1, -4, 1), {}, "N must be between 1"),
        ((1, 1, 10**5000), {}, "K must be between 1"),
        ((1.5, 1, 1), {}, "M must be a whole number"),
        ((True, 1, 1), {}, "M must be a whole number"),
        ((10**9, 10**9, 1), {}, "too large"),
        ((8, 8, 8), {"chip": "H100"}, "unknown chip"),
        ((8, 8, 8), {"dtype": "f64"}, "unknown dtype"),
        ((8, 8, 8), {"out_dtype": "int32"}, "f16 operands give f16 or f32"),
        ((8, 8, 8), {"cores": 33}, "cube cores of A5 must be between 1 and 32"),
        ((8, 8, 8), {"template": "Fast"}, "unknown template"),
        ((8, 8, 8), {"tile": "128x256"}, "M1xN1xK1"),
        ((8, 8, 8), {"tile": (100, 128, 128)}, "m1 must be a multiple of 16"),
        ((8, 8, 8), {"tile": (16, 16, 32), "dtype": "int8"}, "n1 must be a multiple of 32"),
        ((8, 8, 8), {"tile": "512x512x512"}, "do not fit the 512 KiB of L1"),
        ((8, 8, 8), {"tile": "512x256x16", "template": "Common"}, "do not fit L0C"),
        ((8, 8, 8), {"template": "MultiCoreSplitK"}, "K is too short"),
        ((8, 8, 800), {"template": "Common", "splits": 2}, "needs splits of 1"),
        ((8, 8, 8), {"optimizations": {"magic": True}}, "unknown optimization"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests_are_refused(sizes, options, message):
    with pytest.raises(ptoc.InputError, match=message):
        plan(*sizes, **options)
