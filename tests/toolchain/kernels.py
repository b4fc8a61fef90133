"""Small lowered kernels for the tests of ptoc-ptoas."""

VECTOR = "pto.kernel_kind = #pto.kernel_kind<vector>"

_FLAGS = """
    pto.set_flag[<PIPE_{0}>, <PIPE_{1}>, <EVENT_ID0>]
    pto.wait_flag[<PIPE_{0}>, <PIPE_{1}>, <EVENT_ID0>]"""

_FUNCTION = """
  func.func @{name}(%gm: !pto.ptr<f32, gm>) attributes {{pto.entry{attributes}}} {{
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %size = arith.constant 256 : i64
    %false = arith.constant false
    %ub = pto.castptr %zero : i64 -> !pto.ptr<f32, ub>
    pto.copy_gm_to_ubuf %gm, %ub, %zero, %one, %size, %zero, %zero, %false, %zero, %size, %size
      : !pto.ptr<f32, gm>, !pto.ptr<f32, ub>, i64, i64, i64, i64, i64, i1, i64, i64, i64{loaded}
    pto.vecscope {{
      %all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>
      %x = pto.vlds %ub[%c0] : !pto.ptr<f32, ub> -> {v}
      %wasted = pto.vexp %x, %all : {v}, !pto.mask<b32> -> {v}
      %low, %high = pto.vintlv %x, %wasted : {v}, {v} -> {v}, {v}
      %even, %odd = pto.vdintlv %low, %high : {v}, {v} -> {v}, {v}
      %y = pto.vabs %even, %all : {v}, !pto.mask<b32> -> {v}
      pto.vsts %y, %ub[%c0], %all : {v}, !pto.ptr<f32, ub>, !pto.mask<b32>
    }}{computed}
    pto.copy_ubuf_to_gm %ub, %gm, %zero, %one, %size, %zero, %size, %size
      : !pto.ptr<f32, ub>, !pto.ptr<f32, gm>, i64, i64, i64, i64, i64, i64
    return
  }}
"""


def function(name="absolute", attributes="", synchronized=True):
    """|x| of 64 floats in place, with a `vexp` that nothing needs."""
    return _FUNCTION.format(
        name=name,
        attributes=attributes and f", {attributes}",
        loaded=_FLAGS.format("MTE2", "V") * synchronized,
        computed=_FLAGS.format("V", "MTE3") * synchronized,
        v="!pto.vreg<64xf32>",
    )


def module(body, attributes=f'pto.backend = "vpto", {VECTOR}'):
    return f"module attributes {{{attributes}}} {{{body}}}\n"


def container(*children):
    """As ptodsl writes a kernel."""
    return module("\n" + "".join(children), 'pto.target_arch = "a5"')
