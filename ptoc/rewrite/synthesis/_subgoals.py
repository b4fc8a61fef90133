"""The smaller goals that a goal can be split into.

They depend neither on prices nor on the place of a search, and working them out is most of its
time. So each goal is one object, which keeps them for all the searches over the same terms.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple
from weakref import proxy

import numpy as np
from xdsl.ir import SSAValue

from ptoc.analysis.cells import Ids
from ptoc.analysis.registers.origins import Computed, Function, Page, Tail, origin_numbers
from ptoc.analysis.registers.terms import Terms
from ptoc.rewrite.shuffles import WIDTHS, ByteShift, Shuffle, byte_shifts
from ptoc.rewrite.synthesis._goals import ANY, is_met, pulled_back
from ptoc.rewrite.synthesis._lanewise import applications
from ptoc.rewrite.synthesis._shuffles import permutation, undone_shuffles
from ptoc.rewrite.synthesis._spacing import Spacing, against_expanding_load, at_source, where_made
from ptoc.rewrite.synthesis.loads import FittingLoad, fitting_loads
from ptoc.semantics.form import CELL, Properties
from ptoc.semantics.kinds import CELLS

_MOST_GOALS = 4096
"""That are kept from one search to the next, which bounds the memory."""


class Use(NamedTuple):
    """One use of a lanewise function, with a goal for each register operand."""

    function: Function
    properties: Properties
    operands: "dict[int, Goal]"


class Permutation(NamedTuple):
    width: int
    source: "Goal"
    indices: "Goal"


class Goals:
    """Gives the one `Goal` for each content."""

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._known: dict[tuple[bytes, bool], Goal] = {}

    def of(self, cells: Ids, is_mask: bool = False) -> "Goal":
        key = cells.tobytes(), is_mask
        if (goal := self._known.get(key)) is None:
            # With no cycle of references, the goals and their terms are freed at once.
            goal = self._known[key] = Goal(np.frombuffer(key[0], np.int64), is_mask, proxy(self))
        return goal

    def trim(self) -> None:
        """To be called between searches."""
        if len(self._known) > _MOST_GOALS:
            self._known.clear()


class Goal:
    def __init__(self, cells: Ids, is_mask: bool, goals: Goals) -> None:
        self.cells, self.is_mask, self._goals = cells, is_mask, goals
        self._origins = goals.terms.origins
        self._position = int(cells.argmax())
        self._latest = max(cells.item(self._position), 0)
        self.outermost = self._origins.of(self._latest)
        """The newest origin among its cells; None if they are all constants."""
        self._near = goals.terms.holders.near(self._latest, is_mask)
        self._compared = 0
        self._holders: list[list[SSAValue]] = []
        self._undone: dict[bool, list[tuple[Shuffle, list[Goal]]]] = {}

    def holders(self) -> Sequence[Sequence[SSAValue]]:
        """For each distinct content that meets the goal, the registers that have it."""
        if self._compared < len(self._near):
            position, cell = self._position, self.cells.item(self._position)
            self._holders += [
                values
                for content, values in self._near[self._compared :]
                if content.item(position) == cell and is_met(self.cells, content)
            ]
            self._compared = len(self._near)
        return self._holders

    @cached_property
    def where_made(self) -> Spacing | None:
        return where_made(self.cells)

    @cached_property
    def at_source(self) -> Spacing | None:
        return at_source(self.cells, self._origins)

    @cached_property
    def variable_cells(self) -> int:
        return int(np.count_nonzero(self.cells >= CELLS))

    @cached_property
    def joins_origins(self) -> bool:
        return len(origin_numbers(self.cells[self.cells >= CELLS])) > 1

    @cached_property
    def comes_from_memory(self) -> bool:
        source_cell = self._origins.source_cells.item(self._latest)
        return source_cell >= 0 and isinstance(self._origins.at_source(source_cell)[0], Page)

    @cached_property
    def loads(self) -> list[FittingLoad]:
        return list(fitting_loads(self.cells, self._origins))

    @cached_property
    def applications(self) -> list[list[Use]]:
        """Ways to meet it with the function of `outermost`. Several uses are to be merged."""
        assert isinstance(self.outermost, Computed)
        function = self.outermost.function
        return [
            [Use(function, how, self._operands(function, needs)) for how, needs in uses]
            for uses in applications(self.cells, self.outermost, self._origins)
        ]

    def _operands(self, function: Function, needs: dict[int, Ids]) -> "dict[int, Goal]":
        return {at: self._goals.of(cells, function.takes_mask(at)) for at, cells in needs.items()}

    def undone_shuffles(self, casts_anew: bool) -> "list[tuple[Shuffle, list[Goal]]]":
        """Shuffles that could end in it, each with the goals of the operands that it reads.

        With `casts_anew`, a new cast below the shuffle may take the lanes as they first lay.
        """
        if casts_anew not in self._undone:
            self._undone[casts_anew] = [
                (shuffle, [self._goals.of(cells, self.is_mask) for cells in operands])
                for spacing in dict.fromkeys(filter(None, self._spacings(casts_anew)))
                for shuffle, operands in undone_shuffles(
                    self.cells, spacing, self.is_mask, self._grain
                )
            ]
        return self._undone[casts_anew]

    def _spacings(self, casts_anew: bool) -> Iterator[Spacing | None]:
        yield self.where_made
        if casts_anew:
            yield self.at_source
        if isinstance(self.outermost, Page):
            yield against_expanding_load(self.cells)
        if isinstance(self.outermost, Tail):
            # Tails lie nowhere in particular, but several can only be joined by packing them.
            step = int(np.diff(np.flatnonzero(self.cells >= CELLS)).min(initial=CELLS))
            yield Spacing(step, 2 * step)

    @property
    def _grain(self) -> int:
        """The narrowest lane that may be moved alone."""
        if isinstance(self.outermost, Computed) and not self.outermost.semantics.bytewise:
            return self.bytes_of_a_lane
        return 1

    @cached_property
    def bytes_of_a_lane(self) -> int:
        """How many neighbouring bytes it takes from one lane of `outermost`."""
        assert isinstance(self.outermost, Computed)
        width = self.outermost.semantics.outputs[0].width
        before = self.cells[max(self._position + 1 - width, 0) : self._position + 1].tolist()
        taken = (cell == self._latest - back for back, cell in enumerate(reversed(before)))
        return max(sum(takewhile(bool, taken)), 1)

    @cached_property
    def halves(self) -> "tuple[Goal, Goal]":
        """Its lower half and its upper half, each with the other left open."""
        is_low = CELL < CELLS // 2
        low, high = np.where(is_low, self.cells, ANY), np.where(is_low, ANY, self.cells)
        return self._goals.of(low), self._goals.of(high)

    @cached_property
    def unshifted(self) -> "list[tuple[ByteShift, Goal]]":
        """The shifts that would take its bytes from where they lie in their lanes."""
        distance = (self._position - self._latest) % max(WIDTHS)
        return [
            (shift, self._goals.of(before))
            for shift in byte_shifts(distance)
            if (before := pulled_back(self.cells, shift.sources)) is not None
        ]

    @cached_property
    def permutation(self) -> Permutation | None:
        if (found := permutation(self.cells, self._goals.terms)) is None:
            return None
        width, source, indices = found
        return Permutation(width, self._goals.of(source), self._goals.of(indices))
