"""Sums, extrema, histograms and sorting."""

from collections.abc import Sequence
from functools import partial

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute

from ptoc.dialects.pto.isa.checks import mask_fits, points_to, require, resized
from ptoc.dialects.pto.spec import Form, ops
from ptoc.dialects.pto.type_queries import pointee_of, vreg_of

_LANES = "int8|int16|int32|f16|f32"


def _sum_type(form: Form) -> Sequence[Attribute]:
    element = form.element("input")
    if isinstance(element, IntegerType):
        element = resized(element, min(32, 2 * form.bits("input")))
    return [vreg_of(element)]


def _widens_sum(form: Form) -> None:
    (expected,) = _sum_type(form)
    require(form["result"] == expected, f"the sum of {form['input']} is a {expected}")


def _one_element_type(form: Form) -> None:
    elements = {pointee_of(form[name]) for name in ("destination", *_LISTS)}
    require(len(elements) == 1, "all of its lists must have one element type")


_LISTS = [f"source{index}" for index in range(4)]
_BY_BLOCK = f"input:vreg({_LANES}) mask:mask -> result:=input"
_extreme = partial(
    ops,
    signature="input:vreg mask:mask -> result:=input",
    late=[mask_fits("input")],
    saturates="f16",
)

OPS = [
    *ops(
        "vcadd",
        f"input:vreg({_LANES}) mask:mask -> result:vreg",
        _widens_sum,
        late=[mask_fits("input")],
        infer=_sum_type,
        saturates="int32|f16",
        combined_by="vadd",
    ),
    *_extreme("vcmax", combined_by="vmax"),
    *_extreme("vcmin", combined_by="vmin"),
    *ops("vcgadd", _BY_BLOCK, saturates="int32|f16", combined_by="vadd"),
    *ops("vcgmax", _BY_BLOCK, saturates="f16", combined_by="vmax"),
    *ops("vcgmin", _BY_BLOCK, saturates="f16", combined_by="vmin"),
    *ops("vcpadd", "input:vreg(f16|f32) mask:mask -> result:=input", saturates="f16"),
    *ops(
        "vcbmax vcbmin",
        f"input:vreg({_LANES}) mask:mask -> value:=input predicate:=mask",
        saturates="f16",
    ),
    *ops(
        "dhistv2 chistv2",
        "acc:vreg(int16) source:vreg(int8) mask:b8 bin:i32 -> result:=acc",
        overwrites="acc",
    ),
    *ops(
        "vbitsort",
        "destination,source,indices:ptr(ub) repeat_times:index",
        reads="source indices",
        writes="destination",
        scope="outside",
        pipe="PIPE_V",
    ),
    *ops(
        "vmrgsort4",
        f"destination,{','.join(_LISTS)}:ptr(ub) count,config:i64",
        points_to("destination", "f16|f32"),
        _one_element_type,
        reads="source0",
        writes="destination sort",
        scope="outside",
        pipe="PIPE_V",
    ),
    *ops("get_vms4_sr", "-> list0,list1,list2,list3:i16", reads="sort"),
]
