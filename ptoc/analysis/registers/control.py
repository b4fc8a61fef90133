"""Whether the CTRL register, which can override a cast's saturation, may have been changed."""

from enum import IntEnum, auto

from xdsl.dialects.builtin import SymbolRefAttr, UnregisteredOp
from xdsl.ir import Operation

from ptoc.analysis.structure import ancestors, walk
from ptoc.semantics.kinds import Lanewise


class Ctrl(IntEnum):
    DEFAULT = auto()
    """Casts saturate as they say."""
    FIXED = auto()
    """Unknown, but the same throughout."""
    VARYING = auto()

    def spares(self, op: Lanewise) -> bool:
        """Whether `op` is sure to do what its properties say."""
        return self is Ctrl.DEFAULT or not op.reads_ctrl


class CtrlStates:
    """The state of CTRL in each part of the module around `root`."""

    def __init__(self, root: Operation) -> None:
        self._changing: set[Operation] = set()
        self._called: set[str] = set()
        for op in walk([root, *ancestors(root)][-1]):
            if op.name in ("pto.set_ctrl", "func.call") or isinstance(op, UnregisteredOp):
                self._changing.update(ancestors(op))
                references = (*op.properties.values(), *op.attributes.values())
                self._called.update(
                    each.root_reference.data
                    for each in references
                    if isinstance(each, SymbolRefAttr)
                )

    def within(self, root: Operation) -> Ctrl:
        if root in self._changing:
            return Ctrl.VARYING
        for op in (root, *ancestors(root)):
            if op.name == "func.func":
                name = getattr(op.properties.get("sym_name"), "data", None)
                return Ctrl.FIXED if op in self._changing or name in self._called else Ctrl.DEFAULT
        return Ctrl.DEFAULT
