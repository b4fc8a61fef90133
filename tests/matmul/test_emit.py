"""Emitted kernels against NumPy, in the interpreter, where any hazard is an error."""

import math
import os
import subprocess
from itertools import cycle

import numpy as np
import pytest

import ptoc
from ptoc.matmul import LaunchMap, plan
from ptoc.matmul.model.tiling import Template
from tests.matmul.launching import check, group_rows

TYPES = [("f16", "f16"), ("f16", "f32"), ("bf16", "bf16"), ("f32", "f32"), ("int8", "int32")]
SIDES = [1, 2, 3, 7, 15, 16, 17, 31, 32, 33, 61, 63, 64, 65, 97, 127, 129]
DEPTHS = [1, 2, 13, 31, 32, 33, 63, 64, 65, 127, 129, 191, 193, 257]
SWITCHES = "multi_buffering", "l1_residency", "shuffle_k", "preloading"
KINDS = {
    "bias": {"bias": True},
    "batch": {"batch": 3, "dtype": "bf16", "bias": True},
    "groups": {"groups": 4, "transpose_b": True},
    "mx": {"dtype": "f8e4m3"},
    "mx-transposed": {"dtype": "f8e5m2", "transpose_b": True, "bias": True},
    "channel": {"dtype": "int8", "scales": "channel"},
    "token": {"dtype": "f8e4m3", "scales": "token", "batch": 2},
    "moe": {"dtype": "int8", "scales": "channel+token", "groups": 3, "nz_weights": True},
    "nz": {"nz_weights": True},
}


def pinned_plan(template, seed):
    """Small tiles on few cores, so that small shapes have edges, waves and sweeps."""
    rng = np.random.default_rng([template.value, seed])
    dtype, out_dtype = TYPES[seed % len(TYPES)]
    depths = [k for k in DEPTHS if k > 64] if template.splits else DEPTHS
    sizes = [SIDES[seed % len(SIDES)], rng.choice(SIDES), depths[seed % len(depths)]]
    return plan(
        *sizes,
        dtype=dtype,
        out_dtype=out_dtype,
        transpose_a=rng.random() < 0.5,
        transpose_b=rng.random() < 0.5,
        cores=rng.integers(1, 5),
        tile=rng.choice([32, 64], 3),
        template=template.name,
        splits=rng.integers(2, 4) if template.splits and sizes[2] > 128 else None,
        optimizations={name: bool(seed >> bit & 1) for bit, name in enumerate(SWITCHES)}
        | {"scalar_elimination": bool(rng.integers(2))},
    )


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("template", Template, ids=lambda template: template.name)
def test_every_template_under_every_set_of_optimizations(template, seed):
    check(pinned_plan(template, seed), dynamic=seed % 3 == 0)


@pytest.mark.parametrize("template", ["SingleCoreSplitK", "HybridSplitK"])
@pytest.mark.parametrize(("dtype", "transposed"), [("f16", False), ("f32", True), ("int8", True)])
def test_a_tile_larger_than_l0c(template, dtype, transposed):
    layout = {"transpose_a": transposed, "transpose_b": transposed}
    chosen = plan(
        385, 353, 263, dtype=dtype, tile="384x320x64", template=template, cores=2, **layout
    )
    assert chosen.l0_tile[:2] == (128, 256)
    check(chosen)


@pytest.mark.parametrize(
    ("sizes", "options"),
    [
        ((1, 1, 1), {}),
        ((3, 256, 8707), {"chip": "910B2"}),
        ((257, 255, 1025), {"cores": 1}),
        ((1021, 17, 509), {"dtype": "bf16", "cores": 4}),
        ((31, 2053, 127), {"dtype": "f32", "transpose_a": True, "cores": 3}),
        ((67, 129, 4099), {"dtype": "int8", "out_dtype": "bf16", "cores": 8}),
    ],
)
def test_the_planners_own_choice(sizes, options):
    check(plan(*sizes, **options))


@pytest.mark.parametrize("sizes", [(1, 96, 1100), (300, 256, 128), (33, 131, 203)])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_at_decode_prefill_and_odd_sizes(kind, sizes):
    chosen = plan(*sizes, cores=3, **KINDS[kind])
    assert chosen.modelled_only == ()
    check(chosen, dynamic=sizes[0] == 33)


@pytest.mark.parametrize(("kind", "template"), [*zip(KINDS, cycle(list(Template.__members__)[1:]))])
def test_the_kinds_under_the_templates_that_split_k(kind, template):
    check(plan(37, 70, 200, cores=4, tile="32x64x64", template=template, **KINDS[kind]))


@pytest.mark.parametrize("rows", [[0, 40, 0, 0], [3, 0, 17, 20], [0, 0, 0, 0], [30, -1, 30, 5]])
def test_the_rows_of_groups_are_data(rows):
    check(plan(40, 48, 96, groups=4, bias=True, cores=2), rows=rows)


@pytest.mark.parametrize("kind", [{}, KINDS["batch"], KINDS["groups"]])
def test_padding_is_emitted(kind):
    chosen = plan(70, 301, 299, cores=2, tile="32x64x64", optimizations={"padding": True}, **kind)
    assert {"a", "b", "c"} & set(chosen.relayed)
    check(chosen)


def test_scalar_elimination_leaves_less_scalar_work():
    def scalar_ops(on):
        pins = {"tile": "32x32x32", "template": "Common", "cores": 1}
        run = check(plan(64, 64, 256, optimizations={"scalar_elimination": on}, **pins))
        return sum(count for name, count in run.counts.items() if name.startswith("arith."))

    assert scalar_ops(True) < 0.75 * scalar_ops(False)


@pytest.mark.parametrize("blocks", [1, 5, 40])
def test_any_number_of_blocks_works(blocks):
    check(pinned_plan(Template.MultiCoreSplitK, 15), blocks=blocks)
    check(pinned_plan(Template.SingleCoreSplitK, 13), blocks=blocks)


def test_a_miss_runs_on_the_dynamic_kernel_of_its_key():
    launch_map = LaunchMap.build([(3, 64, 4096)], cores=4)
    key, hit = launch_map.lookup(5, 71, 3001)
    assert (key, hit) == (launch_map.lookup(3, 64, 4096).key, False)
    source = launch_map.plan(3, 64, 4096, key=key).emit(dynamic=True)
    check(launch_map.plan(5, 71, 3001, key=key), source, dynamic=True)


def test_a_dynamic_kernel_traps_if_the_resident_operand_cannot_fit():
    pins = {"tile": "64x64x64", "template": "Common"}
    source = plan(8, 8, 64, optimizations={"l1_residency": True}, **pins).emit(dynamic=True)
    with pytest.raises(ptoc.Error, match="trap"):
        check(plan(8, 8, 5000, **pins), source, dynamic=True)


def test_residency_saves_the_loads_that_the_model_says():
    def loads(resident):
        pins = {"tile": "32x32x32", "template": "Common", "cores": 1}
        chosen = plan(32, 128, 64, optimizations={"l1_residency": resident}, **pins)
        work = chosen._work
        assert check(chosen).counts["pto.mte_gm_l1_frac"] == work.a.loads + work.b.loads
        return work.a.loads

    assert (loads(False), loads(True)) == (8, 2)


@pytest.mark.parametrize("template", Template.__members__)
@pytest.mark.parametrize(("m", "n"), [(33, 191), (191, 33)])
def test_either_operand_can_be_resident(template, m, n):
    pins = {"tile": "48x48x32", "template": template, "cores": 2}
    chosen = plan(m, n, 97, optimizations={"l1_residency": True}, **pins)
    assert chosen._tiling.keeps_b == (n < m)
    check(chosen)


def test_the_check_notices_a_missing_flag():
    chosen = pinned_plan(Template.Common, 13)
    lines = [line for line in chosen.emit().splitlines() if "<PIPE_M>, <PIPE_FIX>" not in line]
    with pytest.raises(ptoc.Error, match="race"):
        check(chosen, "\n".join(lines))


def test_the_kernel_survives_optimization():
    chosen = pinned_plan(Template.HybridSplitK, 15)
    check(chosen, ptoc.optimize(chosen.emit()).text)


@pytest.mark.skipif("PTOC_PTOAS" not in os.environ, reason="set PTOC_PTOAS to a real ptoas")
@pytest.mark.parametrize("seed", [3, 10, 12, 14])
@pytest.mark.parametrize("template", Template, ids=lambda template: template.name)
def test_ptoas_lowers_the_kernel_to_one_that_is_still_right(template, seed, tmp_path):
    chosen, dynamic = pinned_plan(template, seed), seed % 3 == 0
    (tmp_path / "kernel.pto").write_text(chosen.emit(dynamic=dynamic))
    for stage in "--emit-vpto-llvm-ir", "--emit-vpto":
        command = [os.environ["PTOC_PTOAS"], "--pto-arch=a5", "kernel.pto", stage, "-o", "out"]
        subprocess.run(command, cwd=tmp_path, check=True, timeout=60)
    check(chosen, tmp_path / "out", dynamic=dynamic)


@pytest.mark.skipif("PTOC_PTOAS" not in os.environ, reason="set PTOC_PTOAS to a real ptoas")
@pytest.mark.parametrize("kind", [*KINDS.values(), {"optimizations": {"padding": True}}])
def test_ptoas_takes_each_kind(kind, tmp_path):
    (tmp_path / "kernel.pto").write_text(plan(70, 301, 299, cores=2, **kind).emit())
    command = [os.environ["PTOC_PTOAS"], "--pto-arch=a5", "kernel.pto", "--emit-vpto-llvm-ir"]
    subprocess.run([*command, "-o", "out"], cwd=tmp_path, check=True, timeout=60)
    assert "define" in (tmp_path / "out").read_text()


@pytest.mark.parametrize("sizes", [(8, 2048, 7168), (2048, 4096, 1024), (333, 1021, 2043)])
@pytest.mark.parametrize("kind", KINDS)
def test_the_planner_and_the_cost_model_agree(kind, sizes):
    chosen = plan(*sizes, **KINDS[kind])
    module, shape = ptoc.parse(chosen.emit()), chosen.shape
    args = {"group_rows": np.array(group_rows(shape), np.int64)} if shape.groups else {}
    costs = [ptoc.cost(module, kernel=k, blocks=chosen.cores, args=args) for k in chosen.kernels]
    assert math.isclose(sum(c.task_microseconds for c in costs), chosen.time_us, rel_tol=0.15)
