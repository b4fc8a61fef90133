"""Each mistake is refused at the line that makes it."""

import numpy as np
import pytest

import ptoc
from ptoc import frontend as pto
from ptoc.frontend import ops


def refusal(body):
    """The diagnostic for `body(x, n, ub)` in a vecscope: a vector of f32, an i32 and a buffer."""

    def kernel(n):
        ub = pto.alloc(pto.f32, 64)
        with pto.vecscope():
            body(ub.load(), n, ub)

    with pytest.raises(ptoc.InputError) as caught:
        pto.build(kernel, [pto.i32])
    return caught.value.diagnostic


def in_gm():
    return pto.pointer(pto.f32, 0, space="gm")


def struct():
    return ops.declare_struct(to="!pto.struct<f32>")


MISTAKES = {
    "must have the type of 'lhs'": lambda x, n, ub: x + x.view(pto.f16),
    "'scalar' must be f32, got i32": lambda x, n, ub: x * n,
    "0.5 is not a value of type i32": lambda x, n, ub: n * 0.5,
    "types differ: f32 and i32": lambda x, n, ub: n + pto.constant(1, pto.f32),
    "256 does not fit in ui8": lambda x, n, ub: pto.full(256, pto.ui8),
    "3000000000 does not fit in i32": lambda x, n, ub: n < 3_000_000_000,
    "4294967296 does not fit in i32": lambda x, n, ub: n // 2**32,
    "200 does not fit in i8": lambda x, n, ub: x.view(pto.i8) > 200,
    "cannot shift i32 by 32": lambda x, n, ub: n << 32,
    "cannot shift i16 by -1": lambda x, n, ub: x.view(pto.i16) >> -1,
    "-1 does not fit in ui16": lambda x, n, ub: pto.full(-1, pto.ui16),
    "1000000.0 does not fit in f16": lambda x, n, ub: pto.full(1e6, pto.f16),
    "'/' is not defined on vectors of i32": lambda x, n, ub: x.view(pto.i32) / 2,
    "'%' is not defined on vectors": lambda x, n, ub: x % 2,
    "'%' is not defined on f32": lambda x, n, ub: n.astype(pto.f32) % 2,
    "'/' is not defined on i32": lambda x, n, ub: n / 2,
    "'+' takes scalars and vectors": lambda x, n, ub: x + (x > 0),
    "division by zero": lambda x, n, ub: n // 0,
    "needs part = EVEN or ODD": lambda x, n, ub: x.astype(pto.f16),
    "cannot cast f32 to ui8": lambda x, n, ub: x.astype(pto.ui8),
    "unknown element type 'f33'": lambda x, n, ub: x.view("f33"),
    "'vector<2xf16> x' is not a type": lambda x, n, ub: pto.ptr("vector<2xf16> x"),
    "tuple<' is not a type": lambda x, n, ub: pto.ptr("tuple<" * 2000),
    "of kind path, got 1.5": lambda x, n, ub: ops.struct_get(struct(), path=1.5, to=pto.f32),
    "expected a type": lambda x, n, ub: x.view(np.float32),
    "cannot store a vector of f16": lambda x, n, ub: ub.store(x.view(pto.f16)),
    "must be !pto.mask<b32>": lambda x, n, ub: ops.vexp(x, pto.mask(pto.f16)),
    "PAT_VL5": lambda x, n, ub: pto.mask(pto.f32, "PAT_VL5"),
    "cannot have -1 lanes": lambda x, n, ub: pto.mask(pto.f32, -1),
    "where() takes": lambda x, n, ub: pto.where(n > 0, x, x),
    "use when()": lambda x, n, ub: 1 if n > 0 else 2,
    "in place of range()": lambda x, n, ub: range(n),
    "cannot be iterated": lambda x, n, ub: list(ub),
    "got ndarray": lambda x, n, ub: x + np.zeros(64),
    "use its .value": lambda x, n, ub: x + pto.Variable(x),
    "cannot be given i32": lambda x, n, ub: setattr(pto.Variable(x), "value", n),
    "step must be positive": lambda x, n, ub: next(pto.loop(9, 0, -1)),
    "bounds must be integers": lambda x, n, ub: next(pto.loop(2.5)),
    "when() takes a comparison": lambda x, n, ub: pto.when(x > 0).__enter__(),
    "must directly follow": lambda x, n, ub: pto.otherwise().__enter__(),
    "inside another": lambda x, n, ub: pto.vecscope().__enter__(),
    "did you mean vadd": lambda x, n, ub: ops.vaddd(x, x),
    "needs the operand 'rhs'": lambda x, n, ub: ops.vadd(x),
    "needs a !pto.vreg": lambda x, n, ub: ops.vadd(x, 1),
    "too many arguments": lambda x, n, ub: ops.vintlv(x, x, x),
    "is given 'lhs' twice": lambda x, n, ub: ops.vintlv(x, x, lhs=x),
    "has no 'right'": lambda x, n, ub: ops.vadd(x, right=x),
    "needs part: LOWER or HIGHER": lambda x, n, ub: ops.vpack(x.view(pto.i32)),
    "needs its result's type": lambda x, n, ub: ops.vbitcast(x),
    "no post-update form": lambda x, n, ub: ops.vadd(x, x, post_update=True),
    "bytes of ub's": lambda x, n, ub: pto.alloc(pto.f32, 1 << 16),
    "positive Python integer": lambda x, n, ub: pto.alloc(pto.f32, n),
    "unknown address space": lambda x, n, ub: pto.alloc(pto.f32, 1, space="l9"),
    "between gm and ub": lambda x, n, ub: pto.copy(ub, ub, 1),
    "32 bytes apart": lambda x, n, ub: pto.copy(in_gm(), ub, 3, rows=2),
    "cannot copy -1 rows": lambda x, n, ub: pto.copy(in_gm(), ub, 8, rows=-1),
    "must be outside": lambda x, n, ub: pto.sync("MTE2", "V"),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_mistake(words):
    found = refusal(MISTAKES[words])
    assert words in found.message
    assert found.location.file == __file__
    assert found.location.line == MISTAKES[words].__code__.co_firstlineno


def test_the_caret_and_the_callers():
    def body(x, n, ub):
        ub.store(abs(x) + (n + 0.5))

    found = refusal(body)
    assert found.location.line_text[found.location.column - 1 :] == "n + 0.5))"
    assert [note.location.line_text.strip() for note in found.notes] == ["body(ub.load(), n, ub)"]


def test_a_value_that_leaves_its_loop():
    def body(x, n, ub):
        for _ in pto.loop(n):
            y = x + 1
        ub.store(y)

    found = refusal(body)
    assert "ub.store(y)" in found.location.line_text
    assert "y = x + 1" in found.notes[0].location.line_text


def rebinds_a_vector(x, n, ub):
    for _ in pto.loop(n):
        x = x * 2
        ub.store(x)


def rebinds_a_number(x, n, ub):
    offset = 0
    for _ in pto.loop(n):
        ub.store(x, offset)
        offset += 64


def breaks(x, n, ub):
    for _ in pto.loop(n):
        break


def returns(x, n, ub):
    for _ in pto.loop(n):
        return


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (rebinds_a_vector, "`x = Variable(...)`"),
        (rebinds_a_number, "`offset = Variable(...)`"),
        (breaks, "left before its end"),
        (returns, "left before its end"),
    ],
)
def test_python_that_one_trace_would_get_wrong(body, words):
    found = refusal(body)
    assert words in found.message
    assert "in pto.loop(n)" in found.location.line_text


def test_a_name_rebound_around_a_generator_of_loops():
    def tiles(n):
        for row in pto.loop(n):
            yield 64 * row

    def body(x, n, ub):
        for offset in tiles(n):
            x = x * 2
            ub.store(x, offset)

    assert "`x = Variable(...)`" in refusal(body).message


def test_a_variable_set_between_when_and_otherwise():
    def body(x, n, ub):
        count = pto.Variable(n)
        with pto.when(n > 0):
            count.value += 1
        count.value = n
        with pto.otherwise():
            count.value += 2

    assert "must directly follow" in refusal(body).message


def test_a_variable_does_not_leave_a_vecscope():
    def kernel(out):
        count = pto.Variable(pto.constant(0, pto.i32))
        for _ in pto.loop(2):
            with pto.vecscope():
                count.value += 1

    with pytest.raises(ptoc.InputError, match="only memory out of a vecscope"):
        pto.build(kernel, [pto.ptr(pto.i32)])


def test_a_value_of_another_kernel():
    stolen = []
    pto.build(lambda n: stolen.append(n), [pto.i32], name="first")
    assert "from outside" in refusal(lambda x, n, ub: n + stolen[0]).message


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: pto.full(0, pto.f32), "only while a kernel is being built"),
        (lambda: pto.build(lambda: pto.full(0, "f32"), [], name="k"), "inside `with vecscope"),
        (lambda: pto.kernel(name="k")(lambda n: None), "'n' needs a type"),
        (lambda: pto.build(lambda n: None, [], name="k"), "cannot call this with 0 arguments"),
        (lambda: pto.build(lambda: pto.sync("MTE9", "V"), [], name="k"), "PIPE_MTE9"),
        (lambda: pto.build(lambda: 1, [], name="k"), "returns nothing"),
        (lambda: pto.build(lambda: None, []), "choose one with name="),
        (lambda: pto.build(lambda: None, [], name=3), "3 cannot name a kernel"),
        (lambda: pto.build(lambda n: None, pto.i32, name="k"), "come in a list"),
        (lambda: pto.build(lambda: None, [], kind="scalar"), "vector, cube or mixed"),
    ],
)
def test_mistakes_around_the_kernel(attempt, words):
    with pytest.raises(ptoc.InputError, match=words) as caught:
        attempt()
    assert caught.value.diagnostic.location.line == attempt.__code__.co_firstlineno
