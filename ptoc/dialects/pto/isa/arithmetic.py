"""Lanewise arithmetic: unary, binary, with a scalar, and fused."""

from functools import partial
from math import inf
from typing import Any

from ptoc.dialects.pto.constraints import matches_scalar
from ptoc.dialects.pto.isa.checks import mask_fits, require, scalar_fits
from ptoc.dialects.pto.spec import Form, OpSpec, ops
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
_WITH_SCALAR = "input:vreg(plain) scalar:any mask:mask -> result:=input"
_WITH_COUNT = "input:vreg(int) scalar:i16 mask:mask -> result:=input"

_IEEE = "f16|f32"
# 8-bit products, and the scalar forms on bf16, fail in the vendor's tools.
_WIDE = "int16|int32"

_on_lanes = partial(ops, late=_ON_INPUT, saturates="f16")
_on_pairs = partial(ops, late=_ON_LHS)
_sum = partial(_on_pairs, signature=_binary("plain"), saturates="int|f16")
_lattice = partial(_on_pairs, signature=_binary("any"), commutes=True, associative="any")
_extreme = partial(_lattice, saturates="f16", exact=True, lanes="any")


def _scalar_form(name: str, of: str, **traits: Any) -> list[OpSpec]:
    return ops(name, _WITH_SCALAR, scalar_fits("scalar", "input"), scalar_form_of=of, **traits)


OPS = [
    *_on_lanes("vabs", _unary("any"), saturates="int|f16", exact=True, lanes=f"signed|{_IEEE}"),
    *_on_lanes("vexp vln vsqrt", _unary("plain"), lanes=_IEEE),
    *ops("vnot", _unary("plain"), late=_ON_INPUT, lanes="int"),
    *ops("vneg", _unary("plain"), saturates="int|f16", exact=True, lanes=f"signed|{_IEEE}"),
    *_on_lanes("vrelu", _unary("si32|i32|f16|f32"), lanes=f"si32|i32|{_IEEE}"),
    # x + 0.0 would change -0.0.
    *_sum("vadd", commutes=True, associative="int", neutral=-0.0, lanes="any"),
    *_sum("vsub", neutral=0.0, lanes="any"),
    *_sum("vmul", commutes=True, associative="int", neutral=1.0, lanes=f"{_WIDE}|float"),
    *_on_pairs("vdiv", _binary("plain"), saturates="f16", lanes=_IEEE),
    *_extreme("vmax", neutral=-inf),
    *_extreme("vmin", neutral=inf),
    *_lattice("vand vor vxor", exact=True, lanes="int"),
    *ops("vprelu", _binary(_IEEE), saturates="f16", fused=True, lanes=_IEEE),
    *_on_pairs(
        "vshl vshr",
        "lhs,rhs:vreg(int) mask:mask -> result:=lhs",
        _signed_shift_count,
        neutral=0.0,
        lanes="int",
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
    *_scalar_form("vadds", "vadd", saturates="int|f16", lanes="any"),
    *_scalar_form("vmuls", "vmul", saturates="int|f16", lanes=f"{_WIDE}|{_IEEE}"),
    *_scalar_form("vmaxs", "vmax", saturates="f16", lanes=f"{_WIDE}|{_IEEE}"),
    *_scalar_form("vmins", "vmin", saturates="f16", lanes=f"{_WIDE}|{_IEEE}"),
    *_scalar_form("vlrelu", "vprelu", saturates="f16", fused=True, lanes=_IEEE),
    *ops("vshls", _WITH_COUNT, scalar_form_of="vshl", lanes="int"),
    *ops("vshrs", _WITH_COUNT, scalar_form_of="vshr", lanes="int"),
    *_on_pairs(
        "vmula",
        "acc:vreg lhs,rhs:=acc mask:mask -> result:=acc",
        overwrites="acc",
        saturates="int|f16",
        fused=True,
        lanes=f"{_WIDE}|{_IEEE}",
    ),
    *ops(
        "vmadd",
        "acc:vreg(f16|bf16|f32) lhs,rhs:=acc mask:mask -> result:=acc",
        overwrites="acc",
        saturates="f16",
    ),
    *ops(
        "vaxpy",
        "src0:vreg(f16|f32) src1:=src0 alpha:any mask:mask -> result:=src0",
        mask_fits("src0"),
        _alpha_is_a_lane,
        overwrites="src1",
        saturates="f16",
        fused=True,
        lanes=_IEEE,
    ),
    *ops(
        "vexpdif",
        'input:vreg(f16|f32) max:=input mask:mask #part:"EVEN|ODD" -> result:vreg(f32)',
        mask_fits("input"),
        infer=lambda form: [vreg_of(element_type("f32"))],
        fused=True,
        lanes="f32",
    ),
]
