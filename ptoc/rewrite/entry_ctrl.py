"""Keeps the CTRL that a kernel starts with, when the passes remove its last cast with `sat`.

`ptoas` clears bit 60 only for a kernel that holds such a cast. If one that did no longer does,
ptoc writes the same three ops itself.
"""

from xdsl.dialects.builtin import i64
from xdsl.ir import Operation

from ptoc.analysis.cells import vector_element
from ptoc.analysis.structure import walk
from ptoc.dialects.build import text_of
from ptoc.dialects.interfaces import names_ctrl, reads_ctrl, sets_ctrl
from ptoc.rewrite.edits import Inserter
from ptoc.rewrite.remarks import Remarks
from ptoc.semantics.control import OVERRIDES, has_sat_cast, is_entry


class EntryCtrl:
    """Make one before the passes, and call `restore` after them."""

    def __init__(self, module: Operation) -> None:
        self._module = module
        self._cleared = {key for key, kernel in _kernels(module).items() if has_sat_cast(kernel)}

    def restore(self, remarks: Remarks) -> bool:
        """Whether it had to."""
        kernels = _kernels(self._module) if self._cleared else {}
        changed = [
            kernel
            for key, kernel in kernels.items()
            if key in self._cleared
            and not has_sat_cast(kernel)
            and any(map(_sees_it, walk(kernel)))
        ]
        for kernel in changed:
            top = Inserter(walk(kernel)[0], kernel)
            operands = [
                *top.pto("pto.get_ctrl", [], [i64]),
                top.integer(OVERRIDES.bit_length() - 1, i64),
            ]
            top.pto("pto.set_ctrl", top.pto("pto.sbitset0", operands, [i64]), [])
            remarks.add(kernel, "cleared CTRL bit 60, as ptoas did for a cast that is now gone")
        return bool(changed)


def _kernels(module: Operation) -> dict[tuple[str | None, int], Operation]:
    """By name and turn, since a user's pass may replace the ops themselves."""
    found: dict[tuple[str | None, int], Operation] = {}
    for kernel in (op for op in walk(module) if op.name == "func.func" and is_entry(op)):
        name = text_of(kernel, "sym_name")
        found[name, sum(key[0] == name for key in found)] = kernel
    return found


def _sees_it(op: Operation) -> bool:
    """Integer arithmetic follows another bit."""
    if reads_ctrl(op):
        lanes = vector_element(op.results[0])
        return lanes is None or lanes.integer is None
    return sets_ctrl(op) or names_ctrl(op)
