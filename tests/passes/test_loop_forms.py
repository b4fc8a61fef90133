"""Each way of reshaping a loop, forced, against the interpreter for few and many trips."""

from random import Random

import pytest

import ptoc
from ptoc.analysis.structure import walk
from ptoc.dialects.api import print_module
from ptoc.dialects.loops import Loop
from ptoc.rewrite import context, guard_loop, peel_loop, split_loop, unroll_loop
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.scheduling import tuning
from tests.passes.vector_code import M, V, compute, kernel, load, named, store

COUNTS = (-70, 0, 1, 64, 65, 200, 256, 700, 1100)


def random_loop(random, upper):
    """Lanewise work with a tail, one or two reductions, and perhaps a second user of one."""
    lower = random.choice((0, 0, 64))
    body = f"""%i = arith.index_cast %j : i32 to index
        %left = arith.subi {upper}, %j : i32
        %tail, %rest = pto.plt_b32 %left : i32 -> {M}, i32
        {load("v0", "%p[%i]")}"""
    length = random.randint(4, 9)
    for n in range(1, length):
        other = random.choice(("first", f"v{n - 1}", f"v{random.randrange(n)}"))
        body += compute(f"v{n}", random.choice(("vadd", "vmul", "vmin")), f"v{n - 1}", other)
    body += f"%kept = pto.vsel %v{length - 1}, %first, %tail : {V}, {V}, {M} -> {V}\n"
    body += compute("most", "vmax", "a", "kept")
    body += compute("sum", random.choice(("vadd", "vmin")), f"v{random.randrange(length)}", "b")
    body += store(random.choice(("kept", "kept", "sum")), "%q[%i]", "%tail")
    return kernel(
        f"""{load("first", "%t[%c0]")}
        %r:2 = scf.for %j = %c{lower}_i32 to {upper} step %c64_i32
            iter_args(%a = %first, %b = %first) -> ({V}, {V}) : i32 {{
          {body}
          scf.yield %most, %sum : {V}, {V}
        }}
        {store("r#0", "%t[%c64]")} {store("r#1", "%t[%c128]")}""",
        "%n: i32",
    )


def assert_same(text, module, counts):
    for n in counts:
        verdict = ptoc.verify(text, print_module(module), args={"n": n}, trials=1)
        assert verdict.same, f"n = {n}: {verdict}"


def is_hardware_loop(op):
    trips = Loop(op).trips
    return (trips.lower, trips.step, str(Loop(op).counter.type)) == (0, 1, "i16")


@pytest.mark.parametrize(
    "reshape",
    [
        guard_loop,
        peel_loop,
        lambda loop, editor: split_loop(loop, editor, multiple_of=3),
        lambda loop, editor: unroll_loop(loop, editor, factor=3),
    ],
    ids=["guard", "peel", "split", "unroll"],
)
@pytest.mark.parametrize("upper", ["%n", "%c700_i32"])
def test_a_reshaped_loop_computes_the_same_and_can_be_put_back(reshape, upper):
    text = random_loop(Random(1), upper)
    module, editor = ptoc.parse(text), Editor()
    printed = print_module(module)
    reshape(Loop(named(module, "scf.for")[0]), editor)
    assert print_module(module) != printed
    assert_same(text, module, COUNTS if upper == "%n" else [0])
    editor.undo()
    assert print_module(module) == printed


@pytest.mark.parametrize("name", ["split-tails", "split-reductions", "software-pipeline", "unroll"])
def test_every_form_is_right_whatever_the_model_says(name, monkeypatch):
    random, changed = Random(name), 0

    def take_any(loop, forms, outlook, cx):
        return tuning._Verdict(random.randrange(len(forms)), 0, 0, 0)

    monkeypatch.setattr(tuning, "_search", take_any)
    monkeypatch.setattr(tuning, "_DOUBT", 1)
    monkeypatch.setattr(tuning, "_LEAST_SHARE", -1)
    monkeypatch.setattr(tuning, "_LEAST_IN_SCOPE", -1)
    monkeypatch.setattr(context, "_unless_it_pays", lambda *_: None)
    for upper in ("%n", "%c832_i32", "%c1000_i32") * 3:
        text = random_loop(random, upper)
        module = ptoc.optimize(text, [name]).module
        if not module.is_structurally_equivalent(ptoc.parse(text)):
            changed += 1
            assert all(is_hardware_loop(op) for op in walk(module) if op.name == "scf.for")
            assert_same(text, module, random.sample(COUNTS, 4) if upper == "%n" else [0])
    assert changed >= 4


def test_a_loop_that_nothing_bounds_is_left_with_a_remark():
    fill = f"""%i = arith.index_cast %j : i32 to index
        %none = pto.pset_b32 "PAT_ALLF" : {M}
        {store("x", "%q[%i]", "%none")}"""
    body = f"{load('x', '%p[%c0]')} scf.for %j = %c0_i32 to %n step %c64_i32 : i32 {{ {fill} }}"
    (remark,) = ptoc.optimize(kernel(body, "%n: i32"), ["unroll{factor=2}"]).remarks
    assert remark.message == "not unrolled: it may run more than 32,767 times"
