"""Hoists, shares and strength-reduces the scalar work around the vecscopes.

`ptoas` hoists and merges too, but not out of a branch or between two.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from xdsl.ir import Block, Operation

from ptoc.analysis.cells import is_register
from ptoc.analysis.purity import expression_key, is_movable
from ptoc.analysis.structure import ancestors, blocks_of, definitions
from ptoc.dialects.loops import is_loop, is_scope
from ptoc.passes.strength_reduce import reduce_strength
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.passes import KernelPass

_NO_LOSS = -1e-9
_LEAST_GAIN = 0.001


@dataclass(frozen=True)
class ScalarOpt(KernelPass):
    """Hoist, share and strength-reduce scalar work outside vecscopes, where that is no slower."""

    name = "scalar-opt"

    orders_accesses = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        if len(kernel.regions[0].blocks) > 1:
            return
        # A kernel that waits for its transfers gains no cycles, but still runs fewer instructions.
        with cx.attempt(gain=_NO_LOSS) as attempt:
            _hoist(kernel, cx.editor)
            _share(kernel, cx.editor)
        if attempt.refusal:
            cx.remarks.add(kernel, f"left the scalar work where it was: {attempt.refusal}")
        with cx.attempt(gain=_LEAST_GAIN):
            for loop in reversed(list(filter(is_loop, _outside_scopes(kernel)))):
                reduce_strength(loop, cx.editor)


def _outside_scopes(parent: Operation) -> Iterator[Operation]:
    """The ops under loops and branches alone, in program order."""
    for op in [op for block in blocks_of(parent) for op in block.ops]:
        yield op
        if _is_structured(op):
            yield from _outside_scopes(op)


def _is_structured(op: Operation) -> bool:
    return op.name == "scf.if" or (is_loop(op) and not is_scope(op))


def _is_scalar_work(op: Operation) -> bool:
    return is_movable(op) and bool(op.operands) and not any(map(is_register, op.results))


def _hoist(kernel: Operation, editor: Editor) -> None:
    for op in list(filter(_is_scalar_work, _outside_scopes(kernel))):
        loops = [each for each in ancestors(op) if is_loop(each) and _is_invariant(op, each)]
        if loops:
            _move(op, loops[-1], editor)
            editor.remark(op, f"moved '{op.name}' out of the loop")


def _is_invariant(op: Operation, holder: Operation) -> bool:
    inner = (value.owner for value in op.operands if holder.is_ancestor(value.owner))
    return all(isinstance(owner, Operation) and owner.name == "arith.constant" for owner in inner)


def _move(op: Operation, anchor: Operation, editor: Editor) -> None:
    """Its constants come along."""
    for constant in dict.fromkeys(definitions(op.operands)):
        if anchor.is_ancestor(constant):
            editor.move(constant, anchor)
    editor.move(op, anchor)


def _share(kernel: Operation, editor: Editor) -> None:
    """Equal ops have the same operands, so the first can stand in front of whatever holds both."""
    firsts: dict[Hashable, Operation] = {}
    for op in list(filter(_is_scalar_work, _outside_scopes(kernel))):
        first = firsts.setdefault(expression_key(op), op)
        if first is op:
            continue
        anchor = next(each for each in (first, *ancestors(first)) if _holds(each.parent, op))
        if anchor is not first:
            if not _is_invariant(first, anchor):
                continue
            _move(first, anchor, editor)
        editor.replace_all(op.results, first.results)
        editor.remove(op)
        editor.remark(op, f"reused the result of an equal '{op.name}'")


def _holds(block: Block | None, op: Operation) -> bool:
    return block is not None and block.is_ancestor(op)
