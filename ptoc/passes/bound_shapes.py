"""Gives a kernel a second version for the run-time shapes that fit its tiles.

Nothing in the IR says that `%cols` is at most the length of a row, so any two tiles may overlap,
and no pass can move one. In the new version the range of `%cols` is known.
"""

from dataclasses import dataclass
from functools import partial, reduce

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, Region, SSAValue

from ptoc.analysis.memory.tile_limits import Limits, tile_limits
from ptoc.analysis.structure import (
    LIKELY,
    blocks_of,
    likely_block,
)
from ptoc.dialects.names import name_of
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.passes import KernelPass


@dataclass(frozen=True)
class BoundShapes(KernelPass):
    """Add a version of the kernel in which run-time shapes are known to fit their tiles."""

    name = "bound-shapes"
    orders_accesses = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        if len(blocks_of(kernel)) != 1 or likely_block(kernel) is not blocks_of(kernel)[0]:
            return
        end = blocks_of(kernel)[0].last_op
        if end is None or end.operands or not (limits := tile_limits(kernel)):
            return
        _add_version(kernel, limits, cx.editor)
        ranges = " and ".join(f"{name_of(each)} is 0 to {most}" for each, most in limits.items())
        cx.editor.remark(kernel, f"added a version for launches in which {ranges}")


@dataclass(frozen=True)
class DropIdleVersion(KernelPass):
    """Remove the version that `bound-shapes` added, if it has become no faster."""

    name = "drop-idle-version"
    orders_accesses = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        branch = likely_block(kernel).parent_op()
        if branch is kernel or branch is None or branch.results or len(blocks_of(branch)) != 2:
            return
        with cx.attempt() as attempt:
            for op in list(blocks_of(branch)[1].ops)[:-1]:
                cx.editor.move(op, branch)
            cx.editor.remove_with_inputs(branch)
        if attempt.kept:
            cx.editor.remark(kernel, f"removed the version for bounded shapes: {attempt.figures}")


def _add_version(kernel: Operation, limits: Limits, editor: Editor) -> None:
    *work, end = blocks_of(kernel)[0].ops
    work = [op for op in work if op.name != "arith.constant"]
    before, ends = editor.before(end, kernel), [scf.YieldOp(), scf.YieldOp()]
    fits: list[SSAValue] = [
        before.insert(arith.CmpiOp(each, before.integer(most, each.type), "ule")).results[0]
        for each, most in limits.items()
    ]
    all_fit = reduce(partial(before.binary, arith.AndIOp), fits)
    branch = scf.IfOp(all_fit, [], Region(Block([ends[0]])), Region(Block([ends[1]])))
    branch.attributes[LIKELY] = UnitAttr()
    before.insert(branch)
    inside = editor.before(ends[0], kernel)
    # The minimum changes nothing here, and says the range in a form that every analysis reads.
    values = {each: inside.binary(arith.MinUIOp, each, most) for each, most in limits.items()}
    for op in work:
        inside.copy(op, values)
        editor.move(op, ends[1])
