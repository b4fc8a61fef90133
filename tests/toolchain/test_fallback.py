"""A build that worked keeps working, and one that did not fails as it did."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

import ptoc
from tests.toolchain import kernels
from tests.toolchain.stand_in import FAILURE_STATUS

ORIGINAL = kernels.module(kernels.function())
OPTIMIZE = "ptoc.toolchain._kernels.optimize"


def unreadable(monkeypatch):
    Path("lowered.txt").write_text("module { pto.vadd %nothing }")
    return {"STAND_IN_LOWERED": "lowered.txt"}


def crashing(monkeypatch):
    monkeypatch.setattr(OPTIMIZE, lambda *_, **__: 1 / 0)
    return {}


def miscompiling(monkeypatch):
    def optimize(source, *_, **__):
        return ptoc.parse(ptoc.optimize(source, []).text.replace("vabs", "vneg"))

    monkeypatch.setattr(OPTIMIZE, optimize)
    return {"PTOC_VERIFY": 1}


@pytest.fixture(
    params=[
        (lambda _: {"STAND_IN_FAIL": "lower"}, "could not lower the kernel: in.pto: error: lower"),
        (lambda _: {"STAND_IN_FAIL": "back-end"}, "refused the optimized code"),
        (lambda _: {"PTOC_PASSES": "no-such-pass"}, "no-such-pass"),
        (lambda _: {"PTOC_KEEP": "in.pto"}, "File exists"),
        (lambda _: {"flags": ["--emit-newer"]}, "--emit-newer"),
        (lambda _: {"flags": ["--a-newer-flag", "value"]}, "'value'"),
        (unreadable, "lowered.mlir:1:"),
        (crashing, "ZeroDivisionError"),
        (miscompiling, "differ"),
    ],
    ids=["lower", "back", "passes", "keep", "mode", "value", "unreadable", "crash", "miscompile"],
)
def fault(request, folder, monkeypatch):
    """Keywords for `build` that make a step fail, and words of the message."""
    arrange, words = request.param
    return arrange(monkeypatch), words


def test_the_original_is_built_with_a_warning(build, fault):
    keywords, words = fault
    done = build(**keywords)
    assert (done.status, done.output) == (0, ORIGINAL)
    assert done.ended_with_original
    assert done.stderr.startswith("ptoc-ptoas: warning: ")
    assert words in done.stderr
    assert words in done.log


def test_strict_makes_it_an_error_and_writes_nothing(build, fault):
    keywords, words = fault
    done = build(PTOC_STRICT=1, **keywords)
    assert (done.status, done.output) == (1, None)
    assert done.stderr.startswith("ptoc-ptoas: error: ")
    assert words in done.stderr
    assert words in done.log


@pytest.mark.parametrize("strict", [0, 1])
@pytest.mark.parametrize("step", ["lower", "back-end"])
def test_ptoas_own_error_comes_through_unchanged(build, step, strict):
    done = build(STAND_IN_FAIL=f"{step} original", PTOC_STRICT=strict)
    assert (done.status, done.stderr) == (FAILURE_STATUS, "in.pto: error: original failed\n")


def test_a_signal_that_ends_ptoas_ends_the_wrapper(folder, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAIL", "crash")
    program = Path(sys.executable).with_name("ptoc-ptoas")
    assert subprocess.run([program, "--version"]).returncode == -signal.SIGUSR1


def test_one_kernels_trouble_leaves_the_others_optimized(build):
    done = build(kernels.module(kernels.function("racy", synchronized=False) + kernels.function()))
    racy, sound = done.output.split("func.func")[1:]
    assert (done.status, done.kinds) == (0, ["lower", "back-end"])
    assert "pto.vexp" in racy
    assert "pto.vexp" not in sound
    assert "warning: @racy" in done.stderr
