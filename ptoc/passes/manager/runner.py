"""Runs one pass at a time, and checks and scores it if asked."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ptoc.analysis.structure import vector_scopes, walk
from ptoc.dialects.api import new_context
from ptoc.passes.manager.checks import check_same, check_valid
from ptoc.passes.manager.registry import PASSES
from ptoc.passes.manager.scores import Score, Scorer
from ptoc.rewrite.passes import Pass, Remarks
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.errors import InputError

ALL_OPTIMIZATIONS = "O"
"""The name of `-O` in a list of passes."""

PassLike = str | ModulePass | type[ModulePass]


@dataclass(frozen=True)
class Settings:
    verify: bool = False
    fast_math: bool = False
    rules: tuple[str | PathLike[str], ...] = ()
    remarks: bool = False
    scores: bool = False

    def implied_passes(self, passes: Iterable[PassLike]) -> list[str]:
        """Rules and fast math act through `peephole`, so asking for them asks for that pass."""
        names = {
            each.lstrip("-") if isinstance(each, str) else getattr(each, "name", "")
            for each in passes
        }
        is_missing = names.isdisjoint((ALL_OPTIMIZATIONS, "peephole"))
        return ["peephole"] if (self.rules or self.fast_math) and is_missing else []


@dataclass
class Outcome:
    remarks: list[Diagnostic] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    slower: list[Diagnostic] = field(default_factory=list)
    """Those of the remarks that say that a pass is modelled slower."""


def make_pass(wanted: PassLike, settings: Settings) -> ModulePass:
    if isinstance(wanted, ModulePass):
        return wanted
    if isinstance(wanted, type) and issubclass(wanted, ModulePass):
        return wanted()
    if not isinstance(wanted, str) or wanted.lstrip("-") not in PASSES:
        raise InputError(f"unknown pass {wanted!r}; the passes are {', '.join(PASSES)}")
    if wanted.lstrip("-") == "peephole":
        from ptoc.passes.peephole import Peephole

        return Peephole(rule_files=tuple(map(str, settings.rules)), fast_math=settings.fast_math)
    return PASSES[wanted.lstrip("-")]()


class PassManager:
    """Changes `module` in place. `after_each` is told the name of every pass that is reported."""

    def __init__(
        self, module: ModuleOp, settings: Settings, after_each: Callable[[str], None] | None = None
    ) -> None:
        self.module, self.settings, self._after_each = module, settings, after_each
        self.remarks = Remarks(wanted=settings.remarks)
        self._scorer = Scorer(module) if settings.scores else None
        self._outcome = Outcome(self.remarks.diagnostics)
        self._state = _fingerprint(module)
        self._changed = False

    def run(self, step: ModulePass) -> None:
        """Runs a pass that was asked for by name, and so is reported even if it finds nothing."""
        if not self.apply(step):
            self.report(step.name, changed=False)
        self._remark_if_slower()

    def finish(self) -> Outcome:
        if self._changed:
            check_valid(self.module, "the passes")
        self._outcome.remarks[:] = dict.fromkeys(self._outcome.remarks)
        return self._outcome

    def apply(self, step: ModulePass) -> bool:
        """Runs one pass, and says whether it changed anything."""
        before = self.module.clone() if self.settings.verify else None
        if isinstance(step, Pass):
            step.run(self.module, self.remarks)
        else:
            step.apply(new_context(), self.module)
        # A user's pass may change what a fingerprint leaves out, such as a type.
        is_foreign = not type(step).__module__.startswith("ptoc.")
        previous, self._state = self._state, _fingerprint(self.module)
        changed = is_foreign or previous != self._state
        self._changed |= changed
        if is_foreign or (changed and before):
            check_valid(self.module, f"pass '{step.name}'")
        if changed and before:
            may_round = self.settings.fast_math and step.name == "peephole"
            check_same(before, self.module, step.name, may_round=may_round)
        if changed:
            self.report(step.name, changed)
        return changed

    def report(self, name: str, changed: bool) -> None:
        if self._scorer:
            self._outcome.scores.append(self._scorer.score(name, self.module, changed))
        if self._after_each:
            self._after_each(name)

    def reported(self) -> tuple[int, int]:
        """How many remarks and scores there are so far."""
        return len(self._outcome.remarks), len(self._outcome.scores)

    def retract(self, start: tuple[int, int], end: tuple[int, int]) -> None:
        """Forgets work that was undone: its remarks, and every score since it began."""
        del self._outcome.remarks[start[0] : end[0]]
        del self._outcome.scores[start[1] :]

    def _remark_if_slower(self) -> None:
        score = self._outcome.scores[-1] if self._outcome.scores else None
        if score and score.after.cycles > score.before.cycles:
            place = next(iter(vector_scopes(self.module)), self.module)
            cycles = f"{score.before.cycles:.0f} to {score.after.cycles:.0f} cycles"
            self.remarks.add(place, f"pass '{score.name}' is modelled slower: {cycles}")
            self._outcome.slower.append(self.remarks.diagnostics[-1])


def _fingerprint(module: ModuleOp) -> Sequence[object]:
    return [(op, op.parent, *op.operands, *op.properties.values()) for op in walk(module)]
