"""`-O`: all the passes, repeated for as long as a vecscope gets better."""

from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ptoc.analysis._cells import is_register
from ptoc.analysis._structure import definition, trip_count, vector_scopes, walk
from ptoc.cost_model._scope import scope_cycles
from ptoc.passes._layout import LayoutOnce
from ptoc.passes._manager import PassManager, make_pass
from ptoc.passes._pass import Pass, Remarks
from ptoc.passes._rewrite import erase_unused
from ptoc.passes.synthesis._plans import by_count

_TIDYING = ("scope-cse", "hoist-invariants", "strength-reduce", "scope-cse")
_TRIAL = (
    *(
        "dead-part-elim",
        "fold-constants",
        "vectorize",
        "scope-cse",
        "memory-opt",
        "layout",
        "peephole",
    ),
    *(*_TIDYING, "unroll", "scope-cse", "schedule"),
)
_ASSUMED_TRIPS = 32


def optimize_fully(manager: PassManager) -> None:
    """A vecscope is left as soon as one more trial does not improve it. So `-O` is stable."""
    passes = {name: make_pass(name, manager.settings) for name in (*_TRIAL, "merge-scopes")}
    passes["layout"] = LayoutOnce()
    idle: set[str] = set()

    def attempt(name: str) -> bool:
        changed = name not in idle and manager.apply(passes[name])
        if changed:
            idle.clear()
        else:
            idle.add(name)
        return changed

    improved, changed = True, False
    while improved:
        # It removes vecscopes, so no trial can judge it. It asks the model itself.
        improved = attempt("merge-scopes")
        judge = KeepBetter(
            [_Trial(scope, scope.clone()) for scope in vector_scopes(manager.module)]
        )
        sum(map(attempt, _TRIAL))
        if manager.apply(judge):
            idle.clear()
        improved |= any(trial.won for trial in judge.trials)
        changed |= improved
    if not changed:
        manager.report("O", changed=False)


@dataclass
class _Trial:
    scope: Operation
    original: Operation
    """A copy that stands in no block."""
    won: bool = False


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
            scope, loser = trial.scope, trial.original
            if not scope.is_structurally_equivalent(trial.original):
                after = _Merit.of(scope)
                Rewriter.insert_op(trial.original, InsertPoint.before(scope))
                before = _Merit.of(trial.original)
                trial.won = after < before and after.cycles_as_written <= before.cycles_as_written
                loser = trial.original if trial.won else scope
                if not trial.won and after.cycles > before.cycles:
                    figures = f"{after.cycles:.0f} cycles against {before.cycles:.0f}"
                    remarks.add(
                        scope,
                        f"kept this vecscope: the rewritten one is modelled slower, {figures}",
                    )
                loser.detach()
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
