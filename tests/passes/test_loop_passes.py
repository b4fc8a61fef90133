import pytest

import ptoc
from ptoc.analysis.registers.pressure import peak_pressure
from ptoc.cost_model.vector.scope import scope_cycles
from ptoc.dialects.api import print_module
from ptoc.dialects.loops import Loop
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.loops import unroll_loop, why_not_countable
from ptoc.rewrite.scheduling.tuning import MOST_PER_LOOP
from tests.passes.vector_code import (
    V,
    chain,
    compute,
    kernel,
    load,
    named,
    optimized,
    scope_of,
    store,
)


def summing_loop(trips):
    return kernel(
        f"""{load("zero", "%t[%c0]")}
        %sum = scf.for %i = %c8_i16 to %c{8 + 64 * trips}_i16 step %c64_i16
            iter_args(%so_far = %zero) -> ({V}) : i16 {{
          %at = arith.index_cast %i : i16 to index
          {load("x", "%p[%at]")} {compute("more", "vadd", "so_far", "x")} {store("more", "%q[%at]")}
          scf.yield %more : {V} }}
        {store("sum", "%t[%c64]")}"""
    )


@pytest.mark.parametrize(
    ("trips", "factor", "copies", "left"),
    [(0, 2, 0, 0), (1, 2, 0, 1), (5, 4, 0, 5), (8, 2, 2, 0), (11, 4, 4, 3)],
)
def test_unrolling_keeps_every_iteration(trips, factor, copies, left):
    module = ptoc.parse(summing_loop(trips))
    (loop,) = named(module, "scf.for")
    outside, each = (len(named(op, "pto.vlds")) for op in (module, loop))
    unroll_loop(Loop(loop), Editor(), factor=factor)
    looped = sum(len(named(op, "pto.vlds")) for op in named(module, "scf.for"))
    unlooped = len(named(module, "pto.vlds")) - looped - (outside - each)
    assert (looped, unlooped) == (copies * each, left * each) and each
    assert ptoc.verify(summing_loop(trips), print_module(module), trials=2).same


def test_an_unrolling_can_be_taken_back():
    module, editor = ptoc.parse(summing_loop(11)), Editor()
    text = print_module(module)
    unroll_loop(Loop(named(module, "scf.for")[0]), editor, factor=4)
    assert print_module(module) != text
    editor.undo()
    assert print_module(module) == text
    assert len(list(named(module, "pto.pset_b32")[0].results[0].uses)) == 3


def test_a_counter_that_wraps_is_not_unrolled():
    module = ptoc.parse(kernel("scf.for %i = %c0_i16 to %c32767_i16 step %c64_i16 : i16 {}"))
    assert "wrap" in why_not_countable(Loop(named(module, "scf.for")[0]))


def test_unroll_gains_and_stays_small():
    body = load("x", "%p[%i]") + chain("x", 40) + store("v40", "%q[%i]")
    text = kernel(f"scf.for %i = %c0 to %c1024 step %c64 {{ {body} }}")
    module = optimized(text, "unroll")
    assert scope_cycles(scope_of(module)) <= 0.97 * scope_cycles(scope_of(ptoc.parse(text)))
    assert 1 < len(named(module, "pto.vlds")) <= MOST_PER_LOOP // 42
    assert peak_pressure(scope_of(module)).fits()


def test_unroll_keeps_aliasing_iterations_in_order():
    body = f"""%next = arith.addi %i, %c8 : index
        {load("x", "%p[%i]")} {chain("x", 20)} {store("v20", "%p[%next]")}"""
    text = kernel(f"scf.for %i = %c0 to %c512 step %c64 {{ {body} }}")
    module = ptoc.parse(text)
    unroll_loop(Loop(named(module, "scf.for")[0]), Editor(), factor=8)
    ops = scope_of(ptoc.optimize(module, ["schedule"]).module).walk()
    assert [op.name for op in ops if op.name[4:] in ("vlds", "vsts")] == [
        "pto.vlds",
        "pto.vsts",
    ] * 8


def test_unroll_makes_no_sum_of_reductions():
    body = load("x", "%p[%i]") + chain("x", 30) + compute("total", "vcadd", "v30")
    module = optimized(
        kernel(
            f"""{load("zero", "%t[%c0]")}
            %sum = scf.for %i = %c0 to %c512 step %c64 iter_args(%so_far = %zero) -> ({V}) {{
              {body} {compute("more", "vadd", "so_far", "total")} scf.yield %more : {V} }}
            {store("sum", "%q[%c0]")}"""
        ),
        "unroll",
    )
    assert len(named(module, "pto.vcadd")) == 1


def test_hoisting_stops_at_the_register_limit():
    body = "".join(load(f"x{n}", f"%p[%c{64 * n}]") + store(f"x{n}", "%q[%i]") for n in range(40))
    text = kernel(f"scf.for %i = %c0 to %c128 step %c64 {{ {body} }}")
    module = optimized(text, "hoist-invariants")
    assert peak_pressure(scope_of(module)).vectors == 32
    assert len([op for op in named(module, "pto.vlds") if op.parent_op().name == "scf.for"]) == 9


def test_reusing_loads_stops_at_the_register_limit():
    steps = (
        load(f"x{n}", f"%p[%c{64 * (n % 34)}]") + compute(f"s{n + 1}", "vsub", f"s{n}", f"x{n}")
        for n in range(68)
    )
    module = optimized(
        kernel(load("s0", "%t[%c0]") + "".join(steps) + store("s68", "%q[%c0]")), "memory-opt"
    )
    assert peak_pressure(scope_of(module)).fits()
    assert 34 < len(named(module, "pto.vlds")) < 68


def test_schedule_removes_spills():
    loads = "".join(load(f"x{n}", f"%p[%c{64 * n}]") for n in range(40))
    text = kernel(loads + "".join(store(f"x{n}", f"%q[%c{64 * n}]") for n in range(40)))
    assert not peak_pressure(scope_of(ptoc.parse(text))).fits()
    assert peak_pressure(scope_of(optimized(text, "schedule"))).fits()


@pytest.mark.parametrize("name", ["memory-opt", "scope-cse", "schedule"])
def test_nothing_crosses_an_unknown_op(name):
    cast = (
        '= pto.vcvt %x, %all {part = "EVEN", rnd = "R", sat = "SAT"}'
        f" : {V}, !pto.mask<b32> -> !pto.vreg<128xf16>\n"
    )
    first = load("x", "%p[%c0]") + f"%a {cast}" + store("x", "%q[%c0]")
    second = load("y", "%p[%c0]") + f"%b {cast}" + chain("y", 20) + store("v20", "%q[%c0]")
    text = kernel(f'{first} "vendor.op"() : () -> ()\n{second}')
    assert ptoc.optimize(text, [name]).text == ptoc.optimize(text, []).text


def test_a_barrier_that_orders_through_memory_stays():
    body = f"""{load("x", "%p[%c0]")} {store("x", "%t[%c0]")} pto.mem_bar "VST_VLD"
        {load("y", "%q[%c0]")} {store("y", "%p[%c0]")}"""
    assert named(optimized(kernel(body), "memory-opt"), "pto.mem_bar")


@pytest.mark.parametrize("pair", [("0.0", "-0.0"), ("0x7FC00000", "0xFFC00001")])
def test_constants_with_other_bits_are_not_merged(pair):
    body = "".join(
        f"""%s{n} = arith.constant {text} : f32
        %v{n} = pto.vbr %s{n} : f32 -> {V}
        {store(f"v{n}", f"%q[%c{64 * n}]")}"""
        for n, text in enumerate(pair)
    )
    assert len(named(optimized(kernel(body), "scope-cse"), "pto.vbr")) == 2
