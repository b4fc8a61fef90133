"""The analyses of one piece of code, each made when it is first asked for."""

from functools import cached_property
from typing import Self

from xdsl.ir import Operation

from ptoc.analysis.manager import AnalysisManager
from ptoc.analysis.memory.addresses import Addresses
from ptoc.analysis.registers.control import Ctrl, CtrlStates, is_always_default
from ptoc.analysis.registers.demand import Demand
from ptoc.analysis.registers.masks import KnownMasks
from ptoc.analysis.registers.terms import Terms
from ptoc.analysis.structure import ancestors


class Knowledge:
    """The register analyses of `root`, which build on each other. Passes get it from `cx.get`."""

    def __init__(self, root: Operation, ctrl: Ctrl | None = None) -> None:
        self.root = root
        if ctrl is not None:
            self.ctrl = ctrl

    @classmethod
    def from_manager(cls, root: Operation, analyses: AnalysisManager) -> Self:
        """Most modules leave CTRL alone, and that is found out only once."""
        known = cls(root)
        if analyses.get(is_always_default, [root, *ancestors(root)][-1]):
            known.ctrl = Ctrl.DEFAULT
        return known

    @cached_property
    def ctrl(self) -> Ctrl:
        return CtrlStates(self.root).within(self.root)

    @cached_property
    def masks(self) -> KnownMasks:
        return KnownMasks(self.root)

    @cached_property
    def demand(self) -> Demand:
        return Demand(self.root, self.masks, self.ctrl)

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.root, self.masks, self.ctrl)

    @cached_property
    def addresses(self) -> Addresses:
        return Addresses(lambda mask: self.masks.of(mask).possible)
