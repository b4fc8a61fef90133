"""The kinds of pass: on a vecscope, on a kernel, or on a whole module."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ptoc.analysis.manager import AnalysisManager
from ptoc.analysis.structure import functions_to_optimize, has_loose_vector_code, vector_scopes
from ptoc.rewrite.context import Options, PassContext
from ptoc.rewrite.entry_ctrl import EntryCtrl
from ptoc.rewrite.remarks import Remarks


@dataclass(frozen=True)
class Pass(ModulePass):
    """An xDSL pass that can make remarks. A subclass's docstring is its help text."""

    @abstractmethod
    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        """Changes `module` in place."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.run(op, Remarks(wanted=False))


@dataclass(frozen=True)
class UnitPass(Pass):
    """A pass that is handed one unit of code at a time. Its fields are its options in `-p`."""

    orders_accesses: ClassVar[bool] = False
    """It keeps loads and stores in order itself, so the guard need not follow their data."""
    changes_ub: ClassVar[bool] = False
    """It only works under the contract of `-O3`, so naming it asks for that contract."""
    rounds: ClassVar[bool] = False
    """Under `--fast-math`, it may change rounding."""

    @classmethod
    def for_pipeline(cls) -> "UnitPass":
        """The pass as `-O` runs it."""
        return cls()

    @abstractmethod
    def units(self, function: Operation) -> list[Operation]: ...

    @abstractmethod
    def run_on(self, unit: Operation, cx: PassContext, /) -> None:
        """Changes what is inside `unit`, through `cx.editor` only."""

    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        analyses, entry = AnalysisManager(), EntryCtrl(module)
        for function in functions_to_optimize(module):
            options = Options(scratch_ub=self.changes_ub).for_kernel(function)
            for unit in self.units(function):
                cx = PassContext(unit, analyses, remarks, options)
                cx.run(self)
                cx.commit()
        entry.restore(remarks)


@dataclass(frozen=True)
class ScopePass(UnitPass):
    """Works on one vecscope at a time. Its attempts are judged by that vecscope's cycles."""

    takes_loose_code: ClassVar[bool] = False
    """It is also handed each function that has vector code outside any vecscope."""

    def units(self, function: Operation) -> list[Operation]:
        is_loose = self.takes_loose_code and has_loose_vector_code(function)
        return [*vector_scopes(function), *([function] if is_loose else [])]


@dataclass(frozen=True)
class KernelPass(UnitPass):
    """Works on one function at a time. Its attempts are judged by whole-kernel cycles."""

    def units(self, function: Operation) -> list[Operation]:
        return [function]
