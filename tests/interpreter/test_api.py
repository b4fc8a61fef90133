"""`ptoc.run`: arguments, kernels, control flow and results."""

from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

import ptoc
from ptoc.interpreter.engine.machine import Observer
from ptoc.interpreter.program import Program
from tests.interpreter.kernels import (
    GM,
    M,
    V,
    copy_in,
    copy_out,
    in_place,
    kernel,
    lines,
    run,
    sync,
)

COPY = kernel(lines(copy_in(), sync("MTE2", "MTE3"), copy_out()))
DOUBLE = kernel(in_place(f"%w = pto.vadd %v, %v, %all : {V}, {V}, {M} -> {V}"))
INTS = "!pto.ptr<i32, gm>"
KEEP = f"pto.store_scalar %r, %out[%c0] : {INTS}, i32"


def numbers():
    return np.arange(64, dtype=np.float32)


@pytest.mark.parametrize(
    "target",
    [
        np.zeros((8, 8), np.float32).T,
        np.zeros(128, np.float32)[::2],
        np.zeros(64, ">f4"),
        np.zeros(256, np.uint8),
        np.zeros(128, ml_dtypes.bfloat16),
    ],
)
def test_any_array_is_changed_in_place(target):
    ptoc.run(COPY, numbers(), target)
    assert target.astype(target.dtype.newbyteorder("=")).tobytes() == numbers().tobytes()


def test_one_array_for_two_arguments():
    x = numbers()
    assert not ptoc.run(DOUBLE, x, x).hazards
    assert (x == 2 * numbers()).all()
    assert "argument 0" in str(
        ptoc.run(kernel(lines(copy_in(), copy_out("%ub512"))), x, x[:]).hazards[1]
    )


def test_a_read_only_array_can_only_be_read():
    fixed = np.frombuffer(numbers().tobytes(), np.float32)
    ptoc.run(COPY, fixed, numbers())
    with pytest.raises(ptoc.InputError, match="argument 1, which is read-only"):
        ptoc.run(COPY, numbers(), fixed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((numbers(),), "takes 2 arguments"),
        (([1.0], 1), "argument 0 .* needs a NumPy array"),
        ((np.array([None]), 1), "not an array of object"),
        ((numbers(), numbers()), "argument 1 .* needs a number"),
        ((numbers(), 1.5), "needs a whole number"),
        ((numbers(), float("nan")), "needs a whole number"),
        ((numbers(), 2**32), "does not fit in 32 bits"),
    ],
)
def test_wrong_arguments(arguments, message):
    with pytest.raises(ptoc.InputError, match=message):
        ptoc.run(kernel("", f"%in: {GM}, %n: i32"), *arguments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "several kernels.*first, second"),
        ({"kernel": "secnd"}, "did you mean second"),
        ({"kernel": "first", "blocks": 0}, "number of blocks"),
        ({"kernel": "first", "step_limit": None}, "step limit"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(ptoc.InputError, match=message):
        ptoc.run(lines(kernel("", "", "first"), kernel("", "", "second")), **options)


@pytest.mark.parametrize(
    "op", ['"other.thing"() : () -> ()', "pto.set_store_atomic_cfg %c0_i64 : i64"]
)
def test_an_op_without_semantics_is_refused_by_name(op):
    name = op.split()[0].strip('"()')
    with pytest.raises(ptoc.InputError, match=rf":\d+:1: error: cannot run '{name}'"):
        run(op)


def result_of(body, n, helpers=""):
    out = np.zeros(1, np.int32)
    ptoc.run(helpers + kernel(lines(body, KEEP), f"%out: {INTS}, %n: i32"), out, n, strict=True)
    return out[0]


@pytest.mark.parametrize("n", [-9, -3, np.int64(4), 8.0])
def test_loops_count_as_signed(n):
    body = """%r = scf.for %i = %c-3_i32 to %n step %c2_i32
        iter_args(%sum = %c100_i32) -> (i32) : i32 {
      %next = arith.addi %sum, %i : i32
      scf.yield %next : i32
    }"""
    assert result_of(body, n) == 100 + sum(range(-3, int(n), 2))


def test_while_if_and_call():
    collatz = """func.func @next(%x: i32) -> i32 {
      %one = arith.constant 1 : i32
      %odd = arith.trunci %x : i32 to i1
      %y = scf.if %odd -> (i32) {
        %three = arith.constant 3 : i32
        %triple = arith.muli %x, %three : i32
        %up = arith.addi %triple, %one : i32
        scf.yield %up : i32
      } else {
        %down = arith.shrui %x, %one : i32
        scf.yield %down : i32
      }
      return %y : i32
    }
    """
    body = """%end, %r = scf.while (%x = %n, %k = %c0_i32) : (i32, i32) -> (i32, i32) {
      %more = arith.cmpi ne, %x, %c1_i32 : i32
      scf.condition(%more) %x, %k : i32, i32
    } do {
    ^bb0(%x: i32, %k: i32):
      %y = func.call @next(%x) : (i32) -> i32
      %l = arith.addi %k, %c1_i32 : i32
      scf.yield %y, %l : i32, i32
    }"""
    assert result_of(body, 27, collatz) == 111


def test_endless_recursion_is_stopped():
    with pytest.raises(ptoc.Error, match="nested more than"):
        ptoc.run(kernel("func.call @test() : () -> ()", ""))


def test_struct_fields():
    type_ = "!pto.struct<f32, !pto.struct<i32>>"
    body = lines(
        f"%s = pto.declare_struct -> {type_}",
        f"pto.struct_set %s [1, 0], %n : {type_}, i32",
        f"%r = pto.struct_get %s [1, 0] : {type_} -> i32",
    )
    assert result_of(body, -7) == -7


def test_counts_and_ub():
    module = ptoc.parse(DOUBLE)
    printed = str(module)
    result = ptoc.run(module, numbers(), numbers())
    assert (result.vector_instructions, result.counts["pto.set_flag"]) == (3, 2)
    assert (result.ub[:256].view(np.float32) == 2 * numbers()).all() and not result.ub[256:].any()
    assert str(module) == printed


def test_launch_from_a_given_ub_with_an_observer():
    accesses = []

    class Swapper(Observer):
        def executed(self, op, operands, results):
            return operands[:1] if op.name == "pto.vadd" else None

        def accessed(self, op, memory, addresses, is_write):
            accesses.append((memory.name, is_write, len(addresses)))

    out = np.zeros(8, np.float32)
    program = Program(ptoc.parse(DOUBLE))
    result = program.launch([numbers(), out], ub=np.full(512, 7, np.uint8), observer=Swapper())
    assert out.tolist() == list(range(8)) and result.reach == {0: 256, 1: 256}
    assert result.ubs[0, 0][511:513].tolist() == [7, 0]
    assert accesses[:2] == [("argument 0", False, 256), ("UB", True, 256)] and len(accesses) == 6


def test_threads_share_a_program():
    program, buffers = Program(ptoc.parse(DOUBLE)), [numbers() + k for k in range(32)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda x: program.launch([x, x]), buffers))
    assert all((x == 2 * (numbers() + k)).all() for k, x in enumerate(buffers))
