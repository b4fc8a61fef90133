import pytest

import ptoc
from tests.profile.captures import US, Database, column, keyed, mentions, write_csv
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
        ("MatMul", 756, pipes("aic", mac=0.5, mte2=0.9), "memory", UNKNOWN_MTE, 0.5),
        ("Add", 500, pipes(vec=0.2, mte2=0.95, mte3=0.4), "memory", "MTE bound (MTE-GM)", 0.25),
        ("Add", 1500, pipes(mte2=0.95, mte3=0.4), "memory", "inefficient MTE (MTE-GM)", 0.75),
        ("Add", 1000, pipes(vec=0.3, mte2=0.45), "memory", "insufficient parallelism", 0.55),
        ("Add", 500, {}, "memory", "efficiency unknown", 0.25),
        ("Gather", 500, pipes(mte2=0.95, mte3=0.3), "memory", UNKNOWN_MTE, 0.75),
        ("mine", 100, pipes(vec=0.9), "compute", "efficiency unknown (Vector)", 1),
        ("older", 100, {"vec_ratio": 0.9}, "compute", "efficiency unknown (Vector)", 1),
    ],
)
def test_roofline_verdicts(tmp_path, name, microseconds, metrics, bound, cause, gain):
    shapes = {"MatMul": PRODUCT, "Add": LARGE, "Gather": LARGE}.get(name, {})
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
        # Each core moves 1,024,000 bytes at 32 a cycle, which takes 32 of its 90 busy us.
        assert (operator["name"], operator["cause"]) == ("copy", "inefficient MTE (MTE-GM)")
        assert operator["efficiency"] == pytest.approx(32 / 90, abs=0.001)


def test_the_example_points_at_its_histogram():
    with ptoc.profile.open(ROOT / "examples/profile/kernel_details.csv") as profile:
        answer = profile.diagnose()
    assert column(answer, "subject", "recommendations")[0] == "expert_token_hist"
    assert mentions(answer.notes, "taken to be A5")
