"""No command replaces one of its inputs, or a read-only file."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from ptoc.cli import main, opt
from tests.shared_data import ROOT


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    for name in ("k.mlir", "out/k.mlir"):
        shutil.copy(ROOT / "examples/single_buffered.mlir", name)
    shutil.copy(ROOT / "examples/profile/kernel_details.csv", "p.csv")
    for name in ("x.npy", "out/arg0.npy"):
        np.save(name, np.ones(1 << 16, np.float32))
    Path("link").symlink_to("x.npy")
    Path("own.rules").write_text("version 1\n")
    Path("chip.toml").write_text('version = 1\nextends = "A5"\n')
    Path("locked").write_text("kept")
    Path("locked").chmod(0o444)
    return lambda: {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("opt k.mlir --rules own.rules -o ./own.rules", "an input"),
        ("opt k.mlir --chip chip.toml -o chip.toml", "an input"),
        ("opt k.mlir --arg 0=x.npy -o link", "an input"),
        ("opt k.mlir out/k.mlir -o out", "an input"),
        ("opt k.mlir -o locked", "read-only"),
        ("run k.mlir x.npy @0 1 --save 0=x.npy", "an input"),
        ("run k.mlir link @0 1 --save 1=x.npy", "an input"),
        ("run k.mlir out/arg0.npy @0 1 -o out", "an input"),
        ("run k.mlir x.npy @0 1 --save 0=new --save 1=./new", "another output"),
        ("run k.mlir x.npy @0 1 --save 0=new --save 1=locked", "read-only"),
        ("verify k.mlir k.mlir --arg 0=x.npy --save x.npy", "an input"),
        ("cost k.mlir --arg 0=x.npy --trace x.npy", "an input"),
        ("cost k.mlir --html new --trace locked", "read-only"),
        ("profile diagnose p.csv --chip chip.toml --html chip.toml", "an input"),
        ("profile top p.csv -o locked", "read-only"),
    ],
)
def test_nothing_is_written(files, capsys, command, reason):
    before, words = files(), command.split()
    status = opt.main(words[1:]) if words[0] == "opt" else main.main(words)
    assert reason in capsys.readouterr().err
    assert (status, files()) == (1, before)
