"""The mechanisms of the vector core, each on a kernel that isolates it."""

import pytest

import ptoc
from ptoc.cost_model.vector import steady_state
from ptoc.cost_model.vector import stream as _stream
from ptoc.cost_model.vector.scope import memory_bound, scope_cycles
from ptoc.cost_model.vector.timing import default_core, op_timing
from ptoc.dialects.interfaces import overwritten_operand
from ptoc.dialects.pto.isa.tables import SPECS
from ptoc.semantics.describe import describe
from tests.cost_model.kernels import (
    MASK,
    VECTOR,
    chain,
    compute,
    kernel,
    load,
    loop,
    scope,
    scope_cost,
    scope_op,
    store,
)
from tests.passes import vector_code

pytestmark = pytest.mark.usefixtures("unordered")

ADD = [load("a"), load("b"), compute("sum", "vadd", "a", "b"), store("sum")]
BUFFER_OPS = {"vbitsort", "vmrgsort4", "copy_ubuf_to_ubuf", "mte_ub_ub"}


def only_loop(*body, trips=500):
    (found,) = scope_cost(loop(trips, *body)).scopes[0].loops
    return found


def test_the_published_reference_timelines():
    assert scope_cost(*ADD).vector_cycles == 53
    assert scope_cost(loop(16, *ADD)).vector_cycles == pytest.approx(72, abs=1)


def test_each_link_of_a_chain_costs_its_forwarding_delay():
    def cycles(name, length):
        return scope_cost(load("x"), *chain(name, length, "x"), store("x_end")).vector_cycles

    assert cycles("vadd", 11) - cycles("vadd", 1) == 10 * 3
    assert cycles("vmul", 11) - cycles("vmul", 1) == 10 * 4
    assert cycles("vdiv", 11) - cycles("vdiv", 1) == 10 * 14


def independent(name, count):
    return [compute(f"r{index}", name, "x") for index in range(count)]


@pytest.mark.parametrize(
    ("body", "rate", "limit", "words"),
    [
        ([load("x"), *independent("vabs", 8)], 4, "port", "both compute ports"),
        ([load("x"), *independent("vexp", 3)], 6, "port", "exp/ln/div/sqrt"),
        ([load("x"), *independent("vcmax", 3)], 3, "port", "port 0"),
        ([load("x"), store("x"), store("x"), store("x")], 3, "memory", "store port"),
        (ADD, 2, "memory", "UB bandwidth"),
        ([load("x")], 1, "front end", "front end"),
    ],
)
def test_a_loop_runs_at_its_busiest_resource(body, rate, limit, words):
    found = only_loop(*body)
    assert found.cycles_per_iteration == pytest.approx(rate, rel=0.05)
    assert found.limit == limit
    assert words in found.explanation


def test_a_recurrence_is_named():
    found = (
        scope_cost(
            load("first"),
            "%n = arith.constant 200 : index",
            f"%out = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %first) -> ({VECTOR}) {{",
            compute("scaled", "vmul", "acc", "first"),
            compute("next", "vadd", "scaled", "first"),
            f"scf.yield %next : {VECTOR}",
            "}",
            store("out"),
        )
        .scopes[0]
        .loops[0]
    )
    assert found.cycles_per_iteration == pytest.approx(4 + 3)
    assert found.limit == "dependence"
    assert found.explanation.endswith("7 cycles long: %scaled -> %next")
    assert len(found.chain) == 2


def test_a_long_chain_fills_the_queues_and_interleaving_recovers():
    def body(value):
        return [load(value), *chain("vmul", 60, value), store(f"{value}_end")]

    plain = only_loop(*body("x"), trips=64)
    interleaved = [line for lines in zip(*map(body, "abcd"), strict=True) for line in lines]
    assert plain.limit == "dependence"
    assert (
        only_loop(*interleaved, trips=16).cycles_per_iteration / 4
        < 0.6 * plain.cycles_per_iteration
    )


def test_neighbouring_loops_overlap():
    def exponentials(counter):
        return loop(4, load("x"), compute("y", "vexp", "x"), store("y"), counter=counter)

    one = scope_cost(exponentials("i")).vector_cycles
    assert scope_cost(exponentials("i"), exponentials("j")).vector_cycles - one < 12


def test_short_inner_loops_pay_for_their_restart():
    outer = scope_cost(loop(100, loop(2, *ADD, counter="j"))).scopes[0].loops[0]
    assert outer.cycles_per_iteration == pytest.approx(7)
    assert outer.limit == "front end"


def test_a_barrier_holds_back_loads_but_not_compute():
    start, barrier = [load("x"), store("x")], 'pto.mem_bar "VST_VLD"'
    computing = chain("vadd", 12, "x")
    assert scope_cost(*start, barrier, *computing).vector_cycles == (
        scope_cost(*start, *computing).vector_cycles
    )
    assert scope_cost(*start, barrier, load("y")).vector_cycles == (
        scope_cost(*start).vector_cycles + 12
    )
    assert only_loop(*start, barrier).limit == "barrier"


def keeping_live(count):
    loads = [load(f"v{index}") for index in range(count)]
    return [*loads, *(store(f"v{index}") for index in range(count))]


def test_too_many_live_vectors_spill():
    fits, spills = (scope_cost(loop(50, *keeping_live(count))) for count in (32, 40))
    assert fits.scopes[0].spills == 0
    assert spills.scopes[0].spills > 0
    assert spills.vector_cycles / 40 > 1.25 * fits.vector_cycles / 32
    assert spills.counts["pto.vlds"] == 50 * 40


def test_too_many_live_masks_spill():
    def spills(count):
        masks = [f'%m{index} = pto.pset_b32 "PAT_VL8" : {MASK}' for index in range(count)]
        uses = [store("x").replace("%all", f"%m{index}") for index in range(count)]
        return scope_cost(load("x"), *masks, *uses).scopes[0].spills

    assert spills(7) == 0
    assert spills(8) > 0


def test_an_overwritten_input_is_copied_only_if_it_stays_live():
    fused = [load("acc"), load("x"), compute("out", "vmula", "acc", "x", "x"), store("out")]
    assert scope_cost(*fused).scopes[0].copies == 0
    assert scope_cost(*fused, store("acc")).scopes[0].copies == 1
    assert scope_cost(fused[0], loop(5, *fused[1:])).scopes[0].copies == 5


@pytest.mark.parametrize(
    "line",
    [
        compute("y", "vadd", "x", "x"),
        compute("y", "vmula", "x", "x", "x"),
        compute("y", "vmadd", "x", "x", "x"),
        f"%y = pto.vaxpy %x, %x, %s, %all : {VECTOR}, {VECTOR}, f32, {MASK} -> {VECTOR}",
    ],
)
def test_the_overwritten_input_is_the_one_that_the_op_merges_into(line):
    op = scope_op(load("x"), "%s = arith.constant 2.0 : f32", line).regions[0].block.last_op
    assert overwritten_operand(op) == describe(op).merges


def test_views_are_free():
    views = [
        f"%bits = pto.vbitcast %a : {VECTOR} -> !pto.vreg<64xi32>",
        f"%back = pto.vbitcast %bits : !pto.vreg<64xi32> -> {VECTOR}",
    ]
    assert scope_cost(load("a"), *views, store("back")).vector_cycles == (
        scope_cost(load("a"), store("a")).vector_cycles
    )


@pytest.mark.parametrize("nested", [False, True])
def test_extrapolation_agrees_with_simulating_every_iteration(monkeypatch, nested):
    body = [load("x"), *chain("vmul", 5, "x"), compute("y", "vexp", "x_end"), store("y")]
    text = loop(12, loop(200, *body, counter="j")) if nested else loop(1500, *body)
    extrapolated = scope_cost(text).vector_cycles
    for budget in ("_LOOP_BUDGET", "_SCOPE_BUDGET"):
        monkeypatch.setattr(_stream, budget, 10**9)
    steady_state.forget_programs()
    exact = scope_cost(text).vector_cycles
    steady_state.forget_programs()
    assert extrapolated == pytest.approx(exact, rel=0.02)


def test_a_long_loop_simulates_no_more_than_a_thousand_iterations(monkeypatch):
    lengths = []
    simulate = steady_state.finish_times

    def counting(stream, core):
        lengths.append(len(stream.timings))
        return simulate(stream, core)

    monkeypatch.setattr(steady_state, "finish_times", counting)
    steady_state.forget_programs()
    scope_cost(loop(1000, *ADD))
    assert scope_cost(loop(60_000, *ADD)).vector_cycles == pytest.approx(120_000, rel=0.02)
    assert lengths[0] == lengths[1]


def test_iterations_that_differ_are_counted_exactly():
    triangle = loop(10, "scf.for %j = %c0 to %i step %c1 {", load("x"), "}")
    last_only = loop(
        10, "%is = arith.cmpi eq, %i, %c1 : index", "scf.if %is {", load("x"), "}", counter="i"
    )
    assert scope_cost(triangle).counts["pto.vlds"] == 45
    assert scope_cost(last_only).counts["pto.vlds"] == 1
    assert not scope_cost(triangle).assumptions


def test_empty_and_untaken_code_costs_only_start_up():
    empty = scope_cost().vector_cycles
    assert scope_cost(loop(0, *ADD)).vector_cycles == empty
    assert scope_cost("scf.if %false {", *ADD, "}").vector_cycles == empty


def test_an_unknown_branch_is_counted_and_named():
    result = ptoc.cost(kernel(scope("scf.if %flag {", *ADD, "}"), ", %flag: i1"))
    assert result.counts["pto.vadd"] == 1
    assert "%flag is not known" in result.assumptions[0].message


def test_scope_cycles_hoists_and_merges_like_the_back_end():
    invariant = compute("e", "vexp", "x")
    hoisted = scope_op(load("x"), invariant, loop(64, store("e")))
    sunk = scope_op(load("x"), loop(64, invariant, store("e")))
    assert scope_cycles(sunk) == scope_cycles(hoisted) < scope_cycles(sunk, as_written=True)

    once = scope_op(loop(64, load("x"), invariant, store("e")))
    twice = scope_op(loop(64, load("x"), compute("f", "vexp", "x"), invariant, store("e")))
    assert scope_cycles(twice) == scope_cycles(once) < scope_cycles(twice, as_written=True)


def test_scope_cycles_never_hoists_a_load():
    assert scope_cycles(scope_op(loop(64, load("x")))) > 64


def test_memory_bound_ignores_compute():
    body = [*ADD[:3], *chain("vdiv", 3, "sum"), store("sum_end")]
    assert memory_bound(scope_op(loop(100, *body))) == 150


def test_op_timing_picks_the_form():
    integers = "!pto.vreg<64xi32>"
    ops = (
        scope_op(
            load("x"),
            compute("float", "vadd", "x", "x"),
            f"%i = pto.vbitcast %x : {VECTOR} -> {integers}",
            compute("integer", "vadd", "i", "i").replace(VECTOR, integers),
        )
        .regions[0]
        .block.ops
    )
    _, loaded, floats, view, ints = map(op_timing, ops)
    assert (loaded.port, floats.interval, view, ints.interval) == ("load", 1, None, 2)


def test_every_register_op_has_a_row():
    rows = default_core().ops
    names = {
        name.removeprefix("pto.")
        for name, spec in SPECS.items()
        if spec.pipe == "PIPE_V" and not (spec.region or name.startswith("pto.ub."))
    }
    missing = {n for n in names if n not in rows and n.rpartition("_")[0] not in rows}
    assert len(names) > 80
    assert missing <= {"vbitcast", "pbitcast", "init_align", "mem_bar"} | BUFFER_OPS


def test_loops_that_run_beyond_any_float_are_refused():
    body = vector_code.load("x", "%p[%c0]") + vector_code.store("x", "%q[%c0]")
    for depth in range(18):
        body = f"scf.for %i{depth} = %c0 to %c{2**62} step %c1 {{ {body} }}"
    for command in (ptoc.cost, ptoc.optimize):
        with pytest.raises(ptoc.InputError, match="run too often to model"):
            command(vector_code.kernel(body))


def test_the_outer_loops_of_a_deep_nest_are_simulated_for_one_trip(monkeypatch):
    body = "\n".join(ADD)
    for depth in range(12):
        body = loop(2, body, counter=f"i{depth}")
    (found,) = scope_cost(body).scopes
    assert found.counts["pto.vadd"] == 4096
    monkeypatch.setattr(_stream, "_LONG_ITERATION", 10**9)
    steady_state.forget_programs()
    assert found.cycles == pytest.approx(scope_cost(body).vector_cycles, rel=0.03)
