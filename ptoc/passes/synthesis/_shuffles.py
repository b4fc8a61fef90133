"""The shuffles that the search may use, and which of them are worth trying for a goal."""

from dataclasses import dataclass
from functools import cache

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute

from ptoc.dialects._types import MaskType
from ptoc.passes.synthesis._plans import unsigned_vector
from ptoc.passes.synthesis._spacing import Spacing
from ptoc.semantics._describe import describe_form
from ptoc.semantics._form import Properties
from ptoc.semantics._kinds import CellMap, Move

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


def promising(spacing: Spacing, of_masks: bool, grain: int) -> list[Shuffle]:
    """The shuffles that change the spacing in the right direction, the simplest first.

    `grain` is the narrowest lane that may be moved alone.
    """
    wanted, present = spacing
    if present == 0:
        width, family = wanted, _broadcasts
    elif wanted < present:
        width, family = min(wanted, _WIDEST), _compressions
    else:
        width, family = min(wanted // 2, _WIDEST), _expansions
    fits = grain <= width <= _WIDEST and not wanted & (wanted - 1)
    return family(width, of_masks) if fits else []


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
