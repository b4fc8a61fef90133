"""Gathers whose indices are a scalar plus a known pattern, as plain loads.

%all = pto.vdup %row, %mask
%x = pto.vgather2 %p, %all, %mask   # is vlds %p[%row] {dist = "BRC_B32"}
"""

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import lane_width, to_flags
from ptoc.analysis.indices import indices_of
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.purity import GATHERS
from ptoc.analysis.scalars.affine import Affine
from ptoc.analysis.structure import walk
from ptoc.dialects.pto.types import PtrType, VRegType
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import Inserter
from ptoc.rewrite.synthesis.loads import load_modes, required_alignment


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
    parts = indices_of(indices, known)
    if parts is None or not wanted.any() or (wanted & ~active).any():
        return None
    scalar, added = next(iter(parts.factors), None), parts.offsets
    if list(parts.factors.values()) not in ([], [1]) or not parts.known.all():
        return None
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


def _offset(scalar: SSAValue | None, first: int, inserter: Inserter) -> SSAValue:
    if scalar is None:
        return inserter.integer(first, IndexType())
    return inserter.plus(inserter.insert(arith.IndexCastOp(scalar, IndexType())).results[0], first)
