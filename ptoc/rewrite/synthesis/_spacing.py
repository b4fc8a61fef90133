"""Compares how far apart a goal wants its lanes with how far apart they lie.

This steers the search: lanes that must come closer call for a pack, and so on.
"""

from typing import NamedTuple

from ptoc.analysis.cells import Ids
from ptoc.analysis.registers.origins import Origins, source_spaces
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.kinds import CELLS

_CELLS_SAMPLED = 36
"""Enough to meet a register's second lane when eight registers are interleaved."""


class Spacing(NamedTuple):
    wanted: int
    present: int


def where_made(goal: Ids) -> Spacing | None:
    """Against the register in which the lanes first appeared. None if they agree."""
    positions = (goal >= CELLS).nonzero()[0][:_CELLS_SAMPLED]
    ids = goal[positions]
    return _first_difference(positions, ids, ids // CELLS)


def at_source(goal: Ids, origins: Origins) -> Spacing | None:
    """Against the register or the memory that the data behind the lanes came from."""
    positions = (goal >= CELLS).nonzero()[0][:_CELLS_SAMPLED]
    source_cells = origins.source_cells[goal[positions]]
    return (
        _first_difference(positions, source_cells, source_spaces(source_cells))
        if len(source_cells) and source_cells[0] >= 0
        else None
    )


def against_expanding_load(goal: Ids) -> Spacing | None:
    """For a goal that repeats each element for half a block or two: against an `E2B` load."""
    for width in (4, 2):
        if goal.item(0) >= CELLS and goal.item(0) == goal.item(width) != goal.item(width // 2):
            run = int((goal[::width] != goal.item(0)).argmax()) * width
            return {
                BLOCK // 2: Spacing(width, 2 * width),
                2 * BLOCK: Spacing(2 * width, width),
            }.get(run)
    return None


def _first_difference(positions: Ids, places: Ids, spaces: Ids) -> Spacing | None:
    cells = zip(positions.tolist(), places.tolist(), spaces.tolist(), strict=True)
    first_position, first_place, first_space = next(cells, (0, 0, 0))
    for position, place, space in cells:
        if space == first_space and position - first_position != place - first_place:
            spacing = Spacing(position - first_position, place - first_place)
            return spacing if spacing.present >= 0 else None
    return None
