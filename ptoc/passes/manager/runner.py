"""The pass manager: it runs passes under the guard, owns the analyses, and records each step."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from time import monotonic

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ptoc.analysis.manager import AnalysisManager
from ptoc.analysis.structure import functions_opted_out, functions_to_optimize, walk
from ptoc.dialects.api import new_context
from ptoc.dialects.build import text_of
from ptoc.dialects.location import location_of
from ptoc.passes.manager.checks import PassError, check_steps, check_valid
from ptoc.passes.manager.history import History, Outcome, Record
from ptoc.passes.manager.steps import Level, Step
from ptoc.rewrite.context import Options, PassContext
from ptoc.rewrite.entry_ctrl import EntryCtrl
from ptoc.rewrite.guard import Guard
from ptoc.rewrite.passes import Pass, UnitPass
from ptoc.rewrite.remarks import Remarks
from ptoc.rewrite.snapshot import snapshot
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.errors import InputError


@dataclass(frozen=True)
class Settings:
    options: Options = field(default_factory=Options)
    verify: bool = False
    remarks: bool = False
    scores: bool = False
    extra_passes: Sequence[Step] = ()
    """A user's passes, for each round of `-O`."""
    time_limit: float | None = None
    """In seconds, for the rounds of `-O`."""
    keeps_pipes: bool = False
    """`-O` leaves out the passes that move copies and flags."""
    prove: bool = False

    def implied(self, steps: Sequence[Step]) -> list[Step]:
        """Rules and fast math act through `peephole`, so asking for them asks for that pass."""
        has_level = any(isinstance(step, Level) and step.number > 1 for step in steps)
        if self.extra_passes and not has_level:
            raise InputError("an extra pass runs inside -O or -O3, and neither was asked for")
        if any(isinstance(step, Level) for step in self.extra_passes):
            raise InputError("an extra pass must be a pass, and not a level")
        is_missing = not has_level and all(step.name != "peephole" for step in steps)
        if not (is_missing and (self.options.rules or self.options.fast_math)):
            return []
        from ptoc.passes.peephole import Peephole

        return [Peephole()]


class PassManager:
    """Changes `module` in place. `after_each` is told the name of every pass that is reported."""

    def __init__(
        self, module: ModuleOp, settings: Settings, after_each: Callable[[str], None] | None = None
    ) -> None:
        self.module, self.settings, self._after_each = module, settings, after_each
        self.analyses, self.remarks = AnalysisManager(), Remarks(wanted=settings.remarks)
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.warnings: list[Diagnostic] = []
        self.proofs: list[str] = []
        """What `settings.prove` found, as lines for the user."""
        is_kept = settings.scores or settings.verify or settings.prove
        self.history = History(module, self.analyses, is_kept=is_kept)
        self._opted_out: set[Operation] = set()
        self._scratch_ub = self._changed = False
        self._options: dict[Operation, Options] = {}
        options = settings.options
        if options.args or options.blocks is not None or options.chip is not None:
            options.launch(module)  # A wrong launch is refused before any pass runs.

    @contextmanager
    def asked_for(self, step: Step) -> Iterator[None]:
        """Around a step that the user named, which is reported even if it finds nothing."""
        start = len(self.history.records)
        self._options.clear()
        self._opted_out = functions_opted_out(self.module)
        if isinstance(step, Level):
            self._scratch_ub = step.number == 3
        else:
            self._scratch_ub = isinstance(step, UnitPass) and step.changes_ub
        entry = EntryCtrl(self.module)
        yield
        if len(self.history.records) > start and entry.restore(self.remarks):
            self.analyses.clear()
            self.history.amend()
        if len(self.history.records) == start:
            self.report(step.name)
        if not isinstance(step, Level):
            self.history.amend(is_named=True)
        scratch = {text_of(f, "sym_name") for f, each in self._options.items() if each.scratch_ub}
        no_alias = self.settings.options.no_alias
        if self.settings.verify:
            with self.timing("verify"):
                check_steps(self.history.since(start), no_alias, scratch)
        if self.settings.prove:
            from ptoc.passes.manager.proofs import prove_steps

            with self.timing("prove"):
                self.proofs += prove_steps(self.history.since(start), no_alias, scratch)

    def finish(self) -> Outcome:
        if self._changed:
            check_valid(self.module, "the passes")
        return Outcome(self.history, self.remarks, self.warnings, self.settings.options)

    def apply(self, step: ModulePass) -> bool:
        """Runs one pass on all the code, for good, and says whether it changed anything."""
        if isinstance(step, UnitPass) and is_built_in(step):
            changed = self._apply_to_units(step)
        else:
            changed = self._apply_foreign(step)
        if changed:
            self.report_change(step)
        return changed

    def functions(self) -> list[Operation]:
        return functions_to_optimize(self.module, self._opted_out)

    def context(self, unit: Operation, function: Operation) -> PassContext:
        if function not in self._options:
            wanted = replace(self.settings.options, scratch_ub=self._scratch_ub)
            self._options[function] = wanted.for_kernel(function)
        return PassContext(unit, self.analyses, self.remarks, self._options[function])

    def run_in(self, cx: PassContext, step: UnitPass) -> bool:
        """Runs a pass on one unit. Its edits can still be undone."""
        before = None if is_built_in(step) else snapshot(cx.root)
        with self.timing(step.name):
            changed = cx.run(step)
        if before is not None:
            if not changed and snapshot(cx.root) != before:
                message = f"pass '{step.name}' changed the code without `cx.editor`"
                raise PassError(message, location_of(cx.root))
            if changed:
                self.analyses.clear()  # It may have changed what the built-in passes never do.
            if cx.stopped:
                self.warn(cx.root, cx.stopped)
        cx.stopped = None
        return changed

    def report_change(self, step: ModulePass) -> None:
        self._changed = True
        self.report(step.name, self.settings.options.fast_math and getattr(step, "rounds", False))

    def report(self, name: str, may_round: bool = False) -> None:
        self.history.add(Record(name, self.history.state(), may_round))
        if self._after_each:
            self._after_each(name)

    def warn(self, op: Operation, message: str) -> None:
        """For a remark that the user must see, even without asking."""
        self.warnings.append(Diagnostic("remark", message, location_of(op)))

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = monotonic()
        try:
            yield
        finally:
            self.seconds[name] += monotonic() - start

    def _apply_to_units(self, step: UnitPass) -> bool:
        changed = False
        for function in self.functions():
            for unit in step.units(function):
                cx = self.context(unit, function)
                if self.run_in(cx, step):
                    changed = True
                    cx.commit()
        return changed

    def _apply_foreign(self, step: ModulePass) -> bool:
        """A user's pass may go round the editor, so it is held against a record of the code."""
        before = snapshot(self.module)
        functions = _functions_by_name(self.module)
        records = {name: snapshot(function) for name, function in functions.items()}
        open_to_change = set(self.functions())
        guards = {
            name: Guard(
                function, self.analyses, minds_order=not getattr(step, "orders_accesses", False)
            )
            for name, function in functions.items()
        }
        for guard in guards.values():
            guard.remember()
        said = self.remarks.count
        self._run_foreign(step)
        self.analyses.clear()
        check_valid(self.module, f"pass '{step.name}'")
        for name, function in _functions_by_name(self.module).items():
            if name not in functions or snapshot(function) == records[name]:
                continue
            guards[name].unit = function
            is_skipped = functions[name] not in open_to_change
            if is_skipped or (broken := guards[name].broken_limit()):
                if not is_skipped:
                    self.warn(functions[name], f"pass '{step.name}' was taken back here: {broken}")
                Rewriter.replace_op(function, records[name].build())
                self.analyses.clear()
                if len(functions) == 1:
                    self.remarks.retract(range(said, self.remarks.count))
        self._opted_out = functions_opted_out(self.module)
        return snapshot(self.module) != before

    def _run_foreign(self, step: ModulePass) -> None:
        if isinstance(step, UnitPass):
            self._apply_to_units(step)
            return
        with self.timing(step.name):
            if isinstance(step, Pass):
                step.run(self.module, self.remarks)
            else:
                step.apply(new_context(), self.module)


def is_built_in(step: ModulePass) -> bool:
    return type(step).__module__.startswith("ptoc.")


def _functions_by_name(module: ModuleOp) -> dict[tuple[str | None, int], Operation]:
    """A pass may replace the ops themselves. The number tells namesakes apart."""
    found: dict[tuple[str | None, int], Operation] = {}
    seen: defaultdict[str | None, int] = defaultdict(int)
    for op in walk(module):
        if op.name == "func.func":
            name = text_of(op, "sym_name")
            found[name, seen[name]] = op
            seen[name] += 1
    return found
