"""The state of one launch: blocks of cores, each with its pipes, and their memories."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xdsl.ir import Block, Operation

from ptoc.interpreter.hazards.findings import HazardLog
from ptoc.interpreter.hazards.memory import Clock, Memory, Timeline, Touch
from ptoc.interpreter.hazards.protocol import SyncChecker
from ptoc.interpreter.hazards.races import AccessChecker
from ptoc.semantics.control import AT_LAUNCH
from ptoc.semantics.floats import Array

BYTES_PER_STEP = 1 << 10
"""A copy counts one step for so many bytes."""

GM_SPACING_BITS = 48
"""Argument k's buffer starts at address (k + 1) << 48, so a stray pointer never reaches another."""


def split_gm_address(address: int) -> tuple[int, int]:
    """The argument whose buffer is nearest, and the offset from its start."""
    slot = (address + (1 << (GM_SPACING_BITS - 1))) >> GM_SPACING_BITS
    return slot - 1, address - (slot << GM_SPACING_BITS)


class Observer:
    """Is told what a run does. Override what you need."""

    def executed(
        self, op: Operation, operands: Sequence[Any], results: Sequence[Any]
    ) -> Sequence[Any] | None:
        """After each op but terminators. What is returned, if anything, replaces the results."""

    def entered(self, block: Block, arguments: Sequence[Any]) -> None:
        """Before each run of a function's, a loop's or a branch's body."""

    def accessed(self, op: Operation, memory: Memory, addresses: Array, is_write: bool) -> None:
        """For each access, without masked lanes. A copy's read and write pair up byte for byte."""


@dataclass(slots=True, eq=False)
class Pipe(Timeline):
    core: "Core"
    last_access: int = 0
    backlog: deque[tuple[Operation, Callable[[], bool]]] = field(default_factory=deque)
    """A wait that is not signalled yet, and the sync ops that are queued behind it."""


@dataclass(eq=False)
class Launch:
    blocks: int
    sizes: dict[str, int]
    step_limit: int
    initial_ub: Array | None = None
    observer: Observer | None = None
    buffers: dict[int, Memory] = field(default_factory=dict)
    """GM, by argument."""
    memories: dict[tuple[str, int, int], Memory] = field(default_factory=dict)
    """On chip, by space, block and subblock."""
    runs_misaligned: bool = False
    strict_flags: bool = False
    before_gm_access: Callable[[Memory, Touch], None] | None = None
    trips: set[tuple[Operation, int]] = field(default_factory=set)
    """Each loop, with each number of trips that it made."""
    cores: list["Core"] = field(default_factory=list)
    log: HazardLog = field(default_factory=HazardLog)
    time: int = 0
    steps: int = 0
    signals_taken: int = 0
    runs: Counter[Any] = field(default_factory=Counter)
    """How often each body ran."""
    arrivals: dict[object, dict["Core", deque[Clock]]] = field(default_factory=dict)
    """The signals that wait for the rest of a group of cores."""

    def buffer_at(self, address: int) -> tuple[Memory, int]:
        """The GM buffer that an address points into or near, and the offset from its start."""
        argument, offset = split_gm_address(address)
        memory = self.buffers.get(argument)
        if memory is None:
            memory = Memory("gm", (-1,), "GM that no argument points to", np.zeros(0, np.uint8))
        return memory, offset

    def on_chip(self, space: str, block: int, subblock: int = 0) -> Memory:
        """Each vector core of a block has a UB. All other memories are the block's."""
        key = (space, block, subblock if space == "ub" else 0)
        if key not in self.memories:
            data = np.zeros(self.sizes[space], np.uint8)
            if space == "ub" and self.initial_ub is not None:
                data[: len(self.initial_ub)] = self.initial_ub[: len(data)]
            self.memories[key] = Memory(space, key[1:], space.upper(), data)
        return self.memories[key]


class Core:
    """A vector or cube core: one instruction stream, and the state that it sets."""

    def __init__(self, launch: Launch, kind: str, block: int, subblock: int, subblocks: int):
        self.launch, self.kind, self.block = launch, kind, block
        self.subblock, self.subblocks = subblock, subblocks
        self.ctrl = AT_LAUNCH
        self.state: dict[str, Any] = {}
        """Configuration registers, under names that their ops choose."""
        self.seen: Clock = {}
        """What the scalar unit has waited for. It issues every op, so all pipes have too."""
        self.pipes = {"S": Pipe("S", str(self), self.seen, self.seen, self)}
        self.signals: defaultdict[object, deque[Clock]] = defaultdict(deque)
        self.accesses, self.syncs = AccessChecker(launch.log), SyncChecker(launch.log)
        self.flow = self.accesses.flow
        self.call_depth = 0

    def pipe(self, name: str) -> Pipe:
        pipe = self.pipes.get(name)
        if pipe is None:
            pipe = self.pipes[name] = Pipe(name, str(self), {}, self.seen, self)
        return pipe

    def __str__(self) -> str:
        number = f" {self.subblock}" if self.subblocks > 1 else ""
        return f"{self.kind} core{number} of block {self.block}"
