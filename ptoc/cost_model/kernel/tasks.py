"""What a core hands to its pipes, in program order."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from xdsl.ir import Operation

from ptoc.cost_model.kernel.jobs import Job
from ptoc.cost_model.kernel.scope_runs import ScopeRun


class Action(Enum):
    WORK = auto()
    SIGNAL = auto()
    """Raises `key` once the pipe's earlier work is complete."""
    WAIT = auto()
    DRAIN = auto()
    """Holds the pipe until its earlier work is complete; on the scalar pipe, that of every pipe."""


@dataclass(slots=True)
class Task:
    op: Operation
    component: str
    action: Action
    job: Job | None = None
    scope: ScopeRun | None = None
    key: Hashable = None
    delay: float = 0
    """How long a signal travels."""
    weight: int = 1
    """How many executions it stands for, where a long loop was cut short."""
    address: int | None = None
    """Where in GM a transfer starts."""
    buffer: int | None = None
    """Where it starts on the core's side."""
    misses: float = 1
    """The share of its bytes that L2 does not hold yet."""

    issued: float = 0
    start: float = 0
    end: float = 0
    active: float = 0
    """The part of `start` to `end` in which the pipe was not already active."""
    stalled: float = 0
    waited_for: str = ""


@dataclass
class Cut:
    """Iterations left out of a loop. They repeat tasks `middle` to `stop`, `repeats` more times."""

    start: int
    """Tasks `start` to `middle` are the same number of iterations, just before."""
    middle: int
    stop: int
    repeats: int
    weight: int = 1


@dataclass
class Thread:
    """One core's share of a kernel."""

    core: str
    tasks: list[Task] = field(default_factory=list)
    cuts: list[Cut] = field(default_factory=list)

    def copy(self) -> "Thread":
        return Thread(self.core, [replace(task) for task in self.tasks], self.cuts)
