"""The ops that only rearrange registers, in each form that a pass may emit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute

from ptoc.dialects.pto.types import MaskType, VRegType, element_name
from ptoc.rewrite.edits import unsigned_vector
from ptoc.semantics.describe import describe_form
from ptoc.semantics.form import CELL, Properties
from ptoc.semantics.kinds import NOWHERE, CellMap, Move

WIDTHS = (4, 2, 1)
"""Of the lanes that ops on vectors and masks take, in bytes."""

_PLAIN_ELEMENTS = ("i", "si", "ui", "f16", "f32")


@dataclass(frozen=True, eq=False)
class Shuffle:
    """One result of a shuffle op, on masks or on unsigned lanes."""

    name: str
    width: int
    source_type: Attribute
    result_type: Attribute
    properties: Properties
    half: int | None
    """The last operand of an unpack."""
    index: int
    move: Move

    @property
    def sources(self) -> CellMap:
        return self.move.sources[self.index]

    @property
    def inputs(self) -> int:
        """How many registers it reads, and also how many it gives."""
        return len(self.move.operands)

    def types(self, preferred: Attribute) -> tuple[Attribute, Attribute]:
        """Of its inputs and its results: `preferred` if it will do, which saves a bitcast."""
        if self.source_type != self.result_type:
            return self.source_type, self.result_type
        type_ = with_plain_lanes(preferred, self.source_type)
        return type_, type_


def with_plain_lanes(present: Attribute, unsigned: Attribute) -> Attribute:
    """`present` if a shuffle of `unsigned` can take it too."""
    if not (isinstance(present, VRegType) and isinstance(unsigned, VRegType)):
        return unsigned
    is_plain = element_name(present.element).startswith(_PLAIN_ELEMENTS)
    return present if is_plain and present.lanes == unsigned.lanes else unsigned


@cache
def compressions(width: int, of_masks: bool = False) -> list[Shuffle]:
    """They bring lanes of `width` bytes closer together. The simplest come first."""
    packs = []
    if not of_masks and 2 * width in WIDTHS:
        for part in ("LOWER", "HIGHER"):
            types = [unsigned_vector(2 * width)], [unsigned_vector(width)]
            packs += _results("pto.vpack", width, *types, (("part", part),))
    return packs + _pair("dintlv", width, of_masks)


@cache
def expansions(width: int, of_masks: bool = False) -> list[Shuffle]:
    """They spread lanes of `width` bytes out. The simplest come first."""
    unpacks = []
    if not of_masks and 2 * width in WIDTHS:
        for half in (0, 1):
            operands: list[Attribute] = [unsigned_vector(width), IndexType()]
            results = [unsigned_vector(2 * width)]
            unpacks += _results("pto.vzunpack", width, operands, results, half=half)
    return unpacks + _pair("intlv", width, of_masks)


@cache
def broadcast(width: int, position: str = "LOWEST") -> Shuffle:
    """It takes a mask as its last operand."""
    vector = unsigned_vector(width)
    operands: list[Attribute] = [vector, MaskType(width)]
    return _results("pto.vdup", width, operands, [vector], (("position", position),))[0]


class ByteShift(NamedTuple):
    """A shift of unsigned lanes by whole bytes."""

    name: str
    width: int
    bits: int
    sources: CellMap


@cache
def byte_shifts(distance: int) -> list[ByteShift]:
    """Those that move a byte up by `distance`, give or take whole lanes."""
    found = []
    for width in (4, 2):
        for moved in (distance % width, distance % width - width) if distance % width else ():
            stays = (CELL % width >= moved) & (CELL % width < width + moved)
            name = "pto.vshls" if moved > 0 else "pto.vshrs"
            found.append(
                ByteShift(name, width, 8 * abs(moved), np.where(stays, CELL - moved, NOWHERE))
            )
    return found


def _pair(name: str, width: int, of_masks: bool) -> list[Shuffle]:
    type_ = MaskType(width) if of_masks else unsigned_vector(width)
    name = f"pto.p{name}_b{8 * width}" if of_masks else f"pto.v{name}"
    return _results(name, width, [type_, type_], [type_, type_])


def _results(
    name: str,
    width: int,
    operands: Sequence[Attribute],
    results: Sequence[Attribute],
    properties: Properties = (),
    half: int | None = None,
) -> list[Shuffle]:
    described = properties if half is None else (("part", half),)
    move = describe_form(name, tuple(operands), tuple(results), described)
    assert isinstance(move, Move)
    return [
        Shuffle(name, width, operands[0], results[0], properties, half, index, move)
        for index in range(len(results))
    ]
