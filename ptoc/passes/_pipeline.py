"""`-O`: all the passes, repeated for as long as a vecscope gets better."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ptoc.analysis._cells import is_register
from ptoc.analysis._structure import definition, trip_count, vector_scopes, walk
from ptoc.cost_model._scope import scope_cycles
from ptoc.passes._dead_part_elim import DeadPartElimOnce
from ptoc.passes._layout import LayoutOnce
from ptoc.passes._manager import PassManager, make_pass
from ptoc.passes._pass import Pass, Remarks
from ptoc.passes._prices import by_count
from ptoc.passes._registry import PASSES
from ptoc.passes._rewrite import detach, erase_unused

_TIDYING = ("scope-cse", "hoist-invariants", "strength-reduce", "scope-cse")
_EVERYTHING = (
    *("dead-part-elim", "fold-constants", "vectorize", "scope-cse", "memory-opt"),
    *("layout", "peephole", *_TIDYING, "unroll", "scope-cse", "schedule"),
)
_SIMPLIFYING = ("dead-part-elim", "fold-constants", "scope-cse", "memory-opt", "schedule")
"""Tried where everything together was no gain, so that one bad choice does not cost them all."""
_MOST_ROUNDS = 64
_ASSUMED_TRIPS = 32


def optimize_fully(manager: PassManager) -> None:
    """A vecscope is left as soon as no trial improves it. So `-O` is stable."""
    pipeline, rounds = _Pipeline(manager), 0
    while rounds < _MOST_ROUNDS and pipeline.improve():
        rounds += 1
    if not rounds:
        manager.report("O", changed=False)


class _Pipeline:
    def __init__(self, manager: PassManager) -> None:
        self._manager = manager
        self._passes = {name: make_pass(name, manager.settings) for name in PASSES}
        self._passes |= {each.name: each for each in (DeadPartElimOnce(), LayoutOnce())}
        self._steps = 0
        self._idle: set[str] = set()
        """The passes that have found nothing to do since the module last changed."""

    def improve(self) -> bool:
        # It removes vecscopes, so no trial can judge it. It asks the model itself.
        merged = self._apply("merge-scopes")
        steps = self._steps
        trials = self._try(_EVERYTHING)
        # Code outside vecscopes is not judged, but it too goes round until it stays as it is.
        changed_outside = self._steps > steps and not any(t.won or t.lost for t in trials)
        if any(trial.lost for trial in trials):
            trials += self._try(_SIMPLIFYING)
        return merged or changed_outside or any(trial.won for trial in trials)

    def _try(self, names: Sequence[str]) -> list["_Trial"]:
        scopes = vector_scopes(self._manager.module)
        judge = KeepBetter([_Trial(scope, scope.clone()) for scope in scopes])
        start = self._manager.reported()
        for name in names:
            self._apply(name)
        end = self._manager.reported()
        self._manager.apply(judge)
        if any(trial.lost for trial in judge.trials):
            self._idle.clear()
            if not any(trial.won for trial in judge.trials):
                self._manager.retract(start, end)
        return judge.trials

    def _apply(self, name: str) -> bool:
        if name not in self._idle and self._manager.apply(self._passes[name]):
            self._idle.clear()
            self._steps += 1
            return True
        self._idle.add(name)
        return False


@dataclass
class _Trial:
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

    trials: list[_Trial] = field(default_factory=list)

    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        for trial in self.trials:
            loser = trial.original
            if not trial.scope.is_structurally_equivalent(trial.original):
                trial.judge(remarks)
                loser = trial.original if trial.won else trial.scope
                detach(loser)
            inputs = [op for each in walk(loser) for v in each.operands if (op := definition(v))]
            outer = [op for op in inputs if not loser.is_ancestor(op)]
            loser.erase()
            erase_unused(outer)


def _work(parent: Operation) -> int:
    """Executed ops by their price, with scalar ones nearly free."""
    total = 0
    for region in parent.regions:
        for op in (op for block in region.blocks for op in block.ops):
            touches_registers = any(map(is_register, (*op.operands, *op.results)))
            total += 1 + (10 * by_count(op.name) if touches_registers and "pto." in op.name else 0)
            if op.regions:
                trips = trip_count(op) if op.name == "scf.for" else 1
                total += _work(op) * (_ASSUMED_TRIPS if trips is None else max(trips, 1))
    return total
