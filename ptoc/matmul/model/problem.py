"""What is to be multiplied, C[m, n] = A[m, k] @ B[k, n], and the tiles that the cube allows."""

import operator
import re
from dataclasses import dataclass
from typing import NamedTuple, SupportsIndex

from ptoc.support.errors import InputError
from ptoc.target.tables import CUBE_EDGE

MAX_SIZE = 2**31 - 1
MAX_MATRIX_BYTES = 1 << 40
ACCUMULATOR_BYTES = 4

ELEMENT_BYTES = {"f16": 2, "bf16": 2, "f32": 4, "int8": 1, "int32": 4}

OUTPUT_TYPES = {
    "f16": ("f16", "f32"),
    "bf16": ("bf16", "f32"),
    "f32": ("f32",),
    "int8": ("int32", "f16", "bf16"),
}
"""The result types of each input type. The first is the default."""

_BOTH_TYPES = re.compile(r"(\w+)\s*(?:->|→)\s*(\w+)( dequant)?")
_ALIASES = {
    **dict.fromkeys(("fp16", "float16", "half"), "f16"),
    **dict.fromkeys(("fp32", "float32", "float"), "f32"),
    **dict.fromkeys(("i8", "s8", "si8"), "int8"),
    **dict.fromkeys(("i32", "s32", "si32"), "int32"),
    "bfloat16": "bf16",
}


class Shape(NamedTuple):
    """A matmul's sizes and form. `transpose_a`: A is stored K x M. `transpose_b`: B is N x K."""

    m: int
    n: int
    k: int
    dtype: str = "f16"
    out_dtype: str | None = None
    transpose_a: bool = False
    transpose_b: bool = False


@dataclass(frozen=True)
class Form:
    """All that a compiled kernel fixes of a problem: the types, and how the operands lie."""

    dtype: str
    out_dtype: str
    transpose_a: bool = False
    transpose_b: bool = False

    @classmethod
    def of(
        cls,
        dtype: str,
        out_dtype: str | None = None,
        transpose_a: bool = False,
        transpose_b: bool = False,
    ) -> "Form":
        """`dtype` may name the result's type too, as tables do: "f16->f32"."""
        source, named = split_types(dtype)
        out_dtype = named or out_dtype
        if source not in OUTPUT_TYPES:
            raise InputError(f"unknown dtype {dtype!r}; choose from {', '.join(OUTPUT_TYPES)}")
        results = OUTPUT_TYPES[source]
        result = results[0] if out_dtype is None else type_name(out_dtype)
        if result not in results:
            raise InputError(f"{source} operands give {' or '.join(results)}, not {out_dtype!r}")
        return cls(source, result, bool(transpose_a), bool(transpose_b))

    @property
    def element_bytes(self) -> int:
        return ELEMENT_BYTES[self.dtype]

    @property
    def out_bytes(self) -> int:
        return ELEMENT_BYTES[self.out_dtype]

    @property
    def dequantizes(self) -> bool:
        """Whether the vector cores must scale integer sums to floats."""
        return self.dtype == "int8" and self.out_dtype != "int32"

    def __str__(self) -> str:
        notes = ["A transposed"] * self.transpose_a + ["B transposed"] * self.transpose_b
        return ", ".join([f"{self.dtype} -> {self.out_dtype}", *notes])


@dataclass(frozen=True)
class Problem:
    """A checked shape. `fractal_b`: B already lies in the cube's own layout, as weights may."""

    m: int
    n: int
    k: int
    form: Form
    fractal_b: bool = False

    @classmethod
    def of(cls, shape: Shape) -> "Problem":
        m, n, k = (
            positive_integer(name, size) for name, size in zip("MNK", shape[:3], strict=True)
        )
        form = Form.of(*shape[3:])
        largest = max(max(m, n) * k * form.element_bytes, m * n * form.out_bytes)
        if largest > MAX_MATRIX_BYTES:
            raise InputError(
                f"{m} x {n} x {k} is too large: one of its matrices takes {largest / 2**40:,.1f} "
                f"TiB, and the limit is {MAX_MATRIX_BYTES >> 40} TiB"
            )
        return cls(m, n, k, form)

    @property
    def shape(self) -> Shape:
        form = self.form
        layout = form.transpose_a, form.transpose_b
        return Shape(self.m, self.n, self.k, form.dtype, form.out_dtype, *layout)

    @property
    def input_bytes(self) -> int:
        return (self.m + self.n) * self.k * self.form.element_bytes

    @property
    def output_bytes(self) -> int:
        return self.m * self.n * self.form.out_bytes


def type_name(dtype: object) -> str:
    name = str(getattr(dtype, "__name__", dtype)).strip().lower()
    return _ALIASES.get(name, name)


def split_types(dtype: object) -> tuple[str, str | None]:
    """The operands' type, and the result's if it is named too."""
    both = _BOTH_TYPES.fullmatch(type_name(dtype))
    return (type_name(both[1]), type_name(both[2])) if both else (type_name(dtype), None)


def positive_integer(name: str, value: object, limit: int = MAX_SIZE) -> int:
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    number = operator.index(value)
    if not 1 <= number <= limit:
        shown = number if abs(number) < 10**30 else "a number of over 30 digits"
        raise InputError(f"{name} must be between 1 and {limit}, not {shown}")
    return number


# The fractal is the cube's unit of data.
FRACTAL_ROWS = CUBE_EDGE
FRACTAL_BYTES = 32
"""Of each row."""


def depth_step(form: Form) -> int:
    """What k1 and a share of K are multiples of."""
    return max(FRACTAL_ROWS, FRACTAL_BYTES // form.element_bytes)


def side_steps(form: Form) -> tuple[int, int]:
    """What m1 and n1 are multiples of: a side that is contiguous in GM fills whole fractals."""
    whole = depth_step(form)
    return whole if form.transpose_a else FRACTAL_ROWS, FRACTAL_ROWS if form.transpose_b else whole
