"""The ops that a rule may name, and the element types for which the device has each."""

from typing import NamedTuple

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

_IEEE = frozenset(("f16", "f32"))
_WIDE = frozenset(name for name in INTEGER if WIDTHS[name] > 1)


class Signature(NamedTuple):
    operands: str
    """A letter each: v vector, c vector of shift counts, s scalar, n scalar shift count,
    p mask as data, m governing mask, o comparison mode."""
    types: frozenset[str]
    gives_mask: bool = False
    commutes: bool = False
    fused: bool = False
    """It does the work of several ops, and only pays if they all go."""
    merges: bool = False
    """Its inactive lanes are not known to be zero."""
    properties: tuple[tuple[str, str], ...] = ()

    @property
    def is_mask_logic(self) -> bool:
        return self.gives_mask and "v" not in self.operands


def _each(names: str, signature: Signature) -> dict[str, Signature]:
    return dict.fromkeys(names.split(), signature)


SIGNATURES = {
    **_each("vabs vneg", Signature("vm", SIGNED | _IEEE)),
    **_each("vexp vln vsqrt", Signature("vm", _IEEE)),
    **_each("vadd vmax vmin", Signature("vvm", ANY, commutes=True)),
    **_each("vand vor vxor", Signature("vvm", INTEGER, commutes=True)),
    **_each("vshl vshr", Signature("vcm", INTEGER)),
    **_each("vshls vshrs", Signature("vnm", INTEGER)),
    # bf16 and 8-bit `vmuls` fail in the vendor's tools.
    **_each("vmuls vmaxs vmins", Signature("vsm", _WIDE | _IEEE)),
    **_each("pand por pxor", Signature("ppm", ANY, gives_mask=True, commutes=True)),
    "vnot": Signature("vm", INTEGER),
    "vrelu": Signature("vm", _IEEE | {"si32", "i32"}),
    "vsub": Signature("vvm", ANY),
    "vmul": Signature("vvm", _WIDE | FLOAT, commutes=True),
    "vdiv": Signature("vvm", _IEEE),
    "vadds": Signature("vsm", ANY),
    "vlrelu": Signature("vsm", _IEEE, fused=True),
    "vprelu": Signature("vvm", _IEEE, fused=True),
    # On f32, either part means every lane.
    "vexpdif": Signature("vvm", frozenset({"f32"}), fused=True, properties=(("part", "ODD"),)),
    "vmula": Signature("vvvm", _WIDE | _IEEE, fused=True, merges=True),
    "vaxpy": Signature("vvsm", _IEEE, fused=True, merges=True),
    "vcmp": Signature("vvmo", ANY, gives_mask=True),
    "vcmps": Signature("vsmo", INTEGER | _IEEE, gives_mask=True),
    "vsel": Signature("vvp", ANY),
    "vdup": Signature("sm", ANY),
    "pnot": Signature("pm", ANY, gives_mask=True),
    "psel": Signature("ppp", ANY, gives_mask=True),
}
