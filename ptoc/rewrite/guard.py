"""The limits that no rewrite may break, whoever wrote it.

It may not need more registers than the core has, make a tree of reductions that `ptoas` would
merge, pair a `vstur` with another `vsqz`, or cut the data dependence that kept a store behind a
load of the same bytes. Code that was beyond a limit already may stay as far beyond it.
"""

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import is_mask, is_register
from ptoc.analysis.flow import arguments_of
from ptoc.analysis.manager import AnalysisManager
from ptoc.analysis.memory.load_order import LoadOrder
from ptoc.analysis.registers.pressure import LIMITS, Pressure, peak_pressure
from ptoc.analysis.structure import has_loose_vector_code, vector_scopes, walk
from ptoc.dialects.interfaces import is_view, vector_ops_with
from ptoc.dialects.loops import is_scope
from ptoc.semantics.wholes import paired_squeeze

COMBINED_BY = {
    name: f"pto.{spec.traits.combined_by}"
    for name, spec in vector_ops_with(lambda traits: traits.combined_by).items()
}
"""For each reduction, the lanewise op that joins two of its results."""


def _combinable_reductions(ops: list[Operation]) -> int:
    """Grows with the trees, as `vadd(vcadd a, vcadd b)`, that `ptoas` makes one reduction of.

    That changes the rounding of a sum, and the index lane of a maximum.
    """
    trees: dict[tuple[SSAValue, str], tuple[int, int]] = {}
    total = 0
    for op in ops:
        if op.name in COMBINED_BY:
            trees[op.results[0], COMBINED_BY[op.name]] = (1, 0)
        elif trees and op.name in COMBINED_BY.values():
            sides = [trees.get((value, op.name), (0, 1)) for value in op.operands[:2]]
            reductions, others = (left + right for left, right in zip(*sides, strict=True))
            if others <= 1:
                trees[op.results[0], op.name] = (min(reductions, 2), others)
                total += reductions > 1
    return total


class ResourceUse(NamedTuple):
    """What a vecscope asks of the back end. Pressure within the limits may stand as the limits."""

    settled: Pressure = LIMITS
    """After the hoisting and merging that `ptoas` does."""
    written: Pressure = LIMITS
    combinable: int = 0
    squeezed: tuple[int, int] = (0, 0)
    """How many `vstur` store the result of a `vsqz`, and how many store anything else."""

    def excess(self, allowed: "ResourceUse") -> str | None:
        for now, before in ((self.settled, allowed.settled), (self.written, allowed.written)):
            if not now.fits(before):
                return (
                    f"it would need {now.vectors} vector and {now.masks} mask registers, "
                    f"and the core has {LIMITS.vectors} and {LIMITS.masks}"
                )
        if self.combinable > allowed.combinable:
            return "it would leave a tree of reductions that ptoas merges, and rounds differently"
        (paired, loose), (were_paired, were_loose) = self.squeezed, allowed.squeezed
        if paired != were_paired if were_loose else loose:
            return "a 'pto.vstur' would take its length from another 'pto.vsqz'"
        return None

    def fits(self, allowed: "ResourceUse") -> bool:
        return self.excess(allowed) is None


class _MeasureUse:
    is_local = True

    def __call__(self, scope: Operation) -> ResourceUse:
        ops = walk(scope)
        values = [v for op in ops if not is_view(op) for v in (*op.results, *arguments_of(op))]
        masks, trees = sum(map(is_mask, values)), _combinable_reductions(ops)
        pairs = [paired_squeeze(op) for op in ops if op.name == "pto.vstur"]
        squeezed = len(pairs) - pairs.count(None), pairs.count(None)
        if Pressure(sum(map(is_register, values)) - masks, masks).fits():
            return ResourceUse(combinable=trees, squeezed=squeezed)
        return ResourceUse(
            peak_pressure(scope), peak_pressure(scope, as_written=True), trees, squeezed
        )


resource_use = _MeasureUse()


def _together(uses: list[ResourceUse]) -> ResourceUse:
    def most(pressures: list[Pressure]) -> Pressure:
        return Pressure(*map(max, zip(LIMITS, *pressures, strict=True)))

    return ResourceUse(
        most([use.settled for use in uses]),
        most([use.written for use in uses]),
        sum(use.combinable for use in uses),
        (sum(use.squeezed[0] for use in uses), sum(use.squeezed[1] for use in uses)),
    )


class Guard:
    """Compares a vecscope or a function with how it was at `remember`."""

    def __init__(self, unit: Operation, analyses: AnalysisManager, *, minds_order: bool) -> None:
        self.unit, self._analyses, self._minds_order = unit, analyses, minds_order
        self._before: dict[Operation, ResourceUse] = {}
        self._orders: dict[Operation, LoadOrder] = {}

    def remember(self) -> None:
        self._before = self._uses()
        if self._minds_order:
            self._orders = {part: self._analyses.get(LoadOrder, part) for part in self._before}

    def holds(self) -> bool:
        return self.broken_limit() is None

    def broken_limit(self) -> str | None:
        if (overload := self.overload()) is not None:
            return overload
        now = self._parts() if self._orders else []
        if all(self._orders[part].holds() for part in now if part in self._orders):
            return None
        return "a store would no longer wait for a load of the same bytes"

    def overload(self) -> str | None:
        """A vecscope may take over the excess of those that went, and a new one that of any."""
        now, before = self._uses(), self._before
        gone = [use for part, use in before.items() if part not in now]
        for part, use in now.items():
            if not use.fits(before.get(part, ResourceUse())):
                sources = [before[part], *gone] if part in before else list(before.values())
                if (excess := use.excess(_together(sources))) is not None:
                    return excess
        return None

    def _uses(self) -> dict[Operation, ResourceUse]:
        return {part: self._analyses.get(resource_use, part) for part in self._parts()}

    def _parts(self) -> list[Operation]:
        if is_scope(self.unit):
            return [self.unit]
        return [*vector_scopes(self.unit), *([self.unit] * has_loose_vector_code(self.unit))]
