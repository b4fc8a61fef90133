"""The operations and bytes that an operator's type and shapes call for.

This is the useful work: each input is read once, each output is written once, and a multiply-add
is two operations. A kernel that reads twice or pads does more, and is that much less efficient.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from ptoc.profile.shapes import Tensor, is_matmul, matmul_of

NO_SHAPES = "the columns Input Shapes and Input Data Types"
_NO_FORMULA = (
    "the column aiv_vector_fops (aic_metrics=ArithmeticUtilization), as ptoc has no formula"
)
NO_CUBE_COUNT = "the column aic_cube_fops (aic_metrics=ArithmeticUtilization)"
_NO_LENGTHS = f"{NO_CUBE_COUNT}, as shapes do not give the sequence lengths"
_NO_BYTE_COUNT = "the column GM_to_UB_datas of `msprof op`, as it touches only part of its tensors"

_MATMUL = re.compile(r"matmul|gemm|addmm|bmm|^aclnnmm|^mm$")
_ATTENTION = re.compile(r"attention|attn")
_OTHER_CUBE = re.compile(r"conv(?!ert)|lstm|gru")
_PART = re.compile(r"scatter|index|cache|paged|embedding|strided|gather|slice|like|fill")
_VERSION = re.compile(r"(v\d+)?d?$")

# The operations on each element of the largest tensor, by the textbook formula.
_NORMS = {
    "rmsnorm": 4,
    "addrmsnorm": 5,
    "rmsnormgrad": 9,
    "layernorm": 7,
    "addlayernorm": 8,
    "layernormgrad": 12,
    "groupnorm": 7,
    "batchnorm": 7,
    "lpnorm": 2,
    "softmax": 5,
    "logsoftmax": 5,
    "softmaxgrad": 4,
}
_ONE_OPERATION = """add adds sub subs mul muls div realdiv neg abs exp log sqrt rsqrt square relu
    reciprocal cast maximum minimum select maskedfill equal notequal less lessequal greater
    greaterequal logicaland logicalor logicalnot biasadd reducesum reducemean reducemax reducemin
    argmax"""
_ELEMENTWISE = {
    **dict.fromkeys(_ONE_OPERATION.split(), 1),
    "axpy": 2,
    "swiglu": 2.5,
    "swiglugrad": 6,
    "sigmoid": 4,
    "silu": 4,
    "swish": 4,
    "gelu": 9,
    "fastgelu": 5,
    "dynamicquant": 4,
    "rotarymul": 3,
    "rotarypositionembedding": 3,
    "rotarypositionembeddinggrad": 3,
    "applyadam": 12,
    "applyadamw": 14,
}
_MOVES_ALL = "tensormove transpose transdata concat pack split splitv unpack pad tile broadcastto"
_MOVES_RESULT = "slice stridedslice asstrided gather embedding indexselect"
_FILLS = "zeroslike oneslike fill fills memset"
_ADAM_STATES = 3
# With sparse_mode 2 to 4, the mask is this one triangle, whatever the sequence lengths.
_COMPRESSED_MASK = (2048, 2048)
_WIDEST_HEAD, _MOST_HEADS = 576, 128
# One stored element may hold two or eight 4-bit weights, and FRACTAL_NZ pads to whole blocks.
_PACKINGS, _PADDING = (1, 2, 8), 64


@dataclass(frozen=True, kw_only=True)
class Work:
    kind: str | None = None
    """None for an operator that ptoc has no formula for."""
    on_cube: bool = False
    operations: float = 0
    precision: str = ""
    read: float = 0
    written: float = 0
    operations_known: bool = False
    """If not, `operations` is a lower bound."""
    bytes_known: bool = False
    is_certain: bool = True
    """False if values that the profile does not hold, such as lengths, may make the work less."""
    causal_operations: float = 0
    """For attention under a mask of unknown content: the operations if that mask is causal."""
    missing: str | None = None
    """What the profile would need for the work to be known."""

    @property
    def traffic(self) -> float:
        return self.read + self.written


def work_of(op_type: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> Work:
    name = op_type.lower()
    is_product, is_attention = _MATMUL.search(name), _ATTENTION.search(name)
    on_cube = bool(is_product or is_attention or _OTHER_CUBE.search(name))
    if not any(tensor.bits for tensor in (*inputs, *outputs)):
        return Work(on_cube=on_cube, missing=NO_SHAPES)
    each_once = Work(
        on_cube=on_cube,
        precision=inputs[0].dtype if inputs else outputs[0].dtype,
        read=_size(inputs),
        written=_size(outputs),
        bytes_known=bool(inputs and outputs),
        missing=NO_CUBE_COUNT if on_cube else _NO_FORMULA,
    )
    if is_product:
        return _matmul(op_type, inputs, outputs, each_once)
    if is_attention:
        return _attention(name, inputs, outputs, each_once)
    return each_once if on_cube else _vector(name, inputs, outputs, each_once)


def _size(tensors: Sequence[Tensor]) -> int:
    """A tensor without a shape is a scalar, or was left out."""
    return sum(tensor.size for tensor in tensors if tensor.shape)


def _known(work: Work, kind: str, operations: float) -> Work:
    return replace(work, kind=kind, operations=operations, operations_known=True, missing=None)


def _matmul(op_type: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], work: Work) -> Work:
    name = op_type.lower()
    if is_matmul(op_type) and (shape := matmul_of(inputs, outputs)):
        return _known(work, "matmul", 2 * shape.batch * shape.m * shape.n * shape.k)
    results = [tensor for tensor in outputs if len(tensor.shape) >= 2]
    # A grouped matmul may take lists: every group's A, and then every group's B.
    groups = len(results) if "group" in name and "swiglu" not in name else 1
    if not results or len(inputs) < 2 * groups or "sparse" in name:
        return work
    products = [
        _product_operations(name, inputs[i], inputs[groups + i], results[i]) for i in range(groups)
    ]
    if not all(products):
        return work
    if "group" not in name:
        return _known(work, "matmul", sum(products))
    work = replace(_known(work, "grouped matmul", sum(products)), is_certain=False)
    rows, weights = math.prod(inputs[0].logical_shape[:-1]), inputs[1]
    experts = weights.logical_shape[0] if len(weights.logical_shape) == 3 else 1
    # An expert that gets no row is not read.
    return replace(work, read=work.read - weights.size * max(1 - rows / max(experts, 1), 0))


def _product_operations(name: str, a: Tensor, b: Tensor, result: Tensor) -> int:
    """Each element of A meets each column of the result once, however B is stored. 0 if unsure."""
    if len(b.shape) < 2 or not a.shape or 0 in result.shape:
        return 0
    columns = result.logical_shape[-1] * (2 if "swiglu" in name else 1)
    rows = result.elements // result.shape[-1] if result.shape == result.logical_shape else None
    depths = [
        depth
        for depth in a.logical_shape[-2:]
        for along, across in permutations(b.logical_shape[-2:])
        if _holds(along, depth) and _holds(across, columns)
    ]
    if not depths:
        return 0
    if "allgather" in name:
        return 2 * result.elements * depths[-1]
    keeps_rows = is_matmul(name) and rows is not None
    return 0 if keeps_rows and a.elements / (rows or 1) not in depths else 2 * a.elements * columns


def _holds(stored: int, size: int) -> bool:
    return any(0 <= stored * packing - size < _PADDING for packing in _PACKINGS)


def _attention(name: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], work: Work) -> Work:
    """Forward, Q K^T and P V. Backward, Q K^T again and four products more."""
    is_backward = "grad" in name or "backward" in name
    results = [t for t in (inputs[3:4] if is_backward else outputs) if t.shape]
    results = [t for t in results if not _is_statistic(t)] or results
    lengths = _sequence_lengths(name, inputs, outputs) if results else None
    if lengths is None:
        return replace(work, kind="attention", read=0, bytes_known=False, missing=_NO_LENGTHS)
    queries, keys = lengths
    query, result = inputs[0].elements, max(tensor.elements for tensor in results)
    dense = 2 * keys * (3 * query + 2 * result if is_backward else query + result)
    causal = dense * (1 - (min(queries, keys) - 1) / (2 * keys))
    masks = [t.shape for t in inputs[3:] if len(t.shape) >= 2 and t.bits == 8]
    is_compressed = any(mask[-2:] == _COMPRESSED_MASK != lengths for mask in masks)
    return replace(
        _known(
            work,
            "causal attention" if is_compressed else "attention",
            causal if is_compressed else dense,
        ),
        is_certain=False,
        causal_operations=causal if masks else 0,
    )


def _is_statistic(tensor: Tensor) -> bool:
    """The softmax's maximum or sum, which training keeps for each query, eight times over."""
    return tensor.dtype == "f32" and tensor.shape[-1:] == (8,)


def _sequence_lengths(
    name: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> tuple[int, int] | None:
    """Of the queries and the keys. None if sequences are packed (TND) or the cache is paged."""
    has_block_table = any(t.dtype == "int32" and len(t.shape) == 2 for t in inputs)
    if len(inputs) < 3 or has_block_table or re.search("paged|sparse", name):
        return None
    q, k = inputs[0].shape, inputs[1].shape
    if len(q) != len(k) or len(q) not in (3, 4) or 0 in (*q, *k):
        return None
    if statistic := next(filter(_is_statistic, (*inputs[3:], *outputs)), None):
        if len(statistic.shape) != 4:
            return None
        batch, heads, queries, _ = statistic.shape
        axes = {(batch, queries): 1, (queries, batch): 0, (batch, heads, queries): 2}
        axis = (axes | {(batch, queries, heads): 1}).get(q[:-1])
        return None if axis is None else (queries, k[axis])
    if q[0] != k[0]:
        return None
    if len(q) == 3:
        could_be_heads = q[2] == k[2] <= _WIDEST_HEAD and q[1] <= _MOST_HEADS and q[1] % k[1] == 0
        return None if could_be_heads else (q[1], k[1])
    # BNSD or BSND: the keys' heads divide the queries', and are fewer than the positions.
    heads_axes = [axis for axis in (1, 2) if q[axis] % k[axis] == 0]
    if not heads_axes:
        return None
    axis = 3 - min(heads_axes, key=k.__getitem__)
    return q[axis], k[axis]


def _vector(name: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], work: Work) -> Work:
    largest = max((*inputs, *outputs), key=lambda tensor: tensor.elements)
    spelled = name.replace("_", "").removeprefix("inplace")
    for stem in (spelled, _VERSION.sub("", spelled), re.sub(r"v\d+$", "", spelled)):
        if stem in _NORMS or stem in _ELEMENTWISE:
            kind, count = ("norm", _NORMS) if stem in _NORMS else ("elementwise", _ELEMENTWISE)
            in_place = _size(inputs[:_ADAM_STATES]) if stem.startswith("applyadam") else 0
            return replace(
                _known(work, kind, count[stem] * largest.elements),
                # Half types are widened for all but one instruction's work.
                precision=largest.dtype if count[stem] == 1 else "f32",
                written=work.written or in_place,
                bytes_known=bool(inputs),
            )
        if outputs and (read := _copied(stem, inputs, work)) is not None:
            return replace(_known(work, "copy", 0), read=read, bytes_known=True)
    result = max(outputs, key=lambda tensor: tensor.elements, default=None)
    if result is None:
        return work
    if _PART.search(name):
        # What has an input's shape may be updated in place.
        fresh = [t for t in outputs if all(t.shape != other.shape for other in inputs)]
        return replace(
            work, read=0, written=_size(fresh), bytes_known=False, missing=_NO_BYTE_COUNT
        )
    return replace(work, operations=result.elements, precision=result.dtype)


def _copied(stem: str, inputs: Sequence[Tensor], work: Work) -> float | None:
    """The bytes that a copy reads. None if this is no copy."""
    if stem in _MOVES_ALL.split():
        return work.read
    if stem in _MOVES_RESULT.split():
        return min(work.written, _size(inputs[:1])) + _size(inputs[1:])
    return 0 if stem in _FILLS.split() else None
