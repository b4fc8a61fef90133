"""Runs a rewrite on each piece of vector code, and takes back the steps that do harm."""

from collections.abc import Callable

from xdsl.ir import Operation

from ptoc.analysis._cells import is_register
from ptoc.analysis._load_order import LoadOrder, is_plainly_ordered
from ptoc.analysis._structure import SCOPES, walk
from ptoc.passes._editor import Editor
from ptoc.passes._limits import OPS_TO_CHECK, CheckedEditor, rewrite_within_limits

Keep = Callable[[int], bool]
"""Ends the step that began at an editor's mark. It undoes it, and says no, if it did harm."""

Rewrite = Callable[[Operation, Editor, Keep], None]

_CHEAP_TO_REDO = 100
"""For up to this many ops, the order before is only worked out if the one after raises doubt."""


def vector_units(module: Operation) -> list[Operation]:
    """Each vecscope, and each function that has vector code outside one."""
    units = []
    for function in walk(module):
        if function.name == "func.func":
            scopes = [op for op in walk(function) if op.name in SCOPES]
            scoped = {op for scope in scopes for op in walk(scope)}
            loose = any(
                is_register(v) for op in walk(function) if op not in scoped for v in op.results
            )
            units += scopes + [function] * loose
    return units


def rewrite_safely(unit: Operation, rewrite: Rewrite) -> Editor:
    """Keeps within the register limits, and keeps stores in order behind the loads they overwrite.

    The edits can still be undone through the editor that it returns.
    """
    order = LoadOrder(unit) if len(walk(unit)) > _CHEAP_TO_REDO else None

    def in_order(unit: Operation, editor: CheckedEditor) -> None:
        nonlocal order
        rewrite(unit, editor, editor.keep)
        if not editor.mark() or (order is None and is_plainly_ordered(unit)):
            return
        if order is None:
            editor.undo()
            order = LoadOrder(unit)
            rewrite(unit, editor, editor.keep)
        holds = order.holds
        if holds():
            return
        editor.undo()
        checks_left = OPS_TO_CHECK // len(walk(unit))

        def keep(mark: int) -> bool:
            nonlocal checks_left
            checks_left -= 1
            if checks_left >= 0 and holds():
                return editor.keep(mark)
            editor.undo(mark)
            return False

        rewrite(unit, editor, keep)

    return rewrite_within_limits(unit, in_order)
