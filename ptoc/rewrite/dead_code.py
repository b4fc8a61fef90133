"""Removes what has no effect, including values that only go round a loop."""

from collections.abc import Sequence

from xdsl.ir import Block, BlockArgument, Operation, OpResult, Region, SSAValue

from ptoc.analysis.flow import STRUCTURED, arguments_of, first_passed_operand, incoming
from ptoc.analysis.structure import blocks_of, walk
from ptoc.dialects.loops import Loop, is_loop
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import is_removable


def remove_dead_code(root: Operation, editor: Editor) -> bool:
    """True if anything inside `root` went."""
    ops = walk(root)
    live_ops, live_values = _mark(root, ops)
    dead = [op for op in ops if op not in live_ops]
    for op in dead:
        if op.parent_op() is root or op.parent_op() in live_ops:
            editor.remove(op)
    # All dead uses go first, since loops may feed each other.
    structured = [op for op in ops if op.name in STRUCTURED and op in live_ops]
    unused = {op: [v for v in _joined(op) if v not in live_values] for op in structured}
    dropped: dict[Operation, set[int]] = {}
    for value in (value for values in unused.values() for value in values):
        for user, position in incoming(value) or ():
            dropped.setdefault(user, set()).add(position)
    for user, positions in dropped.items():
        editor.set_operands(user, [v for at, v in enumerate(user.operands) if at not in positions])
    for op, values in unused.items():
        if values:
            _shrink(op, values, editor)
    return bool(dead) or any(unused.values())


def _joined(op: Operation) -> list[SSAValue]:
    """The results and the carried arguments of an `scf` op."""
    arguments = arguments_of(op)
    return [*(arguments[1:] if is_loop(op) else arguments), *op.results]


def _twins(value: SSAValue, op: Operation) -> Sequence[SSAValue]:
    """The values that come and go together with `value`, as they share a yielded operand."""
    assert isinstance(value, OpResult | BlockArgument)
    index = value.index
    if is_loop(op):
        if isinstance(value, BlockArgument):
            index -= 1
        return op.results[index], op.regions[0].block.args[index + 1]
    if op.name == "scf.while" and value.owner is not op.regions[0].block:
        return op.results[index], op.regions[1].block.args[index]
    return ()


def _mark(root: Operation, ops: list[Operation]) -> tuple[set[Operation], set[SSAValue]]:
    inside = set(ops)
    live_ops: set[Operation] = set()
    live_values: set[SSAValue] = set()
    pending: list[Operation | SSAValue] = [*filter(_has_effect, ops)]
    if is_loop(root):  # A loop that is a vecscope.
        end = Loop(root).terminator
        pending += [end, *end.operands]
    while pending:
        item = pending.pop()
        if isinstance(item, Operation):
            if item in inside and item not in live_ops:
                live_ops.add(item)
                pending += item.operands[: first_passed_operand(item)]
                pending += filter(None, [item.parent_op()])
                if item.name in STRUCTURED:
                    pending += filter(None, (block.last_op for block in blocks_of(item)))
        elif item not in live_values:
            live_values.add(item)
            owner = item.owner.parent_op() if isinstance(item.owner, Block) else item.owner
            if owner in inside and owner is not None:
                pending.append(owner)
                if slots := incoming(item):
                    pending += [user.operands[position] for user, position in slots]
                    pending += _twins(item, owner)
    return live_ops, live_values


def _has_effect(op: Operation) -> bool:
    """An `scf.while` stays, since it might never end."""
    if op.name in ("scf.yield", "scf.condition"):
        return first_passed_operand(op) is None
    return not (is_removable(op) or op.name == "scf.if" or is_loop(op))


def _shrink(op: Operation, unused: list[SSAValue], editor: Editor) -> None:
    """Rebuilds `op` without those results and arguments. Their operands have gone already."""

    def kept(values: Sequence[SSAValue]) -> list[SSAValue]:
        return [value for value in values if value not in unused]

    blocks = {old: Block(arg_types=[v.type for v in kept(old.args)]) for old in blocks_of(op)}
    smaller = type(op).create(
        operands=op.operands,
        result_types=[result.type for result in kept(op.results)],
        properties=op.properties,
        attributes=op.attributes,
        regions=[Region([blocks[old] for old in region.blocks]) for region in op.regions],
    )
    editor.before(op).insert(smaller)
    for old, new in blocks.items():
        for inner in list(old.ops):
            editor.move_to_end(inner, new)
        editor.replace_all(kept(old.args), new.args)
    editor.replace_all(kept(op.results), smaller.results)
    editor.remove(op)
