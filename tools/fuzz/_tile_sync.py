"""Orders the steps of a tile kernel with flags, buffer locks or barriers, from their accesses."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from tools.fuzz._builder import Builder

_EVENTS = 6
_LOCKED_BYTES = 1024
"""A lock stands for so much of UB, or for several such parts."""
_LOCKS = 12


class Access(NamedTuple):
    pipe: str
    memory: str
    low: int
    high: int
    writes: bool
    moves_on: bool = False
    """Each trip of the loops around it takes other bytes."""

    def conflicts(self, other: "Access") -> bool:
        shares = self.memory == other.memory and self.low < other.high and other.low < self.high
        return shares and (self.writes or other.writes)


@dataclass
class Step:
    """A copy, a vecscope, scalar code, or a loop or a branch around more steps."""

    accesses: list[Access]
    emit: Callable[[], None]
    is_compound: bool = False
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


def emit_steps(b: Builder, steps: Sequence[Step]) -> None:
    for step in steps:
        for line in step.before:
            b.line(line)
        step.emit()
        for line in step.after:
            b.line(line)


class Synchronizer:
    def __init__(self, b: Builder) -> None:
        self._b = b
        self._means = b.weighted({"flags": 7, "locks": 1.5, "barriers": 1.5})
        self._is_lazy = b.chance(0.35)
        """Each set comes just before its wait, as in a kernel that was written by hand."""
        self._events: Counter[tuple[str, str]] = Counter()

    def compound(
        self, steps: Sequence[Step], wrap: Callable[[Callable[[], None]], None], *, repeats: bool
    ) -> Step:
        """The steps in order, inside whatever `wrap` writes around them."""
        accesses = [access for step in steps for access in step.accesses]
        whole = Step(accesses, lambda: wrap(lambda: emit_steps(self._b, steps)), is_compound=True)
        for position, step in enumerate(steps):
            if self._means == "locks" and not step.is_compound:
                self._lock(step)
            done = self._order(steps[:position], step, set(), None)
            if repeats:
                self._order(steps[position:], step, done, whole)
        return whole

    def _order(
        self, earlier: Sequence[Step], step: Step, done: set[tuple[str, str]], loop: Step | None
    ) -> set[tuple[str, str]]:
        """Puts `step` after the last conflicting access of each pipe, in this trip or the last."""
        for other in reversed(earlier):
            for first, second in product(other.accesses, step.accesses):
                pipes = (first.pipe, second.pipe)
                is_apart = loop is not None and first.moves_on and second.moves_on
                if pipes not in done and first.conflicts(second) and not is_apart:
                    done.add(pipes)
                    self._separate(other, step, *pipes, loop)
        return done

    def _separate(
        self, first: Step, second: Step, source: str, target: str, loop: Step | None
    ) -> None:
        if source == target:
            if source.startswith("MTE"):
                second.before.append(f"pto.barrier <PIPE_{source}>")
            return
        if self._means == "locks":
            return
        event = self._events[source, target]
        if self._means == "barriers" or event == _EVENTS or self._b.chance(0.03):
            if "pto.barrier <PIPE_ALL>" not in second.before:
                second.before.append("pto.barrier <PIPE_ALL>")
            return
        signal, wait = (
            f"pto.{action}_flag[<PIPE_{source}>, <PIPE_{target}>, <EVENT_ID{event}>]"
            for action in ("set", "wait")
        )
        if self._is_lazy:
            second.before += [signal, wait]
            return
        self._events[source, target] += 1
        first.after.append(signal)
        second.before.append(wait)
        if loop:
            # The first trip has nothing to wait for, and nothing waits for the last.
            loop.before.append(signal)
            loop.after.append(wait)

    def _lock(self, step: Step) -> None:
        numbers = set()
        for _, memory, low, high, *_ in step.accesses:
            parts = range(low // _LOCKED_BYTES, (high - 1) // _LOCKED_BYTES + 1)
            numbers |= {part % _LOCKS for part in parts} if memory == "UB" else {_LOCKS}
        for number in sorted(numbers) if step.accesses else ():
            operands = f'"PIPE_{step.accesses[0].pipe}", {number}, 0'
            step.before.append(f"pto.get_buf {operands}")
            step.after.append(f"pto.rls_buf {operands}")
