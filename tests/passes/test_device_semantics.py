"""Kernels whose result depends on a detail of the device, before and after the passes."""

import re

import numpy as np
import pytest

import ptoc
from ptoc.analysis.registers.control import Ctrl, CtrlStates
from ptoc.analysis.structure import vector_scopes
from ptoc.interpreter.program import Program
from tests.passes.vector_code import named
from tests.shared_data import SHARED, needs_shared

NAMES = {"f16": "f16", "f32": "f32", "si16": "i16", "si32": "i32", "i32": "i32"}
NUMPY = {"f16": np.float16, "f32": np.float32, "si16": np.int16, "si32": np.int32, "i32": np.int32}
ROW = 128
"""Elements between the rows of %p."""


def set_bits(**bits):
    """As in set_bits(b53=1)."""
    lines, last = ["%ctrl = pto.get_ctrl : i64"], "%ctrl"
    for name, value in bits.items():
        lines.append(f"%{name} = arith.constant {name[1:]} : i64")
        lines.append(f"%with_{name} = pto.sbitset{value} {last}, %{name} : i64, i64 -> i64")
        last = f"%with_{name}"
    return "\n".join([*lines, f"pto.set_ctrl {last} : i64"])


def kernel(element, body, before="", after="", **scalars):
    """%x and %y are rows 0 and 1 of %p, and %r goes to row 2. In `body`, V, M and S are types."""
    bits = int(element[-2:])
    constants = [f"%{k} = arith.constant {v} : {NAMES[element]}" for k, v in scalars.items()]
    text = f"""func.func @k(%p: P) attributes {{pto.kernel}} {{
        %row0 = arith.constant 0 : index
        %row1 = arith.constant {ROW} : index
        %row2 = arith.constant {2 * ROW} : index
        {" ".join(constants)}
        {before}
        pto.vecscope {{
          %all = pto.pset_b{bits} "PAT_ALL" : M
          %x = pto.vlds %p[%row0] : P -> V
          %y = pto.vlds %p[%row1] : P -> V
          {body}
          pto.vsts %r, %p[%row2], %all : V, P, M
        }}
        {after}
        return
    }}"""
    types = {
        "V": f"!pto.vreg<{2048 // bits}x{element}>",
        "M": f"!pto.mask<b{bits}>",
        "P": f"!pto.ptr<{element}, ub>",
        "S": NAMES[element],
    }
    return re.sub(r"\b[VMPS]\b", lambda found: types[found[0]], text)


def check(element, text, x, expected, y=0):
    """The first lanes of %r are `expected`, as written and after -O. Gives the optimized module."""
    result = ptoc.optimize(text, ["O"], verify=True)
    for source in (text, result.text):
        rows = np.zeros((4, ROW), NUMPY[element])
        rows[0], rows[1] = np.resize(x, ROW), np.resize(y, ROW)
        ub = Program(ptoc.parse(source)).launch([0], ub=rows.view(np.uint8).ravel()).ub
        rows = ub[: rows.nbytes].view(rows.dtype).reshape(rows.shape)
        assert repr(rows[2, : len(expected)]) == repr(np.array(expected, NUMPY[element]))
    assert ptoc.optimize(result.text, ["O"]).text == result.text
    return result.module


def select(first, second, mode):
    return f"""%m = pto.vcmps %x, %zero, %all, "{mode}" : V, S, M -> M
        %r = pto.vsel {first}, {second}, %m : V, V, M -> V"""


@pytest.mark.parametrize(
    ("arms", "of_nan", "is_relu"),
    [(("%x", "%z", "gt"), 0, False), (("%z", "%x", "le"), np.nan, True)],
)
def test_a_select_becomes_a_relu_only_if_it_keeps_nan(arms, of_nan, is_relu):
    text = kernel("f16", "%z = pto.vbr %zero : S -> V\n" + select(*arms), zero=0.0)
    module = check("f16", text, [np.nan, -0.0, -2, 3], [of_nan, 0, 0, 3])
    assert bool(named(module, "pto.vrelu")) == is_relu


@pytest.mark.parametrize("slope", [-2.0, 2.0])
def test_a_select_becomes_a_leaky_relu_only_if_minus_zero_stays(slope):
    body = "%s = pto.vmuls %x, %slope, %all : V, S, M -> V\n" + select("%s", "%x", "lt")
    text = kernel("f16", body, zero=0.0, slope=slope)
    module = check("f16", text, [-0.0, 0.0, -1], [-0.0, 0.0, -slope])
    assert bool(named(module, "pto.vlrelu")) == (slope > 0)


def test_a_select_with_a_slope_in_each_lane_stays():
    body = "%s = pto.vmul %x, %y, %all : V, V, M -> V\n" + select("%x", "%s", "ge")
    check("f32", kernel("f32", body, zero=0.0), [-0.0], [-0.0, -0.0], y=[-1, np.inf])


def test_a_division_by_a_power_of_two_flushes():
    body = "%d = pto.vbr %half : S -> V\n%r = pto.vdiv %x, %d, %all : V, V, M -> V"
    text = kernel("f32", body, half=0.5)
    check("f32", text, [2.0**-127, 3], [0, 6])
    assert not named(ptoc.optimize(text, ["O"], fast_math=True).module, "pto.vdiv")


def test_descending_indices_end_at_their_scalar():
    body = """%i = pto.vci %five {order = "DESC"} : S -> V
        %r = pto.vmaxs %i, %five, %all : V, S, M -> V"""
    check("si16", kernel("si16", body, five=5), 0, range(132, 4, -1))


def test_a_gather_by_descending_indices_reverses():
    body = """%i = pto.vci %zero {order = "DESC"} : S -> V
        %r = pto.vgather2 %p, %i, %all : P, V, M -> V"""
    check("i32", kernel("i32", body, zero=0), range(64), range(63, -1, -1))


def lanewise(*steps):
    """Each step is (op, second operand), on the result of the step before."""
    names = ["%x", *(f"%v{n}" for n in range(1, len(steps))), "%r"]
    return "\n".join(
        f"{result} = pto.{op} {source}, {other}, %all : V, {'S' if op[-1] == 's' else 'V'}, M -> V"
        for (op, other), source, result in zip(steps, names, names[1:], strict=False)
    )


@pytest.mark.parametrize(
    ("body", "saturated", "wrapped"),
    [
        (lanewise(("vadds", "%big"), ("vadds", "%minus")), 2767, 20000),
        (lanewise(("vmuls", "%four")), 32767, 14464),
        (lanewise(("vadd", "%x"), ("vadd", "%y"), ("vadd", "%y"), ("vadd", "%y")), 2767, 10000),
        ("%c = pto.vbr %least : S -> V\n" + lanewise(("vsub", "%c")), 32767, -12768),
        ("%c = pto.vbr %big : S -> V\n%r = pto.vadd %c, %c, %all : V, V, M -> V", 32767, -5536),
    ],
    ids=["sums", "product", "chain", "difference", "constants"],
)
def test_integers_saturate_under_bit_53(body, saturated, wrapped):
    scalars = {"big": 30000, "minus": -30000, "four": 4, "least": -32768}
    for bit, expected in ((1, saturated), (0, wrapped)):
        text = kernel("si16", body, before=set_bits(b53=bit), **scalars)
        check("si16", text, 20000, [expected], y=-10000)


@pytest.mark.parametrize(
    "body",
    [
        lanewise(("vmuls", "%one")),
        lanewise(("vmax", "%x")),
        lanewise(("vmins", "%inf")),
        lanewise(("vadds", "%zero")),
    ],
)
def test_an_idle_f16_op_saturates_once_bit_48_is_clear(body):
    x, scalars = [np.inf, -np.inf, np.nan], {"one": 1.0, "inf": "0x7C00", "zero": -0.0}
    check("f16", kernel("f16", body, before=set_bits(b48=0), **scalars), x, [65504, -65504, 0])
    check("f16", kernel("f16", body, before=set_bits(b48=0, b60=0), **scalars), x, x)
    plain = check("f16", kernel("f16", body, **scalars), x, x)
    assert len(list(vector_scopes(plain)[0].regions[0].ops)) == 3


def test_a_broadcast_becomes_a_scalar_whatever_ctrl_holds():
    body = "%c = pto.vbr %big : S -> V\n" + lanewise(("vadd", "%c"))
    text = kernel("si16", body, before=set_bits(b53=1), big=30000)
    assert named(check("si16", text, 20000, [32767]), "pto.vadds")


DEAD_CAST = """%unused = pto.vcvt %y, %all {rnd = "R", sat = "SAT", part = "EVEN"}
    : V, M -> !pto.vreg<256xsi8>"""


def test_bit_60_stays_clear_when_the_last_cast_goes():
    square = lanewise(("vmul", "%x"))
    check("f16", kernel("f16", square, before=set_bits(b48=0)), 300, [65504])
    text = kernel("f16", f"{DEAD_CAST}\n{square}", before=set_bits(b48=0))
    assert not named(check("f16", text, 300, [np.inf]), "pto.vcvt")


@pytest.mark.parametrize(("op", "is_cleared"), [("vmul", True), ("vand", False)])
def test_bit_60_is_cleared_only_where_an_op_could_tell(op, is_cleared):
    text = kernel("f16", f"{DEAD_CAST}\n{lanewise((op, '%y'))}")
    module = ptoc.optimize(text, ["dead-part-elim"], verify=True).module
    assert not named(module, "pto.vcvt")
    assert bool(named(module, "pto.set_ctrl")) == is_cleared


def test_bit_50_keeps_nan_in_a_saturating_cast_to_fp8():
    body = """%n = pto.vcvt %x, %all {rnd = "R", sat = "SAT", part = "P0"} : V, M -> F8
        %m = pto.pset_b8 "PAT_ALL" : !pto.mask<b8>
        %r = pto.vcvt %n, %m {part = "P0"} : F8, !pto.mask<b8> -> V"""
    body = body.replace("F8", "!pto.vreg<256xf8E4M3FN>")
    for bit, of_nan in enumerate((0, np.nan)):
        check("f32", kernel("f32", body, before=set_bits(b50=bit)), [np.nan, 1e9], [of_nan, 448])


HELPERS = f"""llvm.func @outside()
    func.func private @declared()
    func.func private @plain() {{ return }}
    func.func private @saturating() {{ {set_bits(b53=1)} return }}
"""
IN_LOOP = "scf.for %i = %row0 to %row2 step %row1 {"


@pytest.mark.parametrize(
    ("before", "after", "state"),
    [
        ("llvm.call @outside() : () -> ()", "", Ctrl.FIXED),
        ("call @declared() : () -> ()", "", Ctrl.FIXED),
        ("call @saturating() : () -> ()", "", Ctrl.FIXED),
        ('"pto.novel"() : () -> ()', "", Ctrl.FIXED),
        (set_bits(b53=1), "", Ctrl.FIXED),
        (set_bits(b60=1), "", Ctrl.FIXED),
        (IN_LOOP, set_bits(b53=1) + "}", Ctrl.FIXED),
        ("call @plain() : () -> ()", "", Ctrl.DEFAULT),
        (set_bits(b6=1, b9=0, b60=0), "", Ctrl.DEFAULT),
        ("", set_bits(b53=1), Ctrl.DEFAULT),
        ("", '"pto.novel"() : () -> ()', Ctrl.DEFAULT),
        ("pto.set_atomic_add\npto.barrier <PIPE_ALL>", "", Ctrl.DEFAULT),
    ],
)
def test_what_may_change_ctrl(before, after, state):
    body = lanewise(("vadds", "%one"), ("vadds", "%one"))
    module = ptoc.parse(HELPERS + kernel("si32", body, before, after, one=1))
    assert CtrlStates(module).within(vector_scopes(module)[0]) is state
    sums = named(ptoc.optimize(module, ["O"]).module, "pto.vadds")
    assert len(sums) == (1 if state is Ctrl.DEFAULT else 2)


@pytest.mark.parametrize(
    ("caller", "body", "state"),
    [("", "", Ctrl.DEFAULT), (set_bits(b53=1), "", Ctrl.FIXED), ("", DEAD_CAST, Ctrl.FIXED)],
    ids=["plain", "after a change", "with a cast that ptoas does not see"],
)
def test_a_helper_starts_with_its_callers_ctrl(caller, body, state):
    helper = kernel("f16", f"{body}\n{lanewise(('vadd', '%y'))}").replace(
        "attributes {pto.kernel}", ""
    )
    pointer = "!pto.ptr<f16, ub>"
    module = ptoc.parse(
        f"""{helper} func.func @main(%p: {pointer}) attributes {{pto.kernel}} {{
            {caller} call @k(%p) : ({pointer}) -> () return }}"""
    )
    assert CtrlStates(module).within(vector_scopes(module)[0]) is state


def squeezing(steps, stored):
    """Stores `stored` with `vstur`, and reads the row back."""
    return f"""%few = pto.pset_b32 "PAT_VL3" : M
        %half = pto.pset_b32 "PAT_H" : M
        pto.sprclr "AR"
        {steps}
        %to = pto.addptr %p, %row2 : <si32, ub> -> <si32, ub>
        %a = pto.init_align : !pto.align
        %b = pto.vstur %a, {stored}, %to, "POST_UPDATE" : !pto.align, V, P -> !pto.align
        pto.vstar %b, %to : !pto.align, P
        pto.mem_bar "VST_VLD"
        %r = pto.vlds %p[%row2] : P -> V"""


def test_an_unused_squeeze_still_gives_the_length():
    steps = """%sum = pto.vadd %x, %y, %all : V, V, M -> V
        %m = pto.vcmps %sum, %three, %all, "lt" : V, S, M -> M
        %unused = pto.vsqz %y, %m : V, M -> V"""
    check("si32", kernel("si32", squeezing(steps, "%y"), three=3), range(64), [1, 1, 0], y=1)


@pytest.mark.parametrize(("stored", "length"), [("%first", 3), ("%copy", 32)])
def test_a_store_keeps_the_squeeze_that_gives_its_length(stored, length):
    steps = """%first = pto.vsqz %x, %few : V, M -> V
        %copy = pto.vor %first, %first, %all : V, V, M -> V
        %second = pto.vsqz %x, %half : V, M -> V"""
    fill = 'pto.vsts %y, %p[%row2], %all : V, P, M\npto.mem_bar "VST_VST"\n'
    expected = [1, 1, 1, *[0] * (length - 3), 7]
    check("si32", kernel("si32", fill + squeezing(steps, stored)), 1, expected, y=7)


@pytest.mark.parametrize(("mark", "trips"), [("{unsignedCmp}", 0), ("", 5)])
def test_a_loop_compares_as_it_says(mark, trips):
    body = f"""%r = scf.for %i = %low to %high step %one iter_args(%sum = %x) -> (V) : S {{
        %next = pto.vadd %sum, %y, %all : V, V, M -> V
        scf.yield %next : V
    }} {mark}"""
    check("si16", kernel("si16", body, low=-2, high=3, one=1), 0, [trips], y=1)


# For each file: its element type, the first lanes of its input, and those of the right output.
REPORTED = {
    "relu-nan": (np.float32, [np.nan, 2], [0, 2]),
    "lrelu-minus-zero": (np.float32, [-0.0, -2], [-0.0, 1]),
    "div-pow2-ftz": (np.float16, [0.03125, 2048], [0, 2]),
    "vci-desc": (np.int32, [9] * 64, [9] * 32 + [0]),
    "ctrl53-integers": (np.int32, [2**30, 1], [4 * (2**31 - 1 - 2 * 10**9), 4]),
}


def reported(name):
    return SHARED / "faults" / "miscompiles" / f"{name}.mlir"


@needs_shared
@pytest.mark.parametrize("name", REPORTED)
def test_a_reported_kernel_gives_the_right_values(name):
    type_, given, expected = REPORTED[name]
    for source in (reported(name), ptoc.optimize(reported(name), ["O"]).text):
        buffers = np.zeros((2, 8192), type_)
        buffers[0, : len(given)] = given
        ptoc.run(source, *buffers)
        assert repr(buffers[1, : len(expected)]) == repr(np.array(expected, type_))


@needs_shared
@pytest.mark.parametrize("name", ["vsqz-count", "vsqz-two", "unsigned-loop", "carrier-loop"])
def test_a_reported_kernel_computes_the_same(name):
    verdict = ptoc.verify(reported(name), ptoc.optimize(reported(name), ["O"]).text)
    assert verdict.same, str(verdict)


@needs_shared
def test_the_reported_kernels_keep_their_ctrl():
    assert named(ptoc.optimize(reported("llvm-call-ctrl"), ["O"]).module, "pto.vmins")
    module = ptoc.optimize(reported("ctrl60-last-cast"), ["O"], verify=True).module
    assert not named(module, "pto.vcvt")
    assert CtrlStates(module).within(vector_scopes(module)[0]) is Ctrl.DEFAULT
    assert "pto.sbitset0" in str(module) and "arith.constant 60 : i64" in str(module)
