"""Runs a rewrite on a piece of vector code, and takes back the steps that do harm.

A step does harm if it takes the code beyond the limits of the back end, or if it cuts the data
dependence that kept a store behind a load of the same bytes.
"""

from collections.abc import Callable

from xdsl.ir import Operation

from ptoc.analysis.memory.load_order import LoadOrder
from ptoc.analysis.structure import walk
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.limits import Load

Rewrite = Callable[[Operation, Editor], None]
"""It ends each step that could do harm with `Editor.keep`. It may be run more than once."""

_OPS_TO_CHECK = 40_000
"""Each check looks at all the code, so larger code gets fewer."""


def rewrite_safely(unit: Operation, rewrite: Rewrite, *, minds_order: bool = True) -> Editor:
    """Checks once at the end, and only if that fails starts again and checks every step.

    `minds_order` may be false for a rewrite that cuts no dependence. The edits can still be undone
    through the editor that is returned.
    """
    guard = _Guard(unit, minds_order)
    editor = Editor(before_first_edit=guard.remember)
    rewrite(unit, editor)
    if not editor.mark() or guard.holds():
        return editor
    was_overloaded = not guard.fits()
    editor.undo()
    with editor.requiring(guard.holds, checks=_OPS_TO_CHECK // len(walk(unit))):
        rewrite(unit, editor)
        stopped_part_way = editor.is_out_of_checks
    if guard.holds() and not (was_overloaded and stopped_part_way):
        return editor
    # Stopping part-way would leave work for a second run, so take only the steps that are free.
    editor.undo()
    with editor.requiring(guard.holds, checks=0):
        rewrite(unit, editor)
    if not guard.holds():
        editor.undo()
    return editor


class _Guard:
    """Compares the code with how it was. Most rewrites find nothing, and cost it no work."""

    def __init__(self, unit: Operation, minds_order: bool) -> None:
        self._unit, self._minds_order = unit, minds_order
        self._load = Load()
        self._order: LoadOrder | None = None

    def remember(self) -> None:
        self._load = Load.of(self._unit)
        self._order = LoadOrder(self._unit) if self._minds_order else None

    def fits(self) -> bool:
        return Load.of(self._unit).fits(self._load)

    def holds(self) -> bool:
        return self.fits() and (self._order is None or self._order.holds())
