"""Runs each file of lit_tests/, so that `pytest` alone runs every test."""

import subprocess
import sys

import pytest

from tests.shared_data import ROOT

SUITE = ROOT / "lit_tests"
FILES = sorted(
    path.relative_to(SUITE)
    for pattern in ("*.mlir", "*.test")
    for path in SUITE.rglob(pattern)
    if not {"Inputs", "Output"} & set(path.relative_to(SUITE).parts)
)


def lit(test, output):
    command = [sys.executable, "-c", "import lit.main; lit.main.main()", "--verbose", "-j1"]
    return subprocess.run(
        [*command, f"--param=output={output}", test], capture_output=True, text=True
    )


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.as_posix())
def test_lit(path, tmp_path):
    result = lit(SUITE / path, tmp_path)
    assert result.returncode == 0 and "PASS: ptoc" in result.stdout, result.stdout + result.stderr


def test_the_example_plugin(tmp_path):
    result = lit(ROOT / "examples/plugin/unroll_fully.mlir", tmp_path)
    assert result.returncode == 0 and "PASS: ptoc" in result.stdout, result.stdout + result.stderr


def test_the_suite_is_found_and_can_fail(tmp_path):
    assert FILES
    (tmp_path / "lit.cfg").write_text((SUITE / "lit.cfg").read_text())
    (tmp_path / "wrong.test").write_text("RUN: echo yes | filecheck %s\nCHECK: no\n")
    result = lit(tmp_path / "wrong.test", tmp_path / "output")
    assert result.returncode == 1 and "FAIL: ptoc" in result.stdout
