"""What PTOAS has added since 0.60, and what it may add next."""

import numpy as np
import pytest

import ptoc
from ptoc.dialects.api import parse_text, print_module
from tests import tile_code as tiles
from tests.passes.vector_code import M, P, V, compute, kernel, load, named, store
from tests.shared_data import SHARED, needs_shared, shared_paths

TYPES = {"i8": np.int8, "i32": np.int32, "i64": np.int64, "f16": np.float16, "f32": np.float32}

# Each gives %r from %a = -7, %b = 2, %x = -2.5 and %y = 4.0.
SCALAR_OPS = [
    ("constant 9 : i32", "i32", 9),
    ("constant -0.000000e+00 : f32", "f32", -0.0),
    ("addi %a, %b : i32", "i32", -5),
    ("addi %a, %b overflow<nsw, nuw> : i32", "i32", -5),
    ("subi %a, %b : i32", "i32", -9),
    ("muli %a, %b overflow<nsw> : i32", "i32", -14),
    ("negi %a : i32", "i32", 7),
    ("absi %a signed : i32", "i32", 7),
    ("absi %a unsigned : i32", "i32", -7),
    ("divi %a, %b signed : i32", "i32", -3),
    ("divi %a, %b unsigned : i32", "i32", 2**31 - 4),
    ("floordiv %a, %b signed : i32", "i32", -4),
    ("floordiv %a, %b unsigned : i32", "i32", 2**31 - 4),
    ("ceildiv %a, %b signed : i32", "i32", -3),
    ("ceildiv %a, %b unsigned : i32", "i32", 2**31 - 3),
    ("remi %a, %b signed : i32", "i32", -1),
    ("remi %a, %b unsigned : i32", "i32", 1),
    ("maxi %a, %b signed : i32", "i32", 2),
    ("maxi %a, %b unsigned : i32", "i32", -7),
    ("mini %a, %b signed : i32", "i32", -7),
    ("mini %a, %b unsigned : i32", "i32", 2),
    ("and %a, %b : i32", "i32", 0),
    ("or %a, %b : i32", "i32", -5),
    ("xor %a, %a : i32", "i32", 0),
    ("shl %a, %b : i32", "i32", -28),
    ("shr %a, %b signed : i32", "i32", -2),
    ("shr %a, %b unsigned : i32", "i32", 2**30 - 2),
    ("addf %x, %y fastmath<nnan,ninf> : f32", "f32", 1.5),
    ("subf %x, %y : f32", "f32", -6.5),
    ("mulf %x, %y : f32", "f32", -10),
    ("divf %x, %y : f32", "f32", -0.625),
    ("remf %y, %x : f32", "f32", 1.5),
    ("negf %x : f32", "f32", 2.5),
    ("absf %x : f32", "f32", 2.5),
    ("absf %x : f32 -> f32", "f32", 2.5),
    ("maxf %nan, %x : f32", "f32", -2.5),
    ("minf %y, %nan : f32", "f32", 4),
    ("maximum %nan, %x : f32", "f32", np.nan),
    ("minimum %x, %y : f32", "f32", -2.5),
    ("sqrt %y : f32 -> f32", "f32", 2),
    ("pow %x, %y : f32, f32 -> f32", "f32", 39.0625),
    ("fma %x, %y, %y : f32, f32, f32 -> f32", "f32", -6),
    ("round %x : f32 -> f32", "f32", -3),
    ("rint %x : f32 -> f32", "f32", -2),
    ("exti %a signed : i32 -> i64", "i64", -7),
    ("exti %a unsigned : i32 -> i64", "i64", 2**32 - 7),
    ("trunci %a : i32 -> i8", "i8", -7),
    ("index_cast %at unsigned : index -> i32", "i32", 0),
    ("bitcast %y : f32 -> i32", "i32", 0x40800000),
    ("ftof %x : f32 -> f16", "f16", -2.5),
    ("ftof %odd round(c) : f32 -> f16", "f16", 2050),
    ("ftof %odd round(z) fastmath<nnan> : f32 -> f16", "f16", 2048),
    ("ftoi %x signed : f32 -> i32", "i32", -2),
    ("ftoi %x signed round(f) : f32 -> i32", "i32", -3),
    ("ftoi %x unsigned round(z) sat : f32 -> i32", "i32", 0),
    ("itof %a signed : i32 -> f32", "f32", -7),
    ("itof %a unsigned round(z) : i32 -> f32", "f32", 2**32 - 256),
]
TESTS = [
    ("cmpi lt %a, %b signed : i32", True),
    ("cmpi lt %a, %b unsigned : i32", False),
    ("cmpi ne %a, %b unsigned : i32", True),
    ("cmpf ne %x, %nan : f32", False),
    ("cmpf une %x, %nan : f32", True),
    ("cmpf ge %y, %x fastmath<fast> : f32", True),
    ("cmpf false %x, %x : f32", False),
    ("constant true", True),
]


def scalar_kernel(type_, *lines):
    body = "\n    ".join(lines)
    return f"""module {{
  func.func @k(%out: !pto.ptr<{type_}, gm>, %a: i32, %b: i32, %x: f32, %y: f32) attributes {{pto.entry}} {{
    %at = pto.constant 0 : index
    %nan = pto.constant 0x7FC00000 : f32
    %odd = pto.constant 2.049000e+03 : f32
    {body}
    pto.store %r, %out[%at] : !pto.ptr<{type_}, gm>, {type_}
    return
  }}
}}
"""  # noqa: E501


def result_of(type_, *lines):
    """Also checks that both forms print back, and compute the same."""
    text = scalar_kernel(type_, *lines)
    module = ptoc.parse(text)
    generic = print_module(module, generic=True)
    assert print_module(module) == text
    assert '"arith.' not in generic and print_module(ptoc.parse(generic), generic=True) == generic
    outputs = np.ones((2, 1), TYPES[type_])
    for source, out in zip((module, generic), outputs, strict=True):
        ptoc.run(source, out, -7, 2, -2.5, 4.0)
    assert repr(outputs[0]) == repr(outputs[1])
    return outputs[0, 0]


@pytest.mark.parametrize(("op", "type_", "expected"), SCALAR_OPS)
def test_a_scalar_op(op, type_, expected):
    assert repr(result_of(type_, f"%r = pto.{op}")) == repr(TYPES[type_](expected))


@pytest.mark.parametrize(("op", "holds"), TESTS)
def test_a_comparison(op, holds):
    found = result_of("i32", f"%t = pto.{op}", "%r = pto.select %t, %a, %b : i32")
    assert found == (-7 if holds else 2)


def test_extended_arithmetic():
    assert result_of("i32", "%low, %r = pto.mul_extended %a, %b signed : i32") == -1
    assert result_of("i32", "%low, %r = pto.mul_extended %a, %b unsigned : i32") == 1
    carry = "%sum, %c = pto.addui_extended %a, %a : i32, i1"
    assert result_of("i32", carry, "%r = pto.exti %c unsigned : i1 -> i32") == 1


def test_builtin_vectors_are_kept():
    text = scalar_kernel(
        "i32",
        "%v = pto.constant dense<1.000000e+00> : vector<4xf32>",
        "%t = pto.cmpf gt %v, %v : vector<4xf32>",
        "%w = pto.select %t, %v, %v : vector<4xf32>",
        "%r = pto.negi %a : i32",
    )
    assert print_module(ptoc.parse(text)) == text


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("addi %x, %y : f32", "'pto.addi' op 'lhs' must be i1"),
        ("maxi %a, %b : i32", "signed"),
        ("cmpi ueq %a, %b signed : i32", "'ueq' is for floats"),
        ("exti %a signed : i32 -> i8", "wider than its operand"),
        ("addi %a, %b overflow<often> : i32", "nsw"),
        ("constant unit", "expected a number with its type"),
    ],
)
def test_a_malformed_op_is_refused_by_its_own_name(op, message):
    with pytest.raises(ptoc.InputError, match=message):
        ptoc.parse(scalar_kernel("i32", f"%s = pto.{op}", "%r = pto.negi %a : i32"))


def test_a_division_by_zero_is_reported():
    text = scalar_kernel("i32", "%r = pto.divi %a, %b signed : i32")
    result = ptoc.run(text, np.zeros(1, np.int32), 1, 0, 0.0, 0.0)
    assert [hazard.kind for hazard in result.hazards] == ["undefined"]


def test_the_passes_see_through_the_newer_spelling():
    body = f"""%step = pto.constant 32 : index
        %at = pto.addi %step, %step : index
        {load("x", "%p[%c0]")} {store("x", "%t[%at]")}
        pto.mem_bar "VST_VLD"
        {load("y", "%t[%c64]")} {compute("z", "vexp", "y")} {store("z", "%q[%c0]")}"""
    result = ptoc.optimize(kernel(body), ["memory-opt"], verify=True)
    assert len(named(result.module, "pto.vlds")) == 1
    assert "%at = pto.addi %step, %step : index" in result.text


def test_an_assertion_stops_the_run_with_its_message():
    check = "%ok = pto.cmpi gt %a, %b signed : i32", 'pto.assert %ok {message = "too few"} : i1'
    text, out = scalar_kernel("i32", *check, "%r = pto.negi %a : i32"), np.zeros(1, np.int32)
    ptoc.run(optimized := ptoc.optimize(text, ["O"]).text, out, 3, 2, 0.0, 0.0)
    assert out[0] == -3
    with pytest.raises(ptoc.Error, match="too few"):
        ptoc.run(optimized, out, 1, 2, 0.0, 0.0)


def twice_negated(name):
    steps = compute(f"{name}1", "vneg", "x") + compute(f"{name}2", "vneg", f"{name}1")
    return steps + store(f"{name}2", "%q[%c0]" if name == "a" else "%q[%c64]")


def around(op):
    return kernel(load("x", "%p[%c0]") + twice_negated("a") + op + twice_negated("b"))


ABS = f'%n = "pto.vabs"(%x, %all) OPTION : ({V}, {M}) -> {V}\n' + store("n", "%t[%c0]")


@pytest.mark.parametrize(
    ("op", "trusted"),
    [
        (ABS.replace("vabs", "vnovel").replace(" OPTION", ""), False),
        (ABS.replace("OPTION", '<{mode = "merging"}>'), False),
        (f'%n = "pto.vlds"(%t, %c0) <{{dist = "NOVEL"}}> : ({P}, index) -> {V}\n', True),
        ('"pto.mem_bar"() <{kind = #pto.membar<NOVEL>}> : () -> ()\n', True),
        (f'%n = "pto.vabs"(%x, %x, %all) : ({V}, {V}, {M}) -> {V}\n', True),
        ('%n = "pto.castptr"(%at_p) : (i64) -> !pto.ptr<f32, novel>\n', True),
    ],
    ids=["op", "property", "mode", "enumeration", "operand", "type"],
)
def test_what_is_unknown_is_kept_and_costs_only_itself(op, trusted):
    if trusted:
        with pytest.raises(ptoc.InputError):
            ptoc.parse(around(op))
    result = ptoc.optimize(parse_text(around(op), "k.mlir", trusted=trusted), ["O"])
    assert op.split("\n")[0] in result.text
    assert "pto.vneg" not in result.text


@pytest.mark.parametrize("marked", ["%x, %all", "%a1, %all", "%p[%c0]", "%q[%c0], %all"])
def test_an_op_with_an_unknown_attribute_is_not_rewritten(marked):
    overwrite = store("x", "%q[%c0]") if marked.startswith("%q") else ""
    plain = kernel(load("x", "%p[%c0]") + twice_negated("a") + overwrite)
    text = plain.replace(f"{marked} :", f"{marked} {{novel}} :", 1)
    assert "{novel}" in ptoc.optimize(text, ["O"], verify=True).text


@pytest.mark.parametrize("path", shared_paths("faults/newer-syntax/*.mlir"))
def test_a_reported_file_goes_through_unchanged(path):
    assert ptoc.optimize(path, ["O"], verify=True).text == path.read_text()
    assert ptoc.cost(path).cycles >= 0


@needs_shared
def test_the_reported_files_run():
    folder = SHARED / "faults" / "newer-syntax"
    whole, real, source = np.zeros(1, np.int32), np.zeros(256, np.float32), np.ones(256, np.float32)
    ptoc.run(folder / "scalar-ops.mlir", whole, 5)
    ptoc.run(folder / "scalar-absf.mlir", real, -2.0)
    assert (whole[0], real[0]) == (15, 2)
    ptoc.run(folder / "sdma.mlir", real, source, np.zeros(8, np.int8))
    assert real.tolist() == [1] * 128 + [0] * 128
    ptoc.run(folder / "sync-id.mlir")
    ptoc.run(folder / "assert.mlir", 64)
    with pytest.raises(ptoc.Error, match="too many rows"):
        ptoc.run(folder / "assert.mlir", 65)


@pytest.mark.parametrize(("option", "copies"), [("", 2), ("{has_pad}", 2), ("{prefetch = 1}", 3)])
def test_a_copy_with_an_unknown_attribute_is_not_dropped(option, copies):
    unread = tiles.load("%z", 4096).replace(f" : {tiles.GM},", f" {option} : {tiles.GM},")
    steps = unread, tiles.load("%x", 0), tiles.BARRIER, tiles.store(0, "%y")
    after = ptoc.optimize(tiles.kernel(*steps), ["O3"]).text
    assert after.count("pto.copy_") == copies
