"""Broadcasts, and moves of lanes within and between registers."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerType, Signedness
from xdsl.ir import Attribute

from ptoc.dialects.pto.isa.checks import mask_fits, require, resized, scalar_fits
from ptoc.dialects.pto.spec import Form, ops
from ptoc.dialects.pto.type_queries import vreg_of
from ptoc.dialects.pto.types import VRegType


def _duplicates(form: Form) -> None:
    if isinstance(form["input"], VRegType):
        require(form["input"] == form["result"], "the result must have the input's type")
    else:
        require("position" not in form, "takes a position only for a vector input")
        scalar_fits("input", "result")(form)


def _index_per_lane(form: Form) -> None:
    bits = form.bits("src0")
    require(form.bits("src1") == bits, f"the indices in 'src1' must be {bits}-bit integers")


def _packed(form: Form) -> Sequence[Attribute]:
    return [vreg_of(IntegerType(form.bits("src") // 2, Signedness.UNSIGNED))]


def _packs(form: Form) -> None:
    (expected,) = _packed(form)
    require(form["result"] == expected, f"packs {form['src']} to {expected}")


def _unpacks(form: Form) -> None:
    bits = 2 * form.bits("src")
    require(form.bits("result") == bits, f"unpacks {form['src']} to {bits}-bit integers")


OPS = [
    *ops(
        "vbr",
        "value:any -> result:vreg",
        scalar_fits("value", "result"),
        infer=lambda form: [vreg_of(form["value"])],
        exact=True,
    ),
    *ops(
        "vdup",
        'input:any mask:mask #position:"LOWEST|HIGHEST"? '
        "-> result:vreg(int8|int16|int32|f16|bf16|f32)",
        mask_fits("result"),
        _duplicates,
        infer=lambda form: [vreg_of(form.element("input"))],
        exact=True,
        lanes="any",
    ),
    *ops(
        "vci",
        "index:int|float #order:str? -> result:vreg(int8|int16|int32|f16|f32)",
        scalar_fits("index", "result"),
        infer=lambda form: [vreg_of(form["index"])],
        saturates="f16",
    ),
    # Newer than PTOAS 0.60. It is there to force a copy, so it must never be merged or deleted.
    *ops("vmov", "input:vreg mask:mask? -> result:=input", writes="registers"),
    *ops("vintlv vdintlv", "lhs:vreg rhs:=lhs -> low,high:=lhs"),
    *ops("vintlvv2 vdintlvv2", 'lhs:vreg rhs:=lhs #part:"LOWER|HIGHER" -> result:=lhs'),
    *ops("vselr vselrv2", "src0:vreg src1:vreg(int) -> result:=src0", _index_per_lane),
    # It leaves a count for `vstur`, even if nothing uses its result.
    *ops("vsqz", "input:vreg(plain) mask:mask -> result:=input", writes="spr"),
    *ops("vusqz", "src:vreg(si8|si16|si32|i8|i16|i32) mask:mask -> result:=src", overwrites="src"),
    *ops(
        "vpack", 'src:vreg(int16|int32) #part:"LOWER|HIGHER" -> result:vreg', _packs, infer=_packed
    ),
    *ops(
        "vsunpack vzunpack",
        "src:vreg(int) part:index -> result:vreg(int)",
        _unpacks,
        syntax=" $src, $part$attrs : @src -> @result",
        infer=lambda form: [vreg_of(resized(form.element("src"), 2 * form.bits("src")))],
    ),
]
