"""What a pass works with: the editor, the analyses, and attempts that are undone unless they pay.

with cx.attempt(gain=0.03) as attempt:   # edit, guard, time, undo
    unroll_loop(loop, cx.editor, factor=4)
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, NoReturn, Protocol, TypeVar

from xdsl.ir import Operation

from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.manager import Analysis, AnalysisManager
from ptoc.analysis.structure import ancestors, inputs_of, walk
from ptoc.dialects.loops import is_scope
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import is_removable, is_unused
from ptoc.rewrite.guard import Guard
from ptoc.rewrite.remarks import Remarks
from ptoc.support.errors import InputError

T = TypeVar("T")

_OPS_TO_CHECK = 40_000
"""Each check of the guard looks at all the code, so larger code gets fewer."""


@dataclass(frozen=True, eq=False)
class Options:
    fast_math: bool = False
    rules: tuple[str | PathLike[str], ...] = ()
    no_alias: bool = False
    """Distinct GM arguments do not overlap."""
    scratch_ub: bool = False
    """Only GM is observed: stores to UB may go, and buffers may move."""
    args: Mapping[Any, Any] = field(default_factory=dict)
    """With `blocks` and `chip`, the launch to tune for. The result is right for every launch."""
    blocks: int | None = None
    chip: str | PathLike[str] | None = None
    _completed: dict[Any, Any] = field(default_factory=dict, repr=False)
    """`args`, with what was first assumed for the rest: all versions are timed at one shape."""

    def for_kernel(self, function: Operation) -> "Options":
        """Without `scratch_ub`, unless the contract of `-O3` covers `function`."""
        if not self.scratch_ub:
            return self
        from ptoc.analysis.entry import why_ub_is_observed

        return replace(self, scratch_ub=False) if why_ub_is_observed(function) else self

    def launch(self, unit: Operation) -> dict[str, Any]:
        """The keywords that the cost model takes, for code in the module of `unit`."""
        # A pass that times nothing should not wait for the model to load.
        from ptoc.cost_model.score import assume_arguments
        from ptoc.target.chips import DEFAULT_CHIP, load_chip

        if not self._completed:
            *_, module = (unit, *ancestors(unit))
            blocks = 1 if self.blocks is None else self.blocks
            args = assume_arguments(module, self.args, blocks)
            chip = load_chip(DEFAULT_CHIP if self.chip is None else self.chip)
            self._completed.update(args=args, blocks=blocks, chip=chip)
        return self._completed

    def cycles(self, unit: Operation, *, as_written: bool = False) -> float:
        """Modelled, at this launch. Infinite for code that is beyond the model."""
        from ptoc.cost_model.score import kernel_cycles
        from ptoc.cost_model.vector.scope import scope_cycles

        launch = self.launch(unit)
        if is_scope(unit):
            return scope_cycles(unit, as_written=as_written, **launch)
        try:
            return kernel_cycles(unit, **launch)
        except InputError:
            return float("inf")


class Step(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def orders_accesses(self) -> bool: ...

    def run_on(self, unit: Operation, cx: "PassContext", /) -> None: ...


class _AbandonedError(Exception):
    pass


@dataclass
class Attempt:
    """The outcome of `PassContext.attempt`."""

    kept: bool = False
    before: float = 0
    """With `after`, the modelled cycles, if it got as far as being timed."""
    after: float = 0
    refusal: str | None = None
    """Why it was undone. None if it was kept, or made no edit."""

    def abandon(self, reason: str = "it was abandoned") -> NoReturn:
        """Leaves the `with` block, and undoes its edits."""
        self.refusal = reason
        raise _AbandonedError(self)

    @property
    def figures(self) -> str:
        return f"{self.before:.0f} modelled cycles became {self.after:.0f}"


class PassContext:
    """One unit of code, with all that a pass may use on it."""

    def __init__(
        self, root: Operation, analyses: AnalysisManager, remarks: Remarks, options: Options
    ) -> None:
        self.root, self.analyses, self.remarks, self.options = root, analyses, remarks, options
        self.editor = Editor(remarks, on_edit=analyses.invalidate)
        self.stopped: str | None = None
        """The limit for which the guard last took back a whole pass."""
        self._orders_accesses = False
        self._inputs: list[Operation] = []
        self.editor.before_next_edit.append(self._remember_inputs)

    def get(self, analysis: Analysis[T], root: Operation | None = None) -> T:
        """`analysis(root)`, which is made once and lasts until the editor touches `root`."""
        return self.analyses.get(analysis, root or self.root)

    def cycles(self, unit: Operation | None = None) -> float:
        """Modelled: of a vecscope for one run, and of a function for the whole kernel."""
        return self.get(self.options.cycles, unit)

    def may_alias(self, first: Operation, second: Operation) -> bool:
        """For vector loads and stores, within one iteration of every loop that holds both."""
        return self.get(Knowledge).addresses.may_alias(first, second)

    def within(self, unit: Operation) -> "PassContext":
        """For a vecscope of this kernel. It shares the editor, so its edits can be undone here."""
        inner = copy(self)
        inner.root = unit
        return inner

    @contextmanager
    def attempt(self, gain: float | None = 0.0, *, goal: float | None = None) -> Iterator[Attempt]:
        """Undoes the edits of the `with` block if they break a limit, or do not pay.

        They pay if the cycles fall, by at least the share `gain`; a negative one accepts that much
        loss, and None any. `goal`, if given, is the most cycles that may be left instead.
        """
        attempt, editor, start = Attempt(), self.editor, self.editor.mark()
        guard = Guard(self.root, self.analyses, minds_order=not self._orders_accesses)
        is_timed = gain is not None or goal is not None

        def remember() -> None:
            guard.remember()
            attempt.before = self.cycles() if is_timed else 0

        try:
            with editor.on_first_edit(remember):
                yield attempt
        except _AbandonedError as error:
            if error.args[0] is not attempt:
                raise
        if attempt.refusal is None and editor.mark() > start:
            attempt.refusal = guard.broken_limit()
            if attempt.refusal is None and is_timed:
                attempt.after = self.cycles()
                attempt.refusal = _unless_it_pays(attempt, gain or 0.0, goal)
            attempt.kept = attempt.refusal is None
        if not attempt.kept:
            editor.undo(start)
            if attempt.before:
                self.analyses.put(self.options.cycles, self.root, attempt.before)

    def run(self, step: Step, unit: Operation | None = None) -> bool:
        """Runs a pass under the guard, and says whether it changed anything."""
        cx, start = self.within(unit or self.root), self.editor.mark()
        cx._orders_accesses = step.orders_accesses
        broken = cx.guarded(lambda: step.run_on(cx.root, cx), minds_order=not step.orders_accesses)
        if broken is not None:
            self.stopped = f"pass '{step.name}' was taken back here: {broken}"
            self.remarks.add(cx.root, self.stopped)
        return self.editor.mark() > start

    def guarded(self, rewrite: Callable[[], None], *, minds_order: bool = True) -> str | None:
        """Takes back those steps of `rewrite` that break a limit. Gives the limit, if none is left.

        The guard looks once, at the end. Only if that fails does `rewrite` run again, with a check
        of each step that it ends with `editor.keep`.
        """
        editor, guard = self.editor, Guard(self.root, self.analyses, minds_order=minds_order)
        start, steps, said = editor.mark(), editor.steps, self.remarks.count
        with editor.on_first_edit(guard.remember):
            rewrite()
        if editor.mark() == start or (broken := guard.broken_limit()) is None:
            return None
        was_overloaded = guard.overload() is not None
        editor.undo(start)
        self.remarks.retract(range(said, self.remarks.count))
        if editor.steps > steps:
            _step_by_step(rewrite, editor, guard, was_overloaded)
        return broken if editor.mark() == start else None

    def commit(self) -> None:
        """Makes the edits final, and removes the scalars outside that only they needed."""
        unused = [op for op in self._inputs if not self.root.is_ancestor(op)]
        self.editor.remove_unused(op for op in unused if is_unused(op) and is_removable(op))
        self.editor.finish()

    def _remember_inputs(self) -> None:
        self._inputs = inputs_of(walk(self.root)) if is_scope(self.root) else []


def _unless_it_pays(attempt: Attempt, gain: float, goal: float | None) -> str | None:
    before, after = attempt.before, attempt.after
    if float("inf") in (before, after):
        return "the cost model cannot time this kernel"
    if goal is not None:
        pays = after <= goal
    else:
        pays = after <= before * (1 - gain) and (after < before or gain < 0)
    return None if pays else f"it is modelled at {after:.0f} cycles, against {before:.0f}"


def _step_by_step(
    rewrite: Callable[[], None], editor: Editor, guard: Guard, was_overloaded: bool
) -> None:
    start = editor.mark()
    # Stopping part-way would leave work for a second run, so then take only the free steps.
    for checks in (_OPS_TO_CHECK // len(walk(guard.unit)), 0):
        with editor.requiring(guard.holds, checks):
            rewrite()
            stopped_part_way = checks and was_overloaded and editor.is_out_of_checks
        if guard.holds() and not stopped_part_way:
            return
        editor.undo(start)
