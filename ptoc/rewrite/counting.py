"""Counts the runs of a block, through all the loops and branches around it.

%a = scf.for ... iter_args(%outer = %c0)
  %b = scf.for ... iter_args(%count = %outer)    # goes on where the last inner loop stopped
    %next = arith.addi %count, %c1
"""

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, Operation, Region, SSAValue

from ptoc.analysis.memory.rotation import counted_block
from ptoc.analysis.structure import ancestors, blocks_of
from ptoc.dialects.loops import Loop, is_loop
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.loops import carry_more


def emit_turn(at: Operation, ways: int, editor: Editor) -> SSAValue:
    """In front of `at`: how often its block has run before, modulo `ways`, as an index.

    The loops and branches around `at` may be replaced by new ones.
    """
    count = _count_of_runs(at, editor)
    before = editor.before(at)
    if ways & (ways - 1):
        return before.binary(arith.RemUIOp, count, ways)
    return before.binary(arith.AndIOp, count, ways - 1)


def _count_of_runs(at: Operation, editor: Editor) -> SSAValue:
    loop = Loop(next(filter(is_loop, ancestors(at))))
    for each in loop.carried:
        if each.argument.type == IndexType() and counted_block(each.argument) is at.parent:
            return each.argument
    count, end, position = _hand_on(at, editor)
    editor.set_operand(end, position, editor.before(end).binary(arith.AddiOp, count, 1))
    return count


def _hand_on(op: Operation, editor: Editor) -> tuple[SSAValue, Operation, int]:
    """Takes a new count into the block of `op`, and out again through an operand of its end."""
    parent = op.parent_op()
    assert parent is not None
    outside: tuple[Operation, int] | None = None
    if any(map(is_loop, ancestors(parent))):
        count, outer_end, position = _hand_on(parent, editor)
        outside = outer_end, position
    else:
        count = editor.before(parent).integer(0, IndexType())
    if loop := Loop.of(parent):
        loop = carry_more(loop, [count], editor)
        parent, count = loop.op, loop.carried[-1].argument
    else:
        parent = _yield_more(parent, count, editor)
    if outside:
        editor.set_operand(*outside, parent.results[-1])
    assert op.parent is not None and op.parent.last_op is not None
    return count, op.parent.last_op, len(parent.results) - 1


def _yield_more(branch: Operation, value: SSAValue, editor: Editor) -> Operation:
    """Replaces an `scf.if` by one whose two sides also yield `value`."""
    ends = [scf.YieldOp(), scf.YieldOp()]
    then, otherwise = (Region(Block([end])) for end in ends)
    new = scf.IfOp(branch.operands[0], [*branch.result_types, value.type], then, otherwise)
    new.attributes.update(branch.attributes)
    editor.before(branch).insert(new)
    editor.set_operands(ends[1], [value])
    for block, end in zip(blocks_of(branch), ends, strict=False):
        *work, old_end = block.ops
        editor.set_operands(end, [*old_end.operands, value])
        for op in work:
            editor.move(op, end)
    editor.replace_all(branch.results, new.results[:-1])
    editor.remove(branch)
    return new
