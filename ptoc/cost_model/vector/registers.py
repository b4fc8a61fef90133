"""Adds what register allocation will: copies for overwritten inputs, and spills."""

from bisect import insort
from collections.abc import Iterator
from itertools import count

from ptoc.cost_model.vector.program import (
    Barrier,
    Body,
    File,
    Instruction,
    Loop,
    Node,
    Value,
)
from ptoc.target.tables import VectorCore

# Once anything is spilled, this many registers are kept for the reloads.
_RELOAD_REGISTERS: dict[File, int] = {"vector": 2, "mask": 1}


def allocate(body: Body, core: VectorCore) -> Body:
    lifetimes = _Lifetimes(body)
    spilled = lifetimes.excess("vector", core.named_vectors)
    spilled |= lifetimes.excess("mask", core.named_masks)
    if not spilled and not lifetimes.has_overwrites:
        return body
    return _Rewriter(core, lifetimes.ends, spilled).body(body)


class _Lifetimes:
    """Where each value is live, with the program's nodes and loop ends numbered in order."""

    def __init__(self, body: Body) -> None:
        self.starts: dict[Value, int] = {}
        self.ends: dict[Value, int] = {}
        self.has_overwrites = False
        self._position = 0
        self._body(body)

    def _body(self, body: Body) -> set[Value]:
        used: set[Value] = set()
        for node in body:
            self._position += 1
            if isinstance(node, Instruction):
                used.update(node.reads)
                self._mark(node.reads, node.writes)
                self.has_overwrites |= node.overwrites is not None
            elif isinstance(node, Loop):
                used |= self._loop(node)
        return used

    def _loop(self, loop: Loop) -> set[Value]:
        start = self._position
        firsts, arguments, nexts, results = (
            tuple(carried[role] for carried in loop.carried) for role in range(4)
        )
        self._mark(firsts, arguments)
        used = self._body(loop.body)
        self._position += 1
        # What comes from outside must last through every iteration.
        outer = tuple(value for value in used if self.starts.get(value, 0) < start)
        self._mark(outer + nexts, results)
        return {*outer, *firsts, *nexts}

    def _mark(self, reads: tuple[Value, ...], writes: tuple[Value, ...]) -> None:
        for value in writes:
            self.starts[value] = self._position
        for value in reads + writes:
            self.ends[value] = self._position

    def excess(self, file: File, registers: int) -> set[Value]:
        if not self._overflow(file, registers):
            return set()
        return self._overflow(file, max(1, registers - _RELOAD_REGISTERS[file]))

    def _overflow(self, file: File, registers: int) -> set[Value]:
        """A linear scan that gives up the value that lives longest."""
        live: list[tuple[int, Value]] = []
        spilled = set()
        for value, start in self.starts.items():
            if value.file == file:
                while live and live[0][0] <= start:
                    del live[0]
                insort(live, (self.ends[value], value))
                if len(live) > registers:
                    spilled.add(live.pop()[1])
        return spilled


class _Rewriter:
    """A spilled value is stored where it is made, and loaded again before each use.

    The compiler cannot tell its spill slots from the code's own buffers, so each such access is
    behind a barrier.
    """

    def __init__(self, core: VectorCore, ends: dict[Value, int], spilled: set[Value]) -> None:
        self._core, self._ends, self._spilled = core, ends, spilled
        self._numbers = count(-1, -1)
        self._position = 0

    def body(self, body: Body) -> Body:
        nodes: list[Node] = []
        for node in body:
            self._position += 1
            if isinstance(node, Instruction):
                nodes.extend(self._instruction(node))
            elif isinstance(node, Loop):
                nodes.append(node._replace(body=self.body(node.body)))
                self._position += 1
            else:
                nodes.append(node)
        return tuple(nodes)

    def _instruction(self, node: Instruction) -> Iterator[Node]:
        ops, origin = self._core.ops, node.origin
        reads = list(node.reads)
        for position, value in enumerate(node.reads):
            if value in self._spilled:
                reads[position] = self._temporary(value)
                yield self._barrier("store", origin)
                yield Instruction(origin, ops["vlds"], (), (reads[position],), added="spill")
            elif value == node.overwrites and self._ends[value] > self._position:
                reads[position] = self._temporary(value)
                yield Instruction(origin, ops["vmov"], (value,), (reads[position],), added="copy")
        yield node._replace(reads=tuple(reads))
        for value in node.writes:
            if value in self._spilled:
                yield self._barrier("load", origin)
                yield Instruction(origin, ops["vsts"], (value,), (), added="spill")

    def _temporary(self, like: Value) -> Value:
        return Value(next(self._numbers), like.file)

    def _barrier(self, earlier: str, origin: int) -> Barrier:
        later = "load" if earlier == "store" else "store"
        return Barrier(origin, self._core.barriers[f"{earlier}s"], (earlier,), (later,), "spill")
