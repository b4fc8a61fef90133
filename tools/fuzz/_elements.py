"""The element types that programs use, and the casts between them."""

from typing import NamedTuple

REGISTER_BYTES = 256

FLOATS = ("f32", "f16", "bf16")
TINY_FLOATS = ("f8E4M3FN", "f8E5M2", "!pto.hif8")
INTEGERS = tuple(f"{sign}i{bits}" for sign in ("s", "u", "") for bits in (8, 16, 32))
COMMON = (*["f32"] * 4, *["f16", "si32"] * 3, *["bf16", "ui32", "ui16", "ui8"] * 2, *INTEGERS)

PARTS = {1: (None,), 2: ("EVEN", "ODD"), 4: ("P0", "P1", "P2", "P3")}


def width(element: str) -> int:
    if element in TINY_FLOATS:
        return 1
    return 4 if element.endswith("32") else 2 if element.endswith("16") else 1


def lanes(element: str) -> int:
    return REGISTER_BYTES // width(element)


def vreg(element: str) -> str:
    return f"!pto.vreg<{lanes(element)}x{element}>"


def mask_type(size: int) -> str:
    return f"!pto.mask<b{8 * size}>"


def integer(size: int, sign: str = "") -> str:
    return f"{sign}i{8 * size}"


class Cast(NamedTuple):
    source: str
    result: str
    roundings: str
    saturates: bool

    @property
    def ratio(self) -> int:
        narrow, wide = sorted((width(self.source), width(self.result)))
        return wide // narrow


def _casts(source: str, results: str, roundings: str = "", saturates: bool = False) -> list[Cast]:
    return [Cast(source, result, roundings, saturates) for result in results.split()]


CASTS = (
    *_casts("f32", "f16 bf16 si16 si32", "RRRAFCZ", saturates=True),
    *_casts("f32", "f8E4M3FN f8E5M2", "R", saturates=True),
    *_casts("f32", "!pto.hif8", "A", saturates=True),
    *_casts("f16", "si8 ui8 si16", "RRRAFCZ", saturates=True),
    *_casts("f16", "si32", "RRRAFCZ"),
    *_casts("f16", "f32"),
    *_casts("bf16", "f16 si32", "RRRAFCZ", saturates=True),
    *_casts("bf16", "f32"),
    *(cast for tiny in TINY_FLOATS for cast in _casts(tiny, "f32")),
    *_casts("si8", "f16 si16 si32"),
    *_casts("ui8", "f16 ui16 ui32"),
    *_casts("si16", "f32 si32 ui32"),
    *_casts("si16", "f16", "RRRAFCZ"),
    *_casts("si16", "ui8", saturates=True),
    *_casts("ui16", "ui32"),
    *_casts("ui16", "ui8", saturates=True),
    *_casts("si32", "f32", "RRRAFCZ"),
    *_casts("si32", "ui8 si16 ui16", saturates=True),
    *_casts("ui32", "ui8 si16 ui16", saturates=True),
)
