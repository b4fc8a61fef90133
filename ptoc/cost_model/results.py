"""What `ptoc.cost` returns. Every cycle figure is modelled, for the busiest core."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field

from ptoc.cost_model.notes import Note
from ptoc.cost_model.roofline import Diagnosis, Usage

JSON_VERSION = 1


@dataclass(frozen=True)
class TimedInstruction:
    """Its times count from the first dispatch of the timeline."""

    iteration: int
    line: int | None
    text: str
    dispatched: int
    issued: int
    finished: int
    waits: tuple[tuple[str, int], ...]
    """What it waits for, and for how many cycles."""


@dataclass(frozen=True)
class LoopTimeline:
    """Up to three iterations from the middle of a loop."""

    instructions: tuple[TimedInstruction, ...]
    is_cut: bool
    """The first iteration alone has more instructions than these."""

    def to_json(self) -> dict[str, object]:
        rows = [asdict(row) | {"waits": dict(row.waits)} for row in self.instructions]
        return {"instructions": rows, "shortened": self.is_cut}


@dataclass(frozen=True)
class LoopCost:
    """A loop inside a vecscope."""

    line: int | None
    iterations: int
    """Over the whole kernel."""
    cycles_per_iteration: float
    limit: str
    """"port", "memory", "front end", "dependence", "barrier", "spills" or "inner loops"."""
    explanation: str
    chain: tuple[int, ...]
    """For a dependence, the lines of its chain."""
    has_inner_loops: bool
    lower_bound: float
    """The cycles per iteration that no order of its instructions beats."""
    pressure: Mapping[str, float]
    """The cycles for which an iteration keeps each port and unit."""
    timeline: Callable[[], LoopTimeline] = field(repr=False, compare=False)

    def to_json(self) -> dict[str, object]:
        return {
            "line": self.line,
            "iterations": self.iterations,
            "cycles_per_iteration": round(self.cycles_per_iteration, 2),
            "limit": self.limit,
            "explanation": self.explanation,
            "chain": list(self.chain),
            "lower_bound": round(self.lower_bound, 2),
            "pressure": {name: round(cycles, 2) for name, cycles in self.pressure.items()},
        }


@dataclass(frozen=True)
class ScopeCost:
    """A vecscope, summed over its runs."""

    line: int | None
    runs: int
    cycles: float
    counts: Mapping[str, int]
    copies: int
    spills: int
    """Like `copies`, executed instructions that register allocation is expected to add."""
    loops: tuple[LoopCost, ...]

    def to_json(self) -> dict[str, object]:
        return {
            "line": self.line,
            "runs": self.runs,
            "cycles": round(self.cycles, 1),
            "counts": dict(self.counts),
            "copies": self.copies,
            "spills": self.spills,
            "loops": [loop.to_json() for loop in self.loops],
        }


@dataclass(frozen=True)
class Span:
    """A stretch of work, or of waiting, on one pipe."""

    core: str
    component: str
    name: str
    line: int | None
    start: float
    end: float
    waiting: bool


@dataclass(frozen=True)
class LineCost:
    component: str
    executions: int
    cycles: float
    """How long the line holds its pipe or port, in all."""
    detail: str


@dataclass(frozen=True)
class Details:
    """What the trace and the HTML page show beyond the summary."""

    clock_mhz: float
    spans: tuple[Span, ...]
    shortened: bool
    """The spans leave out the middle of some long loop, or all waves but the first."""
    lines: Mapping[int, LineCost]


@dataclass(frozen=True)
class Cost:
    kernels: tuple[str, ...]
    """If there are several, they are modelled as running one after another."""
    chip: str
    launch: str
    """The chip, blocks and scalar arguments that the figures hold for."""
    cycles: float
    vector_cycles: float
    """Of all vecscopes, on the busiest core."""
    microseconds: float
    task_microseconds: float
    """With the cost of the launch, as a profiler's task time has it."""
    l2_hit_rate: float
    """The share of the bytes read from GM that L2 serves. It is taken to start empty."""
    lower_bound: float
    """The cycles that `bounded_by` needs for its work at its peak rate, whatever the others do."""
    bounded_by: str | None
    """A component, or "GM" for the memory that all cores share."""
    instructions: Mapping[str, int]
    """Executed, by component."""
    counts: Mapping[str, int]
    """Executed, by op name."""
    components: tuple[Usage, ...]
    diagnosis: Diagnosis
    remedies: tuple[Note, ...]
    scopes: tuple[ScopeCost, ...]
    assumptions: tuple[Note, ...]
    untimed: tuple[Note, ...]
    """The first use of each op that has no timing."""
    _details: Details = field(repr=False, compare=False)

    def to_json(self) -> dict[str, object]:
        return {
            "version": JSON_VERSION,
            "modelled": True,
            "kernels": list(self.kernels),
            "chip": self.chip,
            "launch": self.launch,
            "cycles": self.cycles,
            "vector_cycles": self.vector_cycles,
            "microseconds": round(self.microseconds, 4),
            "task_microseconds": round(self.task_microseconds, 4),
            "l2_hit_rate": round(self.l2_hit_rate, 4),
            "lower_bound": self.lower_bound,
            "bounded_by": self.bounded_by,
            "instructions": dict(self.instructions),
            "counts": dict(self.counts),
            "components": [usage.to_json() for usage in self.components],
            "diagnosis": self.diagnosis.cause.value,
            "bottleneck": self.diagnosis.component,
            "remedies": [note.to_json() for note in self.remedies],
            "scopes": [scope.to_json() for scope in self.scopes],
            "assumptions": [note.to_json() for note in self.assumptions],
            "untimed": [note.to_json() for note in self.untimed],
        }
