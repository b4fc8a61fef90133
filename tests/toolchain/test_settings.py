"""The environment variables, the opt-out attribute, the log, and finding ptoas."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ptoc
from ptoc.dialects.api import print_module
from tests.toolchain import kernels

PROGRAM = Path(sys.executable).with_name("ptoc-ptoas")


@pytest.mark.parametrize(("value", "kinds"), [("1", ["original"]), ("0", ["lower", "back-end"])])
def test_disable(build, value, kinds):
    assert build(PTOC_DISABLE=value).kinds == kinds


def test_passes(build):
    done = build(PTOC_PASSES="scope-cse")
    assert done.kinds == ["lower", "back-end"]
    assert "pto.vexp" in done.output


@pytest.mark.parametrize("passes", ["O1", "-O3", "unroll{factor=2} dead-part-elim"])
def test_passes_may_be_a_level_or_have_options(build, passes):
    done = build(PTOC_PASSES=passes, PTOC_VERIFY=1, PTOC_NO_ALIAS=1, PTOC_STRICT=1)
    assert done.status == 0 and "pto.vexp" not in done.output


def test_verify_accepts_a_right_result(build):
    done = build(PTOC_VERIFY=1, PTOC_STRICT=1)
    assert done.status == 0
    assert "verified" in done.log


def test_keep(build):
    done = build(kernels.container(kernels.module(kernels.function())), PTOC_KEEP="kept")
    (kept,) = Path("kept").iterdir()
    assert {path.name for path in kept.iterdir()} == {"flat.pto", "lowered.mlir", "optimized.mlir"}
    assert (kept / "optimized.mlir").read_text() == done.output
    assert kept.name in done.log


def test_the_log_names_the_kept_folder_when_all_kernels_opt_out(build):
    done = build(kernels.module(kernels.function(attributes="ptoc.skip")), PTOC_KEEP="kept")
    (kept,) = Path("kept").iterdir()
    assert kept.name in done.log


def test_intermediate_files_are_removed_otherwise(build):
    assert not Path(build().calls[0]["arguments"][-1]).parent.exists()


def test_a_kernel_opts_out(build):
    done = build(kernels.module(kernels.function("left", "ptoc.skip") + kernels.function()))
    left, other = done.output.split("func.func")[1:]
    assert "pto.vexp" in left
    assert "pto.vexp" not in other
    assert "@left: skipped" in done.log


def test_when_all_kernels_opt_out_the_original_is_built(build):
    done = build(kernels.module(kernels.function(attributes="ptoc.skip")), PTOC_STRICT=1)
    assert (done.status, done.stderr) == (0, "")
    assert done.ended_with_original


def test_a_helper_of_a_kernel_that_opts_out_is_left_alone(build):
    helper = kernels.function("helper").replace("func.func", "func.func private")
    helper = helper.replace("pto.entry", "no_inline")
    caller = """func.func @{}(%gm: !pto.ptr<f32, gm>) attributes {{pto.entry{}}} {{
      func.call @helper(%gm) : (!pto.ptr<f32, gm>) -> ()
      return
    }}"""
    assert "pto.vexp" not in build(kernels.module(helper + caller.format("a", ""))).output
    callers = caller.format("a", "") + caller.format("b", ", ptoc.skip")
    assert "pto.vexp" in build(kernels.module(helper + callers)).output


def test_a_module_opts_out(build):
    marked = kernels.module(
        kernels.function(), f'pto.backend = "vpto", ptoc.skip, {kernels.VECTOR}'
    )
    done = build(kernels.container(marked), PTOC_STRICT=1)
    assert done.ended_with_original and "@absolute: skipped" in done.log


@pytest.mark.parametrize("generic", [False, True])
def test_a_helper_that_opts_out_does_so_although_ptoas_inlines_it(build, generic):
    inlined = kernels.module(kernels.function("caller") + kernels.function())
    Path("inlined.txt").write_text(inlined)
    source = kernels.module(f"""
        func.func private @inner() attributes {{ptoc.skip}} {{ return }}
        func.func private @outer() {{ func.call @inner() : () -> ()\n return }}
        func.func @caller() attributes {{pto.entry}} {{ func.call @outer() : () -> ()\n return }}
        {kernels.function()}""")
    source = print_module(ptoc.parse(source), generic=generic)
    caller, other = build(source, STAND_IN_LOWERED="inlined.txt").output.split("func.func")[1:]
    assert "pto.vexp" in caller and "pto.vexp" not in other


def test_the_log_gains_a_score_for_each_kernel_of_each_build(build):
    build()
    log = build(kernels.module(kernels.function("a") + kernels.function("b"))).log
    score = r"in\.pto: @(\w+): vector instructions 6 -> 3, modelled"
    assert re.findall(score, log) == ["absolute", "a", "b"]


def test_the_log_has_a_default_place(build, folder, monkeypatch):
    monkeypatch.delenv("PTOC_LOG")
    build(XDG_STATE_HOME=folder / "state")
    assert "@absolute" in Path("state/ptoc/ptoas.log").read_text()


def test_a_log_that_cannot_be_written_breaks_nothing(build):
    done = build(PTOC_LOG="in.pto/log", PTOC_STRICT=1)
    assert done.status == 0
    assert "cannot write the log" in done.stderr


def test_the_variable_comes_before_path(build, folder):
    Path("bin/ptoas").rename("elsewhere")
    Path("bin/ptoas").symlink_to("/bin/false")
    assert build(PTOC_PTOAS=folder / "elsewhere").status == 0


@pytest.mark.parametrize(
    ("environment", "words"),
    [
        ({"PATH": "nowhere"}, "cannot find `ptoas`; install PTOAS 0.60"),
        ({"PTOC_PTOAS": "./in.pto"}, "is not an executable file; install PTOAS 0.60"),
        ({"PTOC_PTOAS": PROGRAM}, "leads back to ptoc-ptoas"),
    ],
)
def test_without_ptoas_it_says_what_to_do(build, environment, words):
    done = build(**environment)
    assert (done.status, done.calls) == (1, [])
    assert words in done.stderr


@pytest.mark.parametrize("disguise", ["link", "script"])
def test_it_never_takes_itself_for_ptoas(folder, monkeypatch, disguise):
    impostor = folder / "first" / "ptoas"
    impostor.parent.mkdir()
    if disguise == "link":
        impostor.symlink_to(PROGRAM)
    else:
        impostor.write_text(f'#!/bin/sh\nexec "{PROGRAM}" "$@"\n')
        impostor.chmod(0o755)
    monkeypatch.setenv("PATH", str(impostor.parent), prepend=os.pathsep)
    done = subprocess.run([impostor, "--version"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, "ptoas 0.60\n")
