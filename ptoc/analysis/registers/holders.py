"""Finds the registers that hold cells of a given origin."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from ptoc.analysis.cells import Ids, is_mask
from ptoc.analysis.registers.origins import origin_numbers
from ptoc.semantics.kinds import CELLS


class Copies(NamedTuple):
    """The registers that have one content. Some may have been erased."""

    content: Ids
    values: list[SSAValue]


class Holders:
    def __init__(self) -> None:
        self._by_content: dict[tuple[bytes, bool], Copies] = {}
        self._by_origin: dict[tuple[int, bool], list[Copies]] = defaultdict(list)

    def near(self, cell: int, of_masks: bool) -> Sequence[Copies]:
        """Those with cells from the origin of `cell`; for a constant, those wholly constant.

        The sequence is live, and only ever grows at its end.
        """
        return self._by_origin[cell // CELLS, of_masks]

    def add(self, value: SSAValue, content: Ids) -> None:
        key = content.tobytes(), is_mask(value)
        if key not in self._by_content:
            copies = self._by_content[key] = Copies(content, [])
            for number in [number for number in origin_numbers(content) if number] or [0]:
                self._by_origin[number, is_mask(value)].append(copies)
        self._by_content[key].values.append(value)

    def remove(self, value: SSAValue, content: Ids) -> None:
        self._by_content[content.tobytes(), is_mask(value)].values.remove(value)
