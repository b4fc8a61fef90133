"""The plain copies between GM and UB: rows without padding, and no loop registers.

pto.copy_gm_to_ubuf %x, %tile, ...     # Burst(rows=16, length=256, gm_stride=4096, ub_stride=256)
"""

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Operation

from ptoc.analysis.memory.footprints import Footprint
from ptoc.analysis.memory.shapes import Shape
from ptoc.analysis.memory.tasks import Node, Tasks
from ptoc.analysis.structure import constant_int
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.copies import copy_of

LOAD, STORE = "pto.copy_gm_to_ubuf", "pto.copy_ubuf_to_gm"
# The tightest limits that Huawei gives for a copy: 12 bits count its rows, and 32 a stride in GM.
_MOST_ROWS, _MOST_STRIDE = 4095, (1 << 32) - 1


class Burst(NamedTuple):
    """A copy's amounts, in the order of its operands. All but the first are bytes."""

    rows: int
    length: int
    gm_stride: int
    ub_stride: int

    @staticmethod
    def positions(op: Operation) -> tuple[int, int, int, int]:
        return 3, 4, len(op.operands) - 2, len(op.operands) - 1

    def joined(self, first: "Transfer", other: "Transfer") -> "Burst | None":
        """With the rows of `other` after its own, which start where those of `first` do."""
        more = other.burst
        gm, ub = (
            b.start.distance_from(a.start) for a, b in ((first.gm, other.gm), (first.ub, other.ub))
        )
        if more is None or gm is None or ub is None or first.settings != other.settings:
            return None
        if self.rows == more.rows == 1 and gm == ub == self.length:
            length = self.length + more.length
            return Burst(1, length, length, length + -length % BLOCK)
        strides = (gm, ub) if self.rows == 1 else self[2:]
        found = Burst(self.rows + more.rows, self.length, *strides)
        follows = (gm, ub) == tuple(self.rows * stride for stride in strides)
        is_alike = more.length == self.length and (more.rows == 1 or more[2:] == strides)
        fits = found.rows <= _MOST_ROWS and self.length <= min(strides) and gm <= _MOST_STRIDE
        return found if follows and is_alike and fits and not found.ub_stride % BLOCK else None


@dataclass(frozen=True)
class Transfer:
    task: Node
    source: Footprint
    target: Footprint
    gm: Shape
    ub: Shape

    @property
    def op(self) -> Operation:
        return self.task.op

    @property
    def loads(self) -> bool:
        return self.op.name == LOAD

    @property
    def burst(self) -> Burst | None:
        """If its amounts are constants."""
        amounts = [constant_int(self.op.operands[at]) or 0 for at in Burst.positions(self.op)]
        found = Burst(*amounts)
        return found if min(found[:2] if found.rows == 1 else found) > 0 else None

    @property
    def settings(self) -> tuple[object, ...]:
        """All that it has besides addresses and amounts, such as its use of L2."""
        op, amounts = self.op, Burst.positions(self.op)
        others = (value for at, value in enumerate(op.operands) if at > 1 and at not in amounts)
        values = (value if (number := constant_int(value)) is None else number for value in others)
        return op.name, op.attributes, *values


def transfers_of(tasks: Tasks) -> list[Transfer]:
    """In program order."""
    found = []
    for task in tasks.tasks:
        if task.op.name in (LOAD, STORE) and (copy := copy_of(task.op)):
            source, target = task.footprints
            is_plain = tasks.footprints.levels(task.op, copy) == copy.levels
            if is_plain and source.shape and target.sure:
                shapes = source.shape, target.sure
                gm, ub = shapes if task.op.name == LOAD else shapes[::-1]
                found.append(Transfer(task, source, target, gm, ub))
    return found
