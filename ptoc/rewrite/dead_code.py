"""Removes what has no effect, including values that only go round a loop."""

from collections.abc import Sequence

from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue
from xdsl.rewriter import Rewriter

from ptoc.analysis.flow import STRUCTURED, arguments_of, first_passed_operand, incoming
from ptoc.analysis.structure import SCOPES, blocks_of, walk
from ptoc.rewrite.edits import detach, is_removable


def remove_dead_code(root: Operation) -> bool:
    """True if anything inside `root` went."""
    ops = walk(root)
    live_ops, live_values = _mark(ops, [] if root.name in SCOPES else _used_elsewhere(ops))
    dead = [op for op in ops if op not in live_ops]
    for op in dead:
        op.operands = ()
    changed = bool(dead)
    # All dead uses go first, since loops may feed each other.
    structured = [op for op in ops if op.name in STRUCTURED and op in live_ops]
    unused = {op: [v for v in _joined(op) if v not in live_values] for op in structured}
    dropped: dict[Operation, set[int]] = {}
    for value in (value for values in unused.values() for value in values):
        for user, position in incoming(value) or ():
            dropped.setdefault(user, set()).add(position)
    for user, positions in dropped.items():
        user.operands = [each for at, each in enumerate(user.operands) if at not in positions]
    for op in reversed(dead):
        detach(op)
    for op, values in unused.items():
        if values:
            _shrink(op, values)
            changed = True
    return changed


def _joined(op: Operation) -> list[SSAValue]:
    """The results and the carried arguments of an `scf` op."""
    arguments = arguments_of(op)
    return [*(arguments[1:] if op.name == "scf.for" else arguments), *op.results]


def _twins(value: SSAValue, op: Operation) -> Sequence[SSAValue]:
    """The values that come and go together with `value`, as they share a yielded operand."""
    assert isinstance(value, OpResult | BlockArgument)
    index = value.index
    if op.name == "scf.for":
        if isinstance(value, BlockArgument):
            index -= 1
        return op.results[index], op.regions[0].block.args[index + 1]
    if op.name == "scf.while" and value.owner is not op.regions[0].block:
        return op.results[index], op.regions[1].block.args[index]
    return ()


def _used_elsewhere(ops: list[Operation]) -> list[SSAValue]:
    """By the copy of a vecscope that `-O` has set aside, and may put back."""
    inside = set(ops)
    values = (value for op in ops for value in (*op.results, *arguments_of(op)))
    return [value for value in values if any(use.operation not in inside for use in value.uses)]


def _mark(ops: list[Operation], needed: list[SSAValue]) -> tuple[set[Operation], set[SSAValue]]:
    inside = set(ops)
    live_ops: set[Operation] = set()
    live_values: set[SSAValue] = set()
    pending: list[Operation | SSAValue] = [*needed, *filter(_has_effect, ops)]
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
    return not (is_removable(op) or op.name in ("scf.for", "scf.if"))


def _shrink(op: Operation, unused: list[SSAValue]) -> None:
    """Rebuilds `op` without those results and arguments. Their operands have gone already."""
    regions = list(op.regions)
    for block in blocks_of(op):
        for argument in reversed(block.args):
            if argument in unused:
                block.erase_arg(argument)
    kept = [result for result in op.results if result not in unused]
    smaller = type(op).create(
        operands=op.operands,
        result_types=[result.type for result in kept],
        properties=op.properties,
        attributes=op.attributes,
        regions=[op.detach_region(region) for region in regions],
        location=op.location,
    )
    replacements = dict(zip(kept, smaller.results, strict=True))
    for old, new in replacements.items():
        new.name_hint = old.name_hint
    Rewriter.replace_op(op, smaller, [replacements.get(result) for result in op.results])
