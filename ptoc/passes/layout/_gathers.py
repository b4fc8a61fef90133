"""Gathers whose indices are a scalar plus a known pattern, as plain loads.

%all = pto.vdup %row, %mask
%x = pto.vgather2 %p, %all, %mask   # is vlds %p[%row] {dist = "BRC_B32"}
"""

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import Ids, lane_width, to_flags, vector_element
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.purity import GATHERS
from ptoc.analysis.registers.origins import are_constants
from ptoc.analysis.scalars.affine import Affine
from ptoc.analysis.structure import constant_int, definition, walk
from ptoc.dialects.build import text_of
from ptoc.dialects.pto.types import PtrType, VRegType
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import Inserter
from ptoc.rewrite.synthesis.loads import load_modes, required_alignment
from ptoc.semantics.elements import bit_width
from ptoc.semantics.kinds import CELLS

_Indices = tuple[SSAValue | None, Ids]
"""A scalar, if there is one, and what each lane adds to it."""


def replace_gathers(known: Knowledge, editor: Editor) -> None:
    for gather in walk(known.root):
        if gather.name in GATHERS and gather.parent is not None:
            mark = editor.mark()
            if (loaded := _as_load(gather, known, editor.before(gather))) is not None:
                editor.remark(gather, f"replaced {gather.name} by a plain load")
                editor.replace(gather.results[0], loaded)
                editor.remove_unused([gather])
                editor.keep(mark)


def _as_load(gather: Operation, known: Knowledge, inserter: Inserter) -> SSAValue | None:
    (pointer, indices, mask), result = gather.operands, gather.results[0]
    width = lane_width(result)
    if not (
        isinstance(pointer.type, PtrType)
        and isinstance(result.type, VRegType)
        and pointer.type.element == result.type.element
        and lane_width(indices) == lane_width(mask) == width
    ):
        return None
    active = to_flags(known.masks.of(mask).ones)[::width]
    wanted = to_flags(known.demand.of(result)).reshape(-1, width).any(axis=1)
    parts = _split(indices, known)
    if parts is None or not wanted.any() or (wanted & ~active).any():
        return None
    scalar, added = parts
    if scalar is not None and scalar.type != IntegerType(8 * width):
        return None
    base = known.addresses.of(scalar) if scalar else Affine()
    low, high = known.addresses.bounds(base)
    if min(low, low + added.min()) < 0 or high + added.max() >= 1 << (8 * width - 1):
        return None
    for dist, mode_width, access in load_modes():
        taken = access.places[0][::width]
        if mode_width not in (0, width) or len(access.places) > 1 or taken.min() < 0:
            continue
        firsts = (added - taken // width)[wanted]
        first = int(firsts[0])
        start = known.addresses.of(pointer) + (base + first) * width
        reads_no_more = np.isin(first + taken // width, added[active]).all()
        is_aligned = access.size == width or start.is_multiple_of(required_alignment(access))
        if (firsts == first).all() and reads_no_more and is_aligned:
            offset = _offset(scalar, first, inserter)
            properties = {"dist": None if dist == "NORM" else dist}
            return inserter.pto("pto.vlds", [pointer, offset], [result.type], **properties)[0]
    return None


def _split(vector: SSAValue, known: Knowledge, depth: int = 4) -> _Indices | None:
    width, cells = lane_width(vector), known.terms.of(vector)
    if are_constants(cells):
        return None, cells.astype(np.uint8).view(f"i{width}").astype(np.int64)
    op, element = definition(vector), vector_element(vector)
    if op is None or not depth or not (element and element.integer):
        return None
    if op.name == "pto.vbitcast" and lane_width(op.operands[0]) == width:
        return _split(op.operands[0], known, depth - 1)
    if op.name == "pto.vci" and text_of(op, "order") != "DESC":
        scalar, added = _split_scalar(op.operands[0], width)
        return scalar, added + np.arange(CELLS // width)
    if op.name not in ("pto.vbr", "pto.vdup", "pto.vadd", "pto.vadds"):
        return None
    if op.name != "pto.vbr" and not known.masks.of(op.operands[-1]).all_true(width):
        return None
    if op.name == "pto.vdup" and vector_element(op.operands[0]):
        return None
    summands = [
        _split(value, known, depth - 1) if vector_element(value) else _split_scalar(value, width)
        for value in op.operands[: 2 if "vadd" in op.name else 1]
    ]
    found = [each for each in summands if each is not None]
    scalars = [scalar for scalar, _ in found if scalar is not None]
    if len(found) < len(summands) or len(scalars) > 1:
        return None
    return next(iter(scalars), None), np.sum([added for _, added in found], axis=0)


def _split_scalar(scalar: SSAValue, width: int) -> _Indices:
    """PTOAS gives a scalar a sign by a cast that keeps its bits."""
    cast = definition(scalar, "builtin.unrealized_conversion_cast")
    if cast is not None and [bit_width(each) for each in cast.operand_types] == [8 * width]:
        scalar = cast.operands[0]
    constant = constant_int(scalar)
    return scalar if constant is None else None, np.full(CELLS // width, constant or 0)


def _offset(scalar: SSAValue | None, first: int, inserter: Inserter) -> SSAValue:
    if scalar is None:
        return inserter.integer(first, IndexType())
    return inserter.plus(inserter.insert(arith.IndexCastOp(scalar, IndexType())).results[0], first)
