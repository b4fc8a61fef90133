"""Names for what a cell holds. Two cells with one id hold the same bits in every run.

Ids 0 to 255 are those constants. Every other id is 256 * n + k: cell k of origin n, the place
where that content first appeared.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
from xdsl.ir import Attribute, SSAValue

from ptoc.analysis.cells import Ids
from ptoc.dialects.pto.types import MaskType
from ptoc.semantics.form import CELL, Properties
from ptoc.semantics.kinds import CELLS, Lanewise

_CELL_BITS = 8
_FEW_ORIGINS = 1024
"""Up to here, counting them all is quicker than a set."""
_UNRELATED = 1 << 32
"""How far apart the source cells of two origins lie."""


@dataclass(eq=False)
class Function:
    """A lanewise op with its scalars, apart from its registers and from where its lanes lie."""

    name: str
    operand_types: tuple[Attribute, ...]
    result_type: Attribute
    properties: Properties
    scalars: dict[int, SSAValue]
    lanes: dict[bytes, int] = field(default_factory=dict)
    """From the ids that a lane reads, to the id of its first result cell."""

    def takes_mask(self, position: int) -> bool:
        return type(self.operand_types[position]) is MaskType


@dataclass(eq=False)
class Opaque:
    """A register of which nothing more is known."""

    value: SSAValue


@dataclass(eq=False)
class Computed:
    """The result of a lanewise op."""

    function: Function
    semantics: Lanewise
    arguments: Ids
    """A row for each lane: the ids of its inputs' cells, then of its mask bits."""
    lanes: Ids
    """A row for each lane: the ids of its result cells."""


@dataclass(eq=False)
class Tail:
    """Cell k is the truth of k < count."""

    count: SSAValue


@dataclass(eq=False)
class Page:
    """256 bytes of memory, from `start` onwards in `image`."""

    image: Hashable
    start: int


Origin = Opaque | Computed | Tail | Page


class Origins:
    """Hands out ids, and keeps two facts about each."""

    def __init__(self) -> None:
        self._origins: list[Origin | None] = [None]
        self.source_cells: Ids = np.full(16 * CELLS, -1)
        """Where the data behind an id lay before any op moved it. Only differences have meaning."""
        self.guards: Ids = np.full(16 * CELLS, -1)
        """The id of a mask bit that makes the cell zero when it is false, or -1."""

    def next_ids(self) -> Ids:
        """The ids that the next origin will get."""
        return len(self._origins) * CELLS + CELL

    def add(self, origin: Origin, source_cells: Ids | None = None) -> Ids:
        ids, first = self.next_ids(), len(self._origins) * CELLS
        if first == len(self.source_cells):
            self.source_cells, self.guards = (
                np.concatenate([facts, np.full(len(facts), -1)])
                for facts in (self.source_cells, self.guards)
            )
        self.source_cells[first : first + CELLS] = (
            self.new_source() + CELL if source_cells is None else source_cells
        )
        self._origins.append(origin)
        return ids

    def new_source(self) -> int:
        """The source cell of the next origin's first cell, in the middle of a space of its own."""
        return len(self._origins) * _UNRELATED + _UNRELATED // 2

    def of(self, cell: int) -> Origin | None:
        """None for a constant."""
        return self._origins[cell // CELLS]

    def at_source(self, source_cell: int) -> tuple[Origin | None, int]:
        """The origin that a source cell lies in, and which of its cells it is."""
        number, cell = divmod(source_cell, _UNRELATED)
        return self._origins[number], cell - _UNRELATED // 2


def origin_numbers(ids: Ids) -> Sequence[int]:
    """The distinct origins of `ids`, in rising order. Number 0 stands for constants."""
    numbers = ids >> _CELL_BITS
    if len(numbers) and latest(numbers) < _FEW_ORIGINS:
        return list(np.bincount(numbers).nonzero()[0].tolist())
    return sorted(set(numbers.tolist()))


def latest(ids: Ids) -> int:
    """The greatest id, which is of the newest origin."""
    # Several times faster than `max` on short arrays.
    return ids.item(ids.argmax())


def are_constants(ids: Ids) -> bool:
    return latest(ids) < CELLS


def source_spaces(source_cells: Ids) -> Ids:
    """Equal for source cells in one register, or in one image of memory."""
    return source_cells // _UNRELATED
