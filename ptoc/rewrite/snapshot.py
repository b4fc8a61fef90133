"""A cheap record of some IR, from which a copy can be built later, if one is ever needed."""

from typing import Any, NamedTuple

from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.parser.core import ForwardDeclaredValue

from ptoc.analysis.manager import AnalysisManager


class _Block(NamedTuple):
    block: Block
    arguments: tuple[tuple[SSAValue, Any], ...]
    ops: tuple["Snapshot", ...]


class Snapshot(NamedTuple):
    """Equal for the same ops in the same state. It adds no use to any value."""

    op: Operation
    operands: tuple[SSAValue, ...]
    results: tuple[tuple[SSAValue, Any], ...]
    properties: dict[str, Any]
    attributes: dict[str, Any]
    successors: tuple[Block, ...]
    regions: tuple[tuple[_Block, ...], ...]

    def build(self) -> Operation:
        """New ops, as the recorded ones were. The root must use no value from outside."""
        return _Builder().op(self)


class _Recorder:
    """As an analysis, so that a vecscope is recorded again only after it has changed."""

    is_local = True

    def __call__(self, op: Operation) -> Snapshot:
        return self.from_manager(op, AnalysisManager())

    def from_manager(self, op: Operation, analyses: AnalysisManager) -> Snapshot:
        return Snapshot(
            op,
            tuple(op.operands),
            tuple([(value, value.type) for value in op.results]),
            op.properties.copy(),
            op.attributes.copy(),
            tuple(op.successors),
            tuple([tuple([self._block(b, analyses) for b in r.blocks]) for r in op.regions]),
        )

    def _block(self, block: Block, analyses: AnalysisManager) -> _Block:
        ops = [
            analyses.get(self, op) if op.regions else self.from_manager(op, analyses)
            for op in block.ops
        ]
        return _Block(block, tuple([(value, value.type) for value in block.args]), tuple(ops))


snapshot = _Recorder()


class _Builder:
    def __init__(self) -> None:
        self._values: dict[SSAValue, SSAValue] = {}
        self._blocks: dict[Block, Block] = {}

    def op(self, record: Snapshot) -> Operation:
        op = type(record.op).create(
            operands=[self._use(value) for value in record.operands],
            result_types=[type_ for _, type_ in record.results],
            properties=record.properties.copy(),
            attributes=record.attributes.copy(),
            successors=[self._blocks[block] for block in record.successors],
            regions=[self._region(blocks) for blocks in record.regions],
            location=record.op.location,
        )
        for (old, _), new in zip(record.results, op.results, strict=True):
            self._define(old, new)
        return op

    def _region(self, records: tuple[_Block, ...]) -> Region:
        for record in records:
            block = self._blocks[record.block] = Block(arg_types=[t for _, t in record.arguments])
            for (old, _), new in zip(record.arguments, block.args, strict=True):
                self._define(old, new)
        for record in records:
            self._blocks[record.block].add_ops([self.op(each) for each in record.ops])
        return Region([self._blocks[record.block] for record in records])

    def _use(self, old: SSAValue) -> SSAValue:
        """A later block may define it."""
        if old not in self._values:
            self._values[old] = ForwardDeclaredValue(old.type)
        return self._values[old]

    def _define(self, old: SSAValue, new: SSAValue) -> None:
        new.name_hint = old.name_hint
        if old in self._values:
            self._values[old].replace_all_uses_with(new)
        self._values[old] = new
