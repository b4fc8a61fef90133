"""The shuffles that the search may use, and which of them are worth trying for a goal."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute

from ptoc.analysis._cells import Ids
from ptoc.analysis._origins import Opaque, origin_numbers
from ptoc.analysis._terms import Terms
from ptoc.dialects._types import MaskType, VRegType, element_name
from ptoc.passes._rewrite import unsigned_vector
from ptoc.passes.synthesis._constants import WIDTHS, Constants
from ptoc.passes.synthesis._goals import ANY, anything, is_met, pulled_back
from ptoc.passes.synthesis._plans import Converted, Literal, Operand, Plan, Workbench
from ptoc.passes.synthesis._spacing import Spacing
from ptoc.semantics._describe import describe_form
from ptoc.semantics._form import CELL, Properties
from ptoc.semantics._kinds import CELLS, CellMap, Move

_WIDEST = 4
_PLAIN_ELEMENTS = ("i", "si", "ui", "f16", "f32")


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

    def plan(self, inputs: list[Plan], bench: Workbench, constants: Constants) -> Plan:
        """An operand that nothing reads has no input, and may as well be the other one."""
        count, type_, results = len(self.move.operands), self.operand_types[0], self.result_types
        if type_ == results[0]:
            type_ = with_plain_lanes(inputs[0].type, type_)
            results = (type_,) * len(results)
        operands: list[Operand] = [Converted(plan, type_) for plan in (inputs * count)[:count]]
        properties = self.properties
        if self.move.mask is not None:
            operands.append(constants.everywhere(self.width))
        elif self.name == "pto.vzunpack":
            operands.append(Literal(int(properties[0][1]), IndexType()))
            properties = ()
        return bench.step(self.name, operands, results, properties, index=self.index)


def with_plain_lanes(present: Attribute, unsigned: Attribute) -> Attribute:
    """`present` if a shuffle of `unsigned` can take it too, which saves a bitcast."""
    if not (isinstance(present, VRegType) and isinstance(unsigned, VRegType)):
        return unsigned
    is_plain = element_name(present.element).startswith(_PLAIN_ELEMENTS)
    return present if is_plain and present.lanes == unsigned.lanes else unsigned


def undone_shuffles(
    goal: Ids, spacing: Spacing, of_masks: bool, grain: int
) -> Iterator[tuple[Shuffle, list[Ids]]]:
    """Shuffles that could end in `goal`, each with the goals of the operands that it reads."""
    has_one_operand = False
    for shuffle in _promising(spacing, of_masks, grain):
        count = len(shuffle.move.operands)
        before = pulled_back(goal, shuffle.sources, count * CELLS)
        # A pack or an unpack does what the first result of its two-operand kin would.
        if before is not None and not (has_one_operand and count == 2 and not shuffle.index):
            has_one_operand |= count == 1
            yield shuffle, [cells for cells in before.reshape(count, CELLS) if cells.max() != ANY]


def permutation(goal: Ids, terms: Terms) -> tuple[int, Ids, Ids] | None:
    """A `vselr` from where the lanes first appeared: its width, and goals for data and indices."""
    moved, origin = goal > 0, terms.origins.of(int(goal.max()))
    if len(origin_numbers(goal[moved])) > 1:
        return None
    places, source = np.where(moved, goal % CELLS, ANY), anything()
    source[places[moved]] = goal[moved]
    if (goal == 0).any():
        # Zeros can come from a byte of that register that is known to be zero.
        if not isinstance(origin, Opaque) or terms.of(origin.value).all():
            return None
        zero = terms.of(origin.value).argmin()
        places[goal == 0], source[zero] = zero, 0
    for width in WIDTHS:
        lanes = (places // width).reshape(-1, width).max(axis=1).repeat(width)
        if is_met(goal, source[lanes * width + CELL % width]):
            return width, source, np.where(CELL % width, np.minimum(lanes, 0), lanes)
    return None


def _promising(spacing: Spacing, of_masks: bool, grain: int) -> list[Shuffle]:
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
