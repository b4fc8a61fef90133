"""Instruction scheduling. `ptoas` keeps the order that it is given."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ptoc.analysis.structure import vector_scopes
from ptoc.cost_model.vector.scope import scope_cycles
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.limits import Load
from ptoc.rewrite.passes import Pass, Remarks
from ptoc.rewrite.prices import LEAST_GAIN
from ptoc.rewrite.scheduling.reorder import cycles_floor, reorder_best


@dataclass(frozen=True)
class Schedule(Pass):
    """Reorder instructions to hide latency and avoid spills, where the model gains 3%."""

    name = "schedule"

    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        for scope in vector_scopes(module):
            first = cycles = scope_cycles(scope)
            editor, load = Editor(), Load.of(scope)
            if not load.settled.fits():
                # Real spills cost far more than modelled ones, so an order with none wins a tie.
                unspilled = Load(combinable=load.combinable)
                cycles = reorder_best(scope, editor, cycles, unspilled) or cycles
            elif first * (1 - LEAST_GAIN) < cycles_floor(scope):
                continue
            while faster := reorder_best(scope, editor, cycles * (1 - LEAST_GAIN), load):
                cycles = faster
            if editor.mark():
                editor.remark(scope, f"reordered: {first:.0f} modelled cycles became {cycles:.0f}")
            editor.finish(remarks)
