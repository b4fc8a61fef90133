"""What a loop would cost in another form, worked out on its program and without rewriting it.

    forecast = Forecast(program, nest, loop)
    forecast.unrolled(4) / forecast.cycles      # 0.8: worth a real attempt

It is optimistic about registers and memory, so it only says which forms are not worth trying.
"""

from collections.abc import Iterator
from itertools import count

from xdsl.ir import Operation

from ptoc.cost_model.vector.limits import floor, highest, throughput_limits
from ptoc.cost_model.vector.loop_limit import attainable
from ptoc.cost_model.vector.lowering import Lowered
from ptoc.cost_model.vector.program import (
    Body,
    Carried,
    Instruction,
    Loop,
    Node,
    Value,
    executions,
)
from ptoc.cost_model.vector.steady_state import time_program
from ptoc.dialects.loops import is_loop


class Forecast:
    """For an innermost `loop`, timed within `nest`: itself, a loop around it, or the vecscope."""

    def __init__(self, program: Lowered, nest: Operation, loop: Operation) -> None:
        origins = {op: number for number, op in enumerate(program.origins)}
        self._core, self._origin = program.core, origins.get(loop)
        self._body = program.body
        self._is_only_loop = sum(map(is_loop, program.origins)) == 1
        if is_loop(nest):
            self._body = tuple(node for node, _ in _runs_of(program.body, origins.get(nest)))
        self._timed = time_program(self._body, self._core)
        self.cycles, self.floor = self._timed.cycles, floor(self._body, self._core)
        self._numbers = count(-1, -1)

    def without_stalls(self) -> float:
        """If the loop ran at the rate that its busiest port or its recurrence allows."""
        saved = 0.0
        for loop, times in _runs_of(self._body, self._origin):
            idle = self._timed.rates[loop.origin] - attainable(loop, self._core).cycles
            saved += max(0.0, idle) * loop.trips * times
        return max(self.cycles - saved, self.floor)

    def without_latency(self) -> float:
        """If only the ports and UB set the pace."""
        return highest(throughput_limits(self._body, self._core)).cycles

    def unrolled(self, factor: int) -> float:
        """With `factor` iterations at a time, taking turns instruction by instruction."""
        cycles = time_program(tuple(self._unroll(self._body, factor)), self._core).cycles
        loops = [loop for loop, _ in _runs_of(self._body, self._origin)]
        if any(loop.trips == factor and (loop.carried or self._is_only_loop) for loop in loops):
            # Once a recurrence or a whole vecscope is straight code, a good order gains more than
            # taking turns does.
            return min(cycles, (self.cycles + self.floor) / 2)
        return cycles

    def _unroll(self, body: Body, factor: int) -> Iterator[Node]:
        for node in body:
            if not isinstance(node, Loop):
                yield node
            elif node.origin != self._origin:
                yield node._replace(body=tuple(self._unroll(node.body, factor)))
            elif node.trips < 2 * factor:
                yield self._grouped(node, node.trips, 1)
            else:
                yield self._grouped(node, factor, node.trips // factor)
                if node.trips % factor:
                    rest = tuple(each._replace(first=each.result) for each in node.carried)
                    yield self._grouped(node._replace(carried=rest), node.trips % factor, 1)

    def _grouped(self, loop: Loop, copies: int, trips: int) -> Loop:
        """A loop of one trip costs nothing but its body."""
        nodes: list[tuple[int, Node]] = []
        places: dict[Value, int] = {}
        current = [each.argument for each in loop.carried]
        # No more copies take turns than the registers hold.
        abreast = max(1, self._core.named_vectors // max(1, _most_live(loop.body)))
        for copy in range(copies):
            first = copy // abreast * len(loop.body)
            values = {each.argument: now for each, now in zip(loop.carried, current, strict=True)}
            for place, node in enumerate(loop.body, first):
                if isinstance(node, Instruction):
                    reads = tuple([values.get(value, value) for value in node.reads])
                    writes = tuple([Value(next(self._numbers), each.file) for each in node.writes])
                    values.update(zip(node.writes, writes, strict=True))
                    turn = max([place, *(places.get(value, 0) for value in reads)])
                    places.update(dict.fromkeys(writes, turn))
                    nodes.append((turn, node._replace(reads=reads, writes=writes)))
                else:
                    nodes.append((place, node))
            current = [values.get(each.next, each.next) for each in loop.carried]
        # Nothing crosses a barrier.
        if all(isinstance(node, Instruction) for node in loop.body):
            nodes.sort(key=lambda pair: pair[0])
        carried = tuple(
            Carried(each.first, each.argument, last, each.result)
            for each, last in zip(loop.carried, current, strict=True)
        )
        return Loop(loop.origin, trips, tuple(node for _, node in nodes), carried)


def runs_of(program: Lowered, nest: Operation) -> int:
    """How often a loop starts in one run of its vecscope; 1 for the vecscope itself."""
    if nest not in program.origins:
        return 1
    return sum(times for _, times in _runs_of(program.body, program.origins.index(nest)))


def _most_live(body: Body) -> int:
    """The vector registers that the values made in `body` need at once."""
    instructions = [node for node in body if isinstance(node, Instruction)]
    made = {value for node in instructions for value in node.writes if value.file == "vector"}
    live: set[Value] = set()
    most = 0
    for node in reversed(instructions):
        live = live.difference(node.writes) | made.intersection(node.reads)
        most = max(most, len(live))
    return most


def _runs_of(body: Body, origin: int | None) -> Iterator[tuple[Loop, int]]:
    for node, times in executions(body):
        if isinstance(node, Loop) and node.origin == origin:
            yield node, times
