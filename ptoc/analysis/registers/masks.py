"""Which bits of each mask are known.

%first = pto.pset_b8 "PAT_VL64"
%tail, %left = pto.plt_b8 %n
%both = pto.pand %tail, %first, %all   # bits 64-255 are false, whatever %n is
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import is_mask, lane_bits, lane_width, to_flags, to_set
from ptoc.analysis.flow import incoming_values
from ptoc.analysis.scalars.integers import TAIL_OPS, Scalars
from ptoc.analysis.structure import as_value, blocks_of
from ptoc.semantics.describe import describe
from ptoc.semantics.evaluate import evaluate
from ptoc.semantics.kinds import ALL_CELLS, CELLS, Lanewise, Whole
from ptoc.support.signatures import checks_types


class MaskBits(NamedTuple):
    """Two sets of bits: those that are always true, and those that may be."""

    ones: int
    possible: int

    def all_true(self, width: int) -> bool:
        """Whether every lane of `width` bytes is active."""
        return not lane_bits(width) & ~self.ones

    def all_false(self, width: int) -> bool:
        return not lane_bits(width) & self.possible


_UNKNOWN = MaskBits(0, ALL_CELLS)


class KnownMasks:
    """The known bits of every mask inside `root`."""

    @checks_types
    def __init__(self, root: Operation) -> None:
        self._root, self._scalars = root, Scalars()
        self._bits: dict[SSAValue, MaskBits] = {}
        steps = list(_in_execution_order(root))
        # Carried masks start from their first value, and only ever lose knowledge.
        carries = any(isinstance(step, SSAValue) for step in steps)
        while self._sweep(steps) and carries:
            pass

    def of(self, mask: SSAValue) -> MaskBits:
        return self._bits.get(as_value(mask), _UNKNOWN)

    def update(self, op: Operation) -> None:
        """Takes in a new op without regions."""
        if any(map(is_mask, op.results)):
            self._bits.update(self._results(op))

    def _sweep(self, steps: list[Operation | SSAValue]) -> bool:
        changed = False
        for step in steps:
            found = [self._joined(step)] if isinstance(step, SSAValue) else self._results(step)
            for value, bits in found:
                known = self._bits.get(value)
                self._bits[value] = _join([bits, known]) if known else bits
                changed |= self._bits[value] != known
        return changed

    def _joined(self, value: SSAValue) -> tuple[SSAValue, MaskBits]:
        sources = incoming_values(value) or []
        # On the first sweep, what a loop yields has not been seen yet.
        if sources and sources[-1] not in self._bits and self._root.is_ancestor(sources[-1].owner):
            sources.pop()
        return value, _join([self.of(each) for each in sources]) if sources else _UNKNOWN

    def _results(self, op: Operation) -> Iterator[tuple[SSAValue, MaskBits]]:
        semantics = describe(op)
        outcomes = self._extreme_operands(op) if semantics else []
        computed = [evaluate(op, operands) for operands in outcomes]
        for result in filter(is_mask, op.results):
            index = op.results.index(result)
            if computed:
                sets = [to_set(results[index]) for results in computed]
                yield result, _join([MaskBits(bits, bits) for bits in sets])
            elif isinstance(semantics, Lanewise) and semantics.zeroes_inactive:
                governing = self.of(op.operands[semantics.masks[0].position])
                yield result, MaskBits(0, governing.possible & lane_bits(semantics.masks[0].stride))
            elif isinstance(semantics, Whole):
                yield result, MaskBits(0, lane_bits(lane_width(result)))
            else:
                yield result, _UNKNOWN

    def _extreme_operands(self, op: Operation) -> list[tuple[object, ...]]:
        """Operands that between them give each result bit every value that it can have."""
        if op.name in TAIL_OPS:
            low, high = self._scalars.value_bounds(op.operands[0])
            return [(low,), (high,)] if low >= 0 else [(0,), (CELLS,)]
        if not all(map(is_mask, op.operands)):
            return []
        # A result bit depends on one bit of each operand.
        return list(product(*([to_flags(bits) for bits in set(self.of(x))] for x in op.operands)))


def _in_execution_order(parent: Operation) -> Iterator[Operation | SSAValue]:
    """The ops that make masks, and the masks that enter or leave a region."""
    for block in blocks_of(parent):
        yield from filter(is_mask, block.args)
        for op in block.ops:
            if op.regions:
                yield from _in_execution_order(op)
                yield from filter(is_mask, op.results)
            elif any(map(is_mask, op.results)):
                yield op


def _join(alternatives: list[MaskBits]) -> MaskBits:
    ones, possible = ALL_CELLS, 0
    for bits in alternatives:
        ones, possible = ones & bits.ones, possible | bits.possible
    return MaskBits(ones, possible)
