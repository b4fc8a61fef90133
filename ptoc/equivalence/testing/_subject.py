"""One side of a comparison: a kernel that can be launched, and what a launch leaves behind."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.func import CallOp
from xdsl.ir import Block, Operation

from ptoc.analysis.structure import walk
from ptoc.equivalence.testing._buffers import PAGE, Buffer, reserve
from ptoc.interpreter.case import Case
from ptoc.interpreter.engine.machine import Observer
from ptoc.interpreter.hazards.findings import Hazard, HazardLog
from ptoc.interpreter.hazards.memory import Memory, Touch
from ptoc.interpreter.kernels import Kernel, functions_of
from ptoc.interpreter.program import Program
from ptoc.interpreter.result import DetailedResult
from ptoc.semantics.describe import form_of
from ptoc.semantics.floats import Array

Place = tuple[str, tuple[int, ...]]
"""A memory: ("gm", (argument,)), or ("ub", (block, subblock))."""

UB = -1
"""Stands for the initial UB, where other numbers are arguments."""

STEPS_PER_BLOCK = 50
"""Setting up a block's UB and comparing it take about as long as this many steps."""

_BODIES_PER_HEARTBEAT = 5000


@dataclass(frozen=True, eq=False)
class Input:
    """A `Case` whose buffers are made as they are reached. Several arguments may be one buffer."""

    blocks: int
    args: tuple[Any, ...]
    ub: Buffer

    @property
    def buffers(self) -> dict[int, Buffer]:
        """Each once, by the first argument that is bound to it."""
        firsts: dict[Buffer, int] = {}
        for position, arg in enumerate(self.args):
            if isinstance(arg, Buffer):
                firsts.setdefault(arg, position)
        return {position: buffer for buffer, position in firsts.items()}

    def buffer(self, position: int) -> Buffer:
        return self.ub if position == UB else self.args[position]

    def with_buffer(self, position: int, buffer: Buffer) -> "Input":
        if position == UB:
            return replace(self, ub=buffer)
        old = self.args[position]
        return replace(self, args=tuple(buffer if arg is old else arg for arg in self.args))

    def as_case(self, kernel: str) -> Case:
        arrays = {buffer: buffer.as_array() for buffer in self.buffers.values()}
        args = tuple(arrays[arg] if isinstance(arg, Buffer) else arg for arg in self.args)
        return Case(kernel, self.blocks, args, self.ub.as_array())


class GmAccess(NamedTuple):
    argument: int
    is_write: bool
    low: int
    high: int


@dataclass(frozen=True)
class Run:
    result: DetailedResult
    memories: dict[Place, Buffer]
    """The final bytes: GM by argument, then each UB."""
    accesses: list[GmAccess]
    hazards: tuple[Hazard, ...]
    """The interpreter's, and any scatter that sends two values to one address."""

    @property
    def effort(self) -> int:
        return self.result.steps + STEPS_PER_BLOCK * len(self.memories)


@dataclass(eq=False)
class Subject:
    program: Program
    kernel: Kernel
    heartbeat: Callable[[], None] | None = None
    """Is called now and then during a run."""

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

    @cached_property
    def _scatters(self) -> bool:
        return any(op.name == "pto.vscatter" for op in self.ops)

    def run(
        self,
        input_: Input,
        step_limit: int,
        observer: Observer | None = None,
        on_gm_access: Callable[[Memory, Touch], None] | None = None,
    ) -> Run:
        """Leaves the input as it is."""
        gm, monitor = _Gm(input_, on_gm_access), _Monitor(self.heartbeat)
        ub = input_.ub.as_array()
        result = self.program.launch(
            gm.arguments,
            kernel=self.kernel.name,
            blocks=input_.blocks,
            ub=ub,
            step_limit=step_limit,
            observer=observer or (monitor if self._scatters or self.heartbeat else None),
            run_misaligned=True,
            before_gm_access=gm.load,
        )
        memories = gm.final_buffers()
        for core, data in result.ubs.items():
            memories["ub", core] = input_.ub.changed(_changed_pages(ub, data))
        result.free_memories()
        return Run(result, memories, gm.accesses, (*result.hazards, *monitor.log.hazards()))


class _Gm:
    """The GM of one run. A page is copied from the input when the kernel first touches it."""

    def __init__(self, input_: Input, on_access: Callable[[Memory, Touch], None] | None) -> None:
        self._buffers, self._on_access = input_.buffers, on_access
        self._pages = {k: reserve(buffer.size) for k, buffer in self._buffers.items()}
        arrays = {buffer: buffer.view_of(self._pages[k]) for k, buffer in self._buffers.items()}
        self.arguments = [arrays[arg] if isinstance(arg, Buffer) else arg for arg in input_.args]
        self._loaded: dict[int, set[int]] = {k: set() for k in self._buffers}
        self._written: dict[int, set[int]] = {k: set() for k in self._buffers}
        self.accesses: list[GmAccess] = []

    def load(self, memory: Memory, touch: Touch) -> None:
        argument = memory.key[0]
        if argument in self._buffers:
            pages = self._pages[argument]
            touched = {number for number in _pages_of(touch) if 0 <= number < len(pages)}
            if new := sorted(touched - self._loaded[argument]):
                pages[new] = self._buffers[argument].read(new)
                self._loaded[argument] |= touched
            if touch.is_write:
                self._written[argument] |= touched
            self.accesses.append(GmAccess(argument, touch.is_write, touch.low, touch.high))
        if self._on_access:
            self._on_access(memory, touch)

    def final_buffers(self) -> dict[Place, Buffer]:
        final: dict[Place, Buffer] = {}
        for argument, buffer in self._buffers.items():
            written = sorted(self._written[argument])
            pages = zip(written, self._pages[argument][written], strict=True)
            final["gm", (argument,)] = buffer.changed(pages)
        return final


def _pages_of(touch: Touch) -> Iterable[int]:
    if touch.starts is None:
        return range(touch.low // PAGE, (touch.high - 1) // PAGE + 1)
    steps = np.minimum(np.arange(0, touch.length + PAGE, PAGE), touch.length - 1)
    numbers: list[int] = ((touch.starts[:, None] + steps) // PAGE).ravel().tolist()
    return numbers


def _changed_pages(initial: Array, final: Array) -> Iterable[tuple[int, Array]]:
    unequal = final.view(np.uint64) != initial[: len(final)].view(np.uint64)
    numbers = np.flatnonzero(unequal.reshape(-1, PAGE // 8).any(axis=1))
    return zip(numbers.tolist(), final.reshape(-1, PAGE)[numbers], strict=True)


class _Monitor(Observer):
    """Keeps the heartbeat, and notes the scatters whose result the device leaves open."""

    def __init__(self, heartbeat: Callable[[], None] | None) -> None:
        self.log = HazardLog()
        self._heartbeat, self._bodies = heartbeat, 0

    def entered(self, block: Block, arguments: Sequence[Any]) -> None:
        self._bodies += 1
        if self._heartbeat and not self._bodies % _BODIES_PER_HEARTBEAT:
            self._heartbeat()

    def executed(self, op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> None:
        if op.name != "pto.vscatter":
            return
        form = form_of(op)
        vector, _, indices, mask = operands
        active = mask[:: form.operand(2).width]
        targets = indices.view(form.operand(2).storage)[active].tolist()
        values = vector.view(form.operand(0).storage).reshape(len(active), -1)[active, 0].tolist()
        if len(set(zip(targets, values, strict=True))) > len(set(targets)):
            message = "'pto.vscatter' sends different values to one address, and any may stay"
            self.log.report("undefined", op, message)
