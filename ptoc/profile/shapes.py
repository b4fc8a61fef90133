"""Tensors as the profiler spells them, and the matrix products that they imply."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product, zip_longest

TENSOR_FIELDS = tuple(
    side + part for side in ("input", "output") for part in ("Shapes", "DataTypes", "Formats")
)
"""The columns of COMPUTE_TASK_INFO that describe a kernel's tensors."""

_PRECISIONS = {
    "float": "f32",
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "fp16": "f16",
    "fp32": "f32",
    "double": "f64",
    "bool": "bool8",
}
_MATMUL = re.compile(r"matmul|gemm|addmm|bmm|^aclnnmm", re.IGNORECASE)
# These multiply matrices too, but their first two inputs are not one plain product.
_IRREGULAR = re.compile(r"group|sparse|allgather|reducescatter|alltoall", re.IGNORECASE)
_GROUPED = re.compile(r"(aclnn)?GroupedMatmul(V\d+|WeightNz)?", re.IGNORECASE)
_SIZES = re.compile(r"\d{1,12}(,\d{1,12}){0,15}", re.ASCII)
_FRACTAL_EDGE = 16


@dataclass(frozen=True, kw_only=True)
class MatmulShape:
    """`batch` products of an M x K and a K x N matrix."""

    m: int
    n: int
    k: int
    dtype: str
    transpose_a: bool = False
    """Whether A is stored K x M. False where equal sizes hide it."""
    transpose_b: bool = False
    """Whether B is stored N x K. False where equal sizes hide it."""
    batch: int = 1
    calls: int = 0
    total_ns: int = 0


@dataclass(frozen=True, kw_only=True)
class MatmulForm(MatmulShape):
    """With what else the operator's tensors tell. The fields are those of a plan's shape."""

    out_dtype: str | None = None
    bias: bool = False
    nz_weights: bool = False
    groups: int | None = None
    scales: str | None = None


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    dtype: str
    layout: str

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def bits(self) -> int:
        """Of one element; 0 if the type is unknown."""
        width = re.search(r"\d{1,3}", self.dtype)
        return int(width[0]) if width else 0

    @property
    def size(self) -> int:
        return self.elements * self.bits // 8

    @property
    def logical_shape(self) -> tuple[int, ...]:
        """Undoes FRACTAL_NZ, which stores rows x columns as [columns/c, rows/16, 16, c]."""
        is_fractal = len(self.shape) >= 4 and self.shape[-2] == _FRACTAL_EDGE
        if not (is_fractal and self.layout.endswith("FRACTAL_NZ")):
            return self.shape
        *batch, column_blocks, row_blocks, rows, columns = self.shape
        return (*batch, row_blocks * rows, column_blocks * columns)


def parse_tensors(shapes: str | None, dtypes: str | None, layouts: str | None) -> list[Tensor]:
    """From `"2,3;3"`, `FLOAT;DT_BF16` and `ND;ND`. A scalar or absent tensor has one element."""
    sizes = _parts(shapes)
    if not any(map(_SIZES.fullmatch, sizes)):
        return []
    described = list(zip_longest(sizes, _parts(dtypes), _parts(layouts), fillvalue=""))
    return [
        Tensor(_shape(shape), _precision(dtype), layout.upper())
        for shape, dtype, layout in described[: len(sizes)]
    ]


def inputs_and_outputs(texts: Sequence[str | None]) -> tuple[list[Tensor], list[Tensor]]:
    """From the texts of TENSOR_FIELDS, in that order."""
    return parse_tensors(*texts[:3]), parse_tensors(*texts[3:])


def is_matmul(op_type: str) -> bool:
    return bool(_MATMUL.search(op_type)) and not _IRREGULAR.search(op_type)


def matmul_of(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> MatmulShape | None:
    """The profile does not record transposes: they are those under which the sizes agree."""
    shapes = [tensor.logical_shape for tensor in (*inputs[:2], *outputs[:1])]
    if len(inputs) < 2 or any(len(shape) < 2 or 0 in shape for shape in shapes):
        return None
    a, b, *result = shapes
    for transpose_a, transpose_b in product((False, True), repeat=2):
        m, k = a[-2:][:: -1 if transpose_a else 1]
        depth, n = b[-2:][:: -1 if transpose_b else 1]
        if depth == k and all(shape[-2:] == (m, n) for shape in result):
            return MatmulShape(
                m=m,
                n=n,
                k=k,
                dtype=inputs[0].dtype,
                transpose_a=transpose_a,
                transpose_b=transpose_b,
                batch=max(math.prod(shape[:-2]) for shape in shapes),
            )
    return None


def form_of(op_type: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> MatmulForm | None:
    """Also of a grouped matmul whose weights are one tensor."""
    is_grouped = bool(_GROUPED.fullmatch(op_type))
    if not (is_grouped or is_matmul(op_type)) or (shape := matmul_of(inputs, outputs)) is None:
        return None
    a, b = (math.prod(tensor.logical_shape[:-2]) for tensor in inputs[:2])
    if is_grouped:
        if a > 1 or len(outputs) > 1:
            return None
        shape = replace(shape, batch=1)
    elif b == 1 and not shape.transpose_a:
        shape = replace(shape, m=shape.m * shape.batch, batch=1)
    result = outputs[0].dtype if outputs and outputs[0].dtype else None
    extras = [tensor for tensor in inputs[2:] if tensor.shape]
    by_column = [tensor for tensor in extras if tensor.shape[-1] == shape.n]
    scales = None
    if shape.dtype == "int8" and result not in (None, "int32"):
        by_row = [t for t in extras if t.elements == shape.m * shape.batch and t.dtype == "f32"]
        # The first of them scales the columns, even if it is as long as a row's scales.
        by_row = [tensor for tensor in by_row if not by_column or tensor is not by_column[0]]
        scales = "+".join(["channel"] * bool(by_column) + ["token"] * bool(by_row)) or "tensor"
        by_column = [t for t in by_column[1:] if not by_row or t is not by_row[-1]]
    return MatmulForm(
        **vars(shape),
        out_dtype=result,
        bias=any(tensor.bits > 8 and tensor.dtype != "int64" for tensor in by_column),
        nz_weights=inputs[1].logical_shape != inputs[1].shape,
        groups=b if is_grouped else None,
        scales=scales,
    )


def _parts(text: str | None) -> list[str]:
    return re.sub(r'["\s]', "", str(text or "")).split(";")


def _shape(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(","))) if _SIZES.fullmatch(text) else ()


def _precision(dtype: str) -> str:
    name = dtype.lower().removeprefix("dt_")
    if name.startswith("float4"):
        return "fp4"
    return "fp8" if name.startswith(("float8", "hifloat8")) else _PRECISIONS.get(name, name)
