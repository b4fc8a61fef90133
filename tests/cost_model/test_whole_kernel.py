"""Pipes, synchronization, arguments and the diagnosis of whole kernels."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ptoc
from ptoc.cost_model.kernel import launch
from ptoc.cost_model.score import measure
from tests.cost_model.kernels import (
    DOUBLE_BUFFERED,
    GM,
    SINGLE_BUFFERED,
    VECTOR,
    compute,
    kernel,
    load,
    loop,
    read,
    scope,
    store,
    write,
)

SIZE = "%size = arith.constant 27000 : i64"
READ, WRITE = read("%size"), write("%size")
# The data at the path's rate, with its overhead and latency.
READ_CYCLES, WRITE_CYCLES = 450 + 35 + 475, 422 + 35 + 188
FLAG = "[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]"


def cost_of(*lines, parameters="", **options):
    return ptoc.cost(kernel("\n".join([SIZE, *lines]), parameters), **options)


def usage(result, component):
    return next(usage for usage in result.components if usage.component == component)


def about(cycles):
    return pytest.approx(cycles, abs=12)


def test_pipes_run_in_parallel_and_each_in_order():
    assert cost_of(READ, WRITE).cycles == about(READ_CYCLES)
    assert cost_of(READ, READ, l2_hit_rate=0).cycles == about(READ_CYCLES + 485)


@pytest.mark.parametrize(
    "ordered",
    [
        [READ, f"pto.set_flag{FLAG}", f"pto.wait_flag{FLAG}", WRITE],
        [f"pto.wait_flag{FLAG}", WRITE, READ, f"pto.set_flag{FLAG}"],
        [READ, "pto.barrier <PIPE_ALL>", WRITE],
        [READ, 'pto.pipe_barrier "PIPE_ALL"', WRITE],
        [
            *('pto.get_buf "PIPE_MTE2", 0, 0', READ, 'pto.rls_buf "PIPE_MTE2", 0, 0'),
            *('pto.get_buf "PIPE_MTE3", 0, 0', WRITE, 'pto.rls_buf "PIPE_MTE3", 0, 0'),
        ],
    ],
    ids=["flag", "wait first", "barrier", "the manual's barrier", "token"],
)
def test_synchronization_orders_pipes(ordered):
    result = cost_of(*ordered, l2_hit_rate=0)
    assert result.cycles == about(READ_CYCLES + WRITE_CYCLES)
    assert not result.assumptions


def test_a_wait_that_nothing_answers_is_named():
    result = cost_of(f"pto.wait_flag{FLAG}", WRITE)
    assert result.cycles == about(WRITE_CYCLES)
    assert "nothing answers" in result.assumptions[0].message


def test_single_buffering_is_diagnosed_and_double_buffering_is_faster():
    single, double = (ptoc.cost(path) for path in (SINGLE_BUFFERED, DOUBLE_BUFFERED))
    assert single.diagnosis.cause == "insufficient parallelism"
    lines = SINGLE_BUFFERED.read_text().splitlines()
    assert "wait_flag" in lines[single.remedies[0].line - 1]
    assert "double-buffer" in single.remedies[0].message
    assert double.diagnosis.component == "MTE-GM"
    assert not any("double-buffer" in remedy.message for remedy in double.remedies)
    assert double.cycles < single.cycles / 2
    assert double.vector_cycles == single.vector_cycles


@pytest.mark.parametrize("path", [SINGLE_BUFFERED, DOUBLE_BUFFERED])
def test_the_examples_are_right_and_counted_as_the_interpreter_counts(path):
    x = np.linspace(-4, 4, 3 * 4096, dtype=np.float32)
    y = np.zeros_like(x)
    executed = ptoc.run(path, x, y, 3)
    np.testing.assert_allclose(y, x / (1 + np.exp(-x)), rtol=1e-5)
    assert not executed.hazards
    counts = ptoc.cost(path, args=[x, y, 3]).counts
    for name in ("pto.vexp", "pto.vsts", "pto.copy_gm_to_ubuf", "pto.wait_flag"):
        assert counts[name] == executed.counts[name]


@pytest.mark.parametrize("path", [SINGLE_BUFFERED, DOUBLE_BUFFERED])
def test_a_shortened_loop_agrees_with_walking_all_of_it(monkeypatch, path):
    shortened = ptoc.cost(path, args={"tiles": 333})
    monkeypatch.setattr(launch, "_ATTEMPTS", ((333, 10**6),))
    whole = ptoc.cost(path, args={"tiles": 333})
    assert len(shortened._details.spans) < len(whole._details.spans) / 4
    assert shortened.cycles == pytest.approx(whole.cycles, rel=1e-3)
    assert shortened.counts == whole.counts
    assert usage(shortened, "MTE-GM").ratio == pytest.approx(usage(whole, "MTE-GM").ratio, rel=1e-3)


def test_a_carried_remainder_survives_shortening():
    result = cost_of(
        "%total = arith.constant 27000100 : i64",
        "%n = arith.constant 1001 : index",
        "%end = scf.for %i = %c0 to %n step %c1 iter_args(%left = %total) -> (i64) {",
        "%now = arith.minsi %left, %size : i64",
        read("%now"),
        "%rest = arith.subi %left, %size : i64",
        "scf.yield %rest : i64",
        "}",
    )
    assert usage(result, "MTE-GM").amount == 27000100
    assert not result.assumptions


def test_deep_nests_are_extrapolated():
    body = READ
    for counter in "abcd":
        body = loop(1000, body, counter=counter)
    result = cost_of(body, l2_hit_rate=0)
    assert result.counts["pto.copy_gm_to_ubuf"] == 1000**4
    assert result.cycles == pytest.approx(485 * 1000**4, rel=0.01)


def test_a_nest_beyond_the_model_is_refused_and_scored_as_such():
    body = READ
    for depth in range(20):
        body = loop(1000, body, counter=f"i{depth}")
    module = ptoc.parse(kernel(f"{SIZE}\n{body}"))
    with pytest.raises(ptoc.InputError, match="nested too deeply"):
        ptoc.cost(module)
    assert measure(module).bottleneck.startswith("not modelled")


def test_small_transfers_are_inefficient_and_the_line_is_named():
    result = cost_of("%small = arith.constant 128 : i64", loop(500, read("%small")))
    assert str(result.diagnosis) == "inefficient MTE (MTE-GM)"
    assert result.remedies[0].line == 13
    assert "128 bytes" in result.remedies[0].message


@pytest.mark.usefixtures("unordered")
def test_long_scopes_are_compute_bound_and_short_ones_inefficient():
    body = [load("x"), compute("y", "vexp", "x"), store("y")]
    bound = cost_of(scope(loop(500, *body)))
    assert str(bound.diagnosis) == "compute bound (Vector)"
    assert "exp" in bound.remedies[0].message
    assert str(cost_of(loop(500, scope(*body))).diagnosis) == "inefficient compute (Vector)"


def test_thresholds_can_be_set():
    assert ptoc.cost(SINGLE_BUFFERED, utilization_threshold=0.1).diagnosis.cause == "MTE bound"
    assert ptoc.cost(SINGLE_BUFFERED, ratio_threshold=0.3).diagnosis.cause == "inefficient MTE"


def test_blocks_share_gm_and_l2_hits_are_faster():
    def ideal(**options):
        return usage(cost_of(READ, **options), "MTE-GM").ideal_time

    assert ideal(blocks=64) == pytest.approx(27000 / (1600e3 / 1650 / 64))
    assert ideal(l2_hit_rate=0.5) == pytest.approx(225 + 135)


@pytest.mark.parametrize("args", [{"tiles": 5}, {"%tiles": 5}, {2: np.int32(5)}, [None, None, 5]])
def test_arguments_by_name_or_position(args):
    result = ptoc.cost(SINGLE_BUFFERED, args=args)
    assert result.scopes[0].runs == 5
    assert not result.assumptions


def test_assumed_trips_and_sizes_name_the_argument():
    assert str(ptoc.cost(SINGLE_BUFFERED).assumptions[0]).endswith(
        "= 32, for loops of up to 32 trips"
    )
    (note,) = cost_of(read("%n"), parameters=", %n: i64").assumptions
    assert note.message == "assumed 4096 bytes; it depends on %n"


def test_an_op_without_timing_is_named():
    result = cost_of('"vendor.mystery"() : () -> ()', scope('"vendor.inside"() : () -> ()'))
    assert [note.message for note in result.untimed] == ["vendor.mystery", "vendor.inside"]


def test_an_unknown_op_is_not_taken_for_one_with_a_like_name():
    gather = scope(load("x"), f'"pto.vgather2_b16"(%x) : ({VECTOR}) -> ()')
    result = cost_of('"pto.mad_next"() : () -> ()', gather)
    assert [note.message for note in result.untimed] == ["pto.mad_next"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"args": {"rows": 1}}, "the integer ones are: %tiles"),
        ({"args": {"x": 1}}, "not a scalar argument"),
        ({"args": {"tiles": 1.5}}, "cannot be 1.5"),
        ({"args": {"tiles": 1 << 70}}, "cannot be"),
        ({"args": 4}, "args must be"),
        ({"kernel": "other"}, "found: silu"),
        ({"blocks": 0}, "blocks must be"),
        ({"l2_hit_rate": 2}, "from 0 to 1"),
        ({"ratio_threshold": 80}, "at most 1"),
        ({"ratio_threshold": None}, "at most 1, not None"),
        ({"chip": "H100"}, "unknown chip"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ptoc.InputError, match=message):
        ptoc.cost(SINGLE_BUFFERED, **options)


def test_calls_are_followed_and_kernels_run_in_turn():
    helper = kernel(f"{SIZE}\n{READ}", name="helper").replace(" attributes {pto.entry}", "")
    caller = "func.func @caller(%gm: !pto.ptr<f32, gm>) {\n"
    call = "func.call @helper(%gm) : (!pto.ptr<f32, gm>) -> ()\n"
    calling = ptoc.cost(helper.rstrip().removesuffix("}") + caller + 2 * call + "return\n}\n}")
    assert calling.kernels == ("caller",)
    assert calling.counts["pto.copy_gm_to_ubuf"] == 2

    both = "".join(kernel(f"{SIZE}\n{READ}", name=name) for name in ("first", "second"))
    assert ptoc.cost(f"module {{\n{both}}}").cycles == about(2 * READ_CYCLES)
    assert ptoc.cost(f"module {{\n{both}}}", kernel="second").cycles == about(READ_CYCLES)


def test_every_block_of_a_function_is_counted():
    result = cost_of("cf.br ^next", "^next:", READ)
    assert result.cycles == about(READ_CYCLES)
    assert [note.message for note in result.assumptions] == [
        "each block of @kernel is counted once"
    ]


def test_a_call_in_a_vecscope_is_named_as_untimed():
    helper = "func.func private @helper() {\nreturn\n}\n"
    text = kernel(scope("func.call @helper() : () -> ()")).replace(
        "func.func", helper + "func.func"
    )
    assert [note.message for note in ptoc.cost(text).untimed] == ["func.call"]


def test_recursion_inside_a_deep_nest_is_refused():
    call = f"func.call @kernel(%gm, %c) : ({GM}, i1) -> ()\n"
    with pytest.raises(ptoc.InputError, match="nested too deeply"):
        cost_of("scf.if %c {\n" * 40 + call + "}\n" * 40, parameters=", %c: i1")


def multiply(element, m=128):
    a, b, c = f"!pto.ptr<{element}, l0a>", f"!pto.ptr<{element}, l0b>", "!pto.ptr<f32, l0c>"
    return f"""
    %m_{element} = arith.constant {m} : i64
    %a_{element} = pto.castptr %zero : i64 -> {a}
    %b_{element} = pto.castptr %zero : i64 -> {b}
    %c_{element} = pto.castptr %zero : i64 -> {c}
    pto.mad %a_{element}, %b_{element}, %c_{element}, {", ".join([f"%m_{element}"] * 3)}
      : {a}, {b}, {c}, i64, i64, i64"""


def test_mixed_precisions_on_the_cube_add_their_ideal_times():
    text = kernel(multiply("f16") + multiply("f32"), kind="cube")
    result = ptoc.cost(text)
    assert usage(result, "Cube").ideal_time == pytest.approx(512 + 8192)
    assert str(result.diagnosis) == "compute bound (Cube)"
    assert usage(ptoc.cost(text, chip="910B2"), "Cube").ideal_time == pytest.approx(512 + 2048)


def test_a_ragged_multiply_is_inefficient():
    result = ptoc.cost(kernel(loop(100, multiply("f16", m=33)), kind="cube"))
    assert str(result.diagnosis) == "inefficient compute (Cube)"


def test_vector_cores_wait_for_the_cube_core():
    signals = "\npto.set_intra_block <PIPE_FIX>, 1\npto.set_intra_block <PIPE_FIX>, 17"
    flag = "[<PIPE_M>, <PIPE_FIX>, <EVENT_ID0>]"
    cube = f"{multiply('f16')}\npto.set_flag{flag}\npto.wait_flag{flag}{signals}"
    vector = f"{SIZE}\npto.wait_intra_block <PIPE_MTE3>, 1\n{WRITE}"
    result = ptoc.cost(f"module {{\n{kernel(vector)}{kernel(cube, kind='cube')}}}")
    assert result.cycles == about(518 + 100 + WRITE_CYCLES)
    assert result.instructions["MTE-UB"] == 2
    assert not result.assumptions


def test_a_chip_without_a_vector_core_says_so():
    notes = ptoc.cost(SINGLE_BUFFERED, chip="910B2", args={"tiles": 1}).assumptions
    assert "cannot run a vecscope" in notes[0].message


def test_measure_summarizes_by_component():
    measured = measure(ptoc.parse(SINGLE_BUFFERED)).to_json()
    assert measured["instructions"]["MTE-GM"] == 32
    assert measured["component_cycles"]["Vector"] == measured["vector_cycles"]
    assert measured["bottleneck"] == "insufficient parallelism"


def test_threads_agree_and_the_module_is_unchanged():
    module = ptoc.parse(DOUBLE_BUFFERED)
    before = str(module)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: ptoc.cost(module).to_json(), range(4)))
    assert results == [results[0]] * 4
    assert str(module) == before


def test_a_loop_that_compares_as_unsigned_has_its_own_trips():
    bounds = [f"%{name} = arith.constant {n} : i8" for name, n in (("a", 2), ("b", -6), ("c", 31))]
    header = "scf.for %i = %a to %b step %c : i8 {"
    assert cost_of(*bounds, header, READ, "} {unsignedCmp}").counts["pto.copy_gm_to_ubuf"] == 8
    assert not cost_of(*bounds, header, READ, "}").counts.get("pto.copy_gm_to_ubuf")
