"""`--layout`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.registers.control import Ctrl, CtrlStates
from ptoc.analysis.structure import vector_scopes, walk
from ptoc.cost_model.vector.scope import scope_cycles
from ptoc.passes.layout._gathers import replace_gathers
from ptoc.passes.layout._half_empty import half_empty_loops
from ptoc.passes.layout._narrow_side import work_on_narrow_side
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.guard import rewrite_safely
from ptoc.rewrite.limits import Load
from ptoc.rewrite.passes import Pass, Remarks
from ptoc.rewrite.prices import LEAST_GAIN, Prices, by_count, by_port_time
from ptoc.rewrite.synthesis.facts import Facts
from ptoc.rewrite.synthesis.resynthesis import Policy
from ptoc.rewrite.synthesis.sweeps import Sweeper, rearranges
from ptoc.rewrite.unrolling import unroll

_NOISE = 0.02
"""Modelled cycles move this much with which port an op happens to get."""
_OPS_TO_MODEL = 2_000
"""Beyond this many, summed over its steps, a rewrite is judged as a whole and not step by step."""


@dataclass(frozen=True)
class Layout(Pass):
    """Choose the load and store modes, shuffles and lane widths that the model finds fastest."""

    name = "layout"

    _rounds: ClassVar[int] = 8

    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        ctrl = CtrlStates(module)
        for scope in vector_scopes(module):
            layout = _ScopeLayout(scope, ctrl.within(scope), remarks)
            for _ in range(self._rounds):
                if not layout.improve():
                    break


@dataclass(frozen=True)
class LayoutOnce(Layout):
    """For `-O`, which comes round again anyway."""

    _rounds = 1


class _Survey:
    """The analyses of a scope as it is now. They serve again whenever its edits are undone."""

    def __init__(self, scope: Operation, ctrl: Ctrl) -> None:
        self.scope, self.known = scope, Knowledge(scope, ctrl)
        self._facts = Facts(self.known, memory=True)

    def facts(self) -> Facts:
        if self._facts.terms.is_revised:
            self._facts = Facts(self.known, memory=True)
        return self._facts


_Step = Callable[[_Survey, Editor], None]


def _change_modes(prices: Prices, survey: _Survey, editor: Editor) -> None:
    sweeper = Sweeper(survey.facts(), Policy(prices), editor)
    if not sweeper.by_readers():
        sweeper.by_ops(lambda op: op.name != "pto.vor" and rearranges(op))


def _replace_gathers(survey: _Survey, editor: Editor) -> None:
    replace_gathers(survey.known, editor)


def _narrow(survey: _Survey, editor: Editor) -> None:
    """It may add a load, which only pays once the other readers have turned to it."""
    start = editor.mark()
    work_on_narrow_side(survey.known, editor)
    if editor.mark() > start:
        _change_modes(by_count, _Survey(survey.scope, survey.known.ctrl), editor)


class _ScopeLayout:
    def __init__(self, scope: Operation, ctrl: Ctrl, remarks: Remarks) -> None:
        self._scope, self._ctrl, self._remarks = scope, ctrl, remarks
        self._survey: _Survey | None = None

    @cached_property
    def _cycles(self) -> float:
        return scope_cycles(self._scope)

    def _surveyed(self) -> _Survey:
        self._survey = self._survey or _Survey(self._scope, self._ctrl)
        return self._survey

    def improve(self) -> bool:
        """Fewer instructions win unless they are clearly slower, and more only if clearly faster.

        So no step undoes another.
        """
        steps = (_replace_gathers, _narrow, partial(_change_modes, by_count))
        changes = sum(self._attempt(step, 1 + _NOISE) for step in steps)
        while self._fill_registers():
            changes += 1
        if not changes and any(op.regions for op in walk(self._scope)):
            changes += self._attempt(partial(_change_modes, by_port_time), 1 - LEAST_GAIN)
        return changes > 0

    def _attempt(self, step: _Step, most: float) -> bool:
        """Takes the edits of `step` if they leave at `most` that share of the cycles.

        If they do not all together, it takes those that do so one by one.
        """
        scope, goal = self._scope, self._cycles * most
        editor = self._edit(step, self._surveyed())
        if editor.mark() and (cycles := scope_cycles(scope)) > goal:
            editor.undo()
            if len(walk(scope)) <= _OPS_TO_MODEL:
                editor = self._edit(partial(_edit_by_edit, step, goal), self._surveyed())
                cycles = scope_cycles(scope) if editor.mark() else goal
        if not editor.mark():
            return False
        self._cycles, self._survey = cycles, None
        editor.finish(self._remarks)
        return True

    def _edit(self, step: _Step, survey: _Survey) -> Editor:
        return rewrite_safely(self._scope, lambda _, editor: step(survey, editor))

    def _fill_registers(self) -> bool:
        """Unrolls a loop, if its copies then share their loads, stores or histograms."""
        scope = self._scope
        known = self._survey.known if self._survey else Knowledge(scope, self._ctrl)
        for loop, factor in half_empty_loops(known):
            goal, load, unrolling = self._cycles, Load.of(scope), Editor()
            unroll(loop, factor, unrolling)
            sharing = self._edit(partial(_change_modes, by_count), _Survey(scope, self._ctrl))
            cycles = scope_cycles(scope) if sharing.mark() else goal
            if cycles < goal and Load.of(scope).fits(load):
                self._cycles, self._survey = cycles, None
                self._remarks.add(loop, f"unrolled, so that {factor} iterations share a register")
                return True
            sharing.undo()
            unrolling.undo()
        return False


def _edit_by_edit(step: _Step, goal: float, survey: _Survey, editor: Editor) -> None:
    checks = _OPS_TO_MODEL // len(walk(survey.scope))
    with editor.requiring(lambda: scope_cycles(survey.scope) <= goal, checks):
        step(survey, editor)
