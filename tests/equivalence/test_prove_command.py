"""`ptoc prove` and `ptoc-opt --prove`."""

import json

import pytest

import ptoc
from ptoc.cli import opt
from ptoc.cli.main import main
from tests.equivalence.kernels import kernel, with_scalar

DOUBLED = kernel("%y = pto.vadd %x, %x, %all : $f32, $f32, ?32 -> $f32\nstore %y")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {"a": with_scalar("vmuls", 2.0), "b": DOUBLED, "c": with_scalar("vmuls", 3.0)}
    for name, text in texts.items():
        (tmp_path / f"{name}.mlir").write_text(text)


def test_a_proof_exits_with_0(capsys):
    assert main(["prove", "a.mlir", "b.mlir"]) == 0
    assert capsys.readouterr().out == "@k: proved, for all data and all scalars\nproved\n"


def test_a_difference_is_saved_and_replays(capsys):
    assert main(["prove", "a.mlir", "c.mlir", "--json", "--save", "case.npz"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["version"], report["status"], report["case"]) == (1, "differs", "case.npz")
    assert report["kernels"][0]["cause"] == "bytes"
    assert main(["run", "c.mlir", "--case", "case.npz"]) == 0


def test_unknown_exits_with_1_and_says_that_it_tested(capsys):
    assert main(["prove", "a.mlir", "b.mlir", "--time-limit", "1e-6"]) == 1
    printed = capsys.readouterr().out
    assert "so it was tested, as by 'ptoc verify'" in printed and printed.endswith("unknown\n")


@pytest.mark.parametrize("limit", ["0", "nan", "inf"])
def test_a_bad_time_limit_is_wrong_usage(limit):
    with pytest.raises(SystemExit, match="2"):
        main(["prove", "a.mlir", "b.mlir", "--time-limit", limit])


def test_the_optimizer_reports_its_proof(capsys):
    unused = "%u = pto.vabs %x, %all : $f32, ?32 -> $f32\nstore %y"
    with open("d.mlir", "w") as file:
        file.write(with_scalar("vmuls", 2.0, unused))
    assert opt.main(["-O", "--prove", "d.mlir"]) == 0
    printed = capsys.readouterr()
    assert "vabs" not in printed.out and printed.err == "d.mlir: @k: proved\n"


def test_a_wrong_rule_is_named_by_its_pass(tmp_path):
    (tmp_path / "wrong.rules").write_text("rule wrong: vadd(x, x, m) => vmul(x, x, m)")
    with pytest.raises(ptoc.passes.PassError, match="pass 'peephole' changed"):
        ptoc.optimize(DOUBLED, ["peephole"], rules=["wrong.rules"], prove=True)


def test_a_step_that_rounds_is_said_to_be_outside_the_proof(capsys):
    with open("d.mlir", "w") as file:
        file.write(
            with_scalar(
                "vmuls", 3.0, "%w = pto.vadd %y, %x, %all : $f32, $f32, ?32 -> $f32\nstore %w"
            )
        )
    assert opt.main(["--peephole", "--fast-math", "--prove", "d.mlir"]) == 0
    assert "'peephole' may round, so it is outside the proof" in capsys.readouterr().err
