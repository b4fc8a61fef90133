"""Writes small kernels for the cost model's tests."""

import ptoc
from ptoc.analysis.structure import vector_scopes
from tests.shared_data import ROOT

SINGLE_BUFFERED = ROOT / "examples" / "single_buffered.mlir"
DOUBLE_BUFFERED = ROOT / "examples" / "double_buffered.mlir"

VECTOR = "!pto.vreg<64xf32>"
MASK = "!pto.mask<b32>"
UB = "!pto.ptr<f32, ub>"
GM = "!pto.ptr<f32, gm>"


def kernel(body, parameters="", kind="vector", name="kernel"):
    return f"""module attributes {{pto.kernel_kind = #pto.kernel_kind<{kind}>}} {{
  func.func @{name}(%gm: {GM}{parameters}) attributes {{pto.entry}} {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %false = arith.constant false
    %ub = pto.castptr %zero : i64 -> {UB}
{body}
    return
  }}
}}
"""


def scope(*lines):
    return "\n".join(["pto.vecscope {", f'%all = pto.pset_b32 "PAT_ALL" : {MASK}', *lines, "}"])


def loop(trips, *lines, counter="i"):
    bound = f"%{counter}_trips = arith.constant {trips} : index"
    head = f"scf.for %{counter} = %c0 to %{counter}_trips step %c1 {{"
    return "\n".join([bound, head, *lines, "}"])


def load(result):
    return f"%{result} = pto.vlds %ub[%c0] : {UB} -> {VECTOR}"


def store(value):
    return f"pto.vsts %{value}, %ub[%c0], %all : {VECTOR}, {UB}, {MASK}"


def compute(result, name, *operands):
    values = "".join(f"%{operand}, " for operand in operands)
    types = f"{VECTOR}, " * len(operands)
    return f"%{result} = pto.{name} {values}%all : {types}{MASK} -> {VECTOR}"


def chain(name, length, value):
    """`length` ops that each square or double the one before, ending in %{value}_end."""
    names = [value, *(f"{value}_{step}" for step in range(1, length)), f"{value}_end"]
    return [compute(names[step + 1], name, names[step], names[step]) for step in range(length)]


def read(size="%one"):
    return (
        f"pto.copy_gm_to_ubuf %gm, %ub, %zero, %one, {size}, %zero, %zero, %false, %zero, %zero,"
        f" %zero : {GM}, {UB}, i64, i64, i64, i64, i64, i1, i64, i64, i64"
    )


def write(size="%one"):
    return (
        f"pto.copy_ubuf_to_gm %ub, %gm, %zero, %one, {size}, %zero, %zero, %zero"
        f" : {UB}, {GM}, i64, i64, i64, i64, i64, i64"
    )


def scope_cost(*lines):
    return ptoc.cost(kernel(scope(*lines)))


def scope_op(*lines):
    return vector_scopes(ptoc.parse(kernel(scope(*lines))))[0]


def gather_kernel(op, element, stride, lanes, trips=1):
    """A gather or scatter of `lanes` elements that lie `stride` apart, or else %stride."""
    bits = int(element[1:])
    integer, mask, pointer = f"i{bits}", f"!pto.mask<b{bits}>", f"!pto.ptr<{element}, ub>"
    data, indices = (f"!pto.vreg<{2048 // bits}x{each}>" for each in (element, integer))
    access = {
        "vgather2": f"%y = pto.vgather2 %p, %at, %m : {pointer}, {indices}, {mask} -> {data}",
        "vscatter": f"pto.vscatter %x, %p, %at, %m : {data}, {pointer}, {indices}, {mask}",
    }
    lines = [
        f"%stride = arith.constant {stride} : {integer}" if stride else "",
        f"%first = arith.constant 0 : {integer}",
        f"%p = pto.castptr %zero : i64 -> {pointer}",
        f'%m = pto.pset_b{bits} "PAT_VL{lanes}" : {mask}',
        f"%x = pto.vlds %p[%c0] : {pointer} -> {data}",
        f"%ramp = pto.vci %first : {integer} -> {indices}",
        f"%at = pto.vmuls %ramp, %stride, %m : {indices}, {integer}, {mask} -> {indices}",
    ]
    return kernel(scope(*lines, loop(trips, access[op])), "" if stride else f", %stride: {integer}")
