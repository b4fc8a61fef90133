"""The shuffles that the search may use, and which of them are worth trying for a goal."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute

from ptoc.analysis._identities import Ids
from ptoc.analysis._origins import Origins, home_spaces
from ptoc.dialects._types import MaskType
from ptoc.passes.synthesis._plans import unsigned_vector
from ptoc.semantics._describe import describe_form
from ptoc.semantics._form import Properties
from ptoc.semantics._kinds import CELLS, CellMap, Move

_WIDEST = 4


@dataclass(frozen=True, eq=False)
class Shuffle:
    """One result of a shuffle op."""

    name: str
    width: int
    operand_types: tuple[Attribute, ...]
    result_types: tuple[Attribute, ...]
    properties: Properties
    index: int
    move: Move

    @property
    def sources(self) -> CellMap:
        return self.move.sources[self.index]


def promising(goal: Ids, origins: Origins, of_masks: bool, grain: int) -> Iterator[Shuffle]:
    """The shuffles that bring the goal's lanes nearer to how they lie, or first lay.

    `grain` is the narrowest lane that may be moved alone.
    """
    for wanted, lying in _strides(goal, origins):
        if lying == 0:
            width, family = wanted, _broadcasts
        elif wanted < lying:
            width, family = min(wanted, _WIDEST), _compressions
        else:
            width, family = min(wanted // 2, _WIDEST), _expansions
        if grain <= width <= _WIDEST and not wanted & (wanted - 1):
            yield from family(width, of_masks)


def repeats_a_lane(goal: Ids, origins: Origins) -> bool:
    return any(lying == 0 for _, lying in _strides(goal, origins))


def _strides(goal: Ids, origins: Origins) -> list[tuple[int, int]]:
    """From the first lane to the next of its register: the distance wanted, and the present one."""
    positions = np.flatnonzero(goal >= CELLS)
    ids, found = goal[positions], []
    homes = origins.homes[ids]
    for places, spaces in ((ids, ids // CELLS), (homes, home_spaces(homes))):
        together = spaces == spaces[0]
        wanted, lying = positions[together] - positions[0], places[together] - places[0]
        first = (wanted != lying).argmax()
        if first and places[0] >= 0 and lying[first] >= 0:
            found.append((int(wanted[first]), int(lying[first])))
    return list(dict.fromkeys(found))


@cache
def _compressions(width: int, of_masks: bool) -> list[Shuffle]:
    shuffles = _pair("dintlv", width, of_masks)
    if of_masks or width == _WIDEST:
        return shuffles
    types = (unsigned_vector(2 * width),), (unsigned_vector(width),)
    packs = [
        _results("pto.vpack", width, *types, (("part", part),)) for part in ("LOWER", "HIGHER")
    ]
    return [*packs[0], *packs[1], *shuffles]


@cache
def _expansions(width: int, of_masks: bool) -> list[Shuffle]:
    shuffles = _pair("intlv", width, of_masks)
    if of_masks or width == _WIDEST:
        return shuffles
    types = (unsigned_vector(width), IndexType()), (unsigned_vector(2 * width),)
    unpacks = [_results("pto.vzunpack", width, *types, (("part", half),)) for half in (0, 1)]
    return [*unpacks[0], *unpacks[1], *shuffles]


@cache
def _broadcasts(width: int, of_masks: bool) -> list[Shuffle]:
    if of_masks:
        return []
    vector = unsigned_vector(width)
    types = (vector, MaskType(width)), (vector,)
    return _results("pto.vdup", width, *types, (("position", "LOWEST"),))


def _pair(name: str, width: int, of_masks: bool) -> list[Shuffle]:
    type_ = MaskType(width) if of_masks else unsigned_vector(width)
    name = f"pto.p{name}_b{8 * width}" if of_masks else f"pto.v{name}"
    return _results(name, width, (type_, type_), (type_, type_), ())


def _results(
    name: str,
    width: int,
    operand_types: tuple[Attribute, ...],
    result_types: tuple[Attribute, ...],
    properties: Properties,
) -> list[Shuffle]:
    move = describe_form(name, operand_types, result_types, properties)
    assert isinstance(move, Move)
    return [
        Shuffle(name, width, operand_types, result_types, properties, index, move)
        for index in range(len(result_types))
    ]
