"""Which loads a store's data comes from. The hardware runs such a store after them anyway."""

from collections.abc import Iterator

from xdsl.ir import Block, Operation, OpResult, SSAValue

from ptoc.dialects._types import AlignType, MaskType, VRegType

_REGISTERS = (VRegType, MaskType, AlignType)


class DataSources:
    """The ops behind the register operands of `store`. Both arms of a branch count."""

    def __init__(self, store: Operation) -> None:
        self._direct: set[int] = set()
        self._carried: set[int] = set()
        self._from_caller = False
        pending = [(value, False) for value in store.operands]
        visited = set()
        while pending:
            value, carried = item = pending.pop()
            if item in visited or not isinstance(value.type, _REGISTERS):
                continue
            visited.add(item)
            (self._carried if carried else self._direct).add(id(value.owner))
            pending += [(source, carried or back) for source, back in self._sources(value)]

    def include(self, load: Operation, is_latest_run: bool) -> bool:
        """An earlier run of a load can only reach the store around a loop."""
        key = id(load)
        return self._from_caller or key in self._carried or (is_latest_run and key in self._direct)

    def _sources(self, value: SSAValue) -> Iterator[tuple[SSAValue, bool]]:
        """The values that `value` is made from, and whether from an earlier iteration."""
        owner = value.owner
        if isinstance(owner, Block):
            yield from self._argument_sources(owner, owner.args.index(value))
        elif owner.regions:
            assert isinstance(value, OpResult)
            for region in owner.regions[: 1 if owner.name == "scf.while" else None]:
                yield _passed_on(region.block)[value.index], False
        else:
            self._from_caller |= owner.name == "func.call"
            yield from ((operand, False) for operand in owner.operands)

    def _argument_sources(self, block: Block, index: int) -> Iterator[tuple[SSAValue, bool]]:
        parent = block.parent_op()
        assert parent is not None
        if parent.name == "scf.for":
            yield parent.operands[index + 2], False
            yield _passed_on(block)[index - 1], True
        elif parent.name == "scf.while" and block.parent is parent.regions[0]:
            yield parent.operands[index], False
            yield _passed_on(parent.regions[1].block)[index], True
        elif parent.name == "scf.while":
            yield _passed_on(parent.regions[0].block)[index], False
        else:
            self._from_caller = True


def _passed_on(block: Block) -> list[SSAValue]:
    assert block.last_op is not None
    return list(block.last_op.operands)[block.last_op.name == "scf.condition" :]
