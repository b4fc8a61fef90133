import pytest

import ptoc
from ptoc.target.chips import load_chip
from tests.profile.captures import KERNEL_HEADER, US, Database, column, keyed, mentions, write_csv
from tests.shared_data import ROOT

# On a 910B1, reading two of these and writing one takes 375 us at the least.
LARGE = {"inputs": "100000000;100000000", "outputs": "100000000"}
# And this product takes 378 us.
PRODUCT = {"inputs": "4096,4096;4096,4096", "outputs": "4096,4096", "core": "AI_CORE", "blocks": 24}
UNKNOWN_MTE = "efficiency unknown (MTE-GM)"


def pipes(side="aiv", **ratios):
    return {f"{side}_{pipe}_ratio": ratio for pipe, ratio in ({"scalar": 0.1} | ratios).items()}


def diagnosis(tmp_path, name, microseconds, chip="910B1", **kernel):
    run = Database().add("NPU_INFO", id=0, name="Ascend910B")
    run.add("AICORE_FREQ", freq=1850 if chip else 1650)
    run.kernel(name, 0, microseconds * US, **kernel)
    return run.open(tmp_path).diagnose(chip=chip)


@pytest.mark.parametrize(
    ("name", "microseconds", "metrics", "bound", "cause", "gain"),
    [
        ("MatMul", 420, pipes("aic", mac=0.95, mte2=0.7), "compute", "compute bound (Cube)", 0.1),
        ("MatMul", 756, pipes("aic", mac=0.9), "compute", "inefficient compute (Cube)", 0.5),
        ("MatMul", 756, pipes("aic", mac=0.5, mte2=0.9), "compute", "held up by MTE-GM", 0.5),
        ("Add", 500, pipes(vec=0.2, mte2=0.95, mte3=0.4), "memory", "MTE bound (MTE-GM)", 0.25),
        ("Add", 1500, pipes(mte2=0.95, mte3=0.4), "memory", "inefficient MTE (MTE-GM)", 0.75),
        ("Add", 1000, pipes(vec=0.3, mte2=0.45), "memory", "insufficient parallelism", 0.55),
        ("Add", 500, {}, "memory", "efficiency unknown", 0.25),
        ("Scatter", 500, pipes(mte2=0.95, mte3=0.3), "memory", UNKNOWN_MTE, 1),
        ("mine", 100, pipes(vec=0.9), "compute", "efficiency unknown (Vector)", 1),
        ("older", 100, {"vec_ratio": 0.9}, "compute", "efficiency unknown (Vector)", 1),
    ],
)
def test_roofline_verdicts(tmp_path, name, microseconds, metrics, bound, cause, gain):
    shapes = {"MatMul": PRODUCT, "Add": LARGE, "Scatter": LARGE}.get(name, {})
    answer = diagnosis(tmp_path, name, microseconds, metrics=metrics, **shapes)
    [operator] = answer.records()
    assert (operator["class"], operator["cause"]) == (f"{bound} bound", cause)
    assert (operator["efficiency"] is None) == ("unknown" in cause)
    advice = keyed(answer, "subject", "recommendations")[name]
    assert advice["max_gain_share"] == pytest.approx(gain, abs=0.01)


def test_a_chip_without_a_table_is_not_blamed_for_slow_memory(tmp_path):
    answer = diagnosis(tmp_path, "Add", 1500, chip=None, **LARGE, metrics=pipes(mte2=0.95))
    assert column(answer, "cause") == [UNKNOWN_MTE]
    assert mentions(answer.notes, "1650 MHz fits no chip table")


def streaming(run, name, start_us, microseconds, blocks, **more):
    """It moves 600 MB."""
    span = start_us * US, (start_us + microseconds) * US
    run.kernel(name, *span, blocks=blocks, **LARGE, metrics=pipes(mte2=0.95, mte3=0.4), **more)
    return run


@pytest.mark.parametrize("chip", [None, "910B1"])
def test_a_chip_that_a_kernel_outruns_is_not_believed(tmp_path, chip):
    run = streaming(Database().add("AICORE_FREQ", freq=1850), "Mul", 0, 200, blocks=48)
    run.kernel("Narrow", 200 * US, 300 * US, blocks=4)
    answer = run.open(tmp_path).diagnose(chip=chip)
    assert column(answer, "efficiency") == [None, None]
    assert mentions(answer.notes, "not 910B1", "3000 GB/s", "--chip")
    assert "idle cores" not in column(answer, "subject", "recommendations")


def test_cubes_that_outrun_the_table_give_it_away(tmp_path):
    answer = diagnosis(tmp_path, "MatMul", 200, metrics=pipes("aic", mac=0.9), **PRODUCT)
    assert mentions(answer.notes, "not 910B1", "687 TFLOPS")


def test_data_that_fits_the_cache_gives_no_chip_away(tmp_path):
    small = {"inputs": "4000000;4000000", "outputs": "4000000"}
    answer = diagnosis(tmp_path, "Add", 10, metrics=pipes(mte2=0.9), **small)
    assert column(answer, "memory_share", "work") == [1.5]
    assert mentions(answer.notes, "L2") and not mentions(answer.notes, "not 910B1")


@pytest.mark.parametrize(("name", "clock"), [("Ascend310P", 1080), ("", 1800), ("", None)])
def test_no_cores_are_idle_on_a_chip_that_was_not_identified(tmp_path, name, clock):
    run = Database().add("NPU_INFO", id=0, name=name).add("AICORE_FREQ", freq=clock)
    run.kernel("Narrow", 0, 100 * US, blocks=8)
    profile = run.open(tmp_path)
    assert "idle cores" not in column(profile.diagnose(), "subject", "recommendations")
    assert "idle cores" in column(profile.diagnose(chip="A5"), "subject", "recommendations")


def test_without_a_table_the_best_of_several_streams_is_the_memorys_roof(tmp_path):
    run = Database().add("AICORE_FREQ", freq=1500)
    for start, (name, microseconds) in enumerate({"Add": 600, "Mul": 800, "Sub": 2400}.items()):
        streaming(run, name, 3000 * start, microseconds, blocks=40)
    answer = run.open(tmp_path).diagnose(match="Sub")
    assert column(answer, "memory_share", "work") == [0.25]
    assert mentions(answer.notes, "1000 GB/s, by Add")


@pytest.mark.parametrize(
    ("blocks", "shapes", "metrics", "is_overhead"),
    [
        (20000, {"inputs": "10240000", "outputs": "10240000"}, pipes(scalar=0.9, vec=0.05), True),
        (20000, {}, pipes(vec=0.05) | {"aiv_total_cycles": 4e7}, True),
        (20000, {"inputs": "10240000", "outputs": "10240000"}, pipes(vec=0.9), False),
        (400, {"inputs": "102400000", "outputs": "102400000"}, pipes(vec=0.05), False),
        (48, {"inputs": "4096", "outputs": "4096"}, pipes(vec=0.05), False),
    ],
)
def test_many_small_blocks(tmp_path, blocks, shapes, metrics, is_overhead):
    answer = diagnosis(tmp_path, "scale", 500, blocks=blocks, metrics=metrics, **shapes)
    assert (column(answer, "class") == ["overhead bound"]) == is_overhead
    assert mentions(answer.suggestions, "fewer and larger blocks") == is_overhead


def test_one_operator_and_its_shapes(training):
    assert column(training.diagnose(match="matmul"), "name") == ["MatMulV3"]
    assert column(training.diagnose(match="aclnnAdd"), "name") == ["Add"]
    assert column(training.diagnose(match="Sort", by="name"), "name") == ["Sort7"]
    answer = training.diagnose(match="Add", by="shape")
    assert {row["name"]: row["calls"] for row in answer.records()} == {
        "Add 1,8": 2,
        "Add 2,8": 2,
        "Add 3,8": 2,
    }
    assert set(column(answer, "subject", "recommendations")) == set(column(answer, "name"))
    assert training.diagnose(match="Conv").records() == []


def test_runs_of_small_kernels_are_worth_fusing(tmp_path):
    run = Database()
    for at in (0, 1000, 2000):
        run.kernel("MatMul", at * US, (at + 8) * US, core="AI_CORE")
        for name, start, end in (("Cast", 10, 14), ("Mul", 20, 30), ("Cast", 33, 36)):
            run.kernel(name, (at + start) * US, (at + end) * US)
        run.collective(f"hcom_allReduce__{at}", (at + 36) * US, (at + 50) * US)
        for name, start, end in (("Add", 50, 52), ("Long", 52, 152), ("Add", 152, 154)):
            run.kernel(name, (at + start) * US, (at + end) * US)
        run.kernel("Late", (at + 600) * US, (at + 602) * US)
    [fusible] = run.open(tmp_path).diagnose().records("fusion")
    # Each run spans 26 us, and its longest kernel takes 10.
    assert list(fusible.values()) == ["Cast > Mul > Cast", 3, 3, 51 * US, 27 * US, 48 * US]


def test_kernels_of_two_streams_are_no_neighbours(tmp_path):
    header = [*KERNEL_HEADER, "Stream ID"]
    rows = [[name, name, "AI_VECTOR_CORE", 10 * i, 4, i] for i, name in enumerate(["Add", "Mul"])]
    path = write_csv(tmp_path / "kernel_details.csv", [header, *rows])
    assert ptoc.profile.open(path).diagnose().records("fusion") == []


def test_without_metrics_or_shapes_nothing_is_claimed(tmp_path):
    answer = diagnosis(tmp_path, "mine", 100)
    assert (column(answer, "class"), column(answer, "cause")) == (
        ["unknown"],
        ["efficiency unknown"],
    )
    assert mentions(answer.notes, "TASK_PMU_INFO", "PipeUtilization")


def test_fallback_and_communication(training):
    answer = training.diagnose()
    operators, advice = keyed(answer, "name"), keyed(answer, "subject", "recommendations")
    assert operators["Sort"]["class"] == "AI CPU fallback"
    assert operators["hcom_allReduce_"]["class"] == "communication bound"
    assert advice["hcom_allReduce_"]["max_gain_ns"] == 300 * US
    gains = column(answer, "max_gain_ns", "recommendations")
    assert gains == sorted(gains, reverse=True)
    assert sum(column(answer, "time_ns", "time")) == 1820 * US


def test_tiny_kernels_that_the_device_waits_for_are_host_bound(tmp_path):
    run = Database()
    for i in range(10):
        run.kernel("Add", 30 * US * i, 30 * US * i + 2 * US)
    run.kernel("Long", 9000 * US, 9100 * US)
    answer = run.open(tmp_path).diagnose()
    assert {n: r["class"] for n, r in keyed(answer, "name").items()} == {
        "Long": "unknown",
        "Add": "host bound",
    }
    tiny = keyed(answer, "subject", "recommendations")["tiny kernels"]
    assert tiny["max_gain_ns"] == (10 * 2 + 9 * 28) * US


def test_layout_conversions_and_idle_cores(tmp_path):
    run = Database()
    run.kernel("TransData", 0, 40 * US)
    run.kernel("Narrow", 40 * US, 140 * US, blocks=12)
    run.kernel("Broadcast", 140 * US, 200 * US)
    advice = keyed(run.open(tmp_path).diagnose(chip="910B1"), "subject", "recommendations")
    assert advice["layout conversions"]["max_gain_ns"] == 40 * US
    assert advice["idle cores"]["max_gain_ns"] == 75 * US
    assert not {"type conversions", "tiny kernels", "idle device"} & advice.keys()


def test_a_sample_of_many_calls_is_weighted_by_time(tmp_path):
    run = Database()
    for i in range(1200):
        busy, length = (0.9, 90) if i % 2 else (0.1, 10)
        run.kernel("Exp", 100 * US * i, (100 * i + length) * US, metrics=pipes(vec=busy))
    answer = run.open(tmp_path).diagnose()
    assert column(answer, "ratio") == [pytest.approx(0.82, abs=0.005)]
    assert mentions(answer.notes, "sample")


def test_an_operator_report_has_counted_work(tmp_path):
    basic = ["Op Name", "Op Type", "Task Duration(us)", "Block Dim", "Current Freq", ""]
    write_csv(tmp_path / "OpBasicInfo.csv", [basic, ["copy", "vector", 100, 2, 1000, ""]])
    block = ["block_id", "sub_block_id", "aiv_time(us)"]
    for name, columns, values in (
        (
            "PipeUtilization",
            ["aic_cube_ratio", "aiv_mte2_ratio", "aiv_scalar_ratio"],
            ["NA", 0.9, 0.1],
        ),
        ("Memory", ["GM_to_UB_datas(KB)"], [1000]),
    ):
        rows = [[i, "vector0", 100, *values, ""] for i in range(2)]
        write_csv(tmp_path / f"{name}.csv", [[*block, *columns, ""], *rows, ["Total", "", 200]])
    for path in (tmp_path, tmp_path / "Memory.csv"):
        [operator] = ptoc.profile.open(path).diagnose().records()
        # Each core moves 1,024,000 bytes at 1000 cycles a microsecond, and is busy for 90 us.
        least_us = 1024 / load_chip("910B1").paths["gm_to_ub"].bytes_per_cycle
        assert (operator["name"], operator["cause"]) == ("copy", "inefficient MTE (MTE-GM)")
        assert operator["efficiency"] == pytest.approx(least_us / 90, abs=0.001)


def test_the_example_points_at_its_histogram():
    with ptoc.profile.open(ROOT / "examples/profile/kernel_details.csv") as profile:
        answer = profile.diagnose()
    assert column(answer, "subject", "recommendations")[0] == "expert_token_hist"
    assert mentions(answer.notes, "taken to be A5")
