"""`--layout`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ptoc.analysis._control import Ctrl, CtrlStates
from ptoc.analysis._knowledge import Knowledge
from ptoc.analysis._purity import VIEWS
from ptoc.analysis._structure import vector_scopes, walk
from ptoc.cost_model._scope import scope_cycles
from ptoc.passes._editor import Editor
from ptoc.passes._guarded import Keep, rewrite_safely
from ptoc.passes._limits import Load
from ptoc.passes._pass import Pass, Remarks
from ptoc.passes._unrolling import unroll
from ptoc.passes.layout._gathers import replace_gathers
from ptoc.passes.layout._half_empty import half_empty_loops
from ptoc.passes.layout._narrow_side import work_on_narrow_side
from ptoc.passes.synthesis._plans import SHUFFLES, Prices, by_count
from ptoc.passes.synthesis._resynthesis import Policy
from ptoc.passes.synthesis._sweeps import Sweeper, rearranges

_Step = Callable[[Knowledge, Editor, Keep], object]

_MOST_ROUNDS = 8
_OPS_TO_MODEL = 8_000
"""Beyond this many, summed over its steps, a rewrite is judged as a whole and not step by step."""


@dataclass(frozen=True)
class Layout(Pass):
    """Choose the load and store modes, shuffles and lane widths that the model finds fastest."""

    name = "layout"

    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        ctrl = CtrlStates(module)
        for scope in vector_scopes(module):
            layout = _ScopeLayout(scope, ctrl.within(scope), remarks)
            for _ in range(_MOST_ROUNDS):
                if not layout.improve():
                    break


def by_port_time(name: str) -> int:
    """Prices for a loop that a port bounds: shuffles share one port, and so do stores."""
    if name in VIEWS or name.startswith("pto.p"):
        return by_count(name)
    if name.startswith("pto.vst"):
        return 210 if name.endswith("x2") else 100
    if name.startswith("pto.vld"):
        return 65 if name.endswith("x2") else 30
    return 150 if name in SHUFFLES else 75


def _change_modes(prices: Prices, known: Knowledge, editor: Editor, keep: Keep) -> None:
    sweeper = Sweeper(known, Policy(prices), editor, keep, memory=True)
    if not sweeper.by_readers():
        sweeper.by_ops(rearranges)


class _ScopeLayout:
    def __init__(self, scope: Operation, ctrl: Ctrl, remarks: Remarks) -> None:
        self._scope, self._ctrl, self._remarks = scope, ctrl, remarks
        self._known = Knowledge(scope, ctrl)

    def improve(self) -> bool:
        """A tie in cycles goes to the form with fewer instructions, so no two steps undo each other."""
        return (
            any(
                [
                    self._attempt(replace_gathers),
                    self._attempt(work_on_narrow_side),
                    self._attempt(partial(_change_modes, by_count)),
                ]
            )
            or self._fill_registers()
            or self._attempt(partial(_change_modes, by_port_time), gain=1)
        )

    def _attempt(self, step: _Step, gain: int = 0) -> bool:
        editor = rewrite_safely(self._scope, partial(self._judged, step, gain))
        changed = bool(editor.mark())
        editor.finish(self._remarks)
        return changed

    def _judged(self, step: _Step, gain: int, scope: Operation, editor: Editor, keep: Keep) -> None:
        """Takes all the steps if together they pay, and otherwise those that pay on their own."""
        start = editor.mark()
        step(self._known, editor, keep)
        if editor.mark() == start:
            return
        after = scope_cycles(scope)
        editor.undo(start)
        cycles, checks_left = scope_cycles(scope), _OPS_TO_MODEL // len(walk(scope))

        def if_it_pays(mark: int) -> bool:
            nonlocal cycles, checks_left
            checks_left -= 1
            if checks_left < 0 or (now := scope_cycles(scope)) > cycles - gain:
                editor.undo(mark)
                return False
            kept = keep(mark)
            cycles = now if kept else cycles
            return kept

        step(Knowledge(scope, self._ctrl), editor, keep if after <= cycles - gain else if_it_pays)
        self._known = Knowledge(scope, self._ctrl)

    def _fill_registers(self) -> bool:
        """Unrolls a loop, if its copies then share their loads, stores or histograms."""
        scope = self._scope
        for loop, factor in half_empty_loops(self._known):
            cycles, load, editor = scope_cycles(scope), Load.of(scope), Editor()
            unroll(loop, factor, editor)
            shared = rewrite_safely(
                scope,
                lambda _, *edits: _change_modes(by_count, Knowledge(scope, self._ctrl), *edits),
            )
            self._known = Knowledge(scope, self._ctrl)
            if shared.mark() and scope_cycles(scope) < cycles and Load.of(scope).fits(load):
                self._remarks.add(
                    loop, f"unrolled this loop, so that {factor} iterations share a register"
                )
                return True
            shared.undo()
            editor.undo()
            self._known = Knowledge(scope, self._ctrl)
        return False
