"""Scalar code, what is assumed of a launch, and the figures that steer passes."""

import json

import numpy as np
import pytest

import ptoc
from ptoc.analysis.structure import vector_scopes, walk
from ptoc.cli.main import main
from ptoc.cost_model.score import assume_arguments, kernel_cycles
from ptoc.cost_model.vector import scope as scope_module
from tests.cost_model.kernels import (
    DOUBLE_BUFFERED,
    GM,
    SINGLE_BUFFERED,
    UB,
    compute,
    kernel,
    load,
    loop,
    read,
    scope,
    store,
)

COUNTS = "!pto.ptr<i32, gm>"


def function_of(module):
    return next(op for op in walk(module) if op.name == "func.func")


def each_trip(*lines, parameters=""):
    few, many = (ptoc.cost(kernel(loop(n, *lines), parameters)).cycles for n in (1600, 3200))
    return round((many - few) / 1600, 2)


def test_scalar_accesses_and_division_cost_more_than_arithmetic():
    assert each_trip("%x = arith.divui %i, %c1 : index") == 2
    assert each_trip("%x = arith.divui %i, %n : index", parameters=", %n: index") == 21
    assert each_trip(f"%x = pto.load_scalar %ub[%i] : {UB} -> f32") == 9


def test_a_scalar_load_from_gm_waits_once_for_each_line():
    near = each_trip(f"%x = pto.load_scalar %gm[%i] : {GM} -> f32")
    far = each_trip(
        "%line = arith.constant 16 : index",
        "%at = arith.muli %i, %line : index",
        f"%x = pto.load_scalar %gm[%at] : {GM} -> f32",
    )
    assert each_trip(f"%x = pto.load_scalar %gm[%c0] : {GM} -> f32") == 9
    assert far == pytest.approx(10 + 475)
    assert near == pytest.approx(9 + 475 / 16, abs=0.1)


def test_code_has_a_price_even_where_it_does_not_run(tmp_path):
    unused = ["scf.if %false {", *(f"%x{n} = arith.addi %c0, %c1 : index" for n in range(150)), "}"]
    assert ptoc.cost(kernel("\n".join(unused))).cycles == pytest.approx(11, abs=0.5)
    chip = tmp_path / "small.toml"
    chip.write_text('version = 1\nextends = "A5"\n[chip]\nicache_bytes = 256')
    text = kernel(loop(100, *unused))
    assert ptoc.cost(text, chip=chip).cycles > 4 * ptoc.cost(text).cycles


def counted(space):
    """Loops as often as element 1 of %counts says, which is read from GM or from a copy in UB."""
    local = "!pto.ptr<i32, ub>"
    lines = [f"%n = pto.load_scalar %counts[%c1] : {COUNTS} -> i32"]
    if space == "ub":
        lines = [
            f"%copy = pto.castptr %zero : i64 -> {local}",
            "%size = arith.constant 32 : i64",
            read("%size").replace("%gm, %ub", "%counts, %copy").replace("f32", "i32"),
            f"%n = pto.load_scalar %copy[%c1] : {local} -> i32",
        ]
    lines += [
        "%trips = arith.index_cast %n : i32 to index",
        "scf.for %i = %c0 to %trips step %c1 {",
    ]
    return kernel("\n".join([*lines, scope(), "}"]), f", %counts: {COUNTS}")


@pytest.mark.parametrize("space", ["gm", "ub"])
def test_a_count_in_memory_is_used_when_its_array_is_given(space):
    counts = np.array([3, 70], np.int32)
    for args in ({"counts": counts}, [None, counts]):
        result = ptoc.cost(counted(space), args=args)
        assert (result.scopes[0].runs, result.assumptions) == (70, ())
    assert ptoc.cost(counted(space), args={"counts": counts[:1]}).scopes[0].runs == 32


def test_a_count_in_memory_names_its_array_and_the_command_reads_one(tmp_path, capsys):
    (note,) = ptoc.cost(counted("gm")).assumptions
    assert note.message == "assumed 32 trips; it depends on %counts"
    (tmp_path / "k.mlir").write_text(counted("gm"))
    np.save(tmp_path / "c.npy", np.array([3, 70], np.int32))
    command = ["cost", str(tmp_path / "k.mlir"), "--json", "--arg"]
    assert main([*command, f"counts={tmp_path / 'c.npy'}"]) == 0
    assert json.loads(capsys.readouterr().out)["scopes"][0]["runs"] == 70
    with pytest.raises(SystemExit):
        main([*command, f"counts={tmp_path / 'absent.npy'}"])
    assert "absent.npy: cannot read" in capsys.readouterr().err


def test_an_array_for_a_scalar_is_refused():
    with pytest.raises(ptoc.InputError, match="not a pointer argument"):
        ptoc.cost(SINGLE_BUFFERED, args={"tiles": np.zeros(2)})


def stepping(step):
    lines = [f"%step = arith.constant {step} : i64", "scf.for %i = %zero to %n step %step : i64 {"]
    return ptoc.parse(kernel("\n".join([*lines, read("%n"), "}"]), ", %n: i64"))


def test_one_assumed_value_serves_loops_and_sizes_alike():
    result = ptoc.cost(stepping(64))
    assert result.launch == "A5, 1 block, %n = 2048 (assumed)"
    assert result.components[-1].amount == 32 * 2048


def test_two_versions_are_timed_at_the_shape_assumed_for_the_first():
    args = assume_arguments(stepping(64))
    result = ptoc.cost(stepping(128), args=args)
    assert result.counts["pto.copy_gm_to_ubuf"] == 16
    assert "assumed %n = 2048" in result.assumptions[0].message


@pytest.mark.parametrize("path", [SINGLE_BUFFERED, DOUBLE_BUFFERED])
@pytest.mark.parametrize("launch", [{}, {"args": {"tiles": 1001}, "blocks": 100, "chip": "950DT"}])
def test_the_quick_figure_is_the_reports(path, launch):
    module = ptoc.parse(path)
    reported = ptoc.cost(module, **launch).cycles
    assert kernel_cycles(function_of(module), **launch) == pytest.approx(reported, rel=0.01)


@pytest.mark.usefixtures("unordered")
def test_a_vecscope_is_timed_again_only_if_it_or_its_inputs_changed(monkeypatch):
    text = kernel(
        "%n = arith.constant 50 : index\n"
        + scope(
            "scf.for %i = %c0 to %n step %c1 {",
            load("x"),
            compute("y", "vexp", "x"),
            store("y"),
            "}",
        )
    )
    module, lowered, lower = ptoc.parse(text), [], scope_module.lower
    monkeypatch.setattr(scope_module, "lower", lambda *a, **k: lowered.append(1) or lower(*a, **k))
    scope_module.forget_times()
    first = kernel_cycles(function_of(module))
    assert (kernel_cycles(function_of(module.clone())), len(lowered)) == (first, 1)

    bound = vector_scopes(module)[0].prev_op
    bound.properties["value"] = type(bound.properties["value"])(100, bound.results[0].type)
    assert kernel_cycles(function_of(module)) == pytest.approx(first + 100, abs=3)


def test_passes_are_scored_at_the_launch_and_say_what_was_assumed():
    launch = {"args": {"tiles": 5}, "blocks": 8, "chip": "950DT"}
    (given,) = ptoc.optimize(SINGLE_BUFFERED, passes=["scope-cse"], **launch).scores
    assert given.before.cycles == ptoc.cost(SINGLE_BUFFERED, **launch).cycles
    assert (given.before.launch, given.before.assumptions) == ("950DT, 8 blocks, %tiles = 5", ())
    (guessed,) = ptoc.optimize(SINGLE_BUFFERED, passes=["scope-cse"]).scores
    assert "assumed %tiles = 32" in guessed.to_json()["after"]["assumptions"][0]["message"]
    with pytest.raises(ptoc.InputError, match="the integer ones are: %tiles"):
        ptoc.optimize(SINGLE_BUFFERED, args={"rows": 1})


def test_a_missing_barrier_is_charged_as_if_it_were_there():
    def through_ub(*between, source="%c0"):
        first = ["%far = arith.constant 640 : index", load("x"), compute("y", "vabs", "x")]
        second = [load("z").replace("%c0", source), store("z").replace("%c0", "%far")]
        return ptoc.cost(kernel(scope(*first, store("y"), *between, *second)))

    lacking, fenced = through_ub(), through_ub('pto.mem_bar "VST_VLD"')
    assert lacking.vector_cycles == fenced.vector_cycles > through_ub(source="%far").vector_cycles
    assert "lacks 1 mem_bar" in lacking.assumptions[0].message
    assert not fenced.assumptions and "pto.mem_bar" not in lacking.counts
