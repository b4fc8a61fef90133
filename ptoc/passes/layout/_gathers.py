"""Gathers whose indices are a scalar plus the pattern of a load mode, as plain loads.

%all = pto.vdup %row, %mask
%x = pto.vgather2 %p, %all, %mask   # is vlds %p[%row] {dist = "BRC_B32"}
"""

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import lane_width, to_flags
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.lookups import lookup_of
from ptoc.analysis.purity import GATHERS
from ptoc.analysis.structure import walk
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import Inserter
from ptoc.rewrite.synthesis.loads import load_modes
from ptoc.semantics.kinds import NOWHERE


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
    pointer, result = gather.operands[0], gather.results[0]
    if (lookup := lookup_of(gather, known)) is None:
        return None
    width, wanted = lane_width(result), to_flags(known.demand.of(result))
    if not wanted.any() or (lookup.places[wanted] == NOWHERE).any():
        return None
    for dist, mode_width, access in load_modes():
        taken = access.places[0]
        if mode_width not in (0, width) or len(access.places) > 1 or taken.min() < 0:
            continue
        firsts = (lookup.places - taken)[wanted]
        first = int(firsts[0])
        if (firsts != first).any() or first < 0 or first % width:
            continue
        is_aligned = access.size == width or (lookup.start + first).is_multiple_of(access.alignment)
        if is_aligned and np.isin(first + taken, lookup.places).all():
            offset = inserter.offset(lookup.shift, first // width)
            properties = {"dist": None if dist == "NORM" else dist}
            return inserter.pto("pto.vlds", [pointer, offset], [result.type], **properties)[0]
    return None
