"""`ptoc run`."""

import io
import json
from pathlib import Path

import numpy as np
import pytest

from ptoc.cli.main import main
from ptoc.interpreter.case import Case, load_case, save_case
from tests.interpreter.kernels import GM, M, V, in_place, kernel

SCALE = in_place(f"%w = pto.vmuls %v, %by, %all : {V}, f32, {M} -> {V}")
X = np.arange(64, dtype=np.float32).reshape(8, 8)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("k.mlir").write_text(kernel(SCALE, f"%in: {GM}, %out: {GM}, %by: f32"))
    np.save("x.npy", X)

    def call(line):
        status = main(["run", "k.mlir", *line.split()])
        return status, *capsys.readouterr()

    return call


def test_files_in_and_out(command):
    X.tofile("x.bin")
    status, out, err = command("x.bin zeros:8x8 -2e0 --save 1=y.bin -o results/all")
    assert (status, err) == (0, "") and "argument 0 (%in): unchanged" in out
    assert (np.fromfile("y.bin", np.float32) == -2 * X.ravel()).all()
    np.testing.assert_array_equal(np.load("results/all/arg1.npy"), -2 * X, strict=True)


@pytest.mark.parametrize("saved", [X, np.asfortranarray(X), X.astype(">f4")])
def test_one_buffer_for_two_arguments_leaves_its_file_alone(command, saved):
    np.save("x.npy", saved)
    assert command("--strict x.npy @0 3 --save 1=y.bin")[0] == 0
    assert (np.fromfile("y.bin", np.float32) == 3 * X.ravel()).all() and (
        np.load("x.npy") == X
    ).all()


def test_random_data_follows_the_seed(command):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        command(f"random:64 zeros:64 1 --seed {seed} --save 1={name}.bin")
    assert Path("a.bin").read_bytes() == Path("b.bin").read_bytes() != Path("c.bin").read_bytes()


def test_an_array_of_another_type_is_warned_of(command):
    np.save("wide.npy", X.astype(float))
    assert "wide.npy: warning: the array is float64" in command("wide.npy zeros:64 1")[2]


def test_a_strict_failure_saves_nothing(command):
    status, _, err = command("x.npy zeros:8 1 --strict -o results")
    assert status == 1 and "error: 'pto.mte_ub_gm' writes bytes 0..255 of argument 1" in err
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x.npy zeros:64", "takes 3 arguments"),
        ("missing.npy zeros:64 1", "missing.npy: error: cannot read the file"),
        ("64 zeros:64 1", "'64' is a number"),
        ("x.npy zeros:lots 1", "needs a count of elements"),
        ("x.npy zeros:99999999999 1", "larger than the limit"),
        ("x.npy @1 1", "must name an earlier argument"),
        ("x.npy zeros:64 x.npy", "is not a number"),
        ("x.npy zeros:64 1 --save 2=y.npy", "the buffers are 0, 1"),
        ("x.npy zeros:64 1 --save 1=no/y.npy", "its folder does not exist"),
        ("x.npy zeros:64 1 --save 1=./k.mlir", "would overwrite an input"),
        ("x.npy zeros:64 1 -o x.npy", "-o needs a folder"),
        ("x.npy zeros:64 1 --trace al", "did you mean %all"),
        ("--case x.npy", "not a case"),
    ],
)
def test_refusals(command, line, message):
    status, _, err = command(line)
    assert status == 1 and message in err


def damaged_arrays():
    good, pickled = io.BytesIO(), io.BytesIO()
    np.save(good, X)
    np.save(pickled, np.array([None]))
    data = good.getvalue()
    return [b"", b"1 2 3", data[:20], data[:-1], data.replace(b"}", b"("), pickled.getvalue()]


@pytest.mark.parametrize("data", damaged_arrays(), ids=len)
def test_damaged_arrays(command, data):
    Path("bad.npy").write_bytes(data)
    status, _, err = command("bad.npy zeros:64 1")
    assert status == 1 and err.startswith("bad.npy: error: ")


def test_replaying_a_case(command):
    x = X.copy()
    save_case(Case("test", 1, (x, x, np.float32(0.5)), np.ones(1024, np.uint8)), "case.npz")
    case = load_case("case.npz")
    assert case.args[0] is case.args[1] and case.ub.sum() == 1024
    assert command("--case case.npz --save 0=y.npy")[0] == 0
    assert (np.load("y.npy") == X / 2).all()


def test_a_closed_stdin_is_refused(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", None)
    assert main(["run", "-"]) == 1 and "there is no input" in capsys.readouterr().err


def test_a_newer_case_is_refused(command):
    np.savez("case.npz", case=np.frombuffer(json.dumps({"version": 2}).encode(), np.uint8))
    assert "format version 2" in command("--case case.npz")[2]
