"""Cleans up the address arithmetic that tracing leaves behind, so that a kernel can be read."""

from collections import ChainMap
from collections.abc import Hashable

from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.purity import expression_key
from ptoc.analysis.structure import constant_int, walk
from ptoc.dialects.names import set_name
from ptoc.rewrite.edits import erase, erase_unused

# The constant that leaves the other operand as it is, and the positions that it may have.
_NEUTRAL = {
    "arith.addi": (0, (0, 1)),
    "arith.subi": (0, (1,)),
    "arith.muli": (1, (0, 1)),
    "arith.shrsi": (0, (1,)),
}


def tidy(function: Operation) -> None:
    _simplify(function.regions[0].block, ChainMap())
    erase_unused(walk(function))
    for op in walk(function):
        if op.name == "arith.constant" and (value := constant_int(op.results[0])) is not None:
            set_name(op.results[0], f"c{value}_{op.results[0].type}")


def _simplify(block: Block, known: ChainMap[Hashable, SSAValue]) -> None:
    for op in list(block.ops):
        for inner in (inner for region in op.regions for inner in region.blocks):
            _simplify(inner, known.new_child())
        if op.name.startswith("arith."):
            (result,) = op.results
            same = _unchanged_operand(op) or known.setdefault(expression_key(op), result)
            if same is not result:
                result.replace_all_uses_with(same)
                erase(op)


def _unchanged_operand(op: Operation) -> SSAValue | None:
    neutral, positions = _NEUTRAL.get(op.name, (0, ()))
    for position in positions:
        if constant_int(op.operands[position]) == neutral:
            return op.operands[1 - position]
    return None
