"""Gives an `scf.for` more values to carry."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from ptoc.rewrite.editor import Editor


def carry_more(loop: Operation, initial: Sequence[SSAValue], editor: Editor) -> scf.ForOp:
    """Replaces `loop` by one that also carries `initial`: last, and so far unchanged."""
    old = loop.regions[0].block
    *work, old_end = old.ops
    body = Block(arg_types=[*old.arg_types, *(value.type for value in initial)])
    end = scf.YieldOp(*old_end.operands, *body.args[len(old.args) :])
    body.add_op(end)
    lower, upper, step, *carried = loop.operands
    new_loop = scf.ForOp(lower, upper, step, [*carried, *initial], body)
    new_loop.attributes.update(loop.attributes)
    new_loop.properties.update(loop.properties)
    editor.before(loop).insert(new_loop)
    for op in work:
        editor.move(op, end)
    pairs = [
        *zip(old.args, body.args, strict=False),
        *zip(loop.results, new_loop.res, strict=False),
    ]
    for before, after in pairs:
        after.name_hint = before.name_hint
        editor.replace(before, after)
    editor.remove(loop)
    return new_loop
