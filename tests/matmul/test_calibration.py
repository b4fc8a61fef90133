from dataclasses import astuple, replace
from statistics import median

import pytest

import ptoc
from ptoc.matmul import plan
from ptoc.matmul.fit import cross_validate, fit, read_measurements
from ptoc.matmul.model.calibration import calibration_text, load_calibration
from tests.shared_data import SHARED, needs_shared
from tools import calibrate_matmul

HEADER = "chip,cube_cores,dtype,M,N,K,tiling_mnk,variant,time_us,source,note\n"
PUBLISHED = SHARED / "timing" / "matmul_measured.csv"


def measurements(tmp_path, *rows):
    path = tmp_path / "measured.csv"
    path.write_text(HEADER + "".join(f"{row}\n" for row in rows))
    return path


@needs_shared
def test_the_error_on_unseen_documents_is_within_nine_percent():
    rows, skipped = read_measurements(PUBLISHED)
    assert (len(rows), skipped) == (80, 11)
    predictions = cross_validate(rows, [row.source for row in rows])
    assert median(abs(each.error) for each in predictions) <= 0.09


@needs_shared
def test_the_built_in_figures_are_the_fit_on_the_published_rows():
    fitted = fit(read_measurements(PUBLISHED)[0])
    for name, figures in fitted.items():
        assert astuple(load_calibration(None, name)) == pytest.approx(astuple(figures), rel=0.02)


def test_a_refit_recovers_a_slower_launch(tmp_path, capsys):
    slow = tmp_path / "slow.json"
    slow.write_text(calibration_text({"a5": replace(load_calibration(), launch_us=9.0)}))
    sizes = [(64 * step, 256, 128 * step) for step in range(1, 9)]
    times = [plan(*each, calibration=slow).time_us for each in sizes]
    rows = [f"A5,,f16,{m},{n},{k},,,{t},," for (m, n, k), t in zip(sizes, times, strict=True)]
    output = tmp_path / "fit.json"
    assert calibrate_matmul.main([str(measurements(tmp_path, *rows)), "-o", str(output)]) == 0
    assert "5 folds by shape" in capsys.readouterr().out
    assert load_calibration(output).launch_us == pytest.approx(9.0, rel=0.1)


def test_a_refit_does_not_overwrite_its_measurements(tmp_path, capsys):
    path = measurements(tmp_path, "A5,,f16,64,64,64,,,4,,")
    with pytest.raises(SystemExit, match="2"):
        calibrate_matmul.main([str(path), "-o", str(path)])
    assert "would overwrite" in capsys.readouterr().err
    assert path.read_text().startswith(HEADER)


def test_a_held_out_row_does_not_inform_its_own_prediction(tmp_path):
    def predicted(time):
        path = measurements(tmp_path, "A5,,f16,64,64,64,,,2,a,", f"A5,,f16,64,64,99,,,{time},b,")
        rows, _ = read_measurements(path)
        return [each.time_us for each in cross_validate(rows, ["a", "b"])]

    (first, second), (first_again, second_again) = predicted(2), predicted(2.2)
    assert second == second_again
    assert first < first_again


@pytest.mark.parametrize(
    ("tiling", "variant", "tile", "template", "optimizations"),
    [
        ("L1 128x256x256", "basic", (128, 256, 256), "Common", {"multi_buffering"}),
        ("base 128x256x64", "plain", (128, 256, 64), "Common", set()),
        ("base 128x256x64 stepK 2", "", (128, 256, 128), "Common", {"multi_buffering"}),
        ("base 128x256x64", "+ L2 split", (128, 256, 256), "Common", {"multi_buffering"}),
        ("64x64x64", "multi-core split-K", (64, 64, 64), "MultiCoreSplitK", {"multi_buffering"}),
        ("64x64x64", "A resident", (64, 64, 64), "Common", {"multi_buffering", "l1_residency"}),
    ],
)
def test_a_row_is_costed_with_its_own_plan(
    tmp_path, tiling, variant, tile, template, optimizations
):
    path = measurements(tmp_path, f"A2,20,f16->f32,128,128,2048,{tiling},{variant},10,,")
    ((row,), _) = read_measurements(path)
    found = row.tiling(load_calibration())
    assert (row.machine.cores, row.problem.form.out_dtype) == (20, "f32")
    assert ((found.m1, found.n1, found.k1), found.template.name) == (tile, template)
    assert found.optimizations == optimizations


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("A5,,f16,8,8,8,,,0,,", "positive number"),
        ("TPU,,f16,8,8,8,,,1,,", "unknown chip"),
        ("A5,,f16,8,8,8,large,,1,,", "holds no tile"),
        ("A5,,f16,8,8,8,256x256x1024,,1,,", "do not fit"),
    ],
)
def test_a_bad_measurement_is_named(tmp_path, row, message):
    with pytest.raises(ptoc.InputError, match=rf"measured\.csv:2: error: .*{message}"):
        read_measurements(measurements(tmp_path, row))


@pytest.mark.parametrize("value", ["-1", "NaN", '"fast"'])
def test_a_bad_figure_is_refused(tmp_path, value):
    text = calibration_text({"a5": replace(load_calibration(), launch_us=7.0)})
    text = text.replace("7.0", value)
    (tmp_path / "fit.json").write_text(text)
    with pytest.raises(ptoc.InputError, match="'launch_us' must be a number"):
        plan(8, 8, 8, calibration=tmp_path / "fit.json")
