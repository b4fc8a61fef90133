"""A goal is a register's 256 cell ids, with ANY where nothing reads the cell."""

import numpy as np

from ptoc.analysis.cells import Ids, to_flags
from ptoc.semantics.kinds import CELLS, NOWHERE, CellMap

ANY = -1

_ANYTHING: Ids = np.full(2 * CELLS + 1, ANY)
"""Copying this is quicker than filling a new array."""


def anything() -> Ids:
    return _ANYTHING[:CELLS].copy()


def demanded(cells: Ids, demand: int) -> Ids:
    return np.where(to_flags(demand), cells, ANY)


def all_true(width: int) -> Ids:
    goal = anything()
    goal[::width] = 1
    return goal


def is_met(goal: Ids, cells: Ids) -> bool:
    return not np.count_nonzero((cells != goal) & (goal != ANY))


def pulled_back(goal: Ids, sources: CellMap, size: int = CELLS) -> Ids | None:
    """What `size` cells must hold for the move `sources` to meet `goal`, if anything will do."""
    wanted = goal != ANY
    places, ids = sources[wanted], goal[wanted]
    before = _ANYTHING[: size + 1].copy()
    before[places] = ids
    before[NOWHERE] = 0
    return None if np.count_nonzero(before[places] != ids) else before[:size]
