"""One side of a comparison: a kernel that can be launched, and what a launch leaves behind."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.dialects.func import CallOp
from xdsl.ir import Operation

from ptoc.analysis.structure import walk
from ptoc.interpreter.arrays import bytes_of
from ptoc.interpreter.case import Case
from ptoc.interpreter.engine.machine import Observer
from ptoc.interpreter.kernels import Kernel, functions_of
from ptoc.interpreter.program import Program
from ptoc.interpreter.result import DetailedResult
from ptoc.semantics.floats import Array

Place = tuple[str, tuple[int, ...]]
"""A memory: ("gm", (argument,)), or ("ub", (block, subblock))."""


@dataclass(frozen=True)
class Run:
    result: DetailedResult
    memories: dict[Place, Array]
    """The final bytes: GM by argument, then each UB."""


@dataclass(frozen=True)
class Subject:
    program: Program
    kernel: Kernel

    @cached_property
    def functions(self) -> list[Operation]:
        """The kernel's own, and all that they call."""
        defined = functions_of(self.program.module)
        found: list[Operation] = list(dict.fromkeys(self.kernel.functions.values()))
        for function in found:
            for call in (op for op in walk(function) if isinstance(op, CallOp)):
                callee = defined.get(call.callee.root_reference.data)
                halves = dict.fromkeys(callee.functions.values()) if callee else {}
                found += [half for half in halves if half not in found]
        return found

    @cached_property
    def ops(self) -> list[Operation]:
        return [op for function in self.functions for op in walk(function)]

    def run(self, case: Case, step_limit: int, observer: Observer | None = None) -> Run:
        """Works on copies of the case's buffers."""
        copies = {id(arg): arg.copy() for arg in case.args if isinstance(arg, np.ndarray)}
        arguments = [copies.get(id(arg), arg) for arg in case.args]
        result = self.program.launch(
            arguments,
            kernel=self.kernel.name,
            blocks=case.blocks,
            ub=case.ub,
            step_limit=step_limit,
            observer=observer,
        )
        memories: dict[Place, Array] = {
            ("gm", (position,)): bytes_of(copies[id(array)])
            for position, array in buffers_of(case).items()
        }
        return Run(result, memories | {("ub", core): data for core, data in result.ubs.items()})


def buffers_of(case: Case) -> dict[int, Array]:
    """Each buffer once, by the first argument that is bound to it."""
    firsts: dict[int, int] = {}
    for position, arg in enumerate(case.args):
        if isinstance(arg, np.ndarray):
            firsts.setdefault(id(arg), position)
    return {position: np.asarray(case.args[position]) for position in firsts.values()}


def with_buffer(case: Case, position: int, array: Array) -> Case:
    old: Any = case.args[position]
    return replace(case, args=tuple(array if arg is old else arg for arg in case.args))
