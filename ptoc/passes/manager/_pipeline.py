"""`-O`: all the passes, repeated for as long as a vecscope gets better."""

from collections.abc import Sequence

from ptoc.analysis.structure import vector_scopes
from ptoc.passes.dead_part_elim import DeadPartElimOnce
from ptoc.passes.layout import LayoutOnce
from ptoc.passes.manager._trials import KeepBetter, Trial
from ptoc.passes.manager.registry import PASSES
from ptoc.passes.manager.runner import PassManager, make_pass

_TIDYING = ("scope-cse", "hoist-invariants", "strength-reduce", "scope-cse")
_EVERYTHING = (
    *("dead-part-elim", "fold-constants", "vectorize", "scope-cse", "memory-opt"),
    *("layout", "peephole", *_TIDYING, "unroll", "scope-cse", "schedule"),
)
_SIMPLIFYING = ("dead-part-elim", "fold-constants", "scope-cse", "memory-opt", "schedule")
"""Tried where everything together was no gain, so that one bad choice does not cost them all."""
_MOST_ROUNDS = 64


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

    def _try(self, names: Sequence[str]) -> list[Trial]:
        scopes = vector_scopes(self._manager.module)
        judge = KeepBetter([Trial(scope, scope.clone()) for scope in scopes])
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
