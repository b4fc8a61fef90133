"""When each instruction of a few iterations of a loop runs, and what it waits for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ptoc.cost_model.vector.core import TO_QUEUE, Core
from ptoc.cost_model.vector.limits import unit_name
from ptoc.cost_model.vector.program import Barrier, Body, Instruction, Loop
from ptoc.cost_model.vector.stream import Run, Stream
from ptoc.target.tables import VectorCore

_ITERATIONS = 3
_MOST_STEPS = 120


class Wait(NamedTuple):
    cycles: int
    reason: str
    source: Instruction | Barrier | None = None
    """The one that it waits for, if it waits for one."""


class Step(NamedTuple):
    node: Instruction | Barrier
    iteration: int
    dispatched: int
    issued: int
    finished: int
    waits: tuple[Wait, ...]


class _RecordingCore(Core):
    def __init__(self, stream: Stream, core: VectorCore) -> None:
        super().__init__(stream, core)
        self.dispatched = [0] * len(stream.timings)
        self.refused: dict[int, tuple[int, str]] = {}
        """For an instruction that could not be dispatched at once: since when, and why."""

    def _dispatch(self, now: int) -> bool:
        first = self._next
        went_on = super()._dispatch(now)
        self.dispatched[first : self._next] = [now] * (self._next - first)
        if not went_on:
            reason = "a free register" if self._credits else "room in the shared queue"
            self.refused.setdefault(self._next, (now, reason))
        return went_on


def steps(body: Body, loop: Loop, core: VectorCore) -> tuple[list[Step], bool]:
    """From the middle of a run of `loop` in `body`; and whether they stop within an iteration."""
    stream = Stream(body)
    recording = _RecordingCore(stream, core)
    finish = recording.run()
    issue = [end - (t.latency if t else 0) for end, t in zip(finish, stream.timings, strict=True)]
    runs = [run for run in _all(stream.runs) if run.loop.origin == loop.origin]
    edges = runs[len(runs) // 2].edges
    first = max(0, (len(edges) - 1 - _ITERATIONS) // 2)
    shown = [
        (iteration, index)
        for iteration in range(first, min(first + _ITERATIONS, len(edges) - 1))
        if iteration == first or edges[iteration + 1] - edges[first] <= _MOST_STEPS
        for index in range(edges[iteration], edges[iteration + 1])
    ]
    last_input = {index: (0, 0) for _, index in shown[:_MOST_STEPS]}
    for source, followers in enumerate(stream.followers):
        for index, delay in followers:
            if index in last_input:
                last_input[index] = max(last_input[index], (issue[source] + delay, source))

    def waits(index: int) -> Iterator[Wait]:
        node, dispatched = stream.nodes[index], recording.dispatched[index]
        if isinstance(node, Instruction) and node.stall:
            yield Wait(node.stall, "the scalar unit")
        if index in recording.refused:
            since, reason = recording.refused[index]
            yield Wait(dispatched - since, reason)
        queued = dispatched + TO_QUEUE + (isinstance(node, Instruction) and node.timing.computes)
        ready, source = last_input[index]
        yield Wait(ready - queued, "", stream.nodes[source])
        if isinstance(node, Instruction):
            yield Wait(issue[index] - max(ready, queued), _resource(node))

    found = [
        Step(
            stream.nodes[index],
            iteration,
            recording.dispatched[index],
            issue[index],
            finish[index],
            tuple(wait for wait in waits(index) if wait.cycles > 0),
        )
        for iteration, index in shown[:_MOST_STEPS]
    ]
    return found, len(shown) > _MOST_STEPS


def _all(runs: Sequence[Run]) -> Iterator[Run]:
    for run in runs:
        yield run
        yield from _all(run.inner)


def _resource(node: Instruction) -> str:
    timing = node.timing
    if not timing.computes:
        return "UB" if timing.port == "load" else "the store port"
    if timing.interval > 1:
        return f"the {unit_name(timing.unit)} unit"
    return "port 0" if timing.port == "port0" else "a port"
