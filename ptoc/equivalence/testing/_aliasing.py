"""Finds the launches in place that could tell two kernels apart."""

from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

from ptoc.analysis.structure import enclosing_scope
from ptoc.dialects.interfaces import is_pure
from ptoc.equivalence.testing._subject import Input, Run, Subject


class Alias(NamedTuple):
    kept: int
    """The argument whose buffer both get."""
    replaced: int
    is_reordered: bool
    """The two kernels access the two buffers in different orders."""

    def apply(self, input_: Input) -> Input:
        kept, replaced = input_.buffer(self.kept), input_.buffer(self.replaced)
        size = max(kept.size, replaced.size)
        shared = replace(kept.copy(), size=size + -size % kept.dtype.itemsize)
        return input_.with_buffer(self.kept, shared).with_buffer(self.replaced, shared)

    def races_in(self, run: Run) -> bool:
        """If BEFORE does, it was not written for this launch."""
        name = f"argument {min(self.kept, self.replaced)}"
        races = (hazard for hazard in run.hazards if hazard.kind == "race")
        return any(span.memory == name for race in races for span in race.ranges)


def aliases(sides: tuple[Subject, Subject], runs: tuple[Run, Run], free: list[int]) -> list[Alias]:
    """Pairs of the `free` buffers of which one is written, the likeliest first."""
    if runs[0].accesses == runs[1].accesses and _outline(sides[0]) == _outline(sides[1]):
        return []
    used = {access.argument for run in runs for access in run.accesses}
    written = {access.argument for run in runs for access in run.accesses if access.is_write}
    found = []
    for pair in combinations(used.intersection(free), 2):
        if not written.isdisjoint(pair):
            old, new = ([each for each in run.accesses if each.argument in pair] for run in runs)
            kept, replaced = sorted(pair, key=written.__contains__)
            found.append(Alias(kept, replaced, old != new))
    types = sides[0].kernel.argument_types
    return sorted(found, key=lambda a: (not a.is_reordered, types[a.kept] != types[a.replaced]))


def _outline(subject: Subject) -> list[Any]:
    """The ops that move data between pipes or order them."""
    ops = (op for op in subject.ops if not is_pure(op) and enclosing_scope(op) is None)
    return [(op.name, op.properties) for op in ops if op.name != "pto.vecscope"]
