"""What no rewrite may make worse: register pressure, and reductions that `ptoas` would merge."""

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import is_mask, is_register
from ptoc.analysis.flow import arguments_of
from ptoc.analysis.purity import VIEWS
from ptoc.analysis.registers.pressure import LIMITS, Pressure, peak_pressure
from ptoc.analysis.structure import walk

COMBINED_BY = {
    f"pto.{prefix}{name}": f"pto.v{name}"
    for name in ("add", "max", "min")
    for prefix in ("vc", "vcg")
}
"""For each reduction, the lanewise op that joins two of its results."""


def _combinable_reductions(scope: Operation) -> int:
    """Grows with the trees, as `vadd(vcadd a, vcadd b)`, that `ptoas` makes one reduction of.

    That changes the rounding of a sum, and the index lane of a maximum.
    """
    trees: dict[tuple[SSAValue, str], tuple[int, int]] = {}
    total = 0
    for op in walk(scope):
        if op.name in COMBINED_BY:
            trees[op.results[0], COMBINED_BY[op.name]] = (1, 0)
        elif trees and op.name in COMBINED_BY.values():
            sides = [trees.get((value, op.name), (0, 1)) for value in op.operands[:2]]
            reductions, others = (left + right for left, right in zip(*sides, strict=True))
            if others <= 1:
                trees[op.results[0], op.name] = (min(reductions, 2), others)
                total += reductions > 1
    return total


class Load(NamedTuple):
    """What a vecscope asks of the back end."""

    settled: Pressure = LIMITS
    written: Pressure = LIMITS
    combinable: int = 0

    @staticmethod
    def of(scope: Operation) -> "Load":
        values = [
            v
            for op in walk(scope)
            if op.name not in VIEWS
            for v in (*op.results, *arguments_of(op))
        ]
        masks = sum(map(is_mask, values))
        if Pressure(sum(map(is_register, values)) - masks, masks).fits():
            return Load(combinable=_combinable_reductions(scope))
        written = peak_pressure(scope, as_written=True)
        return Load(peak_pressure(scope), written, _combinable_reductions(scope))

    def fits(self, before: "Load") -> bool:
        return (
            self.settled.fits(before.settled)
            and self.written.fits(before.written)
            and self.combinable <= before.combinable
        )
