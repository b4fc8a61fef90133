"""How many vector and predicate registers a vecscope needs at once.

    %a = pto.vlds %p[%i]
    %b = pto.vbitcast %a      # the same register as %a
    %c = pto.vadd %b, %k, %m  # takes the register of %b, if that is its last use

`ptoas` hoists invariants and merges equal ops before registers are allocated, so by default the
count is of the code that it will make.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.purity import expression_key, is_movable
from ptoc.analysis.structure import LOOPS, blocks_of
from ptoc.dialects.interfaces import is_view
from ptoc.dialects.pto.types import MaskType, VRegType


class Pressure(NamedTuple):
    vectors: int
    masks: int

    def fits(self, before: "Pressure | None" = None) -> bool:
        """Whether each count is within its limit, or at least no higher than `before`."""
        before = before or LIMITS
        vectors, masks = max(LIMITS.vectors, before.vectors), max(LIMITS.masks, before.masks)
        return self.vectors <= vectors and self.masks <= masks


LIMITS = Pressure(vectors=32, masks=7)


def peak_pressure(scope: Operation, *, as_written: bool = False) -> Pressure:
    """The most registers of each kind that are live together anywhere in `scope`."""
    layout = _Layout(settle=not as_written)
    top = _Level(None, is_loop=False)
    for block in blocks_of(scope):
        layout.place(block, top)
    ranges = _Ranges()
    ranges.number(top)
    return Pressure(ranges.peak(VRegType), ranges.peak(MaskType))


@dataclass(eq=False)
class _Level:
    """A block, as a list of steps (what is read, what is defined) and inner blocks."""

    parent: "_Level | None"
    is_loop: bool
    steps: "list[tuple[list[SSAValue], list[SSAValue]] | _Level]" = field(default_factory=list)
    expressions: dict[Hashable, Operation] = field(default_factory=dict)


class _Layout:
    """Puts each op at the level where it will end up."""

    def __init__(self, settle: bool) -> None:
        self._settle = settle
        self._same: dict[SSAValue, SSAValue] = {}
        self._level_of: dict[SSAValue, _Level] = {}

    def place(self, block: Block, level: _Level) -> None:
        self._step(level, [], block.args)
        for op in block.ops:
            if not self._settle and _is_scalar(op):
                continue
            operands = [self._same.get(value, value) for value in op.operands]
            if is_view(op):
                self._same[op.results[0]] = operands[0]
            elif op.regions:
                self._place_regions(op, operands, level)
            elif self._settle and is_movable(op):
                self._place_movable(op, operands, level)
            else:
                self._step(level, operands, op.results)

    def _place_regions(self, op: Operation, operands: list[SSAValue], level: _Level) -> None:
        inner = []
        for block in blocks_of(op):
            inner.append(_Level(level, is_loop=op.name in LOOPS))
            self.place(block, inner[-1])
        self._step(level, operands, [])
        level.steps += inner
        self._step(level, [], op.results)

    def _place_movable(self, op: Operation, operands: list[SSAValue], level: _Level) -> None:
        levels = [self._level_of.get(value) for value in operands]
        while level.is_loop and level.parent is not None and level not in levels:
            level = level.parent
        key = expression_key(op, operands)
        outer: _Level | None = level
        while outer is not None:
            if (equal := outer.expressions.get(key)) is not None:
                self._same.update(zip(op.results, equal.results, strict=True))
                return
            outer = outer.parent
        level.expressions[key] = op
        if _is_scalar(op):
            self._level_of.update(dict.fromkeys(op.results, level))
        else:
            self._step(level, operands, op.results)

    def _step(self, level: _Level, reads: list[SSAValue], defines: Iterable[SSAValue]) -> None:
        results = list(defines)
        self._level_of.update(dict.fromkeys(results, level))
        level.steps.append((reads, results))


def _is_scalar(op: Operation) -> bool:
    return op.name.startswith("arith.") and not isinstance(op.results[0].type, VRegType | MaskType)


class _Ranges:
    """From which step to which each register value is live."""

    def __init__(self) -> None:
        self._now = 0
        self._start: dict[SSAValue, int] = {}
        self._end: dict[SSAValue, int] = {}

    def number(self, level: _Level) -> set[SSAValue]:
        """Numbers the steps of `level`, and returns the outer values that it reads."""
        first = self._now
        read: set[SSAValue] = set()
        for step in level.steps:
            if isinstance(step, _Level):
                read |= self.number(step)
                continue
            self._now += 1
            for value in step[0]:
                if value in self._start:
                    self._end[value] = self._now
                    read.add(value)
            for value in step[1]:
                if isinstance(value.type, VRegType | MaskType):
                    self._start[value], self._end[value] = self._now, self._now + 1
        outer = {value for value in read if self._start[value] <= first}
        if level.is_loop:
            self._end.update(dict.fromkeys(outer, self._now + 1))
        return outer

    def peak(self, kind: type) -> int:
        changes = [0] * (self._now + 2)
        for value, start in self._start.items():
            if isinstance(value.type, kind):
                changes[start] += 1
                changes[self._end[value]] -= 1
        return max(accumulate(changes))
