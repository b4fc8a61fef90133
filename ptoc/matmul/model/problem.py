"""What is to be multiplied, C[m, n] = A[m, k] @ B[k, n], and the tiles that the cube allows."""

import operator
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ptoc.support.errors import InputError
from ptoc.target.tables import CUBE_EDGE

MAX_SIZE = 2**31 - 1
MAX_GROUPS = 4096
MAX_MATRIX_BYTES = 1 << 40
ACCUMULATOR_BYTES = 4

FP8_TYPES = ("f8e4m3", "f8e5m2")
ELEMENT_BYTES = {"f16": 2, "bf16": 2, "f32": 4, "int8": 1, "int32": 4} | dict.fromkeys(FP8_TYPES, 1)

OUTPUT_TYPES = {
    "f16": ("f16", "f32"),
    "bf16": ("bf16", "f32"),
    "f32": ("f32",),
    "int8": ("int32", "f16", "bf16"),
    **dict.fromkeys(FP8_TYPES, ("bf16", "f16", "f32")),
}
"""The result types of each input type. The first is the default."""

SCALES = ("none", "mx", "tensor", "channel", "token", "channel+token")
"""What the products are multiplied by. A key holds a place in this: add new ones at the end."""

MX_GROUP = 32
"""The elements along K that share an MX scale, which is one byte."""
MX_DEPTH = 2 * MX_GROUP
"""Scales come in pairs, and the cube takes K in multiples of this."""

_BOTH_TYPES = re.compile(r"(\w+)\s*(?:->|→)\s*(\w+)( dequant)?")
_ALIASES = {
    **dict.fromkeys(("fp16", "float16", "half"), "f16"),
    **dict.fromkeys(("fp32", "float32", "float"), "f32"),
    **dict.fromkeys(("i8", "s8", "si8"), "int8"),
    **dict.fromkeys(("i32", "s32", "si32"), "int32"),
    "bfloat16": "bf16",
    **{
        prefix + name: f"f8{name[:4]}"
        for prefix in ("", "f8", "fp8", "fp8_", "float8_")
        for name in ("e4m3", "e4m3fn", "e5m2")
    },
}

Groups = int | Sequence[int] | None


class _Sizes(NamedTuple):
    m: int
    n: int
    k: int
    dtype: str
    out_dtype: str | None
    transpose_a: bool
    transpose_b: bool


class Shape(_Sizes):
    """A matmul's sizes and form. `transpose_a`: A is stored K x M. `transpose_b`: B is N x K.

    It unpacks to its seven positional fields. The keywords, which are those of `plan`, are
    attributes beside them, as in `os.stat_result`.
    """

    bias: bool = False
    batch: int = 1
    groups: Groups = None
    scales: str | None = None
    nz_weights: bool = False

    def __new__(
        cls,
        m: int,
        n: int,
        k: int,
        dtype: str = "f16",
        out_dtype: str | None = None,
        transpose_a: bool = False,
        transpose_b: bool = False,
        *,
        bias: bool = False,
        batch: int = 1,
        groups: Groups = None,
        scales: str | None = None,
        nz_weights: bool = False,
    ) -> Self:
        shape = super().__new__(cls, m, n, k, dtype, out_dtype, transpose_a, transpose_b)
        if _is_list(groups):
            groups = tuple(groups)  # type: ignore[arg-type]
        given = {"bias": bias, "batch": batch, "groups": groups, "scales": scales}
        for name, value in (given | {"nz_weights": nz_weights}).items():
            default = getattr(cls, name)
            if type(value) is not type(default) or value != default:
                vars(shape)[name] = value
        return shape

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | vars(self)

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | changes)

    def __eq__(self, other: object) -> bool:
        return tuple.__eq__(self, other) is True and vars(self) == getattr(other, "__dict__", {})

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__

    def __repr__(self) -> str:
        return f"Shape({', '.join(f'{name}={value!r}' for name, value in self._asdict().items())})"


class Stack(Enum):
    """How many products one launch makes."""

    SINGLE = 0
    BATCHED = 1
    """Each has an A, a B and a C of its own, of the same sizes."""
    GROUPED = 2
    """Each takes the next rows of A and C, as many as the kernel reads from GM, and its own B."""


@dataclass(frozen=True)
class Form:
    """All that a compiled kernel fixes of a problem: the types, and how the operands lie."""

    dtype: str
    out_dtype: str
    transpose_a: bool = False
    transpose_b: bool = False
    bias: bool = False
    scales: str = "none"
    nz_weights: bool = False
    stack: Stack = Stack.SINGLE

    @classmethod
    def of(
        cls,
        dtype: str,
        out_dtype: str | None = None,
        transpose_a: bool = False,
        transpose_b: bool = False,
        bias: bool = False,
        scales: str | None = None,
        nz_weights: bool = False,
        stack: Stack = Stack.SINGLE,
    ) -> "Form":
        """`dtype` may name the result's type too, as tables do: "f16->f32"."""
        source, named = split_types(dtype)
        out_dtype = named or out_dtype
        if source not in OUTPUT_TYPES:
            raise InputError(f"unknown dtype {dtype!r}; choose from {', '.join(OUTPUT_TYPES)}")
        scales = None if scales is None else _scales_name(scales)
        results = OUTPUT_TYPES[source]
        usual = "bf16" if source == "int8" and scales not in (None, "none") else results[0]
        result = usual if out_dtype is None else type_name(out_dtype)
        if result not in results:
            raise InputError(f"{source} operands give {' or '.join(results)}, not {out_dtype!r}")
        allowed = _allowed_scales(source, result)
        if scales not in (None, *allowed):
            wanted = "no scales" if allowed == ("none",) else f"the scales {' or '.join(allowed)}"
            raise InputError(f"{source} -> {result} takes {wanted}, not '{scales}'")
        bias, nz_weights = _switch("bias", bias), _switch("nz_weights", nz_weights)
        layout = bool(transpose_a), bool(transpose_b)
        return cls(source, result, *layout, bias, scales or allowed[0], nz_weights, stack)

    @property
    def element_bytes(self) -> int:
        return ELEMENT_BYTES[self.dtype]

    @property
    def out_bytes(self) -> int:
        return ELEMENT_BYTES[self.out_dtype]

    @property
    def has_usual_scales(self) -> bool:
        return self.scales == _allowed_scales(self.dtype, self.out_dtype)[0]

    @property
    def microscaled(self) -> bool:
        return self.scales == "mx"

    @property
    def dequantizes(self) -> bool:
        """Whether the vector cores must scale the sums. They then add the bias too."""
        return self.scales not in ("none", "mx")

    @property
    def scale_vectors(self) -> tuple[str, ...]:
        """Of "channel" and "token", those that it has."""
        return tuple(name for name in ("channel", "token") if name in self.scales)

    @property
    def cube_adds_bias(self) -> bool:
        return self.bias and not self.dequantizes

    @property
    def finishes_by_row(self) -> bool:
        """Whether the vector cores need an element's row or column to finish it."""
        return self.dequantizes and (self.bias or bool(self.scale_vectors))

    def __str__(self) -> str:
        notes = {
            "A transposed": self.transpose_a,
            "B transposed": self.transpose_b,
            "B in NZ": self.nz_weights,
            f"{self.scales.replace('mx', 'MX')} scales": self.scales != "none",
            "bias": self.bias,
            self.stack.name.lower(): self.stack is not Stack.SINGLE,
        }
        return ", ".join([f"{self.dtype} -> {self.out_dtype}", *filter(notes.get, notes)])


@dataclass(frozen=True)
class Problem:
    """A checked shape. `count` is the size of the batch, or the number of groups."""

    m: int
    n: int
    k: int
    form: Form
    count: int = 1
    group_rows: tuple[int, ...] | None = None
    """Without them, the rows are taken to be spread evenly over the groups."""

    @classmethod
    def of(cls, shape: Shape) -> "Problem":
        stack = stack_of(shape.batch, shape.groups)
        form = Form.of(*shape[3:], shape.bias, shape.scales, shape.nz_weights, stack)
        return cls.sized(form, *shape[:3], shape.batch, shape.groups)

    @classmethod
    def sized(cls, form: Form, m: int, n: int, k: int, batch: int, groups: Groups) -> "Problem":
        m, n, k = (
            positive_integer(name, size) for name, size in zip("MNK", (m, n, k), strict=True)
        )
        rows = _checked_rows(groups, m) if _is_list(groups) else None
        problem = cls(m, n, k, form, count_of(batch, rows or groups), rows)
        operands = max(problem.rows, problem.count * n) * k * form.element_bytes
        if (largest := max(operands, problem.output_bytes)) > MAX_MATRIX_BYTES:
            raise InputError(
                f"{problem} is too large: one of its tensors takes {largest / 2**40:,.1f} "
                f"TiB, and the limit is {MAX_MATRIX_BYTES >> 40} TiB"
            )
        return problem

    @property
    def shape(self) -> Shape:
        form = self.form
        return Shape(
            *(self.m, self.n, self.k, form.dtype, form.out_dtype),
            *(form.transpose_a, form.transpose_b),
            bias=form.bias,
            batch=self.count if form.stack is Stack.BATCHED else 1,
            groups=(self.group_rows or self.count) if form.stack is Stack.GROUPED else None,
            scales=None if form.has_usual_scales else form.scales,
            nz_weights=form.nz_weights,
        )

    @property
    def rows(self) -> int:
        """Of all of A, and of all of C."""
        return self.m * self.count if self.form.stack is Stack.BATCHED else self.m

    @cached_property
    def heights(self) -> dict[int, int]:
        """How many of the products have each number of rows. Empty ones are left out."""
        if self.group_rows:
            return dict(Counter(filter(None, self.group_rows)))
        even, spare = divmod(self.rows, self.count)
        spread = {even: self.count - spare, even + 1: spare}
        return {rows: times for rows, times in spread.items() if rows and times}

    @property
    def products(self) -> int:
        """Those that are not empty. No other B is read."""
        return sum(self.heights.values())

    @property
    def input_bytes(self) -> float:
        scales = self.form.microscaled / MX_GROUP
        return (self.rows + self.products * self.n) * self.k * (self.form.element_bytes + scales)

    @property
    def output_bytes(self) -> int:
        return self.rows * self.n * self.form.out_bytes

    def __str__(self) -> str:
        sizes = f"{self.m} x {self.n} x {self.k}"
        if self.form.stack is Stack.GROUPED:
            return f"{sizes} in {self.count} groups"
        return f"{self.count} times {sizes}" if self.form.stack is Stack.BATCHED else sizes


def stack_of(batch: int, groups: Groups) -> Stack:
    is_batch = positive_integer("the batch", batch) > 1
    if groups is None:
        return Stack.BATCHED if is_batch else Stack.SINGLE
    if is_batch:
        raise InputError("a matmul has a batch or groups, not both")
    return Stack.GROUPED


def count_of(batch: int, groups: Groups) -> int:
    if groups is None:
        return positive_integer("the batch", batch)
    count = len(groups) if isinstance(groups, Sequence) and _is_list(groups) else groups
    return positive_integer("the number of groups", count, MAX_GROUPS)


def parse_groups(text: str) -> int | tuple[int, ...]:
    """One number counts the groups. Several are the rows of each."""
    words = re.split(r"\s*[,;]\s*|\s+", text.strip().strip("[]()").strip())
    if not all(re.fullmatch(r"-?\d{1,18}", word, re.ASCII) for word in words):
        raise InputError(
            f"groups are a count, such as 8, or the rows of each, such as 3,0,17; not {text!r:.60}"
        )
    return int(words[0]) if len(words) == 1 else tuple(map(int, words))


def _is_list(groups: object) -> bool:
    is_scalar = isinstance(groups, str | bytes) or getattr(groups, "ndim", 1) == 0
    return isinstance(groups, Iterable) and not is_scalar


def _checked_rows(groups: Any, m: int) -> tuple[int, ...]:
    rows = tuple(positive_integer("a group's rows", each, least=0) for each in groups)
    if sum(rows) != m:
        raise InputError(f"the groups' rows add up to {sum(rows)}, and M is {m}")
    return rows


def _allowed_scales(source: str, result: str) -> tuple[str, ...]:
    """The first is the default."""
    if source in FP8_TYPES:
        return (*SCALES[1:], "none")
    return SCALES[2:] if source == "int8" and result != "int32" else ("none",)


def _scales_name(scales: object) -> str:
    words = re.split(r"[\s,+]+", re.sub(r"per[-_ ]?", "", str(scales).strip().lower()))
    if (name := "+".join(sorted(words))) not in SCALES:
        raise InputError(f"unknown scales {scales!r:.60}; choose from {', '.join(SCALES)}")
    return name


def _switch(name: str, value: object) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise InputError(f"{name} is True or False, not {value!r:.60}")
    return bool(value)


def type_name(dtype: object) -> str:
    name = str(getattr(dtype, "__name__", dtype)).strip().lower()
    return _ALIASES.get(name, name)


def split_types(dtype: object) -> tuple[str, str | None]:
    """The operands' type, and the result's if it is named too."""
    both = _BOTH_TYPES.fullmatch(type_name(dtype))
    return (type_name(both[1]), type_name(both[2])) if both else (type_name(dtype), None)


def positive_integer(name: str, value: object, limit: int = MAX_SIZE, least: int = 1) -> int:
    try:
        number = operator.index(None if isinstance(value, bool) else value)  # type: ignore[arg-type]
    except TypeError:
        raise InputError(f"{name} must be a whole number, not {value!r:.60}") from None
    if not least <= number <= limit:
        shown = number if abs(number) < 10**30 else "a number of over 30 digits"
        raise InputError(f"{name} must be between {least} and {limit}, not {shown}")
    return number


# The fractal is the cube's unit of data.
FRACTAL_ROWS = CUBE_EDGE
FRACTAL_BYTES = 32
"""Of each row."""


def square_side(form: Form) -> int:
    """Of the smallest square of whole fractals, which is what a load into L0 transposes."""
    return max(FRACTAL_ROWS, FRACTAL_BYTES // form.element_bytes)


def depth_step(form: Form) -> int:
    """What k1 and a share of K are multiples of."""
    return MX_DEPTH if form.microscaled else square_side(form)


def side_steps(form: Form) -> tuple[int, int]:
    """What m1 and n1 are multiples of: a side that is contiguous in GM fills whole fractals."""
    whole = square_side(form)
    return whole if form.transpose_a else FRACTAL_ROWS, FRACTAL_ROWS if form.transpose_b else whole
