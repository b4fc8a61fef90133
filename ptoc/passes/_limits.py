"""What no rewrite may make worse: register pressure, and reductions that `ptoas` would merge."""

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ptoc.analysis._cells import is_mask, is_register
from ptoc.analysis._flow import arguments_of
from ptoc.analysis._pressure import LIMITS, Pressure, peak_pressure
from ptoc.analysis._purity import VIEWS
from ptoc.analysis._structure import vector_scopes, walk
from ptoc.passes._editor import Editor
from ptoc.passes._pass import Remarks

COMBINED_BY = {
    f"pto.{prefix}{name}": f"pto.v{name}"
    for name in ("add", "max", "min")
    for prefix in ("vc", "vcg")
}
OPS_TO_CHECK = 40_000


def combinable_reductions(scope: Operation) -> int:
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
                trees[op.results[0], op.name] = (min(reductions, OPS_TO_CHECK), others)
                total += reductions > 1
    return total


@dataclass(frozen=True)
class Load:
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
            return Load(combinable=combinable_reductions(scope))
        written = peak_pressure(scope, as_written=True)
        return Load(peak_pressure(scope), written, combinable_reductions(scope))

    def fits(self, before: "Load") -> bool:
        return (
            self.settled.fits(before.settled)
            and self.written.fits(before.written)
            and self.combinable <= before.combinable
        )


class CheckedEditor(Editor):
    def __init__(self, fits: Callable[[], bool]) -> None:
        super().__init__()
        self._fits = fits

    def keep(self, mark: int) -> bool:
        """Ends a step that may cost registers: undoes it, and says no, if there is no room."""
        if self._fits():
            return True
        self.undo(mark)
        return False


Rewrite = Callable[[Operation, CheckedEditor], None]


def rewrite_scopes(module: ModuleOp, remarks: Remarks, rewrite: Rewrite) -> None:
    for scope in vector_scopes(module):
        rewrite_within_limits(scope, rewrite).finish(remarks)


def rewrite_within_limits(scope: Operation, rewrite: Rewrite) -> Editor:
    """Checks once at the end, and only if that fails starts again and checks every step."""
    editor = CheckedEditor(lambda: True)
    rewrite(scope, editor)
    if not editor.mark() or (after := Load.of(scope)).fits(Load()):
        return editor
    editor.undo()
    before = Load.of(scope)
    checks_left = OPS_TO_CHECK // len(walk(scope))

    def fits() -> bool:
        nonlocal checks_left
        checks_left -= 1
        return checks_left >= 0 and Load.of(scope).fits(before)

    for check in [lambda: True] * after.fits(before) + [fits]:
        editor = CheckedEditor(check)
        rewrite(scope, editor)
        if checks_left >= 0 and Load.of(scope).fits(before):
            return editor
        editor.undo()
    # Stopping part-way would leave work for a second run, so take only the steps that are free.
    editor = CheckedEditor(lambda: False)
    rewrite(scope, editor)
    return editor
