"""All that an op's meaning depends on, without the op."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.ir import Attribute

from ptoc.dialects.pto.isa.lookup import find_spec
from ptoc.dialects.pto.spec import OpSpec, Traits
from ptoc.dialects.pto.types import MaskType, VRegType
from ptoc.semantics.elements import Element, element_of
from ptoc.semantics.kinds import CELLS, CellMap, Lanes, Semantics

Properties = tuple[tuple[str, str | int], ...]


@dataclass(frozen=True)
class Form:
    name: str
    """Without `pto.`."""
    operands: tuple[Attribute, ...]
    results: tuple[Attribute, ...]
    properties: Properties
    saturating: bool = False
    """Describes the op as it is when CTRL makes it saturate."""

    @property
    def spec(self) -> OpSpec:
        spec = find_spec(f"pto.{self.name}")
        assert spec is not None
        return spec

    @property
    def traits(self) -> Traits:
        return self.spec.traits

    @property
    def vector_form(self) -> str:
        return self.traits.scalar_form_of or self.name

    @cached_property
    def reads_ctrl(self) -> bool:
        has_sat = self.get("sat") is not None
        return bool(self.results) and self.spec.reads_ctrl(self.results[0], has_sat)

    def get(self, key: str, default: Any = None) -> Any:
        return dict(self.properties).get(key, default)

    def operand(self, position: int) -> Element:
        """The type of a vector operand's lanes, or of a scalar operand."""
        return self._element(self.operands[position])

    def result(self, position: int = 0) -> Element:
        return self._element(self.results[position])

    def _element(self, type_: Attribute) -> Element:
        element = element_of(type_.element if isinstance(type_, VRegType) else type_)
        return replace(element, saturates=True) if self.saturating else element

    @property
    def lane_width(self) -> int:
        """Cells to a lane of result 0, be it a vector or a mask."""
        result = self.results[0]
        return result.width if isinstance(result, MaskType) else self.result().width


Describer = Callable[[Form], Semantics | None]


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Descriptions are cached and shared, so their arrays are read-only."""
    array.flags.writeable = False
    return array


CELL: CellMap = frozen(np.arange(CELLS))


def lane_starts(width: int) -> CellMap:
    """For each cell, the first cell of its lane, which is also the lane's mask bit."""
    return frozen(CELL - CELL % width)


def dense(position: int, width: int) -> Lanes:
    return Lanes(position, width, width)


def mask_lanes(position: int, stride: int, offset: int = 0) -> Lanes:
    return Lanes(position, 1, stride, offset)


@cache
def lane_cells(lanes: Lanes, count: int) -> CellMap:
    """A row for each lane, holding its cells."""
    return frozen(lanes.offset + lanes.stride * np.arange(count)[:, None] + np.arange(lanes.width))
