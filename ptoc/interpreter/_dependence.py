"""Which loads a store's data comes from. The hardware runs such a store after them anyway."""

from collections.abc import Sequence
from functools import cached_property

from xdsl.ir import BlockArgument, Operation, OpResult, Region, SSAValue

from ptoc.dialects._types import AlignType, MaskType, VRegType

_REGISTERS = frozenset((VRegType, MaskType, AlignType))


class DataSources:
    """The ops behind the register operands of `store`. Both arms of a branch count."""

    def __init__(self, store: Operation) -> None:
        self._store = store

    def include(self, load: Operation, is_latest_run: bool) -> bool:
        """An earlier run of a load can only reach the store around a loop."""
        ops = self._ops
        return (
            ops is None or (id(load), True) in ops or (is_latest_run and (id(load), False) in ops)
        )

    @cached_property
    def _ops(self) -> set[tuple[int, bool]] | None:
        """Each op's id, and whether it is reached around a loop. None if a call hides them."""
        ops, visited = set(), set()
        pending = [(value, False) for value in self._store.operands]
        while pending:
            value, carried = pending.pop()
            if type(value.type) not in _REGISTERS or (id(value), carried) in visited:
                continue
            visited.add((id(value), carried))
            ops.add((id(value.owner), carried))
            sources = _sources(value)
            if sources is None:
                return None
            pending += [(source, carried) for source in sources[0]]
            pending += [(source, True) for source in sources[1]]
        return ops


def _sources(value: SSAValue) -> tuple[Sequence[SSAValue], Sequence[SSAValue]] | None:
    """What `value` is made from: in this iteration, and in the one before."""
    if isinstance(value, OpResult):
        op = value.op
        if not op.regions:
            return None if op.name == "func.call" else (op.operands, ())
        regions = op.regions[:1] if op.name == "scf.while" else op.regions
        return [_passed_on(region)[value.index] for region in regions], ()
    assert isinstance(value, BlockArgument)
    parent, index = value.block.parent_op(), value.index
    assert parent is not None
    if parent.name == "scf.for":
        return [parent.operands[index + 2]], [_passed_on(parent.regions[0])[index - 1]]
    if parent.name != "scf.while":
        return None
    before, after = parent.regions
    if value.block.parent is before:
        return [parent.operands[index]], [_passed_on(after)[index]]
    return [_passed_on(before)[index]], ()


def _passed_on(region: Region) -> list[SSAValue]:
    last = region.block.last_op
    assert last is not None
    return list(last.operands)[last.name == "scf.condition" :]
