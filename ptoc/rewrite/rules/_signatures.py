"""The ops that a rule may name, as their definitions describe them, and the types of lanes."""

from functools import cache
from typing import NamedTuple

from ptoc.dialects.interfaces import vector_ops_with
from ptoc.dialects.pto.constraints import matches_scalar
from ptoc.dialects.pto.spec import Field, OpSpec
from ptoc.dialects.pto.types import element_type

WIDTHS = {
    **{f"{sign}i{bits}": bits // 8 for bits in (8, 16, 32) for sign in ("", "s", "u")},
    "f16": 2,
    "bf16": 2,
    "f32": 4,
}
"""The bytes in an element of each type."""

ANY = frozenset(WIDTHS)
FLOAT = frozenset(("f16", "bf16", "f32"))
INTEGER = ANY - FLOAT
UNSIGNED = frozenset(name for name in INTEGER if name.startswith("u"))
SIGNED = INTEGER - UNSIGNED
FAMILIES = {"float": FLOAT, "integer": INTEGER, "signed": SIGNED, "unsigned": UNSIGNED}

SHIFT_COUNTS = frozenset(("si8", "si16", "si32"))
MODES = ("eq", "ne", "lt", "le", "gt", "ge")


class Signature(NamedTuple):
    operands: str
    """A letter each: v vector, c vector of shift counts, s scalar, n scalar shift count,
    p mask as data, m governing mask, o comparison mode."""
    types: frozenset[str]
    saturates: frozenset[str]
    """The types on which CTRL bears."""
    gives_mask: bool
    commutes: bool
    fused: bool
    merges: bool
    """Its inactive lanes are not known to be zero."""
    properties: tuple[tuple[str, str], ...]
    vector_form: str

    @property
    def is_mask_logic(self) -> bool:
        return self.gives_mask and "v" not in self.operands


def _letter(field: Field, spec: OpSpec) -> str:
    kind = field.constraint.text
    if kind.startswith("vreg"):
        return "v" if field is spec.operands[0] or field.same_as else "c"
    if kind == "mask":
        return "m" if field is spec.operands[-1] and not spec.traits.selects else "p"
    return "n" if kind == "i16" else "s"


@cache
def _named(lanes: str) -> frozenset[str]:
    return frozenset(name for name in ANY if matches_scalar(element_type(name), lanes))


def _signature(spec: OpSpec) -> Signature:
    traits, required = spec.traits, [each for each in spec.properties.values() if not each.optional]
    letters = "".join(_letter(field, spec) for field in spec.operands)
    return Signature(
        letters + "o" * ("cmp_mode" in spec.properties),
        types=_named(traits.lanes),
        saturates=_named(traits.saturates),
        gives_mask=spec.results[0].constraint.text == "mask",
        commutes=traits.commutes,
        fused=traits.fused,
        merges=traits.overwrites is not None,
        # All vectors of a rule have one width, and then any `part` means every lane.
        properties=tuple(
            (each.name, each.constraint.choices[-1]) for each in required if each.name != "cmp_mode"
        ),
        vector_form=traits.scalar_form_of or spec.name.removeprefix("pto."),
    )


SIGNATURES = {
    name.removeprefix("pto."): _signature(spec)
    for name, spec in vector_ops_with(lambda traits: traits.lanes).items()
}
