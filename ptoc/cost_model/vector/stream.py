"""Unrolls a program into the stream of instructions that the core executes, with their dependences.

A long loop is cut short once its steady state can be measured. `Run` records how much was left out.
"""

from dataclasses import dataclass, field

from ptoc.cost_model.vector.program import Barrier, Body, Instruction, Loop, Value, forwarding
from ptoc.target.tables import OpTiming

# Instructions simulated for one loop and for one scope: many times what the core has in flight.
_LOOP_BUDGET = 1000
_SCOPE_BUDGET = 6000
# A loop gets at least this much, however many share the scope's budget, or its rate is noise.
_LEAST_BUDGET = 300
_LEAST_TRIPS = 4
# One iteration of a nest that is this long stands for all: the ends of it hardly matter.
_LONG_ITERATION = 2000
# Past this, loops get one iteration each, so that a large scope ends.
_LONGEST_STREAM = 100_000


@dataclass
class Run:
    """One execution of a loop."""

    loop: Loop
    edges: list[int] = field(default_factory=list)
    """Where in the stream each simulated iteration starts, and where the last one ends."""
    inner: list["Run"] = field(default_factory=list)


@dataclass
class Gate:
    """Loop control that comes before an instruction, which then starts a new cycle."""

    loops_opened: int = 0
    inner_trips: int = 0
    """The trips of the innermost loop that opens here."""
    stall: int = 0


class Stream:
    """Lists with one entry for each instruction. A barrier's timing is None."""

    def __init__(self, body: Body) -> None:
        self.timings: list[OpTiming | None] = []
        self.sources: list[list[int]] = []
        """The instructions whose results it reads."""
        self.followers: list[list[tuple[int, int]]] = []
        """Later instructions that must wait, and for how many cycles after this one issues."""
        self.waits: list[int] = []
        """How often it is a follower."""
        self.readers: list[int] = []
        """How often it is a source."""
        self.vectors: list[int] = []
        self.masks: list[int] = []
        """Like `vectors`, how many such registers it writes."""
        self.nodes: list[Instruction | Barrier] = []
        self.gates: dict[int, Gate] = {}
        self.runs: list[Run] = []

        self._makers: dict[int, int] = {}
        """By a value's number, the instruction that wrote it last, or -1."""
        self._accesses: dict[str, list[int]] = {"load": [], "store": []}
        """Those that no barrier has waited for yet."""
        self._holders: dict[str, tuple[int, int]] = {}
        """The last barrier that holds back loads, and stores, each with its delay."""
        self._last_barrier: tuple[int, int] | None = None
        self._unroll(body, _SCOPE_BUDGET, self.runs)

    def _unroll(self, body: Body, budget: int, runs: list[Run]) -> None:
        loops = 0
        for node in body:
            if isinstance(node, Instruction):
                self._instruction(node)
            elif isinstance(node, Barrier):
                self._barrier(node)
            else:
                loops = loops or sum(isinstance(each, Loop) for each in body)
                runs.append(self._loop(node, budget // loops))

    def _loop(self, loop: Loop, budget: int) -> Run:
        run = Run(loop, [len(self.timings)])
        nested = any(isinstance(node, Loop) for node in loop.body)
        share = max(_LEAST_BUDGET, budget if nested else min(budget, _LOOP_BUDGET))
        self._rename([(carried.argument, carried.first) for carried in loop.carried])
        backwards = [(carried.argument, carried.next) for carried in loop.carried]
        own_budget, inner_budget = min(share, _LOOP_BUDGET), share // min(loop.trips, _LEAST_TRIPS)
        while not self._has_enough(run, own_budget):
            self._unroll(loop.body, inner_budget, run.inner)
            if backwards:
                self._rename(backwards)
            run.edges.append(len(self.timings))
            if loop.trips > 1:
                self.gates.setdefault(len(self.timings), Gate())
        self._rename([(carried.result, carried.argument) for carried in loop.carried])
        # The compiler folds a loop of one trip.
        if loop.trips > 1 and not loop.continues and run.edges[-1] > run.edges[0]:
            gate = self.gates.setdefault(run.edges[0], Gate())
            gate.loops_opened += 1
            if not nested:
                gate.inner_trips = len(run.edges) - 1
        return run

    def _has_enough(self, run: Run, budget: int) -> bool:
        trips, size = len(run.edges) - 1, run.edges[-1] - run.edges[0]
        if trips == run.loop.trips:
            return True
        if trips and (not size or len(self.timings) > _LONGEST_STREAM):
            return True
        if trips == 1 and run.inner and size >= _LONG_ITERATION:
            return True
        return size >= budget and trips >= _LEAST_TRIPS

    def _rename(self, pairs: list[tuple[Value, Value]]) -> None:
        makers = [self._makers.get(source.number, -1) for _, source in pairs]
        for (target, _), maker in zip(pairs, makers, strict=True):
            self._makers[target.number] = maker

    def _instruction(self, node: Instruction) -> None:
        index, timing, makers = len(self.timings), node.timing, self._makers
        sources = []
        for number, file in node.reads:
            source = makers.get(number, -1)
            if source >= 0:
                delay = forwarding(self.timings[source], file, timing)
                self.followers[source].append((index, delay))
                self.readers[source] += 1
                sources.append(source)
        waits = len(sources)
        if timing.port in self._accesses:
            self._accesses[timing.port].append(index)
            waits += self._follow(self._holders.get(timing.port), index)
        vectors = masks = 0
        for number, file in node.writes:
            makers[number] = index
            vectors += file == "vector"
            masks += file == "mask"
        if node.stall:
            self.gates.setdefault(index, Gate()).stall = node.stall
        self.nodes.append(node)
        self._append(timing, sources, waits, vectors, masks)

    def _barrier(self, node: Barrier) -> None:
        index = len(self.timings)
        waits = self._follow(self._last_barrier, index)
        for port in node.waits_for:
            wait = (port == "load" and node.load_wait) or node.timing.wait
            for access in self._accesses[port]:
                waits += self._follow((access, wait), index)
            self._accesses[port].clear()
        self._holders.update(dict.fromkeys(node.holds, (index, node.timing.release)))
        self._last_barrier = (index, node.timing.repeat)
        self.nodes.append(node)
        self._append(None, [], waits, 0, 0)

    def _follow(self, earlier: tuple[int, int] | None, index: int) -> int:
        if earlier is None:
            return 0
        self.followers[earlier[0]].append((index, earlier[1]))
        return 1

    def _append(
        self, timing: OpTiming | None, sources: list[int], waits: int, vectors: int, masks: int
    ) -> None:
        self.timings.append(timing)
        self.sources.append(sources)
        self.followers.append([])
        self.waits.append(waits)
        self.readers.append(0)
        self.vectors.append(vectors)
        self.masks.append(masks)
