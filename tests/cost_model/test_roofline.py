import pytest

from ptoc.cost_model.roofline import CUBE, MTE_GM, MTE_UB, VECTOR, Usage, Work, diagnose


@pytest.mark.parametrize(
    ("component", "uses_cube", "utilization", "ratio", "expected"),
    [
        pytest.param(MTE_UB, False, 38.42, 58.68, "insufficient parallelism", id="Add_ReLU"),
        pytest.param(MTE_UB, False, 66.24, 85.14, "MTE bound (MTE-UB)", id="Add_ReLU, fixed"),
        pytest.param(MTE_GM, True, 35.45, 46.66, "insufficient parallelism", id="Depthwise 1"),
        pytest.param(MTE_GM, True, 42.72, 71.69, "insufficient parallelism", id="Depthwise 2"),
        pytest.param(MTE_GM, True, 60.35, 77.69, "insufficient parallelism", id="Depthwise 3"),
        pytest.param(MTE_GM, True, 71.56, 94.18, "inefficient MTE (MTE-GM)", id="Depthwise 4"),
        pytest.param(MTE_GM, True, 93.54, 100, "MTE bound (MTE-GM)", id="Depthwise, fixed"),
        pytest.param(VECTOR, False, 13.54, 83.98, "inefficient compute (Vector)", id="AvgPool"),
    ],
)
def test_the_papers_case_studies(component, uses_cube, utilization, ratio, expected):
    usages = [Usage(component, 100, ratio, utilization)]
    if uses_cube:
        usages.append(Usage(CUBE, 100, 10, 5))
    assert str(diagnose(usages)) == expected


def test_two_transfers_that_fill_one_engine_are_a_bound():
    work = [Work("gm_to_l0a", 67 * 32, 32), Work("gm_to_l0b", 33 * 16, 16)]
    usage = Usage.of_work(MTE_GM, 100, 100, work)
    assert usage.utilization == pytest.approx(1)
    assert diagnose([usage]).cause == "MTE bound"


def test_the_ideal_rate_is_a_weighted_harmonic_mean():
    usage = Usage.of_work(CUBE, 60, 40, [Work("f16", 100, 10), Work("int8", 200, 20)])
    assert usage.ideal_rate == pytest.approx(15)
    assert usage.utilization == pytest.approx(usage.actual_rate / usage.ideal_rate)
    assert usage.utilization == pytest.approx(usage.efficiency * usage.ratio)


def test_unknown_work_and_no_work_are_not_guessed_at():
    assert diagnose([Usage(VECTOR, 100, 95)]).cause == "efficiency unknown"
    assert diagnose([Usage(VECTOR, 100, 40)]).cause == "insufficient parallelism"
    assert diagnose([Usage(VECTOR, 0, 0, 0)]).cause == "no work"
