"""Judges whether the passes made a vecscope better, and puts it back if they did not."""

from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ptoc.analysis.cells import is_register
from ptoc.analysis.structure import blocks_of, inputs_of, trip_count, walk
from ptoc.cost_model.scalars import ASSUMED_TRIPS
from ptoc.cost_model.vector.scope import scope_cycles
from ptoc.rewrite.edits import detach, erase_unused
from ptoc.rewrite.passes import Pass, Remarks
from ptoc.rewrite.prices import by_count


@dataclass
class Trial:
    scope: Operation
    original: Operation
    """A copy that stands in no block."""
    won: bool = False
    lost: bool = False

    def judge(self, remarks: Remarks) -> None:
        """Puts the original back beside the scope, to time it in the same surroundings."""
        after = _Merit.of(self.scope)
        Rewriter.insert_op(self.original, InsertPoint.before(self.scope))
        before = _Merit.of(self.original)
        self.won = after < before and after.cycles_as_written <= before.cycles_as_written
        self.lost = not self.won
        if after.cycles > before.cycles:
            figures = f"{after.cycles:.0f} cycles against {before.cycles:.0f}"
            remarks.add(
                self.scope, f"kept this vecscope: rewritten, it is modelled slower, {figures}"
            )


class _Merit(NamedTuple):
    """Lower is better, in this order."""

    cycles: float
    """As the back end will leave the scope."""
    cycles_as_written: float
    work: int

    @staticmethod
    def of(scope: Operation) -> "_Merit":
        return _Merit(scope_cycles(scope), scope_cycles(scope, as_written=True), _work(scope))


@dataclass(frozen=True)
class KeepBetter(Pass):
    """Put back each vecscope that the passes did not improve."""

    name = "keep-better"

    trials: list[Trial] = field(default_factory=list)

    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        for trial in self.trials:
            loser = trial.original
            if not trial.scope.is_structurally_equivalent(trial.original):
                trial.judge(remarks)
                loser = trial.original if trial.won else trial.scope
                detach(loser)
            outer = [op for op in inputs_of(walk(loser)) if not loser.is_ancestor(op)]
            loser.erase()
            erase_unused(outer)


def _work(parent: Operation) -> int:
    """Executed ops by their price, with scalar ones nearly free."""
    total = 0
    for block in blocks_of(parent):
        for op in block.ops:
            touches_registers = any(map(is_register, (*op.operands, *op.results)))
            total += 1 + (10 * by_count(op.name) if touches_registers and "pto." in op.name else 0)
            if op.regions:
                trips = trip_count(op) if op.name == "scf.for" else 1
                total += _work(op) * (ASSUMED_TRIPS if trips is None else max(trips, 1))
    return total
