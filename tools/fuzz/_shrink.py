"""Makes a failing program smaller, one edit at a time, for as long as it still fails."""

from collections.abc import Callable, Iterator
from functools import partial

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.traits import IsTerminator

from ptoc.dialects.api import parse, print_module
from ptoc.dialects.interfaces import is_pure

Edit = Callable[[Operation], None]
"""Applied to an op of a fresh copy of the program."""

_SKELETON = ("builtin.module", "func.func", "arith.constant", "pto.castptr")


def shrink(text: str, still_fails: Callable[[str], bool], attempts: int = 300) -> str:
    module, tried = parse(text), {text}
    position, improved = 0, False
    while len(tried) <= attempts:
        if position >= len(_editable(module)):
            if not improved:
                break
            position, improved = 0, False
            continue
        for candidate in _candidates(module, position):
            printed = print_module(candidate)
            if printed not in tried:
                tried.add(printed)
                if still_fails(printed):
                    module, text, improved = candidate, printed, True
                    break
        else:
            position += 1
    return text


def _editable(module: ModuleOp) -> list[Operation]:
    """Last first, since erasing a reader takes all that it reads along."""
    ops = module.walk(reverse=True)
    return [op for op in ops if op.name not in _SKELETON and not op.has_trait(IsTerminator)]


def _candidates(module: ModuleOp, position: int) -> Iterator[ModuleOp]:
    for edit in _edits(_editable(module)[position]):
        copy = module.clone()
        edit(_editable(copy)[position])
        _erase_unused(copy)
        yield copy


def _edits(op: Operation) -> Iterator[Edit]:
    if not any(result.uses for result in op.results):
        yield _erase
    if isinstance(op, scf.ForOp | scf.IfOp):
        yield from (partial(_inline, k) for k, region in enumerate(op.regions) if region.blocks)
    for index, result in enumerate(op.results):
        if result.uses:
            yield from (partial(_bypass, index, k) for k in range(len(_stand_ins(op, result))))


def _erase(op: Operation) -> None:
    Rewriter.erase_op(op)


def _stand_ins(op: Operation, result: SSAValue) -> list[SSAValue]:
    """Values that could take a result's place: its own inputs, and the oldest one in scope."""
    earlier: list[SSAValue] = []
    inner: Operation | None = op
    while inner is not None:
        sibling = inner.prev_op
        while sibling is not None:
            earlier += [value for value in sibling.results if value.type == result.type]
            sibling = sibling.prev_op
        inner = inner.parent_op()
    inputs = [value for value in op.operands if value.type == result.type]
    return list(dict.fromkeys(inputs + earlier[-1:]))


def _bypass(index: int, choice: int, op: Operation) -> None:
    result = op.results[index]
    result.replace_all_uses_with(_stand_ins(op, result)[choice])


def _inline(region: int, op: Operation) -> None:
    """Replaces a loop with its first iteration, or a branch with one of its arms."""
    block, parent = op.regions[region].block, op.parent
    assert isinstance(parent, Block)
    if isinstance(op, scf.ForOp):
        for argument, value in zip(block.args, (op.lb, *op.iter_args), strict=True):
            argument.replace_all_uses_with(value)
    *body, terminator = block.ops
    for inner in body:
        parent.insert_op_before(block.detach_op(inner), op)
    for result, value in zip(op.results, terminator.operands, strict=True):
        result.replace_all_uses_with(value)
    _erase(op)


def _erase_unused(module: ModuleOp) -> None:
    for op in list(module.walk(reverse=True)):
        unused = op.results and not any(result.uses for result in op.results)
        if unused and (is_pure(op) or op.name.startswith("pto.vld")):
            _erase(op)
