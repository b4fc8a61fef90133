"""Loops and branches carry variables as Python would."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np

from ptoc import frontend as pto
from ptoc.dialects.api import print_module
from tests.frontend.helpers import on_scalars, on_vectors


def test_a_loop_carries_variables_that_depend_on_each_other():
    def fibonacci(n):
        a, b = pto.Variable(0), pto.Variable(1)
        for _ in pto.loop(n):
            a.value, b.value = b.value, a.value + b.value
        return a.value

    assert list(map(on_scalars(fibonacci, [pto.i32]), range(8))) == [0, 1, 1, 2, 3, 5, 8, 13]


def test_nested_loops_and_branches():
    def traced(n):
        total, last, fixed = pto.Variable(0), pto.Variable(-1), pto.Variable(100)
        for i in pto.loop(1, n, 2):
            for j in pto.loop(i):
                with pto.when(j % 3 == 0):
                    total.value += j * fixed.value
                with pto.otherwise():
                    last.value = j
                    with pto.when(last.value > 4):
                        total.value -= 1
        return total.value * 10 + last.value

    def plain(n):
        total, last = 0, -1
        for i in range(1, n, 2):
            for j in range(i):
                if j % 3 == 0:
                    total += j * 100
                else:
                    last = j
                    total -= last > 4
        return total * 10 + last

    computed = on_scalars(traced, [pto.index])
    assert [computed(n) for n in range(11)] == [plain(n) for n in range(11)]


def test_otherwise_sees_what_variables_held_before_the_branch():
    def formula(n):
        x = pto.Variable(n)
        with pto.when(n > 0):
            x.value = 1000
        with pto.otherwise():
            x.value *= 2
        return x.value

    assert list(map(on_scalars(formula, [pto.i32]), (1, -4))) == [1000, -8]


def test_a_loop_carries_vectors_and_masks():
    def formula(a):
        x, seen = pto.Variable(a), pto.Variable(a < 0)
        for _ in pto.loop(3):
            x.value += 1
            seen.value |= x.value == 10
        return pto.where(seen.value, x.value, -1)

    a = np.arange(64, dtype=np.int32)
    np.testing.assert_array_equal(on_vectors(formula, a), np.where((a >= 7) & (a < 10), a + 3, -1))


def test_a_loop_carries_only_what_it_changes_and_keeps_narrow_counters():
    def kernel(n, out):
        fixed, moving = pto.Variable(n), pto.Variable(out)
        for _ in pto.loop(n):
            moving.value[0] = fixed.value
            moving.value += 1

    module = pto.build(kernel, [pto.i16, pto.ptr(pto.i16)])
    (loop,) = [op for op in module.walk() if op.name == "scf.for"]
    assert list(map(str, loop.body.block.arg_types)) == ["i16", "!pto.ptr<i16, gm>"]


def test_names_may_be_used_again_in_a_loop():
    def formula(n):
        total, x = pto.Variable(n), n + 1
        for i in pto.loop(n):
            for k in range(2):
                x = i + k
                total.value += x
        return total.value

    assert on_scalars(formula, [pto.i32])(3) == 12


def test_a_generator_may_hold_the_loops():
    def pairs(n):
        for i in pto.loop(n):
            yield from ((i, j) for j in pto.loop(i))

    def formula(n):
        total = pto.Variable(n)
        for i, j in pairs(n):
            total.value += i * j
        return total.value

    assert on_scalars(formula, [pto.i32])(4) == 4 + sum(i * j for i in range(4) for j in range(i))


def test_an_unsigned_variable_takes_a_number():
    def formula(n):
        level = pto.Variable(n.astype(pto.ui8))
        with pto.when(n > 9):
            level.value = 200
        return level.value

    assert list(map(on_scalars(formula, [pto.i32]), (3, 10))) == [3, 200]


def test_threads_build_side_by_side():
    def build(number, barrier=None):
        def kernel(out):
            for i in pto.loop(number + 1):
                if barrier:
                    barrier.wait(60)
                out[i] = number

        return print_module(pto.build(kernel, [pto.ptr(pto.i32)]))

    with ThreadPoolExecutor(4) as pool:
        parallel = list(pool.map(build, range(4), [Barrier(4)] * 4))
    assert parallel == [build(number) for number in range(4)]
