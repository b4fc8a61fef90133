"""Which run of ptoas gets which flag, and which builds ptoc stays out of."""

import io
import sys
from pathlib import Path

import pytest

import ptoc
from ptoc.dialects.api import print_module
from tests.toolchain import kernels

BOTH = ["--pto-arch=a5", "--pto-level=level3", "--cann-output-version=9.0.0", "--mlir-timing"]
FIRST = [
    "--pto-backend=vpto",
    "--enable-insert-sync",
    "--enable-op-fusion=true",
    "--plan-memory-impl=modern",
    "--pto-seam-ir-file=seam.txt",
    "--enable-tile-op-expand",
]
SECOND = [
    "--enable-vpto-soft-postupdate",
    "--enable-bisheng-vec-misched",
    "--bisheng-vf-auto-sync=off",
    "--emit-vpto-llvm-ir",
]
GENERIC = "--mlir-print-op-generic"
FUNCTION = kernels.function()
VPTO = kernels.module(FUNCTION)
EMITC = kernels.module(FUNCTION, 'pto.backend = "emitc"')


def test_the_back_end_gets_optimized_code(build):
    done = build()
    assert (done.status, done.kinds, done.stdout, done.stderr) == (0, ["lower", "back-end"], "", "")
    assert "pto.vabs" in done.output
    assert "pto.vexp" not in done.output


def test_each_flag_goes_to_its_step(build):
    lower, back_end = (call["arguments"] for call in build(flags=SECOND + BOTH + FIRST).calls)
    assert lower[:-1] == [*BOTH, *FIRST, GENERIC, "--emit-vpto", "in.pto", "-o"]
    assert back_end[:-3] == SECOND + BOTH
    assert back_end[-2:] == ["-o", "out.o"]


def test_values_stay_with_their_flags_in_every_spelling(build):
    flags = ["--pto-arch", "a5", "-pto-level=level3", "-plan-memory-impl", "modern"]
    done = build(flags=flags, files=["-o", "out.o", "--vpto-scheduler", "on", "--", "in.pto"])
    lower, back_end = (call["arguments"] for call in done.calls)
    assert lower[:-2] == [*flags, "--pto-backend=vpto", GENERIC, "--emit-vpto", "in.pto"]
    assert back_end[:-3] == [*flags[:3], "--vpto-scheduler", "on"]


def test_an_option_that_is_new_goes_to_both_runs(build):
    done = build(flags=["--newer-scheduler=on"], PTOC_STRICT=1)
    assert done.kinds == ["lower", "back-end"]
    assert all("--newer-scheduler=on" in call["arguments"] for call in done.calls)
    assert "'--newer-scheduler=on' is new to ptoc" in done.log


def test_an_op_that_is_new_costs_only_the_code_around_it(build):
    unknown = '"pto.newer"(%zero) <{mode = "fast"}> : (i64) -> ()\n    return'
    text = kernels.module(FUNCTION.replace("return", unknown))
    done = build(print_module(ptoc.parse(text), generic=True), PTOC_STRICT=1)
    assert '"pto.newer"' in done.output and '"pto.vabs"' in done.output
    assert "pto.vexp" not in done.output


def test_a_ptoas_without_the_generic_form_is_asked_again(build):
    done = build(STAND_IN_FAIL="generic", PTOC_STRICT=1)
    assert (done.status, done.kinds, done.stderr) == (0, ["lower", "lower", "back-end"], "")
    assert "pto.vabs" in done.output and "pto.vexp" not in done.output


def test_a_mode_that_is_switched_off_is_no_mode(build):
    assert build(flags=["--emit-vpto=false"]).kinds == ["lower", "back-end"]


def test_the_flag_overrides_the_modules_back_end(build):
    assert build(EMITC, flags=["--pto-backend=VPTO"]).kinds == ["lower", "back-end"]


def test_standard_input_and_output(build, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(VPTO.encode())))
    done = build(flags=["--emit-vpto-llvm-ir"], files=[])
    assert done.kinds == ["lower", "back-end"]
    assert "pto.vabs" in done.stdout


def test_standard_input_is_still_there_for_the_fallback(build, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(VPTO.encode())))
    assert build(files=["-", "-o", "out.o"], STAND_IN_FAIL="back-end").output == VPTO


def test_warnings_of_both_runs_are_shown_and_name_the_users_file(build):
    first, second = build(kernels.container(VPTO), STAND_IN_FAIL="chatter").stderr.splitlines()
    assert first == "in.pto: warning: from lower"
    assert second.endswith("warning: from back-end")


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        pytest.param(VPTO, ["--version"], id="version"),
        pytest.param(VPTO, ["--help"], id="help"),
        pytest.param(VPTO, ["--emit-vpto"], id="emit-vpto"),
        pytest.param(VPTO, ["-emit-pto-ir=1"], id="emit-pto-ir"),
        pytest.param(VPTO, ["--pto-backend", "emitc"], id="emitc-flag"),
        pytest.param(VPTO, ["--pto-arch=a3"], id="a3"),
        pytest.param(VPTO, ["@more-flags"], id="response-file"),
        pytest.param(EMITC, [], id="emitc-module"),
        pytest.param(EMITC, ["-pto-backend=vpto"], id="one-dash-is-only-a-default"),
        pytest.param(EMITC, ["--a-newer-flag"], id="emitc-with-unknown-flag"),
        pytest.param(f'// pto.backend = "vpto"\n{FUNCTION}', [], id="default-back-end"),
        pytest.param(kernels.container(EMITC), ["--pto-backend=vpto"], id="emitc-child"),
        pytest.param(kernels.container(EMITC, EMITC) + "// vpto", [], id="two-emitc-children"),
        pytest.param(kernels.container(VPTO, FUNCTION), [], id="child-beside-function"),
        pytest.param(kernels.container(kernels.container(VPTO)), [], id="grandchild"),
        pytest.param(b"PTOBC\0\xff\xfe", ["--pto-backend=vpto"], id="bytecode"),
    ],
)
def test_other_builds_pass_through_even_when_strict(build, text, flags):
    done = build(text, flags=flags, PTOC_STRICT=1)
    assert (done.status, len(done.calls), done.stderr) == (0, 1, "")
    assert done.ended_with_original
    assert Path("in.pto").read_bytes() == (text.encode() if isinstance(text, str) else text)
