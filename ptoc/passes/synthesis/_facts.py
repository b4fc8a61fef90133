"""What a search may ask about the code around it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from xdsl.ir import Operation, SSAValue

from ptoc.analysis._cells import Ids
from ptoc.analysis._demand import Demand
from ptoc.analysis._dominance import Dominance
from ptoc.analysis._terms import Terms
from ptoc.passes.synthesis._goals import is_met
from ptoc.passes.synthesis._loads import LoadedMemory

_COPIES_CONSIDERED = 8


@dataclass(frozen=True)
class Facts:
    terms: Terms
    demand: Demand
    dominance: Dominance
    memory: LoadedMemory | None
    """None where loads and stores must stay as they are."""

    def holders(self, goal: Ids, of_masks: bool, at: Operation) -> Iterator[SSAValue]:
        """For each distinct content that meets `goal`, the registers that may be used at `at`."""
        position = goal.argmax()
        cell = int(goal[position])
        for content, values in self.terms.holders(cell, of_masks):
            if content[position] == cell and is_met(goal, content):
                usable = (value for value in values if self.dominance.is_available(value, at))
                yield from islice(usable, _COPIES_CONSIDERED)
