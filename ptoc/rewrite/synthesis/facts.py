"""What a search may ask about the code around it."""

from itertools import islice

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.dominance import Dominance
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.registers.terms import Terms
from ptoc.rewrite.synthesis._subgoals import Goal, Goals
from ptoc.rewrite.synthesis.loads import LoadedMemory

_COPIES_CONSIDERED = 8


class Facts:
    """With `memory`, bytes are followed into UB, and loads and stores may change their modes."""

    def __init__(self, known: Knowledge, *, memory: bool = False) -> None:
        self.known, self.demand = known, known.demand
        self.memory = LoadedMemory(known) if memory else None
        if self.memory is None:
            self.terms = known.terms
        else:
            self.terms = Terms(known.root, known.masks, known.ctrl, self.memory.cells)
        self.goals = Goals(self.terms)
        self.dominance = Dominance()

    def holders(self, goal: Goal, at: Operation) -> list[SSAValue]:
        """For each distinct content that meets `goal`, some registers that may be used at `at`."""
        found: list[SSAValue] = []
        for values in goal.holders():
            usable = (value for value in values if self.dominance.is_available(value, at))
            found += islice(usable, _COPIES_CONSIDERED)
        return found
