"""Lanewise arithmetic: unary, binary, with a scalar, and fused."""

from ptoc.dialects.pto.constraints import matches_scalar
from ptoc.dialects.pto.isa.checks import mask_fits, require, scalar_fits
from ptoc.dialects.pto.spec import Form, ops
from ptoc.dialects.pto.type_queries import vreg_of
from ptoc.dialects.pto.types import element_type


def _unary(lanes: str) -> str:
    return f"input:vreg({lanes}) mask:mask -> result:=input"


def _binary(lanes: str) -> str:
    return f"lhs:vreg({lanes}) rhs:=lhs mask:mask -> result:=lhs"


def _signed_shift_count(form: Form) -> None:
    count = f"si{form.bits('lhs')}"
    require(matches_scalar(form.element("rhs"), count), f"the shift counts must be {count}")


def _alpha_is_a_lane(form: Form) -> None:
    require(form["alpha"] == form.element("src0"), f"'alpha' must be {form.element('src0')}")


_ON_INPUT = [mask_fits("input")]
_ON_LHS = [mask_fits("lhs")]
_CARRY = "-> result:=lhs carry:~mask"

OPS = [
    *ops("vabs", _unary("any"), late=_ON_INPUT),
    *ops("vexp vln vsqrt vnot", _unary("plain"), late=_ON_INPUT),
    *ops("vneg", _unary("plain")),
    *ops("vrelu", _unary("si32|i32|f16|f32"), late=_ON_INPUT),
    *ops("vadd vsub vmul vdiv", _binary("plain"), late=_ON_LHS),
    *ops("vmax vmin vand vor vxor", _binary("any"), late=_ON_LHS),
    *ops("vprelu", _binary("f16|f32")),
    *ops(
        "vshl vshr", "lhs,rhs:vreg(int) mask:mask -> result:=lhs", _signed_shift_count, late=_ON_LHS
    ),
    *ops(
        "vaddc vsubc",
        f"lhs:vreg(int32) rhs:=lhs mask:mask {_CARRY}",
        late=[mask_fits("lhs", "mask", "carry")],
    ),
    *ops(
        "vaddcs vsubcs",
        f"lhs:vreg(int32) rhs:=lhs carry_in,mask:mask {_CARRY}",
        late=[mask_fits("lhs", "mask", "carry", "carry_in")],
    ),
    *ops("vmull", "lhs:vreg(int32) rhs:=lhs mask:mask -> low,high:=lhs", late=_ON_LHS),
    *ops(
        "vadds vmuls vmaxs vmins vlrelu",
        "input:vreg(plain) scalar:any mask:mask -> result:=input",
        scalar_fits("scalar", "input"),
    ),
    *ops("vshls vshrs", "input:vreg(int) scalar:i16 mask:mask -> result:=input"),
    *ops("vmula", "acc:vreg lhs,rhs:=acc mask:mask -> result:=acc", late=_ON_LHS),
    *ops("vmadd", "acc:vreg(f16|bf16|f32) lhs,rhs:=acc mask:mask -> result:=acc"),
    *ops(
        "vaxpy",
        "src0:vreg(f16|f32) src1:=src0 alpha:any mask:mask -> result:=src0",
        mask_fits("src0"),
        _alpha_is_a_lane,
    ),
    *ops(
        "vexpdif",
        'input:vreg(f16|f32) max:=input mask:mask #part:"EVEN|ODD" -> result:vreg(f32)',
        mask_fits("input"),
        infer=lambda form: [vreg_of(element_type("f32"))],
    ),
]
