"""Casts between lane types."""

from dataclasses import dataclass

from xdsl.dialects.builtin import IntegerType, StringAttr
from xdsl.ir import Attribute, Operation

from ptoc.dialects.pto.constraints import one_of
from ptoc.dialects.pto.isa.checks import mask_fits, require, require_mask
from ptoc.dialects.pto.spec import Form, ops
from ptoc.dialects.pto.type_queries import is_unsigned, vreg_of
from ptoc.dialects.pto.types import element_bits, element_name, element_type

_ANY_ROUNDING = "RAFCZOH"

# Sources, targets, the rounding modes of which one must be named, and whether `sat` must be.
_CASTS = (
    ("f32", "f16 bf16 si16 si32 si64", _ANY_ROUNDING, True),
    ("f32", "f8E4M3 f8E5M2", "RAHZ", True),
    ("f32 f16", "hif8", "AH", True),
    ("f16 bf16", "f8E4M3 f8E5M2", "RAFCZ", True),
    ("f16 bf16 f8E4M3 f8E5M2 hif8", "f32", "", False),
    ("f16", "si32", _ANY_ROUNDING, False),
    ("f16", "si16 si8 ui8", _ANY_ROUNDING, True),
    ("bf16", "f16 si32", _ANY_ROUNDING, True),
    ("bf16", "f4E1M2x2 f4E2M1x2", "RAFCZ", False),
    ("f4E1M2x2 f4E2M1x2", "bf16", "", False),
    ("ui8", "f16 ui16 ui32", "", False),
    ("si8", "f16 si16 si32", "", False),
    ("ui16", "ui32", "", False),
    ("si16", "f32 ui32 si32", "", False),
    ("si16", "f16", _ANY_ROUNDING, False),
    ("ui16 si16", "ui8", "", True),
    ("ui32 si32", "ui8 ui16 si16", "", True),
    ("si32 si64", "f32", _ANY_ROUNDING, False),
    ("si32", "si64", "", False),
    ("si64", "si32", "", True),
)
_CONTROLS = {
    (source, target): (tuple(roundings), ("SAT", "NOSAT") * saturates)
    for sources, targets, roundings, saturates in _CASTS
    for source in sources.split()
    for target in targets.split()
}


@dataclass(frozen=True)
class CastOptions:
    """The legal values of each property of a `vcvt`. One with none must be left out."""

    rnd: tuple[str, ...]
    sat: tuple[str, ...]
    part: tuple[str, ...]


def cast_options(source: Attribute, target: Attribute) -> CastOptions | None:
    """What `vcvt` takes between two element types; None if it cannot cast between them."""
    pair = _cast_name(source), _cast_name(target)
    if pair not in _CONTROLS:
        return None
    narrow, wide = sorted(map(_value_bits, (source, target)))
    parts = {1: (), 2: ("EVEN", "ODD"), 4: ("P0", "P1", "P2", "P3")}[wide // narrow]
    return CastOptions(*_CONTROLS[pair], parts)


def _value_bits(type: Attribute) -> int:
    return 4 if element_name(type).startswith("f4") else element_bits(type)


def _cast_name(type: Attribute) -> str:
    """Signless integers count as signed, and the variants of an fp8 format as one."""
    if isinstance(type, IntegerType):
        return f"{'u' if is_unsigned(type) else 's'}i{element_bits(type)}"
    name = element_name(type)
    return name[: len("f8E4M3")] if name.startswith("f8") else name


def _cast(form: Form) -> None:
    source, target = form.element("input"), form.element("result")
    cast = f"{element_name(source)} to {element_name(target)}"
    options = cast_options(source, target)
    targets = [to for start, to in _CONTROLS if start == _cast_name(source)]
    hint = f"; it casts {element_name(source)} to {one_of(targets)}" if targets else ""
    require(options, f"cannot cast {cast}{hint}")
    require_mask(form, "mask", min(32, form.bits("input")), "like the source")
    for name, legal in vars(options).items():
        value = form.properties.get(name)
        if legal:
            require(value in legal, f"a cast from {cast} needs {name} = {one_of(legal)}")
        else:
            require(value is None, f"a cast from {cast} takes no {name}")


_OLD_SPELLINGS = {"RS_ENABLE": "SAT", "RS_DISABLE": "NOSAT"}


def _respell(op: Operation) -> None:
    """`ROUND_R`, `PART_EVEN` and `RS_ENABLE` are older names of `R`, `EVEN` and `SAT`."""
    for name, value in op.properties.items():
        if isinstance(value, StringAttr) and "_" in value.data:
            word = value.data.removeprefix("ROUND_").removeprefix("PART_")
            op.properties[name] = StringAttr(_OLD_SPELLINGS.get(word, word))


def _respell_cast(op: Operation) -> None:
    if "round_mode" in op.attributes and "rnd" not in op.properties:
        op.properties["rnd"] = op.attributes.pop("round_mode")
    _respell(op)


OPS = [
    *ops(
        "vcvt",
        f'input:vreg mask:mask #rnd:"{"|".join(_ANY_ROUNDING)}"? #sat:"SAT|NOSAT"? '
        '#part:"EVEN|ODD|P0|P1|P2|P3"? -> result:vreg',
        _cast,
        normalize=_respell_cast,
        saturates="any",
    ),
    *ops(
        "vtrc",
        'input:vreg(f16|bf16|f32) mask:mask #round_mode:"R|A|F|C|Z" -> result:=input',
        mask_fits("input"),
        normalize=_respell,
    ),
    *ops(
        "vmulscvt",
        'input:vreg(f32) scalar:f32 mask:b32 #rnd:"A" #part:"EVEN|ODD" -> result:vreg(f16)',
        normalize=_respell,
        infer=lambda form: [vreg_of(element_type("f16"))],
        saturates="f16",
    ),
    *ops(
        "vaddreluconv vmulconv",
        "lhs:vreg(int|float) rhs:=lhs -> result:vreg(int|float)",
        saturates="any",
    ),
    *ops("vbitcast", "input:vreg -> result:vreg", view=True),
]
