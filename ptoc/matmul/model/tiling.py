"""A tiling, its template, and the 64-bit key that names it."""

from dataclasses import dataclass
from enum import Enum

from ptoc.matmul.model.optimizations import OPTIMIZATIONS
from ptoc.matmul.model.problem import FRACTAL_ROWS, SCALES, Form, Stack
from ptoc.matmul.model.work import NO_RELAYS, Relays
from ptoc.support.errors import InputError

# The most that a key has room for.
MAX_TILE_SIDE = 255 * FRACTAL_ROWS
MAX_TILE_DEPTH = 1023 * FRACTAL_ROWS
MAX_SPLITS = 255


class Template(Enum):
    """Two questions: is K shared between cores, and do partial sums leave L0C before the end?"""

    Common = 0
    SingleCoreSplitK = 1
    MultiCoreSplitK = 2
    HybridSplitK = 3

    @classmethod
    def of(cls, *, splits: bool, flushes: bool) -> "Template":
        return cls(2 * splits + flushes)

    @classmethod
    def named(cls, name: str) -> "Template":
        wanted = "".join(filter(str.isalnum, str(name))).lower()
        for template in cls:
            if template.name.lower() == wanted:
                return template
        raise InputError(f"unknown template '{name}'; choose from {', '.join(cls.__members__)}")

    @property
    def flushes(self) -> bool:
        return bool(self.value & 1)

    @property
    def splits(self) -> bool:
        return bool(self.value & 2)


@dataclass(frozen=True)
class Tiling:
    """How a kernel walks a problem, whatever its sizes: an m1 x n1 x k1 tile in L1.

    K is cut into `splits` shares for different cores. `flushes`: sums are added to GM after each
    k1 slice. `keeps_b`: tiles are walked along M, so that B is the operand that can stay in L1.
    """

    m1: int
    n1: int
    k1: int
    splits: int = 1
    flushes: bool = False
    keeps_b: bool = False
    optimizations: frozenset[str] = frozenset()
    relays: Relays = NO_RELAYS

    @property
    def template(self) -> Template:
        return Template.of(splits=self.splits > 1, flushes=self.flushes)

    @property
    def tile(self) -> tuple[int, int, int]:
        return self.m1, self.n1, self.k1

    @property
    def ordered_optimizations(self) -> tuple[str, ...]:
        return tuple(name for name in OPTIMIZATIONS if name in self.optimizations)


# From the lowest bit up. Stored in launch maps: fields may be added, never moved. Those after
# the optimizations are zero in the keys of a version-1 map.
_KEY_FIELDS = {
    "m1": 8,
    "n1": 8,
    "k1": 10,
    "splits": 8,
    "flushes": 1,
    "keeps_b": 1,
    "transpose_a": 1,
    "transpose_b": 1,
    "dtype": 4,
    "out_dtype": 4,
    "optimizations": 7,
    "relays": 3,
    "bias": 1,
    "nz_weights": 1,
    "stack": 2,
    "scales": 3,
}
# A type's place is its number in a key: add new ones at the end.
_TYPES = ("f16", "bf16", "f32", "int8", "int32", "f8e4m3", "f8e5m2")
_SCALES = (None, *SCALES)
"""None is the default of the types."""


def encode_key(tiling: Tiling, form: Form) -> int:
    """The key of the kernel. It is below 2**63, so a signed 64-bit integer holds it too."""
    values = (
        *(side // FRACTAL_ROWS for side in tiling.tile),
        tiling.splits,
        tiling.flushes,
        tiling.keeps_b,
        form.transpose_a,
        form.transpose_b,
        _TYPES.index(form.dtype),
        _TYPES.index(form.out_dtype),
        sum(1 << bit for bit, name in enumerate(OPTIMIZATIONS) if name in tiling.optimizations),
        sum(on << bit for bit, on in enumerate(tiling.relays)),
        form.bias,
        form.nz_weights,
        form.stack.value,
        0 if form.has_usual_scales else _SCALES.index(form.scales),
    )
    key = shift = 0
    for value, width in zip(values, _KEY_FIELDS.values(), strict=True):
        key |= value << shift
        shift += width
    return key


def decode_key(key: int) -> tuple[Tiling, Form]:
    field, rest = {}, key
    for name, width in _KEY_FIELDS.items():
        rest, field[name] = divmod(rest, 1 << width)
    if (
        rest
        or not all(field[name] for name in ("m1", "n1", "k1", "splits"))
        or max(field["dtype"], field["out_dtype"]) >= len(_TYPES)
        or field["optimizations"] >> len(OPTIMIZATIONS)
        or field["stack"] >= len(Stack)
        or field["scales"] >= len(_SCALES)
    ):
        raise InputError(f"{key:#018x} is not a tiling key")
    names = [name for bit, name in enumerate(OPTIMIZATIONS) if field["optimizations"] >> bit & 1]
    tiling = Tiling(
        m1=field["m1"] * FRACTAL_ROWS,
        n1=field["n1"] * FRACTAL_ROWS,
        k1=field["k1"] * FRACTAL_ROWS,
        splits=field["splits"],
        flushes=bool(field["flushes"]),
        keeps_b=bool(field["keeps_b"]),
        optimizations=frozenset(names),
        relays=Relays(*(bool(field["relays"] >> bit & 1) for bit in range(len(NO_RELAYS)))),
    )
    form = Form.of(
        _TYPES[field["dtype"]],
        _TYPES[field["out_dtype"]],
        transpose_a=bool(field["transpose_a"]),
        transpose_b=bool(field["transpose_b"]),
        bias=bool(field["bias"]),
        scales=_SCALES[field["scales"]],
        nz_weights=bool(field["nz_weights"]),
        stack=Stack(field["stack"]),
    )
    return tiling, form
