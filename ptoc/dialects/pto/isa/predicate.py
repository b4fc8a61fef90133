"""Making and combining masks, and comparing vectors."""

from collections.abc import Sequence
from functools import partial

from xdsl.ir import Attribute

from ptoc.dialects.pto.isa.checks import mask_fits, require, require_mask, scalar_fits
from ptoc.dialects.pto.spec import Form, FormCheck, OpSpec, ops
from ptoc.dialects.pto.types import MaskType

_PATTERNS = "|".join(
    f"PAT_{name}"
    for name in (
        "ALL",
        "ALLF",
        "H",
        "Q",
        "M3",
        "M4",
        *(f"VL{n}" for n in (1, 2, 3, 4, 8, 16, 32, 64, 128)),
    )
)
_COMPARISON = '#cmp_mode:"eq|ne|lt|le|gt|ge" -> result:~mask'
_HALF = 'input:mask #part:"LOWER|HIGHER" -> result:mask'


def _of_granularity(mask: str) -> list[OpSpec]:
    return [
        *ops(f"pset_{mask} pge_{mask}", f'#pattern:"{_PATTERNS}" -> result:{mask}'),
        *ops(f"plt_{mask}", f"scalar:i32 -> mask:{mask} scalar_out:i32"),
        *ops(f"pltm_{mask}", f"loop:i16 bound:i32 -> mask:{mask}"),
        *ops(f"pintlv_{mask} pdintlv_{mask}", f"lhs,rhs:{mask} -> low,high:{mask}"),
    ]


def _same_granularity(first: str, *others: str) -> FormCheck:
    def check(form: Form) -> None:
        for name in others:
            require_mask(form, name, form.bits(first), f"like '{first}'")

    return check


def _rescaled(factor: float, form: Form) -> Sequence[Attribute]:
    return [MaskType(min(4, max(1, int(form.bits("input") * factor) // 8)))]


def _rescales(factor: float, form: Form) -> None:
    (legal,) = _rescaled(factor, form)
    require(form["result"] in (form["input"], legal), f"the result must be {legal} or as the input")


OPS = [
    *(spec for mask in ("b8", "b16", "b32") for spec in _of_granularity(mask)),
    *ops("pbitcast", "input:mask -> result:mask", view=True),
    *ops("ppack", _HALF, partial(_rescales, 0.5), infer=partial(_rescaled, 0.5)),
    *ops("punpack", _HALF, partial(_rescales, 2), infer=partial(_rescaled, 2)),
    *ops("pand por pxor", "src0,src1,mask:mask -> result:~src0", commutes=True, lanes="any"),
    *ops(
        "pnot",
        "input,mask:mask -> result:~input",
        late=[_same_granularity("input", "mask", "result")],
        lanes="any",
    ),
    *ops(
        "psel",
        "src0,src1,mask:mask -> result:~src0",
        late=[_same_granularity("src0", "src1", "mask", "result")],
        selects=True,
        lanes="any",
    ),
    *ops(
        "vcmp",
        f"src0:vreg src1:=src0 mask:mask {_COMPARISON}",
        late=[mask_fits("src0"), _same_granularity("mask", "result")],
        exact=True,
        lanes="any",
    ),
    *ops(
        "vcmps",
        f"src:vreg scalar:any mask:mask {_COMPARISON}",
        scalar_fits("scalar", "src"),
        late=[mask_fits("src"), _same_granularity("mask", "result")],
        scalar_form_of="vcmp",
        exact=True,
        lanes="int|f16|f32",
    ),
    *ops(
        "vsel",
        "src0:vreg(plain) src1:=src0 mask:mask -> result:=src0",
        late=[mask_fits("src0")],
        selects=True,
        exact=True,
        lanes="any",
    ),
]
